"""Finds the best regular optimum of a hidden model, from many starts."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, normalized
from xlmarkov.core.ascent import Ascent, race, ranked
from xlmarkov.core.hidden import passes, starts
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import Law
from xlmarkov.core.hidden.families.law import Part
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.stays import stays_like
from xlmarkov.errors import InputError

_FINAL_CYCLES = 3000
_CONVERGED = 1e-7
_ROUNDS_TO_ZERO = 1e-9


class NoFitError(InputError):
    """Every run collapsed or failed to converge."""


@dataclass(frozen=True)
class Search:
    family: type[Law]
    size: int
    stationary: bool = False
    stay: str | int | None = None
    restarts: int | None = None
    seed: int = 0
    guess: HiddenModel | None = None
    held: Sequence[Flags] | None = None
    smaller: HiddenModel | None = None
    """A fit with one state fewer, whose states are split for extra starts."""


def fit(data: Observations, search: Search) -> HiddenModel:
    units = [search.family.unit(x[~np.isnan(x)]) for x in data.values]
    offsets, scales = np.array(units).T
    standard = replace(data, values=(data.values - offsets[:, None]) / scales[:, None])
    guess, smaller = (
        m and m.in_unit(-offsets / scales, 1 / scales) for m in (search.guess, search.smaller)
    )
    best = _search(standard, replace(search, guess=guess, smaller=smaller)).in_unit(offsets, scales)
    if search.held is None or search.guess is None:
        return best.by_rising_mean()
    triples = zip(search.held, search.guess.parts, best.parts)
    return best.having(
        [np.where(held, given.values, found.values) for held, given, found in triples]
    )


def _search(data: Observations, search: Search) -> HiddenModel:
    size = search.size
    if search.guess:
        laws = search.guess.laws
    else:
        series = [data.values] if search.family.joint else data.values
        laws = tuple(search.family.placeholder(size, x) for x in series)
    even = np.full(size, 1 / size)
    markov = HiddenModel(even, np.tile(even, (size, 1)), laws, None, search.stationary)
    count = search.restarts or _default_restarts(len(data), search)
    limits.require_work("restarts", 100.0 * (count + 10) * len(data) * (size**2 / 10 + size))
    source = starts.Starts(markov, data, search.seed)
    revisions = count // 4 if size > 1 and not (search.held or search.stay) else 0
    models = list(itertools.islice(_starts(source, data, search), count - 2 * revisions))
    if search.smaller:
        models += starts.splits(search.smaller, data, passes.expected(search.smaller, data).weights)
    held = [mask if mask.any() else None for mask in search.held or ()]
    problem = Problem(data, models[0], held or [None] * len(models[0].parts), _floors(data))
    # A free start soon locks on to one state, which is itself a local optimum: hold it at first.
    locks = not (held or search.stationary or len(data.bounds) > 5)

    def ascent(model: HiddenModel) -> Ascent:
        return (replace(problem, form=model).holding_initial() if locks else problem).ascent(model)

    ascents = list(map(ascent, models))
    if search.guess:
        ascents[0] = problem.ascent(models[0])
    with progress.stage(0.0, 0.55):
        ascents = race(ascents)
    for start in (0.55, 0.7) if revisions and ascents[0].loglik > -np.inf else ():
        with progress.stage(start, start + 0.15), contextlib.suppress(passes.ImpossibleError):
            variations = itertools.islice(
                source.revised(problem.model(ascents[0].point)), revisions
            )
            ascents = ranked(ascents + race(list(map(ascent, variations))))
    with progress.stage(0.85, 1.0):
        return _finish(problem, ascents)


def _default_restarts(steps: int, search: Search) -> int:
    """More states have more optima; longer series have fewer, and cost more."""
    if search.size == 1:
        return 1
    if search.stay is not None:
        wanted: float = min(4 * search.size, 24)
    else:
        wanted = min(8 * search.size**2, 160) * (1.3 if search.family.sums_to_one else 1)
    return int(max(min(wanted, wanted * (2000 / steps) ** 0.6), 6))


def _starts(source: starts.Starts, data: Observations, search: Search) -> Iterator[HiddenModel]:
    guess = search.guess and replace(search.guess, stationary=search.stationary)
    if guess:
        yield guess
    if search.stay is not None:
        yield from _with_stays(source, data, search)
    for model in source.fresh():
        if guess and search.held:
            rank = np.argsort(np.argsort(sum(law.means() for law in guess.marginals)))
            drawn = model.by_rising_mean().reordered(rank).parts
            model = guess.having(
                [_around(g, d.values, h) for g, d, h in zip(guess.parts, drawn, search.held)]
            )
        yield model


def _around(given: Part, drawn: Floats, held: Flags) -> Floats:
    return (
        given.rescaled_rows(drawn, held)
        if given.sums_to_one
        else np.where(held, given.values, drawn)
    )


def _with_stays(source: starts.Starts, data: Observations, search: Search) -> Iterator[HiddenModel]:
    """Semi-Markov starts: the best Markov fit, then rougher ones."""
    assert search.stay is not None
    models = source.fresh()
    with contextlib.suppress(NoFitError), progress.stage(0.0, 0.0):
        best = _search(data, replace(search, stay=None, guess=None, restarts=None))
        models = itertools.chain([best], models)
    for model in models:
        leaving = (model.transition + 1e-3) * (1 - np.eye(model.size))
        stays = stays_like(search.stay, 1 / leaving.sum(axis=1))
        yield HiddenModel(source.form.initial, normalized(leaving), model.laws, stays)


def _floors(data: Observations) -> Floats:
    """A small share of the least gap between two values of each series."""
    gaps = [np.diff(np.unique(x[~np.isnan(x)][:100_000])) for x in data.values]
    return np.array([max(1e-3 * gap.min(), 1e-11) if len(gap) else 1e-11 for gap in gaps])


def _finish(problem: Problem, ascents: list[Ascent]) -> HiddenModel:
    """Climb the leaders to the top, and return the best that is regular."""
    best, record, unconverged = None, -np.inf, 0
    tried: list[float] = []
    # The most that freeing the start can add.
    lead = np.log(problem.form.size) * min(len(problem.data.bounds) - 1, 4) + 0.5
    for ascent in ascents:
        if ascent.loglik + lead < record or unconverged >= 3 or (best and len(tried) >= 8):
            break
        if any(abs(ascent.loglik - other) < 2e-3 for other in tried):
            continue
        tried.append(ascent.loglik)
        final = problem.ascent(problem.model(ascent.point)).climb(100, 1e-4)
        if final.loglik < record - 0.05:
            continue
        final.climb(_FINAL_CYCLES, _CONVERGED)
        unconverged += not final.converged and final.loglik > -np.inf
        better = final.converged and final.loglik > record + 1e-5
        if better and _is_regular(problem, problem.model(final.point)):
            best, record = final, final.loglik
    if best is None:
        raise NoFitError(_failure(problem, unconverged > 0))
    return _tidied(problem, problem.model(best.climb(20, 1e-9).point))


def _failure(problem: Problem, unconverged: bool) -> str:
    if unconverged:
        return (
            "n_states: no run converged, so the data cannot tell so many states apart. Use fewer."
        )
    if problem.form.laws[0].spreads() is not None:
        return (
            "n_states: every run collapsed a state on to one value or a few points, where the "
            "likelihood has no maximum. Use fewer states, clear the outliers, or hold the spread."
        )
    return "guess: no start makes the data possible and ends every stay. Check zeros and stays."


def _is_regular(problem: Problem, model: HiddenModel) -> bool:
    """Whether every fitted spread rests on more than a few points, or than one repeated value."""
    if model.laws[0].spreads() is None:
        return True
    weights = passes.expected(model, problem.data).weights
    needed = 1.5 + (len(model.marginals) if model.laws[0].joint else 1)
    for k, x in enumerate(problem.data.values):
        own = 0 if model.laws[0].joint else k
        law, held = model.laws[own], problem.held[2 + own]
        seen = ~np.isnan(x)
        place, spreads = np.unique(x[seen], return_inverse=True)[1], model.marginals[k].spreads()
        assert spreads is not None
        for state, row in enumerate(weights[:, seen]):
            if held is not None and held[state, 1 if not law.joint else len(model.marginals) + k]:
                continue
            mass, narrow = row.sum(), spreads[state, 0] < 0.02 * spreads.max()
            if mass < needed + 3 * narrow or np.bincount(place, row).max() > 0.9 * mass:
                return False
    return True


def _tidied(problem: Problem, model: HiddenModel) -> HiddenModel:
    """With 0 for chances that EM only approaches, if the likelihood does not mind."""
    values = [
        normalized(np.where(part.values < _ROUNDS_TO_ZERO, 0.0, part.values))
        if part.sums_to_one
        else part.values
        for part in model.parts
    ]
    if not any(((part.values > 0) & (part.values < _ROUNDS_TO_ZERO)).any() for part in model.parts):
        return model
    tidy = model.having(values)
    harmless = passes.loglik(tidy, problem.data) > passes.loglik(model, problem.data) - 1e-8
    return tidy if harmless else model
