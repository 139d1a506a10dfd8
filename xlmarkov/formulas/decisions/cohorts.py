"""Money questions: cohorts and lifetime value."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.decisions.model import Model
from xlmarkov.cells.decisions.transitions import Expressions, read_transitions
from xlmarkov.cells.models.kinds import Process, read_process
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.rewards import RewardTable, read_rate, read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.charts.declared import Chart
from xlmarkov.core.arrays import Floats
from xlmarkov.core.chains.rewards import Weights, earnings, later_intakes, lifetime_value, weights
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    NOT_NEGATIVE,
    Cohort,
    Counted,
    Cycles,
    Discount,
    Matrix,
    RewardRange,
    Transitions,
)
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
    matrix: Transitions,
    start: Cohort,
    cycles: Cycles,
    rewards: RewardRange,
    discount: Discount = None,
    timing: Counted = "half",
    inflow: Annotated[
        Range, "Who joins after each cycle's transitions: labels with head counts."
    ] = None,
    clock: Annotated[
        Literal["model", "own"],
        'Whose cycles those who join follow: the "model"\'s, as for a calendar, or their "own" '
        "from 1, as for age or a course of treatment.",
    ] = "model",
) -> Table:
    """A cohort's discounted rewards in each cycle, and in total.

    Each count is discounted at its own time. MC_FORECAST gives the head counts themselves.
    The cohort, and those who join, start at `stay` 1. On the model's clock, those who join are in
    the count at the end of the cycle in which they do. On their own, each intake is a cohort like
    the first, which starts with the next cycle.
    """
    given = read_transitions(matrix)
    table = read_rewards(rewards, given.states)
    limits.require_listed("cycles", cycles * (len(table.names) + 1))
    joining = None if inflow is None else read_amounts(inflow, given.origins, allow_none=True)
    cohort = read_amounts(start, given.origins, allow_none=joining is not None)
    worth = weights(cycles, rates := read_rates(discount, table.names), table.until, timing)
    if clock == "own" and joining is not None:
        earned = _earned(given, table, worth, cohort)
        earned += later_intakes(_earned(given, table, worth, joining), rates)
    else:
        earned = _earned(given, table, worth, cohort, joining)
    columns = np.vstack([earned, earned.sum(axis=0)]).T
    return results.listing(("cycle", [*range(1, cycles + 1), "total"]), *zip(table.names, columns))


def _earned(
    given: Process | Expressions,
    table: RewardTable,
    worth: Weights,
    cohort: Floats,
    joining: Floats | None = None,
) -> Floats:
    """With no expressions, each kind of model has a quicker forecast of its own."""
    if isinstance(given, Expressions) or table.has_expressions:
        return Model(given, table, worth, cohort, joining).course().earned[:, 0]
    rewards, cycles = table.numbers(), len(worth.early)
    trace = given.forecast(cohort, cycles, joining, rewards.moves)
    once = rewards.at_start[given.histories[:, -1]]
    entries = np.tile(0.0 * cohort @ once if joining is None else joining @ once, (cycles, 1))
    entries[0] = cohort @ once
    return earnings(trace, rewards, worth, entries)


@formula(
    chart=Chart("bars", "lifetime value", x_title="state"),
    matrix=samples.HEALTH,
    rewards=[["well", 200], ["ill", 3000]],
    discount=0.035,
)
def mc_value(
    matrix: Matrix,
    rewards: Annotated[Range, "Labels and values: each state's reward a step, or a transition's."],
    discount: Annotated[float, "The rate a step, like 0.035.", NOT_NEGATIVE],
) -> Table:
    """Each state's lifetime value: all rewards to come, discounted, the present step included.

    With no discount it is infinite wherever a reward can go on for ever. In a semi-Markov
    model, it is the value at the start of a stay.
    """
    process = read_process(matrix)
    valued = process.value_chain(rate := read_rate(discount))
    table = read_rewards(rewards, process.states)
    if len(table.names) > 1 or table.until[0] < np.inf:
        raise InputError('rewards: give one column of values, with no "until". Or use MC_COHORT.')
    paid = table.numbers()
    values = process.values(
        valued,
        rate,
        lambda moves, shows: (
            lifetime_value(moves, paid.per_step(moves, shows)[:, 0], rate) + paid.at_start[shows, 0]
        ),
    )
    return results.vector(values, valued.chain.states, valued.chain.bare)
