"""What a semi-Markov chain does when stays depend on a neighbour, by the chain's own states."""

from collections.abc import Callable

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains import hitting, semi_markov
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.hidden.paired_stays import Pairs
from xlmarkov.errors import About


def _weighted(weights: Floats, values: Floats) -> Floats:
    """(states, pairs) by (pairs,). A value with no weight may be infinite or undefined."""
    return floats(np.where(weights > 0, weights * values, 0.0).sum(axis=1))


def trace(pairs: Pairs, start: Floats, steps: int, inflow: Floats | None, moves: Ints) -> Trace:
    """A cohort's forecast, with the amounts that make each of `moves`, (moves, 2)."""
    joining, (origins, ends) = None if inflow is None else inflow @ pairs.entry, moves.T
    _, present, leaving = semi_markov.renewals(
        pairs.jumps, pairs.stays, start @ pairs.entry, steps, joining
    )
    within = pairs.members[:, origins]
    staying = np.maximum(present - leaving, 0).T @ (within * (origins == ends))
    moving = staying + leaving.T @ (within * pairs.exits[:, ends])
    return Trace(present.T @ pairs.members, moving[:-1])


def hit(pairs: Pairs, targets: Flags, avoided: Flags) -> hitting.Hitting:
    """From a fresh stay in each state. The flags are (states,)."""
    matrix = semi_markov.mean_chain(pairs.jumps, pairs.stays)
    found = hitting.hit(matrix, targets[pairs.states], avoided[pairs.states])
    hits = pairs.entry * found.chance
    given_hit = _weighted(hits, found.mean_steps_given_hit) / hits.sum(axis=1)
    chance = hits.sum(axis=1) / pairs.entry.sum(axis=1)
    return hitting.Hitting(chance, _weighted(pairs.entry, found.mean_steps), given_hit)


def passage_times(pairs: Pairs) -> Floats:
    """The mean steps from a fresh stay in each state to each other, (states, states)."""
    targets = np.eye(len(pairs.entry), dtype=bool)
    limits.require_work(About.MODEL, len(targets) * float(len(pairs.states)) ** 3)
    return np.column_stack([hit(pairs, one, np.zeros_like(one)).mean_steps for one in targets])


def fundamental_matrix(pairs: Pairs, recurrent: Flags) -> Floats:
    """The expected steps in each transient state from each, given (states,) flags of the rest."""
    matrix, lasting = semi_markov.mean_chain(pairs.jumps, pairs.stays), recurrent[pairs.states]
    visits, kept = hitting.fundamental_matrix(matrix, lasting), np.ix_(~recurrent, ~lasting)
    return floats(pairs.entry[kept] @ visits @ pairs.members.T[kept].T)


def values(pairs: Pairs, rate: float, solve: Callable[[Floats, Ints], Floats]) -> Floats:
    """(states,). `solve` values a Markov chain whose states show the model's own."""
    matrix = semi_markov.mean_chain(pairs.jumps, pairs.stays, rate)
    return _weighted(pairs.entry, solve(matrix, pairs.states))
