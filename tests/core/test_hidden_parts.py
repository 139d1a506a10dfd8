"""Transitions that vary by step, and emissions that see regressors, against enumeration."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest
from helpers import close, random_matrix
from scipy import stats

from xlmarkov.core.hidden import forward_backward, passes
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.stays import FreeStays
from xlmarkov.core.hidden.transitions import StepMatrices, Transitions

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")


@dataclass(frozen=True)
class Seasonal(Transitions):
    stack: np.ndarray = None

    def by_step(self, data):
        return StepMatrices(self.stack, data.regressors[0].astype(np.int64))


@dataclass(frozen=True)
class Trend(Normal):
    shift: np.ndarray = None

    def given(self, regressors):
        return replace(self, shift=regressors[1])

    def log_density(self, x):
        return super().log_density(x - self.shift)


def case(seed, steps, stays=False):
    rng = np.random.default_rng(seed)
    stack = np.array([random_matrix(rng, 3, 0.3) for _ in range(3)])
    if stays:
        stack = (stack + 0.1) * (1 - np.eye(3))
        stack /= stack.sum(axis=2, keepdims=True)
    regressors = np.vstack([rng.integers(3, size=steps), rng.normal(size=steps)])
    x = rng.normal(1, 2, steps)
    x[2], x[4] = np.nan, 60
    lengths = FreeStays(random_matrix(rng, 3)) if stays else None
    emission = Trend(np.array([[0.0, 1], [1, 2], [3, 1]]))
    model = HiddenModel.of(np.array([0.2, 0.5, 0.3]), stack[0], [emission], lengths)
    model = replace(model, transitions=Seasonal(stack[0], stack=stack))
    return model, Observations(x[None], np.array([0, steps]), None, regressors)


def log_chance(path, model, data):
    (season, shift), (x,), stack = data.regressors, data.values, model.transitions.stack
    mean, sd = model.emissions[0].values[list(path)].T
    moves = [(int(season[t]), *path[t : t + 2]) for t in range(len(path) - 1)]
    chances = [stack[move] for move in moves if not model.stays or move[1] != move[2]]
    if model.stays:
        *whole, (state, length) = [(s, len(list(run))) for s, run in itertools.groupby(path)]
        lengths = np.pad(model.stays.values, ((0, 0), (0, len(path))))
        chances += [lengths[s, n - 1] for s, n in whole] + [lengths[state, length - 1 :].sum()]
    total = np.log([model.initial.chances[path[0]], *chances]).sum()
    return total + np.nansum(stats.norm.logpdf(x - shift, mean, sd)), moves


@pytest.mark.parametrize("both_ends", [False, True])
@pytest.mark.parametrize("stays", [False, True])
def test_every_pass_equals_enumeration(stays, both_ends, monkeypatch):
    monkeypatch.setattr(forward_backward, "THREADED_ENTRIES", 0 if both_ends else 1e9)
    model, data = case(1, 6, stays)
    paths = list(itertools.product(range(3), repeat=6))
    logs, moves = zip(*(log_chance(path, model, data) for path in paths))
    loglik = np.logaddexp.reduce(logs)
    chances, counts = np.exp(np.array(logs) - loglik), np.zeros((3, 3, 3))
    for chance, made in zip(chances, moves):
        np.add.at(counts, tuple(np.transpose(made)), chance)
    close(passes.loglik(model, data), loglik, 1e-12)
    close(passes.smoothed(model, data), np.tensordot(chances, np.eye(3)[paths], 1))
    close(passes.expected(model, data).moves, counts * (1 - stays * np.eye(3)))
    assert tuple(passes.viterbi(model, data)) == paths[np.argmax(logs)]


def test_blocks_do_not_shift_the_matrices(monkeypatch):
    model, data = case(2, 2500)
    jobs = (passes.loglik, passes.smoothed, passes.viterbi, lambda *a: passes.expected(*a).moves)
    whole = [job(model, data) for job in jobs]
    monkeypatch.setattr(forward_backward, "THREADED_ENTRIES", 0)
    monkeypatch.setattr(forward_backward, "BLOCK_ENTRIES", 0)
    for job, expected in zip(jobs, whole):
        close(job(model, data), expected, 1e-9, 1e-9)
