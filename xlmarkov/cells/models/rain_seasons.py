"""A stack of rain blocks, and which of them each day follows."""

from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.rain import rain_in
from xlmarkov.cells.records.clock import months_of, read_date
from xlmarkov.cells.tables.finding import group_names, read_sheets
from xlmarkov.cells.values.cell import Label, quoted
from xlmarkov.cells.values.months import MONTHS, months_in
from xlmarkov.core.arrays import Floats, Ints, first, floats, ints
from xlmarkov.core.chains import rain_seasons
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.chains.rain_seasons import SeasonalRain, periodic_law
from xlmarkov.errors import InputError

_CYCLE = 4 * 365 + 1  # Days, after which the leap years repeat.
_MOST_DAYS = 4_000_000


@dataclass(frozen=True)
class Seasons:
    models: list[Rain]
    groups: list[Label] | None
    """None if the corners name none."""

    @property
    def labels(self) -> list[Label]:
        return self.groups or list(range(1, len(self.models) + 1))

    @property
    def misfit(self) -> str:
        """Why the groups do not make up a year; nothing if they do."""
        runs = list(map(months_in, self.groups or [""]))
        pick = f"pick one with MC_AT(model, {quoted(self.labels[0])})."
        if [] in runs:
            return (
                f"group {quoted(self.labels[runs.index([])])} names no months, so the calendar "
                f'cannot be followed. Fit by "month", name seasons as Dec-Feb, or {pick}'
            )
        times = np.bincount(np.concatenate(runs), minlength=12)
        if (times == 1).all():
            return ""
        month = first(times != 1)
        return (
            f"it has {'several blocks' if times[month] else 'no block'} for {MONTHS.name(month)}, "
            f"so the calendar cannot be followed. Give each month one, or {pick}"
        )

    def on(self, dates: Ints) -> Ints:
        """The block that each serial date follows."""
        owners = {month: k for k, name in enumerate(self.labels) for month in months_in(name)}
        return ints([owners[month] for month in range(12)])[months_of(dates)]

    def averages(self) -> tuple[Floats, Floats, Floats | None]:
        """Each block's wet share and mean amount a day; on the calendar, its days in a year."""
        if self.misfit:
            alone = [rain_seasons.averages([model], ints([0])) for model in self.models]
            wet, amounts = np.hstack(alone)
            return wet, amounts, None
        cycle = self.on(np.arange(_CYCLE) + 36_526)  # From 1 January 2000.
        return *rain_seasons.averages(self.models, cycle), floats(np.bincount(cycle) / 4)


def read_seasons(source: Range) -> Seasons:
    sheets = read_sheets(source)
    names = group_names(source, sheets)
    if len(sheets) > 1 and not names and any(map(results.group_in, (s.corner for s in sheets))):
        raise InputError("model: a group is repeated or unnamed. Give each corner its own.")
    return Seasons(list(map(rain_in, sheets)), names.labels if names else None)


def read_rain_from(source: Range, first_date: Range, days: int) -> Rain | SeasonalRain:
    """The model of some days: one block, blocks for seasons, or a block for each day."""
    seasons = read_seasons(source)
    date = None if first_date is None else read_date(first_date, "first_date")
    models = seasons.models
    if len(models) == 1:
        return _with_long_run(models[0])
    if seasons.groups is None:
        # Twelve blocks beside a date are surely months, whose order must not be guessed.
        if days > len(models) or (date is not None and len(models) == 12):
            raise InputError(
                f"model: its {len(models)} blocks name no groups, so they are for {len(models)} "
                'days. For months, write each corner as "rain (Jan)". Or give MC_AT a group for '
                "each of the n days."
            )
        return SeasonalRain.of(models, np.arange(days), _with_long_run(models[0]).law)
    if seasons.misfit:
        raise InputError(f"model: {seasons.misfit}")
    if date is None:
        raise InputError(
            "first_date: the model has seasons, so it needs the date of day 1. Give one such as "
            f"2025-01-01. Or pick one season with MC_AT(model, {quoted(seasons.labels[0])})."
        )
    limits.require("n", days, _MOST_DAYS, "days on the calendar", "Ask for less.")
    before, during = np.split(seasons.on(date + np.arange(-_CYCLE, days)), [_CYCLE])
    return SeasonalRain.of(models, during, periodic_law(models, before))


def _with_long_run(rain: Rain) -> Rain:
    if rain.matrix.trace() == 2:
        raise InputError("model: dry and wet never change, so there is no long run. Mend it.")
    return rain
