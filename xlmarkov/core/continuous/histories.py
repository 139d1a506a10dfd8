"""Event histories, and the episodes between their rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains.counting import MISSING
from xlmarkov.errors import About


class Episodes(NamedTuple):
    """Stretches of time that begin in a known state. Each field is (episodes,)."""

    rows: Ints
    """The row of the histories that begins it."""
    origins: Ints
    ends: Ints
    """The state at its end; MISSING if it is known only not to be absorbing."""
    begins: Floats
    stops: Floats
    closing: Ints
    """The row that ends it, if one does."""

    @property
    def lengths(self) -> Floats:
        """(episodes,)"""
        return self.stops - self.begins

    def chosen(self, kept: Flags) -> Episodes:
        """Those that are flagged."""
        return self if kept.all() else Episodes._make(field[kept] for field in self)

    def counts(self, size: int) -> Floats:
        """How many end in another state, (states, states)."""
        moved = (self.ends >= 0) & (self.ends != self.origins)
        cells = (self.origins * size + self.ends)[moved]
        return floats(np.bincount(cells, minlength=size * size).reshape(size, size))


class Snapshots(NamedTuple):
    """For each member and period, the member's latest row and the period's number."""

    rows: Ints
    periods: Ints


@dataclass(frozen=True)
class Histories:
    """Rows, each field (rows,), by member and then by strictly rising time.

    A code of MISSING means that the state is unknown until the next row.
    """

    members: Ints
    times: Floats
    codes: Ints
    size: int

    @property
    def last(self) -> Flags:
        """Which rows are their member's last."""
        return np.append(self.members[1:] != self.members[:-1], True)

    def _until_next(self, rows: Ints, end: float | None) -> Episodes:
        """From each of these rows to the next of them; a member's last runs to `end`, if any."""
        closing = np.append(rows[1:], rows[-1:])
        last = np.append(self.members[rows[1:]] != self.members[rows[:-1]], True)[: len(rows)]
        begins = self.times[rows]
        stops = np.where(last, begins if end is None else end, self.times[closing])
        ends = np.where(last, MISSING, self.codes[closing])
        found = Episodes(rows, self.codes[rows], ends, begins, stops, closing)
        return found.chosen((stops > begins) & (found.origins >= 0))

    def spells(self, end: float | None) -> Episodes:
        """If every change is dated. A spell that is cut off ends in its own state."""
        found = self._until_next(np.arange(len(self.codes)), end)
        return found._replace(ends=np.where(found.ends < 0, found.origins, found.ends))

    def between_visits(self) -> Episodes:
        """From each known state to the next."""
        return self._until_next(np.flatnonzero(self.codes >= 0), None)

    def with_survival(self, end: float | None) -> Episodes:
        """As `between_visits`, where absorption would have been dated: so a member was not
        absorbed by a last row of unknown state, or else by `end`."""
        return self._until_next(np.flatnonzero((self.codes >= 0) | self.last), end)

    def after_absorption(self, absorbing: Flags) -> Flags:
        """The rows that follow one of their member's in an absorbing state."""
        entered = np.append(absorbing, False)[self.codes]
        before = np.cumsum(entered) - entered
        return np.asarray(before > np.maximum.accumulate(before * np.roll(self.last, 1)))

    def snapshots(self, seen_in: Ints, periods: int) -> Snapshots:
        """`seen_in`, (rows,), is the first of the periods by whose end each row has happened."""
        seen_in = seen_in.clip(0, periods)
        copies = np.where(self.last, periods, np.roll(seen_in, -1)) - seen_in
        remedy = "Use a longer step, or a shorter stretch of time."
        limits.require(About.HORIZON, 3.0 * copies.sum(), limits.LISTED_CELLS, "cells", remedy)
        rows = np.repeat(np.arange(len(copies)), copies)
        return Snapshots(rows, np.arange(len(rows)) + (seen_in - np.cumsum(copies) + copies)[rows])
