"""Money questions: cohorts, lifetime value and attribution."""

from typing import Annotated

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.source import Source
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.matrices import read_chain, read_stack
from xlmarkov.cells.tables.rewards import read_rate, read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import ints
from xlmarkov.core.chains import attribution
from xlmarkov.core.chains.counting import Sequences
from xlmarkov.core.chains.rewards import Timing, earnings, lifetime_value
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Matrix, Varying
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.forecasts import forecast

CATEGORY = "Decisions"


@formula(
    CATEGORY,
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
    """
    states, stack = read_stack(matrix)
    table, names = read_rewards(rewards, states)
    joining = None if inflow is None else read_amounts(inflow, states, allow_none=True)
    trace = forecast(
        stack, read_amounts(start, states, allow_none=joining is not None), cycles, joining
    )
    earned = earnings(stack, trace, table, read_rates(discount, names), timing)
    columns = np.vstack([earned, earned.sum(axis=0)]).T
    return results.listing(("cycle", [*range(1, cycles + 1), "total"]), *zip(names, columns))


@formula(CATEGORY, matrix=samples.HEALTH, rewards=[["well", 200], ["ill", 3000]], discount=0.035)
def mc_value(
    matrix: Matrix,
    rewards: Annotated[Range, "Labels and values: each state's reward a step, or a move's."],
    discount: Annotated[float, "The rate a step, like 0.035.", NOT_NEGATIVE],
) -> Table:
    """Each state's lifetime value: all rewards to come, discounted, the present step included.

    With no discount it is infinite wherever a reward can go on for ever.
    """
    chain = read_chain(matrix)
    table, names = read_rewards(rewards, chain.states)
    if len(names) > 1 or table.until[0] < np.inf:
        raise InputError('rewards: give one column of values, with no "until". Or use MC_COHORT.')
    reward = (table.by_state + table.on_leaving(chain.matrix))[:, 0]
    return results.vector(
        lifetime_value(chain.matrix, reward, read_rate(discount)), chain.states, chain.bare
    )


@formula(
    CATEGORY,
    paths=samples.column("ad > mail", "ad", "mail"),
    conversions=samples.column(1, 1, 1),
    nulls=samples.column(1, 3, 3),
)
def mc_removal(
    paths: Annotated[Range, "A column of journeys, like search > mail > direct."],
    conversions: Annotated[Range, "How many journeys of each row converted."],
    nulls: Annotated[Range, "How many did not. Default: none."] = None,
    order: Annotated[int, "How many past channels the next step depends on.", Bounds(1, 30)] = 1,
) -> Table:
    """Credits conversions to channels, by the share that would be lost without each."""
    observed = read_observed(
        Source(paths, layout="paths", beside={"conversions": conversions, "nulls": nulls})
    )
    codes, bounds, records = observed.sequences.codes, observed.sequences.bounds, observed.records
    counts = np.zeros((2, len(bounds) - 1))
    for row, block in zip(counts, records.companions.values()):
        row[:] = block.numbers(blank=0.0)[:, 0]
        block.refuse(row < 0, "is negative. Counts are 0 or more.")
    broken = np.add.reduceat(codes < 0, bounds[:-1]) > 0
    records.data.refuse(broken & counts.any(axis=0), "has counts beside it, but a missing channel.")
    if not counts[0].any():
        raise InputError("conversions: there are none to credit.")
    lengths = np.diff(bounds)
    journeys = Sequences(
        codes[~broken.repeat(lengths)],
        ints(np.append(0, np.cumsum(lengths[~broken]))),
        len(observed.states),
    )
    effects = attribution.removal_effects(journeys, counts[0, ~broken], counts[1, ~broken], order)
    credit = counts[0].sum() * effects / effects.sum()
    return results.listing(
        channel=observed.states.labels, removal_effect=effects, conversions=credit
    )
