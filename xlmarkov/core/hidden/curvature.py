"""The covariance of a hidden model's estimates, from the curvature of its log-likelihood."""

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.parameters import LARGEST
from xlmarkov.core.regression.logit import STEEPEST
from xlmarkov.errors import About, CoreError

_STEP = 1e-3
_ON_BOUNDARY = 0.01  # A chance that would be expected to show itself less often than this.


def no_maximum() -> CoreError:
    """The refusal of a model that was not fitted to the data."""
    return CoreError(
        About.MODEL,
        "it is not at a clear maximum for these data, so it has no standard errors. "
        "Give the block fitted to them, mark any entries that were held, or use fewer states.",
    )


def covariance(model: HiddenModel, data: Observations) -> Floats:
    """The inverse observed information of `model.flat`, by central differences.

    Held entries and those on the boundary have 0.
    """
    centre, moves = model.flat, _moves(model, data)
    count = len(moves)
    limits.require_work(
        About.MODEL, (count + 1.0) ** 2 * (len(data) * (model.size**2 + 20 * model.size) + 3e5)
    )

    def both_ways(move: Floats) -> float:
        return sum(
            passes.loglik(model.having(model.split(centre + sign * move)), data) for sign in (1, -1)
        )

    peak = both_ways(0 * centre)
    drops, information = [peak - both_ways(move) for move in moves], np.zeros((count, count))
    for u in range(count):
        progress.report((u / count) ** 2)
        information[u, u] = drops[u]
        for v in range(u):
            joint = peak - both_ways(moves[u] + moves[v])
            information[u, v] = information[v, u] = (joint - drops[u] - drops[v]) / 2
    noise = 2e-15 * abs(peak)
    if count and not (
        np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > noise
    ):
        raise no_maximum()
    return np.asarray(moves.T @ np.linalg.solve(information, moves))


def estimated(model: HiddenModel, data: Observations) -> list[Flags]:
    """The entries of each part that the data speak to."""
    few = len(data.bounds) <= 2  # One sequence says next to nothing about its start.
    return [part.free for part in (model.holding_initial() if few else model).parts]


def _open_moves(model: HiddenModel, data: Observations) -> Flags:
    """The moves that are made at all, so that covariates can change them."""
    return np.asarray(passes.expected(model, data).moves.sum(axis=0) > _ON_BOUNDARY)


def _moves(model: HiddenModel, data: Observations) -> Floats:
    """A small move (rows) for each free parameter. A row's largest chance takes it up."""
    total = sum(part.values.size for part in model.parts)
    free, moves, offset = estimated(model, data), [], 0
    for part, own in zip(model.parts, free):
        scales = part.scales()
        bounded = [not domain.open for domain in part.domains]
        limiting = [domain.reciprocal for domain in part.domains] & (part.values >= LARGEST / 100)
        inside = own & ~limiting & ~(np.array(bounded) & (scales * len(data) < _ON_BOUNDARY))
        if part is model.transitions and model.transitions.effects:
            inside = own & _open_moves(model, data)
        inside[1:, part.shared] = False
        if isinstance(part, MoveEffects):
            inside &= abs(part.values) < 0.999 * STEEPEST * scales
            inside &= np.tile(_open_moves(model, data), len(part.units))
        for row, column in zip(*np.nonzero(inside)):
            move = np.zeros(total)
            own_row = move[offset + row * own.shape[1] :][: own.shape[1]]
            own_row[column] = _STEP * scales[row, column]
            if part.sums_to_one:
                own_row[np.argmax(part.values[row] * inside[row])] -= own_row[column]
            if column in part.shared:
                move[offset + column : offset + own.size : own.shape[1]] = own_row[column]
            moves += [move] * bool(move.any())
        offset += part.values.size
    return np.reshape(moves, (-1, total))
