"""Compares strategies, and shows how sure the choice is."""

from typing import Annotated, Any, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.decisions.comparison import read_comparison
from xlmarkov.cells.decisions.draws import HEADINGS, read_draws
from xlmarkov.cells.decisions.uncertainty import read_distributions, read_ranges
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.choices import DrawsChart, FrontierChart, PlaneChart, TornadoChart, TraceChart
from xlmarkov.charts.declared import Chart
from xlmarkov.core.arrays import objects
from xlmarkov.core.decisions import choice, distributions
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    COUNT,
    NOT_NEGATIVE,
    Cohort,
    Counted,
    Cycles,
    Discount,
    RewardRange,
    Seed,
    Transitions,
)
from xlmarkov.formulas.catalogue import MAY_BE_BLANK, formula

type Parameters = Annotated[
    Range,
    "Columns name and value, then any of low, high and distribution. A value may be an expression.",
    MAY_BE_BLANK,
]
type Strategies = Annotated[
    Range, "A row for each strategy, and a headed column for each name that it sets."
]
type Willingness = Annotated[
    float | None, "The most that you would pay for one unit of effect.", NOT_NEGATIVE
]
type Tables = Annotated[
    Range,
    "A headed table whose first column is a key. female(60 + cycle) takes the last row at or below "
    "that key.",
]
type Drawn = Annotated[Range, "The result of MC_PSA, or any list with its first four headings."]
_STATUS = objects(["frontier", "dominated", "extended"])
_EXAMPLE: dict[str, Any] = samples.PREVENTION | {
    "cycles": 20,
    "discount": 0.035,
    "threshold": 20_000,
}


@formula(chart=(FrontierChart(), TraceChart()), **_EXAMPLE)
def mc_compare(
    matrix: Transitions,
    start: Cohort,
    cycles: Cycles,
    rewards: RewardRange,
    parameters: Parameters,
    strategies: Strategies,
    discount: Discount = None,
    timing: Counted = "half",
    threshold: Willingness = None,
    tables: Tables = None,
    show: Annotated[
        Literal["totals", "trace"], 'The "totals", or the "trace": head counts in each cycle.'
    ] = "totals",
) -> Table:
    """Each strategy's cost and effect, by rising cost, with its ICER and its net benefit.

    The first two rewards are the cost and the effect; the totals of any others come last. Extras
    are over the last cheaper strategy on the frontier. One is `dominated` if another costs no more
    and does no worse, and `extended` if a mix of two others does that; neither has an ICER.
    The net benefit needs a `threshold`.
    """
    model = read_comparison(
        matrix, start, cycles, rewards, parameters, strategies, discount, timing, tables
    )
    labels, states = objects(model.strategies.labels), model.transitions.states
    if show == "trace":
        limits.require_listed("cycles", (cycles + 1) * len(labels) * (len(states) + 2))
        present = model.course().present.swapaxes(0, 1).reshape(-1, len(states))
        return results.listing(
            ("strategy", labels.repeat(cycles + 1)),
            ("cycle", np.tile(np.arange(cycles + 1), len(labels))),
            *results.by_state(present, states),
        )
    totals = model.totals()[:, :, 0]
    found = choice.frontier(totals[0], totals[1])
    costs, effects, *others = totals[:, found.order]
    return results.listing(
        ("strategy", labels[found.order]),
        ("cost", costs),
        ("effect", effects),
        ("extra_cost", found.extra_cost),
        ("extra_effect", found.extra_effect),
        ("ICER", found.ratio),
        ("status", _STATUS[found.status]),
        ("net_benefit", (np.nan if threshold is None else threshold) * effects - costs),
        *zip(model.rewards.names[2:], others),
    )


@formula(chart=TornadoChart(), **_EXAMPLE)
def mc_tornado(
    matrix: Transitions,
    start: Cohort,
    cycles: Cycles,
    rewards: RewardRange,
    parameters: Parameters,
    strategies: Strategies,
    discount: Discount = None,
    timing: Counted = "half",
    threshold: Willingness = None,
    tables: Tables = None,
) -> Table:
    """How the best strategy's lead in net benefit moves with each parameter, widest first.

    The best is that at the parameters' values, where its lead is `base`. `at_low` and `at_high` are
    its lead over the best of the others, with one parameter at a limit. Where that is below 0, the
    choice changes.
    """
    model = read_comparison(
        matrix, start, cycles, rewards, parameters, strategies, discount, timing, tables
    )
    if threshold is None:
        raise InputError("threshold: net benefit needs one. Give what a unit of effect is worth.")
    if len(model.strategies.labels) < 2:
        raise InputError("strategies: there is only one. Add another to compare it with.")
    names, ends, vary, inputs = read_ranges(model)

    def case(k: int) -> str:
        return f", with {names[(k - 1) // 2]} at its {('high', 'low')[k % 2]}" * bool(k)

    costs, effects = model.totals(vary, inputs, case)[:2]
    benefits = threshold * effects - costs
    base, *leads = choice.lead(benefits, int(np.argmax(benefits[:, 0])))
    at_ends = np.reshape(leads, (-1, 2))
    order = np.argsort(
        -np.ptp(np.column_stack([at_ends, [base] * len(names)]), axis=1), kind="stable"
    )
    return results.listing(
        parameter=objects(names)[order],
        low=ends[order, 0],
        high=ends[order, 1],
        at_low=at_ends[order, 0],
        at_high=at_ends[order, 1],
        base=np.full(len(names), base),
    )


@formula(chart=DrawsChart(), **_EXAMPLE, draws=2)
def mc_psa(
    matrix: Transitions,
    start: Cohort,
    cycles: Cycles,
    rewards: RewardRange,
    parameters: Parameters,
    strategies: Strategies,
    discount: Discount = None,
    timing: Counted = "half",
    threshold: Annotated[
        float | None, "Not used. It keeps the arguments in MC_COMPARE's order.", NOT_NEGATIVE
    ] = None,
    tables: Tables = None,
    draws: Annotated[int, "How many sets of parameters to draw.", COUNT] = 1000,
    seed: Seed = 0,
) -> Table:
    """Probabilistic sensitivity analysis: each strategy's cost and effect, in each random draw.

    Parameters with a distribution are drawn, and listed last. Strategies share each draw.
    MC_ACCEPTABILITY and MC_PLANE sum up the result.
    """
    model = read_comparison(
        matrix, start, cycles, rewards, parameters, strategies, discount, timing, tables
    )
    (names, uncertain), count = read_distributions(model), len(model.strategies.labels)
    limits.require_listed("draws", draws * count * (len(names) + len(model.rewards.names) + 2))
    drawn, inputs = distributions.draws(uncertain, draws, seed), {n: k for k, n in enumerate(names)}
    costs, effects = model.totals(
        lambda name, node: model.parser.input(inputs[name]) if name in inputs else node,
        drawn,
        lambda k: f", draw {k + 1}",
    )[:2]
    headings = [model.parameters[n].name + " (parameter)" * (n in HEADINGS) for n in names]
    return results.long_listing(
        ("draw", np.arange(1, draws + 1).repeat(count)),
        ("strategy", np.tile(objects(model.strategies.labels), draws)),
        ("cost", costs.T.ravel()),
        ("effect", effects.T.ravel()),
        *zip(headings, drawn.repeat(count, axis=1)),
    )


@formula(
    chart=Chart("line", "chance of being best", "threshold", skip="EVPI"),
    draws=samples.DRAWS,
    thresholds=samples.column(10_000, 20_000, 30_000),
)
def mc_acceptability(
    draws: Drawn,
    thresholds: Annotated[Range, "What a unit of effect may be worth: one number, or a column."],
) -> Table:
    """Each strategy's chance of having the highest net benefit, and the EVPI, at each threshold.

    The expected value of perfect information is what knowing the parameters would add to the best
    mean net benefit. Strategies that tie in a draw share it.
    """
    given, prices = read_draws(draws), read_numbers(thresholds, NOT_NEGATIVE)
    found = choice.acceptability(given.costs, given.effects, prices)
    return results.listing(
        ("threshold", prices), *zip(given.strategies, found.chances.T), ("EVPI", found.evpi)
    )


@formula(chart=PlaneChart(), draws=samples.DRAWS)
def mc_plane(
    draws: Drawn,
    comparator: Annotated[str | None, "The strategy to compare with. Default: the first."] = None,
) -> Table:
    """The cost-effectiveness plane: in each draw, each strategy's extra effect and extra cost."""
    given = read_draws(draws)
    usual = 0 if comparator is None else States(given.strategies).code(comparator, "comparator")
    columns = [
        (f"{name}:{spelled(strategy)}", values[:, k] - values[:, usual])
        for k, strategy in enumerate(given.strategies)
        for name, values in (("extra_effect", given.effects), ("extra_cost", given.costs))
    ]
    return results.listing(("draw", given.labels), *columns)
