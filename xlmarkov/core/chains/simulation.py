"""Random paths of a chain."""

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.memory import Mixture
from xlmarkov.core.sampling import AliasTable, alias_table, draw

Generator = np.random.Generator


def paths(
    stack: Floats, starts: Ints, steps: int, rng: Generator, successors: Ints | None = None
) -> Ints:
    """(steps, starts), from step 0. Move k follows `stack[k]`, and the last repeats.

    With `successors`, rows are histories, and drawing state j leads to row `successors[row, j]`.
    """
    table = alias_table(stack.reshape(-1, stack.shape[-1]))
    follow = np.empty((0, 0), np.int64) if successors is None else successors
    result = np.empty((len(starts), steps), np.int64)
    _walk(table, stack.shape[1], follow, ints(starts), rng, result)
    return result.T


@kernel
def _walk(
    table: AliasTable, rows: int, successors: Ints, starts: Ints, rng: Generator, result: Array
) -> None:
    last = len(table) - rows
    for path, state in enumerate(starts):
        result[path, 0] = state
        for t in range(1, result.shape[1]):
            drawn = draw(table, min((t - 1) * rows, last) + state, rng.random())
            state = successors[state, drawn] if len(successors) else drawn
            result[path, np.uint64(t)] = state


def mixture_paths(model: Mixture, histories: Ints, steps: int, rng: Generator) -> Ints:
    """MTD paths, (steps, histories). Each history ends at step 0."""
    result = np.empty((len(histories), model.order - 1 + steps), np.int64)
    result[:, : model.order] = histories
    _mix(alias_table(model.weights[None]), alias_table(model.matrix), rng, result)
    return result[:, model.order - 1 :].T


@kernel
def _mix(lags: AliasTable, table: AliasTable, rng: Generator, result: Ints) -> None:
    for path in result:
        for t in range(lags.shape[1], len(path)):
            path[t] = draw(table, path[t - 1 - draw(lags, 0, rng.random())], rng.random())
