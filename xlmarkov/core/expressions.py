"""Arithmetic programs, evaluated with their first and second derivatives."""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.backend.compiling import kernel

CONSTANT, PARAMETER, ADD, SUBTRACT, MULTIPLY, POWER, EXP, LOG = range(8)


class Program(NamedTuple):
    """Node k applies `operations[k]` to earlier nodes. POWER's exponent is `constants[k]`."""

    operations: Ints
    operands: Ints
    constants: Floats
    outputs: Ints


@kernel
def values_at(program: Program, point: Floats) -> Floats:
    """The value of every node, `(nodes,)`, at a `point`, `(parameters,)`."""
    values = np.zeros(len(program.operations))
    for k, operation in enumerate(program.operations):
        a, b = program.operands[k]
        if operation == CONSTANT:
            values[k] = program.constants[k]
        elif operation == PARAMETER:
            values[k] = point[a]
        elif operation == ADD:
            values[k] = values[a] + values[b]
        elif operation == SUBTRACT:
            values[k] = values[a] - values[b]
        elif operation == MULTIPLY:
            values[k] = values[a] * values[b]
        elif operation == POWER:
            values[k] = values[a] ** program.constants[k]
        elif operation == EXP:
            values[k] = math.exp(values[a])
        else:
            values[k] = math.log(values[a])
    return values


@kernel
def derivatives(program: Program, values: Floats, slopes: Floats, curves: Floats) -> None:
    """Forward-mode automatic differentiation, from the `values` of the nodes.

    Fills in `slopes`, `(nodes, parameters)`, and `curves`, `(nodes, parameters, parameters)`.
    """
    size = slopes.shape[1]
    for k, operation in enumerate(program.operations):
        a, b = program.operands[k]
        if operation <= PARAMETER:
            if operation == PARAMETER:
                slopes[k, a] = 1.0
            continue
        by_a, by_b, twice_a, mixed = 1.0, 0.0, 0.0, 0.0
        if operation in (ADD, SUBTRACT):
            by_b = 1.0 if operation == ADD else -1.0
        elif operation == MULTIPLY:
            by_a, by_b, mixed = values[b], values[a], 1.0
        elif operation == POWER:
            power = program.constants[k]
            by_a = power * values[a] ** (power - 1)
            twice_a = power * (power - 1) * values[a] ** (power - 2)
        elif operation == EXP:
            by_a = twice_a = values[k]
        else:
            by_a, twice_a = 1 / values[a], -1 / values[a] ** 2
        for u in range(size):
            slopes[k, u] = by_a * slopes[a, u] + by_b * slopes[b, u]
            for v in range(size):
                curves[k, u, v] = (
                    by_a * curves[a, u, v]
                    + by_b * curves[b, u, v]
                    + twice_a * slopes[a, u] * slopes[a, v]
                    + mixed * (slopes[a, u] * slopes[b, v] + slopes[b, u] * slopes[a, v])
                )
