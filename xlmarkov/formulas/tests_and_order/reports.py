"""Turns a null hypothesis into the report that every test gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import schemes, significance
from xlmarkov.core.chains.schemes import Comparison
from xlmarkov.core.chains.significance import G2, OWN, X2, Scheme, Simulation
from xlmarkov.errors import InputError

Replicates: TypeAlias = Annotated[
    int | None,
    "How many data sets to simulate for p_simulated; 0 for none. "
    "Default: up to 9,999 where p needs them.",
    Bounds(0, 10_000_000),
]
Show: TypeAlias = Annotated[
    Literal["report", "expected", "residuals"],
    '"report", or the "expected" counts, or Pearson\'s "residuals".',
]
_ENOUGH_FOR_P = 99


class Simulations(NamedTuple):
    behind_p: Simulation | None
    shown: Simulation | None
    """The one behind `p_simulated`."""


def simulations(
    scheme: Scheme, observed: Floats, replicates: int | None, seed: int, needed: bool = True
) -> Simulations:
    asked = None
    if replicates:
        limits.require_work("replicates", 20 * replicates * scheme.work)
        asked = Simulation(scheme, observed, significance.simulate(scheme, replicates, seed))
    if not needed or (replicates or 0) >= _ENOUGH_FOR_P:
        return Simulations(asked if needed else None, asked)
    limits.require_work("data", 20 * significance.FEWEST_REPLICATES * scheme.work)
    own = Simulation(scheme, observed, significance.simulate_as_needed(scheme, observed, seed))
    return Simulations(own, own if replicates is None else asked)


def verdict(
    statistics: Floats,
    df: int,
    n: float,
    null: str,
    notes: list[str],
    designs: Sequence[Simulations] = (),
) -> Table:
    """The report, which must hold under each design. With none, the asymptotic laws hold."""
    columns = range(len(statistics))
    tails = [significance.asymptotic_p(statistics[k], df, k) for k in columns]
    p, deciding = tails[significance.quoted_column(statistics)], None
    if checks := [each.behind_p for each in designs if each.behind_p]:
        deciding = max(checks, key=lambda check: check.p)
        borne_out = [all(check.bears_out(tails[k], df, k) for check in checks) for k in columns]
        p, tails = deciding.p, [tail if good else np.nan for tail, good in zip(tails, borne_out)]
        doubt = "" if all(borne_out) else ", as the chi-square law is poor here"
        notes = [*notes, f"p is from {len(deciding.drawn):,} replicates{doubt}"]
    ranks = [0.0 if statistics[G2] == np.inf else np.nan for _ in columns]
    if shown := [each.shown for each in designs if each.shown]:
        ranks = [max(each.rank(k) for each in shown) for k in columns]
        if not any(each is deciding for each in shown):
            notes = [*notes, f"p_simulated is from {len(shown[0].drawn):,} replicates"]
    one_sided = {}
    if OWN in columns:
        one_sided["p_one_sided"] = tails[OWN]
        if shown:
            one_sided["p_one_sided_simulated"] = ranks[OWN]
    return results.report(
        G2=statistics[G2],
        X2=statistics[X2],
        df=df,
        p_G2=tails[G2],
        p_X2=tails[X2],
        p_simulated=ranks[G2],
        n=n,
        null=null[:255],
        note="; ".join(filter(None, notes))[:255],
        **one_sided,
        p=p,
    )


def shown_counts(counts: Floats, expected: Floats, show: str) -> Floats:
    return expected if show == "expected" else (counts - expected) / np.sqrt(expected)


@dataclass(frozen=True)
class Test:
    given: ChainData
    comparison: Comparison
    words: str
    note: str = ""
    rows: Ints | None = None
    """The rows of the counts that take part, if not all do."""

    def table(self, show: str) -> Table:
        rows, counts = slice(None) if self.rows is None else self.rows, self.comparison.counts
        values = shown_counts(counts.table, self.comparison.expected, show)[rows]
        states = self.given.states
        labels = states.paths(counts.histories[rows])
        return results.matrix(values, states, self.given.bare, labels, self.given.note)

    def report(self, replicates: int | None, seed: int, stacked: bool = False) -> Table:
        test = self.comparison
        statistics = test.observed()
        if test.df <= 0 and statistics[G2] < np.inf:
            raise InputError(
                "data: the test has no degrees of freedom, because the null can match these counts "
                "exactly. It needs more varied data, or a simpler null."
            )
        n = test.moves if self.rows is None else float(test.counts.table[self.rows].sum())
        report = partial(verdict, statistics, test.df, n, self.words, [self.note, self.given.note])
        needed = not test.is_asymptotic()
        if statistics[G2] == np.inf or not (needed or replicates):
            return report()
        if replicates and test.sequences:  # At worst, they are drawn again move by move.
            limits.require_work("replicates", replicates * test.moves)
        seed = test.salted(seed)
        found = schemes.schemes_for(test, stacked, seed)
        return report([simulations(each, statistics, replicates, seed, needed) for each in found])
