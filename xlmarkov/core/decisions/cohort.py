"""Runs a cohort whose chances and rewards are a program's nodes, a block of draws at a time.

A state whose row or rewards depend on the stay is a tunnel: its members are counted by age.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress, threads
from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.rewards import Weights
from xlmarkov.core.decisions.evaluation import BY_STAY, Schedule, evaluate, row_of
from xlmarkov.errors import About, CoreError

IN_STATE, ON_MOVE, AT_START = range(3)
ROW_SUM = -1
"""In place of a move's end: its node is the sum of the row, which must be 1."""
_SLACK, _SUM_SLACK = 1e-12, 1e-9  # For rounding, as in 1 - 0.9 - 0.1.
_BLOCK, _BLOCK_CELLS, _BATCH_WORK = 256, 2_000_000, 1e8


class Cohort(NamedTuple):
    moves: Ints
    """(moves, 4): origin, end, the node of the chance, and whether the stay goes on."""
    payments: Ints
    """(payments, 4): state, reward, the node of the amount, and when it is earned.

    The amount ON_MOVE is the expected one: what the move pays, times its chance."""
    rows: Ints
    """(states + 1,): where each state's ages start among the head counts."""
    start: Floats
    inflow: Floats
    weights: Weights


class Course(NamedTuple):
    """Head counts, (cycles + 1, states), and discounted rewards, (cycles, rewards)."""

    present: Floats
    earned: Floats


class InvalidEntry(CoreError):
    """A chance outside 0 to 1, a row that does not sum to 1, or a reward that is not finite.

    `entry` counts the moves, and then the payments.
    """

    def __init__(self, fault: Floats, first_draw: int = 0) -> None:
        super().__init__(About.MODEL, "a chance or a reward is not valid.")
        self.entry, self.cycle, self.stay, draw = map(int, fault[:4])
        self.draw, self.value = first_draw + draw, float(fault[4])


def tunnel_rows(schedule: Schedule, moves: Ints, payments: Ints, shows: Ints) -> Ints:
    """A cohort's `rows`. States with the same `shows`, `(states,)`, share their stay."""
    tunnel = np.zeros(len(shows), bool)
    for entries in (moves, payments):
        tunnel[shows[entries[schedule.varies[entries[:, 2]] & BY_STAY > 0, 0]]] = True
    return ints(np.append(0, np.cumsum(np.where(tunnel[shows], schedule.stays, 1))))


def course(schedule: Schedule, cohort: Cohort, inputs: Floats) -> Course:
    """Cycle by cycle, for one draw of the `inputs`, `(inputs,)`."""
    _require_work(schedule, cohort, 1)
    cycles, rewards = cohort.weights.early.shape
    limits.require_cells(About.HORIZON, cycles * (len(cohort.start) + rewards))
    found = Course(np.zeros((cycles + 1, len(cohort.start))), np.zeros((cycles, rewards)))
    if not _trace(schedule, cohort, floats(inputs[:, None]), found, fault := np.zeros(5)):
        raise InvalidEntry(fault)
    return found


def totals(schedule: Schedule, cohort: Cohort, inputs: Floats) -> Floats:
    """The discounted totals, `(rewards, draws)`, for `inputs`, `(inputs, draws)`."""
    draws, height = inputs.shape[1], schedule.height + 2 * int(cohort.rows[-1])
    each = _require_work(schedule, cohort, draws)
    block = min(_BLOCK, max(_BLOCK_CELLS // height, 1))
    found = np.empty((cohort.weights.early.shape[1], draws))

    def run(starts: range) -> InvalidEntry | None:
        fault = np.zeros(5)
        for start in starts:
            given = floats(inputs[:, start : start + block])
            earned = np.zeros((len(found), given.shape[1]))
            if not _total(schedule, cohort, given, earned, fault):
                return InvalidEntry(fault, start)
            found[:, start : start + block] = earned
        return None

    for starts in _batches(range(0, draws, block), each * block):
        half = (len(starts) + 1) // 2
        halves = partial(run, starts[:half]), partial(run, starts[half:])
        for invalid in filter(None, threads.both(*halves, len(starts) > 3 or each > 1e4)):
            raise invalid
    return found


def _batches(starts: range, work: float) -> Iterator[range]:
    """Short enough that a job can be cancelled."""
    size = max(int(_BATCH_WORK / work), 2)
    for first in range(0, len(starts), size):
        progress.report(first / len(starts))
        yield starts[first : first + size]


def _require_work(schedule: Schedule, cohort: Cohort, draws: int) -> float:
    """The operations of one draw. A few draws cost as much as fifty."""
    ages = np.diff(cohort.rows)
    entries = ages[cohort.moves[:, 0]].sum() + ages[cohort.payments[:, 0]].sum()
    each = float(len(cohort.weights.early) * (schedule.height + entries))
    limits.require_work(About.HORIZON, 50 * each)
    limits.require_work(About.EFFORT, draws * each)
    return each


@kernel
def _total(
    schedule: Schedule, cohort: Cohort, inputs: Floats, earned: Floats, fault: Floats
) -> bool:
    values, before, after = _begin(schedule, cohort, inputs)
    for cycle in range(1, len(cohort.weights.early) + 1):
        evaluate(schedule, inputs, cycle, values)
        if not _advance(schedule, cohort, cycle, values, before, after, earned, fault):
            return False
        before, after = after, before
    return True


@kernel
def _trace(
    schedule: Schedule, cohort: Cohort, inputs: Floats, found: Course, fault: Floats
) -> bool:
    values, before, after = _begin(schedule, cohort, inputs)
    for cycle in range(len(found.present)):
        if cycle:
            evaluate(schedule, inputs, cycle, values)
            earned = found.earned[cycle - 1].reshape(-1, 1)
            if not _advance(schedule, cohort, cycle, values, before, after, earned, fault):
                return False
            before, after = after, before
        for state in range(len(cohort.start)):
            for row in range(cohort.rows[state], cohort.rows[state + 1]):
                found.present[cycle, state] += before[row, 0]
    return True


@kernel
def _begin(schedule: Schedule, cohort: Cohort, inputs: Floats) -> tuple[Floats, Floats, Floats]:
    draws = inputs.shape[1]
    values, counts = np.zeros((schedule.slots[-1], draws)), np.zeros((cohort.rows[-1], draws))
    evaluate(schedule, inputs, np.int64(0), values)  # type: ignore[arg-type]
    for state in range(len(cohort.start)):
        for d in range(draws):
            counts[cohort.rows[state], d] = cohort.start[state]
    return values, counts, np.zeros(counts.shape)


@kernel
def _advance(
    schedule: Schedule,
    cohort: Cohort,
    cycle: int,
    values: Floats,
    before: Floats,
    after: Floats,
    earned: Floats,
    fault: Floats,
) -> bool:
    """One cycle's moves, from `before` to `after`, and its rewards. False at a `fault`."""
    moves, payments, rows, start, inflow, (early, late, whole) = cohort
    varies, slots, draws = schedule.varies, schedule.slots, values.shape[1]
    for state in range(len(start)):
        for age in range(min(rows[state + 1] - rows[state], cycle + 1)):
            row, joining = rows[state] + age, 0.0 if age else inflow[state]
            for d in range(draws):
                after[row, d] = joining
    for k in range(len(moves)):
        origin, end, node, goes_on = moves[k, 0], moves[k, 1], moves[k, 2], moves[k, 3]
        ages = rows[origin + 1] - rows[origin]
        low, high = (1 - _SUM_SLACK, 1 + _SUM_SLACK) if end == ROW_SUM else (-_SLACK, 1 + _SLACK)
        always = not varies[node] & BY_STAY  # No one may have a stay that is impossible.
        for age in range(min(ages, cycle)):
            row, chance = rows[origin] + age, row_of(varies, slots, node, age)
            draw = _outside(values, chance, low, high, before, row, always)
            if draw >= 0:
                return _blame(fault, k, cycle, age, draw, values[chance, draw])
            if end != ROW_SUM:
                to = rows[end] + (min(age + 1, ages - 1) if goes_on else 0)
                _add_product(after, to, 1.0, before, row, values, chance)
    for k in range(len(payments)):
        state, reward, node, when = payments[k, 0], payments[k, 1], payments[k, 2], payments[k, 3]
        if when == AT_START:
            heads = whole[cycle - 1, reward] * (start[state] if cycle == 1 else inflow[state])
            for d in range(draws if heads else 0):
                if not np.isfinite(values[slots[node], d]):
                    return _blame(fault, len(moves) + k, cycle, 0, d, values[slots[node], d])
                earned[reward, d] += heads * values[slots[node], d]
            continue
        at_end = late[cycle - 1, reward] * (when == IN_STATE)
        at_start = early[cycle - 1, reward] + late[cycle - 1, reward] * (when == ON_MOVE)
        for age in range(min(rows[state + 1] - rows[state], cycle + 1)):
            row, amount = rows[state] + age, row_of(varies, slots, node, age)
            draw = max(
                _paid(earned, reward, at_start, before, row, values, amount),
                _paid(earned, reward, at_end, after, row, values, amount),
            )
            if draw >= 0:
                return _blame(fault, len(moves) + k, cycle, age, draw, values[amount, draw])
    return True


@kernel
def _paid(
    earned: Floats, reward: int, weight: float, counts: Floats, row: int, values: Floats, at: int
) -> int:
    """Adds a reward for a head count. Gives a draw in which it is not finite, or -1."""
    if weight == 0:
        return -1
    _add_product(earned, reward, weight, counts, row, values, at)
    return _outside(values, at, -1e300, 1e300, counts, row, False)


@kernel
def _outside(
    values: Floats, at: int, low: float, high: float, counts: Floats, row: int, always: bool
) -> int:
    """The first draw whose value is out of bounds, `always` or where anyone is; or -1."""
    inside = 0
    for d in range(values.shape[1]):
        inside += (values[at, d] >= low) & (values[at, d] <= high)
    for d in range(values.shape[1] if inside < values.shape[1] else 0):
        if not low <= values[at, d] <= high and (always or counts[row, d] != 0):
            return d
    return -1


@kernel
def _add_product(
    target: Floats, to: int, weight: float, counts: Floats, row: int, values: Floats, at: int
) -> None:
    for d in range(values.shape[1]):
        product = weight * counts[row, d] * values[at, d]
        target[to, d] += product if counts[row, d] != 0 else 0.0


@kernel
def _blame(fault: Floats, entry: int, cycle: int, age: int, draw: int, value: float) -> bool:
    fault[0], fault[1], fault[2], fault[3], fault[4] = entry, cycle, age + 1, draw, value
    return False
