"""Money questions: cohorts, lifetime value and attribution."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_process, read_varying
from xlmarkov.cells.records.journeys import read_journeys
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.rewards import read_rate, read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Chart
from xlmarkov.core.chains import attribution
from xlmarkov.core.chains.rewards import Timing, earnings, lifetime_value
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Matrix, Varying
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("line", "discounted", "cycle", only_first=True, last="total"),
    matrix=samples.HEALTH,
    start=[["well", 1000]],
    cycles=3,
    rewards=samples.HEALTH_REWARDS,
    discount=0.035,
)
def mc_cohort(
    matrix: Varying,
    start: Annotated[Range, "The cohort at cycle 0: one state, or labels with head counts."],
    cycles: Annotated[int, "How many cycles.", COUNT],
    rewards: Annotated[
        Range,
        "Labels and values; or a table with a row for each state (or move, like well > ill) and a "
        'column for each reward. A row "until" gives each reward\'s last cycle.',
    ],
    discount: Annotated[Range, "The rate a cycle, like 0.035: one, or one for each reward."] = None,
    timing: Annotated[
        Timing, 'Counts the cohort at each cycle\'s "start" or "end", or "half" of each.'
    ] = "half",
    inflow: Annotated[Range, "Who joins after each cycle's moves: labels with head counts."] = None,
) -> Table:
    """A cohort's discounted rewards in each cycle, and in total.

    Each count is discounted at its own time. MC_FORECAST gives the head counts themselves.
    In a semi-Markov model, the cohort and those who join each start a fresh stay.
    """
    process = read_varying(matrix)
    table, names = read_rewards(rewards, process.states)
    limits.require_listed("cycles", cycles * (len(names) + 1))
    joining = None if inflow is None else read_amounts(inflow, process.origins, allow_none=True)
    cohort = read_amounts(start, process.origins, allow_none=joining is not None)
    trace = process.forecast(cohort, cycles, joining, table.moves)
    earned = earnings(trace, table, read_rates(discount, names), timing)
    columns = np.vstack([earned, earned.sum(axis=0)]).T
    return results.listing(("cycle", [*range(1, cycles + 1), "total"]), *zip(names, columns))


@formula(
    chart=Chart("bars", "lifetime value", x_title="state"),
    matrix=samples.HEALTH,
    rewards=[["well", 200], ["ill", 3000]],
    discount=0.035,
)
def mc_value(
    matrix: Matrix,
    rewards: Annotated[Range, "Labels and values: each state's reward a step, or a move's."],
    discount: Annotated[float, "The rate a step, like 0.035.", NOT_NEGATIVE],
) -> Table:
    """Each state's lifetime value: all rewards to come, discounted, the present step included.

    With no discount it is infinite wherever a reward can go on for ever. In a semi-Markov
    model, it is the value at the start of a stay.
    """
    process = read_process(matrix)
    valued = process.value_chain(rate := read_rate(discount))
    table, names = read_rewards(rewards, process.states)
    if len(names) > 1 or table.until[0] < np.inf:
        raise InputError('rewards: give one column of values, with no "until". Or use MC_COHORT.')
    values = process.values(
        valued,
        rate,
        lambda moves, shows: lifetime_value(moves, table.per_step(moves, shows)[:, 0], rate),
    )
    return results.vector(values, valued.chain.states, valued.chain.bare)


@formula(
    chart=Chart("bars", "conversions", "channel", "conversions"),
    paths=samples.column("ad > mail", "ad", "mail"),
    conversions=samples.column(1, 1, 1),
    nulls=samples.column(1, 3, 3),
)
def mc_removal(
    paths: Annotated[
        Range, "A journey in each row: text like search > mail > direct, or a cell for each step."
    ],
    conversions: Annotated[
        Range,
        "How many journeys of each row converted, or that column's heading. Leave it out if each "
        'row is one journey that ends with "conv" or "null".',
    ] = None,
    nulls: Annotated[Range, "How many did not, or that column's heading. Default: none."] = None,
    order: Annotated[int, "How many past channels the next step depends on.", Bounds(1, 30)] = 1,
    states: Annotated[Range, "The channels. Other labels may only start or end a journey."] = None,
) -> Table:
    """Credits conversions to channels, by the share that would be lost without each.

    Steps may be joined by `>`, arrows, commas, semicolons or bars. A first step `start`, and a last
    one such as `conv` or `null`, are no channels.
    """
    beside = {"conversions": conversions, "nulls": nulls}
    given = read_journeys(Source(paths, states=states, beside=beside))
    effects = attribution.removal_effects(given.paths, given.conversions, given.nulls, order)
    credit = given.conversions.sum() * effects / effects.sum()
    return results.listing(
        channel=given.channels.labels, removal_effect=effects, conversions=credit
    )
