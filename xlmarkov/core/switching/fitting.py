"""The best regular maximum of a switching regression, from many starts."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.hidden.selection import Scores
from xlmarkov.core.maximiser import maximise
from xlmarkov.core.parallel import spread
from xlmarkov.core.switching import hamilton
from xlmarkov.core.switching.layout import NARROWEST, Layout
from xlmarkov.core.switching.model import SwitchingRegression
from xlmarkov.core.threads import both
from xlmarkov.errors import About, CoreError

# Each round: the share of starts that it keeps, its steps, and the gain that counts as none.
_ROUNDS = ((1.0, 8, 0.1), (0.5, 20, 1e-2), (0.2, 60, 1e-3))
_FINALISTS = 8


class RegressionFit(NamedTuple):
    """States are by rising level, and then by rising sd."""

    model: SwitchingRegression
    loglik: float


class _Run(NamedTuple):
    point: Floats
    value: float


def fit(layout: Layout, restarts: int | None, seed: int) -> RegressionFit:
    """Maximum likelihood. A state that has shrunk on to a few points is never the answer."""
    problem, size = layout.problem, layout.form.size
    steps = int(problem.usable.sum())
    if steps < 2 * layout.width:
        shortage = f"{steps} usable value(s) cannot support {layout.width} parameters."
        raise CoreError(About.DATA, f"{shortage} Give more data, or use fewer lags or states.")
    wanted = 1 if size == 1 else min(4 * size**2, 128)
    count = restarts or max(int(wanted * min((1000 / steps) ** 0.6, 1)), min(wanted, 6))
    work = len(problem.values) * layout.width * (len(problem.histories) * size + layout.width)
    limits.require_work(About.EFFORT, 30.0 * (count + layout.width) * work)
    runs = [_Run(start, -np.inf) for start in islice(_starts(layout, seed), count)]
    for number, (share, cycles, tolerance) in enumerate(_ROUNDS):
        kept = max(round(share * count), 3)
        with progress.stage(number / 4, (number + 1) / 4):
            climb = partial(spread, partial(_climbed, layout, tolerance, cycles))
            halves = both(partial(climb, runs[:kept:2]), partial(climb, runs[1:kept:2]), count > 3)
        runs[:kept:2], runs[1:kept:2] = halves
        runs.sort(
            key=lambda run: (run.value == -np.inf or _collapsed(layout, run), -round(run.value, 6))
        )
    for run in runs[:_FINALISTS]:
        top = maximise(
            layout.objective(), _climbed(layout, 1e-3, 60, run).point, *layout.bounds, 1e-8, 60, 2.0
        )
        if top.value > -np.inf and not _collapsed(layout, _Run(top.point, top.value)):
            model = layout.model(top.point)
            order = np.lexsort([model.slopes.sum(1), model.lags.sum(1), model.sds, model.levels])
            return RegressionFit(model.taking(order), top.value + layout.log_jacobian)
    if size == 1:
        raise CoreError(
            About.DATA, "the regression leaves no noise. Check the regressors and lags."
        )
    raise CoreError(
        About.STATES,
        "every run shrank a state on to a few points or an exact line, where the likelihood has no "
        "maximum. Use fewer states, or do not let the sd switch.",
    )


def compare(layout: Layout, restarts: int | None, seed: int) -> Scores:
    """Fits each number of states up to the layout's. One with no regular maximum has NaN."""
    found, most = Scores([], []), layout.form.size
    for size in range(1, most + 1):
        own = layout.resized(size)
        try:
            with progress.stage(((size - 1) / most) ** 3, (size / most) ** 3):
                loglik = fit(own, restarts, seed).loglik
        except CoreError as error:
            if error.about is not About.STATES or size == 2:
                raise
            loglik = np.nan
        found.parameters.append(own.width + 0 * loglik)
        found.logliks.append(loglik)
    return found


def _climbed(layout: Layout, tolerance: float, steps: int, run: _Run) -> _Run:
    return _Run(*hamilton.climbed(layout.problem, run.point, *layout.bounds, tolerance, steps))


def _collapsed(layout: Layout, run: _Run) -> bool:
    """A state's own sd is trusted if it has points to spare beyond its coefficients."""
    problem, sds = layout.problem, np.exp(run.point[layout.problem.log_sds])
    if sds.min() < 100 * NARROWEST:
        return True
    if sds.min() > 0.5 * sds.max():
        return False
    places = np.column_stack([problem.levels, problem.lags, problem.slopes])
    own = int((places[0] != places[1]).sum())
    needed = np.where(sds < 0.25 * sds.max(), 3 * own + 6, own + 3) * (sds < 0.5 * sds.max())
    return bool((hamilton.evaluate(problem, run.point, 0)[3] < needed).any())


def _starts(layout: Layout, seed: int) -> Iterator[Floats]:
    """Least squares on rough divisions of the steps: by level, by residual, by swing, by time."""
    problem, size, rng = layout.problem, layout.form.size, np.random.default_rng(seed)
    steps, usable = len(problem.values), problem.usable
    residuals = np.zeros(steps)
    residuals[usable] = _least_squares(layout, np.zeros(steps, np.int64), np.zeros(layout.width))
    signals = [np.nan_to_num(problem.values), residuals, abs(residuals)]
    before = np.nan_to_num(np.roll(problem.values, 1))
    signals += [
        residuals * each for each in (*[before] * bool(layout.form.order), *problem.regressors.T)
    ]
    for number in range(10**9):
        signal, first = signals[number % len(signals)], number < len(signals)
        if not first and number % 5 == 4:
            signal = rng.normal(size=steps).cumsum()
        window = min(
            7 if first and number > 1 else 1 if first else rng.choice([1, 3, 7, 15]), steps
        )
        smooth = np.convolve(signal, np.ones(window), "same")
        cuts = np.arange(1, size) / size if first else np.sort(rng.uniform(0.04, 0.96, size - 1))
        labels = np.searchsorted(cuts * steps, smooth.argsort(kind="stable").argsort(), "right")
        stretch = 1.0 if first else float(rng.choice([0.5, 1.0, 1.0, 1.5]))
        start = _start(layout, labels, stretch, float(rng.choice([0, 0.5, 0.9])))
        if not first and number % 3 == 1:  # States that hardly differ may take turns, not persist.
            start[layout.moving[:, 0]] += rng.normal(1, 2, len(layout.moving))
        yield start.clip(*layout.bounds)


def _start(layout: Layout, labels: Ints, stretch: float, stickiness: float) -> Floats:
    problem, size, point = layout.problem, layout.form.size, np.zeros(layout.width)
    squares = _least_squares(layout, labels, point) ** 2
    places = problem.log_sds[labels[problem.usable]]
    tally = np.bincount(places, minlength=layout.width)[problem.log_sds]
    sums = np.bincount(places, squares, layout.width)[problem.log_sds]
    point[problem.log_sds] = np.log((sums + 3 * squares.mean()) / (tally + 3) + 1e-300) / 2
    levels = point[problem.levels]
    if layout.form.about_mean or not layout.form.order:
        point[problem.levels] = levels.mean() + stretch * (levels - levels.mean())
    moves = (
        np.bincount(labels[:-1] * size + labels[1:], minlength=size**2).reshape(size, size) + 1.0
    )
    matrix = stickiness * np.eye(size) + (1 - stickiness) * moves / moves.sum(axis=1, keepdims=True)
    point[layout.moving[:, 0]] = np.log(matrix / matrix.diagonal()[:, None])[
        ~np.eye(size, dtype=bool)
    ]
    return point


def _least_squares(layout: Layout, labels: Ints, point: Floats) -> Floats:
    """Fills in the coefficients for known states, and returns the usable steps' residuals."""
    problem = layout.problem
    rows, y, x = np.flatnonzero(problem.usable), problem.values, problem.regressors
    past = rows[:, None] - 1 - np.arange(layout.form.order)

    def regress(target: Floats, values: Floats, places: Ints) -> Floats:
        design, own = np.zeros((len(rows), problem.log_sds.min())), np.unique(places)
        np.put_along_axis(design, places[labels[rows]], values, axis=1)
        design = design[:, own]
        gram = design.T @ design
        point[own] = np.linalg.solve(
            gram + np.diag(1e-9 + 1e-12 * gram.diagonal()), target @ design
        )
        return np.asarray(target - design @ point[own])

    means = (
        np.column_stack([np.ones(len(rows)), x[rows]]),
        np.column_stack([problem.levels, problem.slopes]),
    )
    if not problem.about_mean:
        return regress(y[rows], np.hstack([means[0], y[past]]), np.hstack([means[1], problem.lags]))
    regress(y[rows], *means)
    gaps = y - point[problem.levels][labels] - (point[problem.slopes][labels] * x).sum(axis=1)
    return regress(gaps[rows], gaps[past], problem.lags)
