"""Evaluates a program that depends on the cycle and the stay, for many draws side by side.

A node is computed only as often as it can change: once, once a cycle, or once for each stay.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import exponentials
from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.expressions import ADD, CONSTANT, EXP, LOG, MULTIPLY, PARAMETER, SUBTRACT
from xlmarkov.errors import About

# These continue `core.expressions`. WHEN(a, b) is b where a holds, and otherwise 0.
CYCLE, STAY, DIVIDE, RAISE, LESS, EQUAL, WHEN, MIN, MAX, PROB, RATE, LOOKUP, FLOOR = range(8, 21)
BY_DRAW, BY_CYCLE, BY_STAY = 1, 2, 4
_LEAVES = {CONSTANT: 0, PARAMETER: BY_DRAW, CYCLE: BY_CYCLE, STAY: BY_STAY}
_ALIKE = 1e-13  # 49 * (1 / 49) must reach a key or a bound of 1.

Node = tuple[int, int, int, float]
"""An operation, two operands and a constant. LOOKUP's constant numbers its table."""


class Schedule(NamedTuple):
    """Node k has the row `slots[k]` of the values; or, if it varies by stay, `stays` rows."""

    operations: Ints
    operands: Ints
    constants: Floats
    varies: Ints
    slots: Ints
    stays: int
    """Longer stays count as this one."""
    keys: Floats
    entries: Floats
    bounds: Ints
    """Where each table starts among the `keys` and `entries`."""

    @property
    def height(self) -> int:
        return int(self.slots[-1])


def scheduled(
    nodes: Sequence[Node], tables: Sequence[Floats], outputs: Ints, longest: int = 1
) -> tuple[Schedule, Ints]:
    """The nodes that `outputs` need, for stays up to `longest`; and the outputs' new numbers.

    Each table is `(2, rows)`: rising keys, and their entries.
    """
    needed = set(outputs.ravel().tolist())
    for k in range(len(nodes) - 1, -1, -1):
        if k in needed and nodes[k][0] not in _LEAVES:
            needed.update(nodes[k][1:3])
    number = {old: new for new, old in enumerate(sorted(needed))}
    kept: list[Node] = []
    varies: list[int] = []
    for operation, a, b, constant in (nodes[k] for k in number):
        if operation in _LEAVES:
            varies.append(_LEAVES[operation])
        else:
            a, b = number[a], number[b]
            varies.append(varies[a] | varies[b])
        kept.append((operation, a, b, constant))
    table, outputs = np.array(kept), ints(np.searchsorted(list(number), outputs))
    keys, entries = map(floats, np.hstack([np.empty((2, 0)), *tables]))
    bounds = ints(np.cumsum([0, *(each.shape[1] for each in tables)]))
    program = ints(table[:, 0]), ints(table[:, 1:3]), floats(table[:, 3]), ints(varies)
    schedule = _with_stays(Schedule(*program, ints([]), 1, keys, entries, bounds), 1)
    if longest > 1 and BY_STAY in varies:
        schedule = _with_stays(schedule, _last_change(_with_stays(schedule, longest), outputs))
    return schedule, outputs


def _with_stays(schedule: Schedule, stays: int) -> Schedule:
    slots = np.append(0, np.cumsum(np.where(schedule.varies & BY_STAY, stays, 1)))
    limits.require_cells(About.HORIZON, slots[-1])
    return schedule._replace(slots=slots, stays=stays)


def _last_change(schedule: Schedule, outputs: Ints) -> int:
    """The stay past which nothing changes, which is how long a tunnel must be."""
    varies, inputs = schedule.varies, schedule.operands[schedule.operations == PARAMETER, 0]
    values = first_values(schedule, np.zeros(inputs.max(initial=0) + 1))
    felt = np.union1d(outputs, schedule.operands[varies > BY_STAY])
    rows = schedule.slots[felt[varies[felt] == BY_STAY], None] + np.arange(schedule.stays)
    changed = (values[rows[:, 1:]] != values[rows[:, :-1]]).any(axis=0)
    return int(np.flatnonzero(changed).max(initial=-1)) + 2


def first_values(schedule: Schedule, inputs: Floats) -> Floats:
    """The values, `(height,)`, that do not vary by cycle, for one draw of the `inputs`."""
    values = np.zeros((schedule.height, 1))
    evaluate(schedule, floats(inputs[:, None]), 0, values)
    return values[:, 0]


@kernel
def evaluate(schedule: Schedule, inputs: Floats, cycle: int, values: Floats) -> None:
    """Fills in `values`, `(height, draws)`, from `inputs`, `(inputs, draws)`.

    Cycle 0 gives the nodes that do not vary by cycle, and any later one the others.
    """
    operations, operands, constants, varies, slots, stays, keys, entries, bounds = schedule
    draws = values.shape[1]
    for k in range(len(operations)):
        if (varies[k] & BY_CYCLE > 0) != (cycle > 0):
            continue
        operation, left, right = operations[k], operands[k, 0], operands[k, 1]
        ages = (min(stays, cycle + 1) if cycle else stays) if varies[k] & BY_STAY else 1
        width = draws if varies[k] & BY_DRAW else 1
        for age in range(ages):
            to = slots[k] + age
            if operation == PARAMETER:
                for d in range(draws):
                    values[to, d] = inputs[left, d]
            elif operation == CONSTANT:
                values[to, 0] = constants[k]
            elif operation in (CYCLE, STAY):
                values[to, 0] = cycle if operation == CYCLE else age + 1
            else:
                a, b = row_of(varies, slots, left, age), row_of(varies, slots, right, age)
                if operation == LOOKUP:
                    start, stop = bounds[int(constants[k])], bounds[int(constants[k]) + 1]
                    for d in range(width):
                        values[to, d] = _looked_up(keys, entries, start, stop, values[a, d])
                elif operation == RAISE and width > 1 and not varies[left] & BY_DRAW:
                    _raise_one(values, to, a, b, width)
                else:
                    _apply(operation, values, to, a, b, width)
            same = values[to, 0]
            for d in range(draws if width == 1 else 0):
                values[to, d] = same


@inlined
def row_of(varies: Ints, slots: Ints, node: int, age: int) -> int:
    """Where a node's values are, for those who have spent `age` earlier cycles in their state."""
    row: int = slots[node] + (age if varies[node] & BY_STAY else 0)
    return row


@inlined
def _looked_up(keys: Floats, entries: Floats, start: int, stop: int, key: float) -> float:
    """The entry of the last key at or below this one, by bisection; NaN if there is none."""
    key, low, high = key + _ALIKE * abs(key), start, stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] <= key else (low, middle)
    return entries[low - 1] if low > start else np.nan


@inlined
def _raise_one(values: Floats, to: int, a: int, b: int, width: int) -> None:
    """One base to many powers, as in a Weibull hazard, needs one logarithm."""
    log = math.log(values[a, 0])
    if math.isfinite(log):
        for d in range(width):
            values[to, d] = exponentials.exp(log * values[b, d])
    else:
        for d in range(width):
            values[to, d] = values[a, d] ** values[b, d]


@inlined
def _apply(operation: int, values: Floats, to: int, a: int, b: int, width: int) -> None:
    """A loop for each operation, so that each is vectorised. None hides a NaN."""
    if operation == ADD:
        for d in range(width):
            values[to, d] = values[a, d] + values[b, d]
    elif operation == SUBTRACT:
        for d in range(width):
            values[to, d] = values[a, d] - values[b, d]
    elif operation == MULTIPLY:
        for d in range(width):
            values[to, d] = values[a, d] * values[b, d]
    elif operation == DIVIDE:
        for d in range(width):
            values[to, d] = values[a, d] / values[b, d]
    elif operation == EXP:
        for d in range(width):
            values[to, d] = exponentials.exp(values[a, d])
    elif operation == PROB:
        for d in range(width):
            values[to, d] = -exponentials.expm1(-values[a, d])
    elif operation == FLOOR:
        for d in range(width):
            values[to, d] = np.floor(values[a, d] + _ALIKE * abs(values[a, d]))
    elif operation == WHEN:
        for d in range(width):
            x, y = values[a, d], values[b, d]
            values[to, d] = 0.0 if x == 0 else y if x == x else x
    elif operation in (LESS, EQUAL):
        for d in range(width):
            x, y = values[a, d], values[b, d]
            alike = (x == y) | (abs(x - y) < _ALIKE * abs(x))
            holds = alike if operation == EQUAL else (x < y) & (not alike)
            values[to, d] = (1.0 if holds else 0.0) if (x == x) & (y == y) else np.nan
    elif operation in (MIN, MAX):
        for d in range(width):
            x, y = values[a, d], values[b, d]
            values[to, d] = x if (x != x) | (x < y if operation == MIN else x > y) else y
    else:
        for d in range(width):
            x, y = values[a, d], values[b, d]
            if operation == RAISE:
                values[to, d] = x**y
            else:
                values[to, d] = math.log(x) if operation == LOG else -math.log1p(-x)
