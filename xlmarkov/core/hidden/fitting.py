"""Finds the best regular optimum of a hidden model, from many starts."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, normalized
from xlmarkov.core.hidden import passes, regularity, starts
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import Law
from xlmarkov.core.hidden.families.law import Part
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.stays import stays_like
from xlmarkov.core.squarem import Squarem, race, ranked
from xlmarkov.errors import InputError

_FINAL_CYCLES = 3000
_CONVERGED = 1e-7
_ROUNDS_TO_ZERO = 1e-9
_FAR_WORSE = 0.75  # In log-likelihood for each observation.


class NoFitError(InputError):
    """There is no regular optimum. `loglik` is the most that a failed run could fairly claim."""

    def __init__(self, message: str, loglik: float = -np.inf) -> None:
        super().__init__(message)
        self.loglik = loglik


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
    standard, offsets, scales = data.standardised(search.family)
    guess, smaller = (
        m and m.in_unit(-offsets / scales, 1 / scales) for m in (search.guess, search.smaller)
    )
    try:
        best = _search(standard, replace(search, guess=guess, smaller=smaller), data.values)
    except NoFitError as error:
        error.loglik -= np.log(scales) @ np.isfinite(data.values).sum(axis=1)
        raise
    best = best.in_unit(offsets, scales)
    if search.held is None or search.guess is None:
        return best.by_rising_mean()
    triples = zip(search.held, search.guess.parts, best.parts)
    return best.having(
        [np.where(held, given.values, found.values) for held, given, found in triples]
    )


def _search(data: Observations, search: Search, original: Floats) -> HiddenModel:
    """`original` holds the values in their own units, for messages."""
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
    floors = regularity.floors(data)
    problem = Problem(data, models[0], held or [None] * len(models[0].parts), floors)
    # A free start soon locks on to one state, which is itself a local optimum: hold it at first.
    locks = not (held or search.stationary or len(data.bounds) > 5)

    def ascent(model: HiddenModel) -> Squarem:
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
        return _finish(problem, ascents, original)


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
        best = _search(data, replace(search, stay=None, guess=None, restarts=None), data.values)
        models = itertools.chain([best], models)
    for model in models:
        leaving = (model.transition + 1e-3) * (1 - np.eye(model.size))
        stays = stays_like(search.stay, 1 / leaving.sum(axis=1))
        yield HiddenModel(source.form.initial, normalized(leaving), model.laws, stays)


def _finish(problem: Problem, ascents: list[Squarem], original: Floats) -> HiddenModel:
    """Climb the leaders to the top, and return the best that is regular."""
    best, record, unconverged = None, -np.inf, 0
    tried: list[float] = []
    claims = [-np.inf]  # What the runs that are passed over could fairly score.
    unbounded = problem.form.laws[0].spreads() is not None
    collapsed = [problem.model(a.point) for a in ascents if unbounded and a.loglik == -np.inf]

    def is_regular(run: Squarem) -> bool:
        if not unbounded:
            return run.loglik > -np.inf
        model = problem.model(run.point)
        expected = passes.expected(model, problem.data) if run.loglik > -np.inf else None
        if expected is None or regularity.is_collapsed(problem, model, expected.weights):
            collapsed.append(model)
            return False
        if spike := regularity.has_spike(problem, model, expected):
            claims.append(run.loglik - regularity.LUCK)
        return not spike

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
        if not final.converged and final.loglik > -np.inf:
            unconverged += 1
            claims.append(final.loglik)
        elif (best is None or final.loglik > record + 1e-5) and is_regular(final):
            best, record = final, final.loglik
    all_free = all(held is None for held in problem.held)
    if collapsed and (best is None or (all_free and regularity.has_repeats(problem.data))):
        collapse = regularity.best_collapse(problem, collapsed)
        # A regular optimum that is far worse has only missed the regime of the repeated value.
        if collapse.repeated and collapse.loglik > record + _FAR_WORSE * problem.data.count:
            raise NoFitError(_repeated_value(original, *collapse.repeated), collapse.loglik)
        claims.append(collapse.loglik)
    if best is None:
        raise NoFitError(_failure(unbounded, unconverged > 0), max(claims))
    return _tidied(problem, problem.model(best.climb(20, 1e-9).point))


def _repeated_value(values: Floats, series: int, column: int) -> str:
    x = values[series]
    where = f" in series {series + 1}" * (len(values) > 1)
    return (
        f"data: {x[column]:.10g} occurs {(x == x[column]).sum():,} times{where}, and a state "
        "collapsed on to it, where the likelihood has no maximum. Group the values into classes "
        'and use the "categorical" family, or blank that value out and fit the rest.'
    )


def _failure(unbounded: bool, unconverged: bool) -> str:
    if unconverged:
        return (
            "n_states: no run converged, so the data cannot tell so many states apart. Use fewer."
        )
    if unbounded:
        return (
            "n_states: every run collapsed a state on to one value or a few points, where the "
            "likelihood has no maximum. Use fewer states, or blank out any outliers."
        )
    return "guess: no start makes the data possible and ends every stay. Check zeros and stays."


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
