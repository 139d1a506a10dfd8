"""Lays out the report that every test gives."""

from dataclasses import dataclass
from typing import Annotated, Literal

from xlmarkov.cells import results
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.significance.chi_square import pearson_residuals
from xlmarkov.core.significance.likelihood_ratio import LikelihoodRatioTest
from xlmarkov.core.significance.monte_carlo import G2, SIGNED_ROOT, X2, Significance
from xlmarkov.core.significance.schemes import significance_of

type Replicates = Annotated[
    int | None,
    "How many data sets to simulate for p_simulated; 0 for none. "
    "Default: up to 9,999 where p needs them.",
    Bounds(0, 10_000_000),
]
type Show = Annotated[
    Literal["report", "expected", "residuals"],
    '"report", or the "expected" counts, or Pearson\'s "residuals".',
]


def verdict(found: Significance, n: float, null: str, notes: list[str]) -> Table:
    if found.deciding:
        doubt = "" if found.law_holds else ", as the chi-square approximation is poor here"
        notes = [*notes, f"p is from {len(found.deciding.drawn):,} replicates{doubt}"]
    if found.requested and not any(each is found.deciding for each in found.requested):
        notes = [*notes, f"p_simulated is from {len(found.requested[0].drawn):,} replicates"]
    one_sided = {}
    if len(found.statistics) > SIGNED_ROOT:
        one_sided["p_one_sided"] = found.asymptotic[SIGNED_ROOT]
        if found.requested:
            one_sided["p_one_sided_simulated"] = found.simulated[SIGNED_ROOT]
    return results.report(
        G2=found.statistics[G2],
        X2=found.statistics[X2],
        df=found.df,
        p_G2=found.asymptotic[G2],
        p_X2=found.asymptotic[X2],
        p_simulated=found.simulated[G2],
        n=n,
        null=null[:255],
        note="; ".join(filter(None, notes))[:255],
        **one_sided,
        p=found.p,
    )


def shown_counts(counts: Floats, expected: Floats, show: str) -> Floats:
    return expected if show == "expected" else pearson_residuals(counts, expected)


@dataclass(frozen=True)
class LabelledTest:
    """A test, with the states and words that its result is shown in."""

    given: ChainData
    test: LikelihoodRatioTest
    words: str
    note: str = ""
    rows: Ints | None = None
    """The rows of the counts that take part, if not all do."""

    def table(self, show: str) -> Table:
        rows, counts = slice(None) if self.rows is None else self.rows, self.test.counts
        values = shown_counts(counts.table, self.test.expected, show)[rows]
        states = self.given.states
        labels = states.paths(counts.histories[rows])
        return results.matrix(values, states, self.given.bare, labels, self.given.note)

    def report(self, replicates: int | None, seed: int, stacked: bool = False) -> Table:
        found = significance_of(self.test, replicates, seed, stacked)
        n = self.test.moves if self.rows is None else float(self.test.counts.table[self.rows].sum())
        return verdict(found, n, self.words, [self.note, self.given.note])
