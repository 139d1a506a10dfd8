"""Finds the best regular optimum of a hidden model, from many starts."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, normalized
from xlmarkov.core.hidden import passes, regularity, starts
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.paired_stays import STATE, for_every_pair
from xlmarkov.core.hidden.parameters import Parameters
from xlmarkov.core.hidden.stays import stays_like
from xlmarkov.core.hidden.subsample import loosened, subsamples
from xlmarkov.core.squarem import Squarem, race, ranked
from xlmarkov.errors import About, CoreError

_FINAL_CYCLES = 3000
_CONVERGED = 1e-7
_ROUNDS_TO_ZERO = 1e-9
_SAME_PEAK, _CLEAR_LEAD = 0.05, 15.0  # In a sample's log-likelihood.
_FAR_WORSE = 0.75  # In log-likelihood for each observation.


class NoFitError(CoreError):
    """There is no regular optimum. `loglik` is the most that a failed run could fairly claim."""

    def __init__(self, about: About, problem: str, loglik: float = -np.inf) -> None:
        super().__init__(about, problem)
        self.loglik = loglik


@dataclass(frozen=True)
class Search:
    """What to fit. `stay` is a kind of stays, or the longest; `guess` may hold entries."""

    families: tuple[type[Emission], ...]
    """One for all the series, or one for each."""
    size: int
    stationary: bool = False
    stay: str | int | None = None
    restarts: int | None = None
    seed: int = 0
    guess: HiddenModel | None = None
    smaller: HiddenModel | None = None
    """A fit with one state fewer, whose states are split for extra starts."""
    shared: tuple[tuple[int, ...], ...] = ()
    """For each emission, the columns that are common to all states."""
    depends: str = STATE

    @property
    def holds(self) -> bool:
        """Whether the guess holds any entry."""
        return bool(self.guess and any(part.held is not None for part in self.guess.parts))


def fit(data: Observations, search: Search) -> HiddenModel:
    """Maximum likelihood by multi-start EM. With nothing held, states are by rising mean."""
    # A power of a matrix with forbidden moves could round a state's chance to 0.
    if search.stay is None and not (search.guess and (search.guess.transitions.matrix == 0).any()):
        data = data.bridged()
    standard, offsets, scales = data.standardised(search.families)
    guess, smaller = (
        m and m.in_unit(-offsets / scales, 1 / scales) for m in (search.guess, search.smaller)
    )
    try:
        best = _search(standard, replace(search, guess=guess, smaller=smaller), data.values)
    except NoFitError as error:
        error.loglik -= np.log(scales) @ np.isfinite(data.values).sum(axis=1)
        raise
    best = best.in_unit(offsets, scales)
    if search.guess is None or not search.holds:
        return best.by_rising_mean()
    pairs = zip(search.guess.parts, best.parts)
    return best.having([_with_held(given, found.values) for given, found in pairs])


def _with_held(given: Parameters, values: Floats) -> Floats:
    return values if given.held is None else np.where(given.held, given.values, values)


def _search(data: Observations, search: Search, original: Floats) -> HiddenModel:
    """`original` holds the values in their own units, for messages."""
    size = search.size
    if search.guess:
        emissions = search.guess.emissions
    else:
        series = [data.values] if search.families[0].joint else data.values
        pairs = zip(itertools.cycle(search.families), series)
        emissions = tuple(family.placeholder(size, x) for family, x in pairs)
        if search.shared:
            emissions = tuple(replace(e, shared=own) for e, own in zip(emissions, search.shared))
    even = np.full(size, 1 / size)
    markov = HiddenModel.of(even, np.tile(even, (size, 1)), emissions, None, search.stationary)
    if data.covariates is not None:
        none = np.zeros((data.covariates.shape[1], size, size))
        markov = markov.with_effects(MoveEffects.of(none, np.ones(len(none)))).in_units_of(
            data.covariates
        )
        search = replace(search, guess=search.guess and search.guess.in_units_of(data.covariates))
    count = search.restarts or _default_restarts(len(data), search)
    limits.require_work(About.EFFORT, 100.0 * (count + 10) * len(data) * (size**2 / 10 + size))
    floors, leaders = regularity.floors(data), list[HiddenModel]()
    plain = not (search.guess or search.stay or search.restarts) and count > 1
    for sample in subsamples(data, size) if plain else ():
        with progress.stage(0.3 * bool(leaders), 0.3):
            leaders, clear = _scouted(Problem(data, markov, floors), sample, search, count)
        if clear:
            problem = Problem(data, leaders[0], floors)
            with contextlib.suppress(NoFitError), progress.stage(0.3, 1.0):
                run = replace(problem.run_from(leaders[0]), loglik=np.inf)  # It has no rival.
                return _finish(problem, [run], original)
    with progress.stage(0.3 * bool(leaders), 0.85):
        problem, runs = _raced(Problem(data, markov, floors), search, count, leaders)
    with progress.stage(0.85, 1.0):
        return _finish(problem, runs, original)


def _raced(
    markov: Problem, search: Search, count: int, extra: list[HiddenModel]
) -> tuple[Problem, list[Squarem]]:
    """The problem in the form that is asked for, and its runs from `count` starts, best first."""
    data, size = markov.data, search.size
    source = starts.Starts(markov.form, data, search.seed)
    revisions = count // 4 if size > 1 and not (search.holds or search.stay) else 0
    models = [*itertools.islice(_starts(source, data, search), count - 2 * revisions), *extra]
    if search.smaller:
        models += starts.splits(search.smaller, data, passes.expected(search.smaller, data).weights)
    problem = replace(
        markov, form=models[0].holding_as(search.guess) if search.guess else models[0]
    )
    # A free start soon locks on to one state, which is itself a local optimum: hold it at first.
    locks = not (search.holds or search.stationary or len(data.bounds) > 5)

    def run(model: HiddenModel) -> Squarem:
        own = replace(problem, form=model).holding_initial() if locks else problem
        return own.quick_run_from(model)

    runs = list(map(run, models))
    if search.guess:
        runs[0] = problem.quick_run_from(models[0])
    with progress.stage(0.0, 0.6):
        runs = race(runs)
    for start in (0.6, 0.8) if revisions and runs[0].loglik > -np.inf else ():
        with progress.stage(start, start + 0.2), contextlib.suppress(passes.ImpossibleError):
            variations = itertools.islice(source.revised(problem.model(runs[0].point)), revisions)
            runs = ranked(runs + race(list(map(run, variations))))
    return problem, runs


def _scouted(
    whole: Problem, sample: Observations, search: Search, count: int
) -> tuple[list[HiddenModel], bool]:
    """The best few optima of a sample, and whether the first is clearly the one for all the data.

    It is if several starts find it, and no other comes near on the sample or wins on the whole.
    """
    problem, runs = _raced(replace(whole, data=sample), search, count, [])
    collapses, runs = runs[-1].loglik == -np.inf, [run for run in runs if run.loglik > -np.inf]
    # Only the whole can say whether a collapse on to a repeated value rules out a fit.
    if not runs or (collapses and regularity.has_repeats(sample)):
        return [], False
    for run in runs:
        if runs[0].loglik - _CLEAR_LEAD < run.loglik and not run.converged:
            run.climb(20, 1e-2)
    runs = ranked(runs)
    others = [b for a, b in itertools.pairwise(runs) if a.loglik - b.loglik > _SAME_PEAK][:4]
    leaders = [loosened(problem.model(run.point)) for run in (runs[0], *others)]
    clear = sum(run.loglik > runs[0].loglik - _SAME_PEAK for run in runs) >= 3
    clear &= not others or others[0].loglik < runs[0].loglik - _CLEAR_LEAD
    if clear and others:
        clear = not np.argmax([passes.loglik(model, whole.data) for model in leaders])
    return leaders, clear


def _default_restarts(steps: int, search: Search) -> int:
    """More states have more optima; longer series have fewer, and cost more."""
    if search.size == 1:
        return 1
    if search.stay is not None:
        wanted: float = min(4 * search.size, 24)
    else:
        wanted = min(8 * search.size**2, 160) * (1.3 if search.families[0].sums_to_one else 1)
    return int(max(min(wanted, wanted * (2000 / steps) ** 0.6), 6))


def _starts(source: starts.Starts, data: Observations, search: Search) -> Iterator[HiddenModel]:
    guess = search.guess and search.guess.starting(search.stationary)
    if guess:
        yield guess
    if search.stay is not None:
        yield from _with_stays(source, data, search)
    for model in source.fresh():
        if guess and search.holds:
            rank = np.argsort(np.argsort(sum(each.means() for each in guess.marginals)))
            pairs = zip(guess.parts, model.by_rising_mean().taking(rank).parts)
            model = guess.having([given.around_held(drawn.values) for given, drawn in pairs])
        yield model


def _with_stays(source: starts.Starts, data: Observations, search: Search) -> Iterator[HiddenModel]:
    """Semi-Markov starts: the best Markov fit, then rougher ones."""
    assert search.stay is not None
    models = source.fresh()
    with contextlib.suppress(NoFitError), progress.stage(0.0, 0.0):
        short = data.bridged()
        best = _search(short, replace(search, stay=None, guess=None, restarts=None), short.values)
        models = itertools.chain([best], models)
    for model in models:
        leaving = (model.transitions.matrix + 1e-3) * (1 - np.eye(model.size))
        stays = for_every_pair(stays_like(search.stay, 1 / leaving.sum(axis=1)), search.depends)
        yield HiddenModel.of(
            source.form.initial.chances, normalized(leaving), model.emissions, stays
        )


def _finish(problem: Problem, runs: list[Squarem], original: Floats) -> HiddenModel:
    """Climb the leaders to the top, and return the best that is regular."""
    best, record, unconverged = None, -np.inf, 0
    tried: list[float] = []
    claims = [-np.inf]  # What the runs that are passed over could fairly score.
    unbounded = regularity.is_unbounded(problem.form)
    collapsed = [problem.model(a.point) for a in runs if unbounded and a.loglik == -np.inf]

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
    for run in runs:
        if run.loglik + lead < record or unconverged >= 3 or (best and len(tried) >= 8):
            break
        if any(abs(run.loglik - other) < 2e-3 for other in tried):
            continue
        tried.append(run.loglik)
        near = run.loglik > -np.inf
        final = problem.quick_run_from(problem.model(run.point), near).climb(100, 1e-4)
        if final.loglik < record - 0.05:
            continue
        final.climb(_FINAL_CYCLES, _CONVERGED)
        if not final.converged and final.loglik > -np.inf:
            unconverged += 1
            claims.append(final.loglik)
        elif (best is None or final.loglik > record + 1e-5) and is_regular(final):
            best, record = final, final.loglik
    all_free = all(part.held is None for part in problem.form.parts)
    if collapsed and (best is None or (all_free and regularity.has_repeats(problem.data))):
        collapse = regularity.best_collapse(problem, collapsed)
        # A regular optimum that is far worse has only missed the regime of the repeated value.
        if collapse.repeated and collapse.loglik > record + _FAR_WORSE * problem.data.count:
            message = _repeated_value(original, *collapse.repeated)
            raise NoFitError(About.DATA, message, collapse.loglik)
        claims.append(collapse.loglik)
    if best is None:
        raise NoFitError(*_failure(unbounded, unconverged > 0), max(claims))
    return _tidied(problem, problem.model(best.climb(20, 1e-9).point))


def _repeated_value(values: Floats, series: int, column: int) -> str:
    x = values[series]
    where = f" in series {series + 1}" * (len(values) > 1)
    advice = 'Group the values into classes and use the "categorical" family'
    if x[column] == 0 == np.nanmin(x):
        advice = 'Use the "zigamma" family, or classes with "categorical"'
    advice += ", or blank that value out and fit the rest."
    return (
        f"{x[column] + 0.0:.10g} occurs {(x == x[column]).sum():,} times{where}, and a state "
        "collapsed on to it, where the likelihood has no maximum. " + advice
    )


def _failure(unbounded: bool, unconverged: bool) -> tuple[About, str]:
    if unconverged:
        problem = "no run converged, so the data cannot tell so many states apart. Use fewer."
        return About.STATES, problem
    if unbounded:
        return About.STATES, (
            "every run collapsed a state on to one value or a few points, where the "
            "likelihood has no maximum. Give more data, use fewer states, or blank out outliers."
        )
    return (
        About.MODEL,
        "no start makes the data possible and ends every stay. Check zeros and stays.",
    )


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
