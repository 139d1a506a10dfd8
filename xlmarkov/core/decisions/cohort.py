"""Runs a cohort whose chances and rewards are a program's nodes, a block of draws at a time.

A state whose row or rewards depend on the stay is a tunnel: its members are counted by age.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress, threads
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.chains.rewards import Weights
from xlmarkov.core.decisions.evaluation import BY_CYCLE, BY_STAY, Schedule, evaluate, row_of
from xlmarkov.errors import About, CoreError

IN_STATE, ON_MOVE, AT_START, OPENING = range(4)
ROW_SUM = -1
"""In place of a move's end: its node is the sum of the row, which must be 1."""
_CHANCE, _SUM, _AMOUNT = range(3)
_LOWEST = (-1e-12, 1 - 1e-9, -1e300)  # With room for rounding, as in 1 - 0.9 - 0.1.
_HIGHEST = (1 + 1e-12, 1 + 1e-9, 1e300)
_BLOCK, _BLOCK_CELLS, _BATCH_WORK = 1024, 2_000_000, 1e8


class Cohort(NamedTuple):
    """A chain and its rewards, as nodes of a schedule."""

    moves: Ints
    """(moves, 4): origin, end, the node of the chance, and whether the stay goes on."""
    payments: Ints
    """(payments, 4): state, reward, the node of the amount, and when it is earned.

    The amount ON_MOVE is the expected one: what the move pays, times its chance. One that
    is OPENING is no reward: it multiplies the state's `start`."""
    rows: Ints
    """(states + 1,): where each state's ages start among the head counts."""
    start: Floats
    inflow: Floats
    weights: Weights


class Course(NamedTuple):
    """Head counts, (cycles + 1, states), and discounted rewards, (cycles, rewards)."""

    present: Floats
    earned: Floats


class _Counts(NamedTuple):
    heads: Floats
    """(states and ages, draws). A row that is not `used` has no one, whatever it holds."""
    used: Flags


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
    pairs = -(-draws // (2 * min(_BLOCK, max(_BLOCK_CELLS // height, 1))))
    both = draws * each > 1e6
    block, cohort = -(-draws // (pairs * (1 + both))), _without_sinks(cohort)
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
        for invalid in filter(None, threads.both(*halves, both and len(starts) > 1)):
            raise invalid
    return found


def _without_sinks(cohort: Cohort) -> Cohort:
    """With no head count for a state that is never left and earns nothing, such as death."""
    (origins, ends), counted = cohort.moves.T[:2], np.zeros(len(cohort.start), bool)
    counted[origins[origins != ends]] = counted[cohort.payments[:, 0]] = True
    return cohort._replace(rows=ints(np.append(0, np.cumsum(np.diff(cohort.rows) * counted))))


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
    values, checked, before, after = _begin(schedule, cohort, inputs)
    for cycle in range(1, len(cohort.weights.early) + 1):
        evaluate(schedule, inputs, cycle, values)
        if not (
            _move(schedule, cohort, cycle, values, checked, before, after, fault)
            and _pay(schedule, cohort, cycle, values, checked, before, after, earned, fault)
        ):
            return False
        before, after = after, before
    return True


@kernel
def _trace(
    schedule: Schedule, cohort: Cohort, inputs: Floats, found: Course, fault: Floats
) -> bool:
    values, checked, before, after = _begin(schedule, cohort, inputs)
    for cycle in range(len(found.present)):
        if cycle:
            evaluate(schedule, inputs, cycle, values)
            earned = found.earned[cycle - 1].reshape(-1, 1)
            if not (
                _move(schedule, cohort, cycle, values, checked, before, after, fault)
                and _pay(schedule, cohort, cycle, values, checked, before, after, earned, fault)
            ):
                return False
            before, after = after, before
        for state in range(len(cohort.start)):
            for row in range(cohort.rows[state], cohort.rows[state + 1]):
                found.present[cycle, state] += before.heads[row, 0] if before.used[row] else 0.0
    return True


@kernel
def _begin(
    schedule: Schedule, cohort: Cohort, inputs: Floats
) -> tuple[Floats, Ints, _Counts, _Counts]:
    draws, height = inputs.shape[1], cohort.rows[-1]
    values = np.zeros((schedule.slots[-1], draws))
    evaluate(schedule, inputs, np.int64(0), values)  # type: ignore[arg-type]
    before = _Counts(np.zeros((height, draws)), np.zeros(height, np.bool_))
    after = _Counts(np.zeros((height, draws)), np.zeros(height, np.bool_))
    _enter(cohort.rows, cohort.start, before)
    for state, _, node, when in cohort.payments:
        for d in range(draws if when == OPENING else 0):
            before.heads[cohort.rows[state], d] *= values[schedule.slots[node], d]
    return values, np.zeros((3, len(values)), np.int64), before, after


@inlined
def _enter(rows: Ints, amounts: Floats, counts: _Counts) -> None:
    heads, used = counts
    used[:] = False
    for state in range(len(amounts)):
        if amounts[state] and rows[state + 1] > rows[state]:
            used[rows[state]] = True
            for d in range(heads.shape[1]):
                heads[rows[state], d] = amounts[state]


@kernel
def _move(
    schedule: Schedule,
    cohort: Cohort,
    cycle: int,
    values: Floats,
    checked: Ints,
    before: _Counts,
    after: _Counts,
    fault: Floats,
) -> bool:
    """One cycle's moves, from `before` to `after`. False at a `fault`."""
    moves, rows, varies, slots = cohort.moves, cohort.rows, schedule.varies, schedule.slots
    (heads, used), (new_heads, new_used) = before, after
    _enter(rows, cohort.inflow, after)
    for k in range(len(moves)):
        origin, end, node, goes_on = moves[k, 0], moves[k, 1], moves[k, 2], moves[k, 3]
        ages, check = rows[origin + 1] - rows[origin], _SUM if end == ROW_SUM else _CHANCE
        always = not varies[node] & BY_STAY  # A stay that no one has may be impossible.
        for age in range(min(ages, cycle)):
            row, at = rows[origin] + age, row_of(varies, slots, node, age)
            if (always or used[row]) and _is_due(checked, check, at, varies[node], cycle):
                draw = _outside(values, checked, check, at, cycle, heads, row, always)
                if draw >= 0:
                    return _blame(fault, k, cycle, age, draw, values[at, draw])
            if used[row] and end != ROW_SUM and rows[end + 1] > rows[end]:
                to = rows[end] + (min(age + 1, ages - 1) if goes_on else 0)
                _add_product(new_heads, to, new_used[to], 1.0, heads, row, values, at)
                new_used[to] = True
    return True


@kernel
def _pay(
    schedule: Schedule,
    cohort: Cohort,
    cycle: int,
    values: Floats,
    checked: Ints,
    before: _Counts,
    after: _Counts,
    earned: Floats,
    fault: Floats,
) -> bool:
    """Adds one cycle's rewards to `earned`, (rewards, draws). False at a `fault`."""
    moves, payments, rows, _, inflow, (early, late, whole) = cohort
    varies, slots = schedule.varies, schedule.slots
    for k in range(2 * len(payments)):
        at_end, entry = k % 2, len(moves) + k // 2
        state, reward, node = payments[k // 2, 0], payments[k // 2, 1], payments[k // 2, 2]
        when, (heads, used) = payments[k // 2, 3], after if at_end else before
        if when == OPENING:
            for d in range(values.shape[1] if cycle == 1 else 0):
                if not _LOWEST[_CHANCE] <= values[slots[node], d] < np.inf:
                    return _blame(fault, entry, cycle, 0, d, values[slots[node], d])
            continue
        if when == AT_START:
            weight = 0.0 if at_end else whole[cycle - 1, reward]
            for d in range(values.shape[1] if weight and (cycle == 1 or inflow[state]) else 0):
                if joining := heads[rows[state], d] if cycle == 1 else inflow[state]:
                    if not np.isfinite(values[slots[node], d]):
                        return _blame(fault, entry, cycle, 0, d, np.nan)
                    earned[reward, d] += weight * joining * values[slots[node], d]
            continue
        # A move is counted among those who were there to make it.
        weight = late[cycle - 1, reward] * (at_end == (when == IN_STATE))
        weight += early[cycle - 1, reward] * (1 - at_end)
        for age in range(min(rows[state + 1] - rows[state], cycle + 1) if weight else 0):
            row, at = rows[state] + age, row_of(varies, slots, node, age)
            if used[row]:
                if _is_due(checked, _AMOUNT, at, varies[node], cycle):
                    draw = _outside(values, checked, _AMOUNT, at, cycle, heads, row, False)
                    if draw >= 0:
                        return _blame(fault, entry, cycle, age, draw, np.nan)
                _add_product(earned, reward, True, weight, heads, row, values, at)
    return True


@inlined
def _is_due(checked: Ints, check: int, at: int, varies: int, cycle: int) -> bool:
    """`checked` holds the last cycle in which each row of values passed each check."""
    due: bool = checked[check, at] < (cycle if varies & BY_CYCLE else 1)
    return due


@kernel
def _outside(
    values: Floats,
    checked: Ints,
    check: int,
    at: int,
    cycle: int,
    heads: Floats,
    row: int,
    always: bool,
) -> int:
    """The first draw whose value is out of bounds, `always` or where anyone is; or -1."""
    low, high, inside = _LOWEST[check], _HIGHEST[check], 0
    for d in range(values.shape[1]):
        inside += (values[at, d] >= low) & (values[at, d] <= high)
    if inside == values.shape[1]:
        checked[check, at] = cycle
        return -1
    for d in range(values.shape[1]):
        if not low <= values[at, d] <= high and (always or heads[row, d] != 0):
            return d
    return -1


@inlined
def _add_product(
    target: Floats,
    to: int,
    adding: bool,
    weight: float,
    heads: Floats,
    row: int,
    values: Floats,
    at: int,
) -> None:
    for d in range(values.shape[1]):
        product, old = weight * heads[row, d] * values[at, d], target[to, d]
        target[to, d] = (old if adding else 0.0) + (product if heads[row, d] != 0 else 0.0)


@kernel
def _blame(fault: Floats, entry: int, cycle: int, age: int, draw: int, value: float) -> bool:
    fault[0], fault[1], fault[2], fault[3], fault[4] = entry, cycle, age + 1, draw, value
    return False
