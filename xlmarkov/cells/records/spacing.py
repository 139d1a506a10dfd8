"""Finds the regular step in real times, and so chooses among their readings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.records.times import Times, shown_time
from xlmarkov.cells.values.dates import EPOCH
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, floats, ints
from xlmarkov.core.chains.counting import rank
from xlmarkov.errors import InputError

_SLACK = 1e-3  # Of a step, for times stored as fractions of a day.
_FEWEST_SINGLE_STEPS = 0.2  # A rarer "step" is a coincidence among irregular times.
_SAME_TIME_OF_DAY = 1 / 8  # Daily readings may wander by three hours.
_ENOUGH_ROWS = 8  # For their order to be no accident.
_LONGER_UNITS: dict[str, dict[float, str]] = {
    "month": {12: "year", 6: "half-year", 3: "quarter"},
    "day": {7: "week", 1: "day", 1 / 24: "hour", 1 / 1440: "minute", 1 / 86_400: "second"},
}


@dataclass(frozen=True)
class Spacing:
    """The rows in order of sequence and time, and the steps from each to the next."""

    order: Ints
    steps: Ints
    step: str | float = "row"
    times: Times | None = None

    @property
    def gaps(self) -> int:
        return int(np.count_nonzero(self.steps > 1))

    def agrees_with(self, other: Spacing) -> bool:
        return np.array_equal(self.order, other.order) and np.array_equal(self.steps, other.steps)

    def turns(self, members: Ints) -> Ints:
        """For each pair of steps in one sequence, how far the second row is below the first."""
        return ints(np.diff(self.order)[np.diff(members[self.order]) == 0])


@dataclass(frozen=True)
class _Fault:
    earlier: int
    later: int
    gap: str
    """How far apart the two rows are; nothing if they coincide."""


def find_spacing(block: Block, readings: list[Times], members: Ints) -> Spacing:
    """The spacing under the reading that the evidence favours."""
    tried = [(times, _spacing(times, members)) for times in readings]
    fits = [(times, found) for times, found in tried if isinstance(found, Spacing)]
    fits = [(t, s) for t, s in fits if not t.weak or s.steps.sum() < 1.5 * len(members)]
    if not fits:
        fault = next(found for times, found in tried if not times.weak)
        assert isinstance(fault, _Fault)
        raise _refusal(block, fault)
    last, plain = fits[-1]
    spelled = [fit for fit in fits if not fit[0].literal]
    if last.literal:
        spelled = [(t, found) for t, found in spelled if found.gaps + t.weak <= plain.gaps]
        if not spelled:
            return plain
    for times, spacing in spelled:
        rivals = [fit for fit in spelled if not fit[1].agrees_with(spacing)]
        if all(_beats(spacing, other, members, bool(times.unit)) for _, other in rivals):
            return spacing
    one, other = spelled[0], next(fit for fit in spelled if not fit[1].agrees_with(spelled[0][1]))
    raise block.error(
        f"times such as {shown_time(block, 0)} could be {one[0].name} or {other[0].name}. Write "
        'them as 2024-01-31. If the rows are in order with none skipped, set `times` to "rows".'
    )


def _beats(one: Spacing, other: Spacing, members: Ints, dated: bool) -> bool:
    """A wrong reading of dates leaves gaps, or scrambles rows that were in order."""
    ours, theirs = (abs(np.sign(each.turns(members)).mean()) == 1 for each in (one, other))
    telling = dated and len(members) >= _ENOUGH_ROWS
    if one.gaps > other.gaps or (theirs and not ours and telling):
        return False
    tighter = other.steps.sum() > 5 * one.steps.sum()
    better = telling and (tighter or (ours and not theirs))
    return bool((other.gaps > 0 and one.gaps == 0) or better)


def _spacing(times: Times, members: Ints) -> Spacing | _Fault:
    values = times.values if times.absolute is None else times.absolute
    joins = np.diff(members)
    in_order = (joins >= 0).all() and ((np.diff(values) > 0) | (joins > 0)).all()
    order = np.arange(len(values)) if in_order else sorted_rows(values, members)
    within, steps = np.diff(members[order]) == 0, np.ones(len(order) - 1, np.int64)
    if not within.any():
        return Spacing(order, steps, times=times)
    earlier, later = order[:-1][within], order[1:][within]
    if (repeated := values[later] == values[earlier]).any():
        return _Fault(earlier[first(repeated)], later[first(repeated)], "")
    for clock, unit in _clocks(times, earlier, later):
        gaps = clock[later] - clock[earlier]
        slack = max(_SLACK * gaps.min(), _rounding(clock, gaps.min()) * times.literal)
        single = gaps <= gaps.min() + slack
        step = float(gaps[single].mean())
        multiples = np.rint(gaps / step)
        drift = slack * (slack > _SLACK * step) * multiples / single.sum()
        even = (abs(gaps - step * multiples) <= slack + drift) & (multiples < 1e15)
        if step > 0 and even.all() and single.mean() >= _FEWEST_SINGLE_STEPS:
            steps[within] = multiples
            return Spacing(order, steps, _step_name(step, unit), times)
    pair = _odd_pair(times, earlier, later)
    gap = _step_name(float(values[later[pair]] - values[earlier[pair]]), times.unit, True)
    return _Fault(earlier[pair], later[pair], str(gap))


def sorted_rows(values: Floats, members: Ints) -> Ints:
    # For whole times, sorting one key is several times faster than sorting two.
    low, span = values.min(), np.ptp(values) + 1
    if span * (members.max() + 1) * len(values) < 2**62 and not (values % 1).any():
        keys = (members * int(span) + ints(values - low)) * len(values) + np.arange(len(values))
        return ints(np.sort(keys) % len(values))
    return ints(np.lexsort((values, members)))


def _rounding(values: Floats, step: float) -> float:
    """The last digit of times such as 2015.083, if a step is long enough to show through it."""
    for digits in range(7):
        if (abs(values * 10**digits - np.rint(values * 10**digits)) < 1e-4).all():
            return 1.001 * 10.0**-digits * (digits > 1 and step > 7.5 * 10.0**-digits)
    return 0.0


def _month_places(days: Floats) -> tuple[Array, Ints, Ints]:
    """Each day's month, and its distance from that month's start and end."""
    distinct, place = rank(days)
    dates: Array = np.datetime64(EPOCH, "D") + distinct
    months = dates.astype("M8[M]")
    ends = (months + np.timedelta64(1, "M")).astype("M8[D]")
    return months[place], ints(dates - months)[place], ints(ends - dates)[place]


def _keeps_day_of_month(days: Floats, earlier: Ints, later: Ints) -> Flags:
    """Members of a panel may each keep their own day, give or take a weekend."""
    _, since, until = _month_places(days)
    drift = np.minimum(abs(since[later] - since[earlier]), abs(until[later] - until[earlier]))
    return np.asarray(drift <= 4)


def _clocks(times: Times, earlier: Ints, later: Ints) -> Iterator[tuple[Floats, str]]:
    """The scales that the times may be regular on, the likeliest first."""
    days = np.floor(times.values + 1e-7)
    gaps = days[later] - days[earlier]
    if times.unit == "day" and gaps.min() >= 1 and np.ptp(times.values - days) <= _SAME_TIME_OF_DAY:
        if gaps.min() >= 25:
            months, since, until = _month_places(days)
            same_day = min(np.ptp(since), np.ptp(until)) <= 4
            uneven = not same_day and (gaps % gaps.min()).any()
            if same_day or (uneven and _keeps_day_of_month(days, earlier, later).all()):
                yield floats(months.astype(np.int64)), "month"
        dates: Array = np.datetime64(EPOCH, "D") + days.astype(np.int64)
        if times.weekdays and gaps.min() == 1 < gaps.max() and np.is_busday(dates).all():
            yield floats(np.busday_count(dates.min(), dates)), "weekday"
        yield days, "day"
    if times.absolute is not None:
        yield times.absolute, times.unit
    yield times.values, times.unit


def _step_name(step: float, unit: str, counted: bool = False) -> str | float:
    """Such as month or 2 weeks; a number, if the times have no unit."""
    for size, name in _LONGER_UNITS.get(unit, {}).items():
        if round(step / size) and abs(step / size - round(step / size)) < _SLACK:
            step, unit = round(step / size), name
            break
    if not unit:
        return int(step) if step % 1 == 0 else float(f"{step:.6g}")
    return unit if step == 1 and not counted else f"{step:.6g} {unit}{'s' * (step != 1)}"


def _odd_pair(times: Times, earlier: Ints, later: Ints) -> int:
    """The first pair of rows that breaks the commonest step."""
    gaps = times.values[later] - times.values[earlier]
    distinct, counts = np.unique(gaps.round(6), return_counts=True)
    usual = distinct[counts.argmax()]
    odd = abs(gaps / usual - np.maximum(np.rint(gaps / usual), 1)) > _SLACK
    if times.unit == "day" and usual >= 28:
        monthly = ~_keeps_day_of_month(times.values, earlier, later) | (gaps < 25)
        odd = monthly if 0 < monthly.sum() < odd.sum() else odd
    return first(odd) if odd.any() else int(gaps.argmax())


def _refusal(block: Block, fault: _Fault) -> InputError:
    time, other = shown_time(block, fault.later), block.row_name(fault.earlier)
    indexed = block.frame is not None and time.strip('"') in block.row_name(fault.later)
    other = "another row" if indexed else other
    problem = (
        f"{time} is {fault.gap} after {other}, so the times are irregular. For visits at any "
        "date, use CTMC_FIT; for dated changes, that or MC_SNAPSHOTS."
        if fault.gap
        else f"{time} is repeated within one sequence: {other} has it too. Mend one of them. "
        "If they belong to different sequences, tell them apart by `ids`."
        + ' To ignore the index, set `times` to "rows".'
        * indexed
    )
    return block.error(problem, int(fault.later) * block.shape[1])
