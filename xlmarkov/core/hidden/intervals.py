"""Profile-likelihood limits for the entries of a fitted hidden model.

When states overlap or are seldom visited, the likelihood is far from quadratic, and limits from
its curvature alone are much too narrow.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, normalized
from xlmarkov.core.hidden import curvature, passes, regularity
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.initial import Initial
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.parameters import LARGEST, PROBABILITY, Domain, Parameters
from xlmarkov.core.inference import critical_t
from xlmarkov.errors import About, CoreError

_SHORT_OF_PEAK = 1.0  # A model this far below the nearest maximum was not fitted to the data.
_EDGE = 1e-7  # How near a chance, rate or length is taken to its bound.
_CLOSE = 0.03  # The error allowed in a limit, as a share of its distance from the estimate.
_TRIALS = 12
_AMPLE = 500  # With so many points in each state, a ridge that looks quadratic needs no EM.
# Set by simulation: the gain in log-likelihood, for each of its parameters, at which a state is
# beyond doubt, and the share by which a limit's drop is deepened for a doubtful one. A state with
# a spread of its own fits noise more readily.
_SURE, _MOST_DOUBT, _MOST_DOUBT_WITH_SPREAD = 4.6, 0.6, 2.0


class Limits(NamedTuple):
    """Models of the same shape, whose entries are each a figure, or NaN."""

    errors: HiddenModel
    lower: HiddenModel
    upper: HiddenModel


def limits_of(model: HiddenModel, data: Observations, level: float) -> Limits:
    """Each free entry's standard error and profile-likelihood limits."""
    data, offsets, scales = data.standardised(list(map(type, model.emissions)))
    model = model.in_unit(-offsets / scales, 1 / scales).in_units_of(data.covariates)
    with progress.stage(0.0, 0.4):
        covariance = curvature.covariance(model, data)
    with progress.stage(0.4, 1.0):
        figures = _Surface.about(model, data, covariance).figures(level)
    loose = model.starting(stationary=False)
    return Limits(
        *(
            loose.having(model.split(column)).in_unit(shift * offsets, scales)
            for column, shift in zip(figures.T, (0, 1, 1))
        )
    )


def _doubt(problem: Problem, peak: float) -> float:
    """A state that adds little has partly been fitted to noise, and chi-square limits fail."""
    model, gain, extra = problem.form, np.inf, 0
    for state in range(model.size):
        fewer = _without(model, state)
        smaller = Problem(problem.data, fewer, problem.floors)
        gain = min(gain, peak - smaller.run_from(fewer).climb(15, 0.05).loglik)
        extra = model.taking(np.arange(model.size)).parameter_count - fewer.parameter_count
    if gain < regularity.LUCK:
        raise CoreError(
            About.MODEL,
            f"{model.size - 1} state(s) explain these data almost as well as its "
            f"{model.size}, so its entries could be nearly anything. Fit fewer states, or give "
            "more data.",
        )
    most = _MOST_DOUBT_WITH_SPREAD if regularity.is_unbounded(model) else _MOST_DOUBT
    return most * float(np.clip((_SURE - gain / extra) / 2, 0.0, 1.0))


def _without(model: HiddenModel, state: int) -> HiddenModel:
    kept = np.delete(np.arange(model.size), state)
    effects = model.transitions.effects
    stays = model.stays if len(kept) > 1 else None
    transition = model.transitions.matrix[np.ix_(kept, kept)] + 0.01 * (
        1 - np.eye(len(kept)) * bool(stays)
    )
    return HiddenModel.of(
        np.full(len(kept), 1 / len(kept)),
        normalized(transition),
        (emission.taking(kept) for emission in model.emissions),
        stays and stays.taking(kept),
    ).with_effects(effects.taking(kept) if effects and len(kept) > 1 else None)


@dataclass(frozen=True)
class _Scale:
    """A parameter's domain stretched over the whole line: as it is, by a log, or by a logit."""

    low: float
    high: float
    unbounded: bool
    limiting: float
    """A value past this is as good as infinite."""

    @classmethod
    def of(cls, domain: Domain, room: float) -> _Scale:
        high = room if domain is PROBABILITY else domain.high
        return cls(domain.low, high, domain.high > 1, LARGEST if domain.reciprocal else np.inf)

    def place(self, value: float) -> float:
        if self.low == -np.inf:
            return value
        above = max(value - self.low, 1e-300)
        return math.log(above if self.unbounded else above / max(self.high - value, 1e-300))

    def value(self, place: float) -> float:
        if self.low == -np.inf:
            return place
        if self.unbounded:
            return self.low + float(np.exp(place))
        return self.low + (self.high - self.low) * float(scipy.special.expit(place))

    def slope(self, value: float) -> float:
        """How fast the place moves with the value."""
        if self.low == -np.inf:
            return 1.0
        return 1 / (value - self.low) + (0.0 if self.unbounded else 1 / (self.high - value))


@dataclass(frozen=True)
class _Entry:
    part: int
    at: tuple[int, int]
    index: int
    scale: _Scale


@dataclass(frozen=True)
class _Surface:
    """The likelihood about its peak."""

    problem: Problem
    peak: float
    covariance: Floats
    free: list[Flags]
    masses: Floats
    """The expected number of observations in each state."""
    doubt: float
    """The share by which to deepen each drop, because a state is weakly supported."""

    @classmethod
    def about(cls, model: HiddenModel, data: Observations, covariance: Floats) -> _Surface:
        problem = Problem(data, model, regularity.floors(data))
        free = curvature.estimated(model, data)
        if not (model.initial.free.any() and len(data.bounds) > 2):
            problem = problem.holding_initial()
        expected = passes.expected(model, data)
        peak = problem.run_from(model).climb(20, 1e-3).loglik
        if not -np.inf < peak < expected.loglik + _SHORT_OF_PEAK:
            raise curvature.no_maximum()
        masses = expected.weights @ np.isfinite(data.values).any(axis=0)
        certain = model.size == 1 or any(part.held is not None for part in model.parts)
        return cls(
            problem, peak, covariance, free, masses, 0.0 if certain else _doubt(problem, peak)
        )

    def figures(self, level: float) -> Floats:
        """A row for each entry: its standard error, lower limit and upper limit."""
        model, variances = self.problem.form, self.covariance.diagonal()
        figures, offset = np.full((len(variances), 3), np.nan), 0
        figures[:, 0] = np.where(variances > 0, np.sqrt(variances), np.nan)
        for k, (part, free) in enumerate(zip(model.parts, self.free)):
            for row, own in enumerate(free):
                progress.report(offset / len(variances))
                columns = np.flatnonzero(own & (own.sum() > part.sums_to_one)).tolist()
                room = 1 - part.values[row, ~own].sum() if part.sums_to_one else 1.0
                for n, column in enumerate(columns if room > _EDGE else ()):
                    index = offset + column
                    if part.sums_to_one and len(columns) == 2 and n:
                        figures[index, 1:] = room - figures[offset + columns[0], :0:-1]
                        continue
                    if row and column in part.shared:
                        figures[index] = figures[index - len(own)]
                        continue
                    if isinstance(part, MoveEffects) and not variances[index] > 0:
                        continue
                    entry = _Entry(k, (row, column), index, _Scale.of(part.domains[column], room))
                    target = self._target(entry, level)
                    figures[index, 1:] = [self._limit(entry, side, target) for side in (-1, 1)]
                offset += len(own)
        return figures

    def _target(self, entry: _Entry, level: float) -> float:
        """The root of twice the drop at a limit.

        It is Student's quantile on half the state's points, as it is uncertain which they are.
        """
        part = self.problem.form.parts[entry.part]
        whole = isinstance(part, Initial) or entry.at[1] in part.shared
        count = self.masses.sum() if whole else self._mass(entry)
        return max(critical_t(level, max(count, 3.0) / 2), 1e-6) * math.sqrt(1 + self.doubt)

    def _limit(self, entry: _Entry, side: int, target: float) -> float:
        """Steps outwards until the profile has dropped enough, then closes in by secants."""
        scale, model = entry.scale, self.problem.form
        estimate = model.parts[entry.part].values[entry.at]
        bound = scale.high if side > 0 else scale.low
        variance = self.covariance[entry.index, entry.index]
        if variance > 0:
            origin = scale.place(estimate)
            reach = target * math.sqrt(variance) * scale.slope(estimate)
            reach = reach if scale.low == -np.inf else min(reach, 2.0)
        else:
            origin, reach = self._off_boundary(entry, estimate)
            if side * reach <= 0:
                return bound
        inner = 0.0, 0.0  # A distance from the origin, and its root.
        outer: tuple[float, float] | None = None
        distance, start = abs(reach), None
        for trial in range(_TRIALS):
            value = scale.value(origin + side * distance)
            start = start if trial else self._along_ridge(entry, value)
            if start and not trial and self.masses.min() > _AMPLE:
                root = self._root(passes.loglik(start, self.problem.data))
                if abs(root / target - 1) < _CLOSE:
                    return scale.value(origin + side * distance * target / root)
            loglik, best = self._profile(entry, value, start or model)
            root = self._root(loglik)
            if abs(root / target - 1) < _CLOSE:
                return scale.value(origin + side * distance * (target / root if variance else 1))
            if root > target:
                outer = distance, min(root, 3 * target)
                start = start if inner[0] else None
            elif abs(value - bound) < _EDGE or value > scale.limiting:
                return bound
            else:
                inner, start = (distance, root), best
            if outer:
                share = (target - inner[1]) / (outer[1] - inner[1])
                distance = inner[0] + min(max(share, 0.1), 0.9) * (outer[0] - inner[0])
            elif variance > 0:
                distance *= min(max(1.05 * target / max(root, 1e-9), 1.2), 2.0)
            else:
                distance += 1.0
        return scale.value(origin + side * distance) if outer else bound

    def _off_boundary(self, entry: _Entry, estimate: float) -> tuple[float, float]:
        """A place by the bound that the estimate is on, and the way from there to a first trial."""
        scale, nearby = entry.scale, 1 / max(self._mass(entry), 2.0)
        if estimate > scale.limiting / 100:
            return scale.place(estimate), -math.log(estimate / 20)
        first = math.log(nearby)
        if scale.unbounded or estimate - scale.low < scale.high - estimate:
            return first - 5, 5.0
        return 5 - first, -5.0

    def _mass(self, entry: _Entry) -> float:
        """Of the entry's state. Stays by pair have several rows for each."""
        rows = len(self.problem.form.parts[entry.part].values)
        return float(self.masses[entry.at[0] * len(self.masses) // rows])

    def _root(self, loglik: float) -> float:
        return math.sqrt(2 * max(self.peak - loglik, 0.0))

    def _along_ridge(self, entry: _Entry, value: float) -> HiddenModel | None:
        """Where a quadratic likelihood would put the other entries, if that is a valid model."""
        model, pull = self.problem.form, self.covariance[entry.index]
        if not pull[entry.index] > 0:
            return None
        centre = model.flat
        moved = centre + pull * (value - centre[entry.index]) / pull[entry.index]
        for part, old, new in zip(model.parts, model.split(centre), model.split(moved)):
            low, high = part.bounds
            if not ((old == new) | ((low < new) & (new < high))).all():
                return None
        ridge = model.having(model.split(moved))
        spreads = (emission.spreads() for emission in ridge.emissions)
        return ridge if all(each is None or (each > 0).all() for each in spreads) else None

    def _profile(
        self, entry: _Entry, value: float, start: HiddenModel
    ) -> tuple[float, HiddenModel]:
        """The best log-likelihood with the entry at this value, and the model that has it."""
        parts = []
        for k, (part, form, free) in enumerate(
            zip(start.parts, self.problem.form.parts, self.free)
        ):
            values, held = part.values.copy(), form.held
            if part.sums_to_one:  # EM can never leave a chance of 0.
                values = part.holding(~free).around_held(values + 1e-3)
            if k == entry.part:
                held = np.zeros_like(free) if held is None else held.copy()
                at = (slice(None), entry.at[1]) if entry.at[1] in part.shared else entry.at
                held[at], values[at] = True, value
                values = self._around_entry(start, part.having(values).holding(held | ~free))
            parts.append(part.having(values).holding(held))
        model = start.with_parts(parts)
        problem = replace(self.problem, form=model)
        run = problem.run_from(model).climb(30, 5e-3)
        return run.loglik, problem.model(run.point)

    def _around_entry(self, start: HiddenModel, part: Parameters) -> Floats:
        """Valid values, once one entry of the part has been moved and held."""
        if isinstance(part, Emission) and part.joint:  # One correlation alone may not be valid.
            data = self.problem.data
            return part.fitted(data.values, passes.expected(start, data).weights)
        return part.around_held(part.values)
