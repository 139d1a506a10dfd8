"""A log with a row for each event or visit, at any time."""

from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells import reading
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.records import indexes, ties
from xlmarkov.cells.records.clock import Clock
from xlmarkov.cells.records.clock_reading import read_clock
from xlmarkov.cells.records.columns import listed
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.sequences import several_columns
from xlmarkov.cells.records.spacing import sorted_rows
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.labels import States, encode, read_state_list, read_states
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Flags, Ints
from xlmarkov.core.chains.counting import MISSING
from xlmarkov.core.continuous.histories import Histories
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class EventLog:
    """Row k of the histories is `rows[k]` of the records. A censored state is none of `states`."""

    histories: Histories
    rows: Ints
    states: States
    absorbing: Flags
    clock: Clock
    records: Records
    latest: float
    """The latest time in the data, in any row."""
    replaced: Flags
    """The states of the rows that gave way to another at the same time."""

    def keeping(self, kept: Flags) -> EventLog:
        if kept.all():
            return self
        old = self.histories
        histories = Histories(old.members[kept], old.times[kept], old.codes[kept], old.size)
        return replace(self, histories=histories, rows=self.rows[kept])

    def until(self, end: float) -> EventLog:
        if not (kept := self.histories.times <= end).any():
            raise InputError(
                "end: it is before every row. Check that it is written as the times are."
            )
        reading.current().after_end = int(np.count_nonzero(~kept))
        return self.keeping(kept)

    def error_at(self, row: int, problem: str) -> InputError:
        """An error that names the cell behind a row of the histories."""
        return self.records.data.error(problem, int(self.rows[row]))


def read_events(
    source: Source,
    absorbing: Range = None,
    censored: Range = None,
    wall_clock: bool = False,
    visits: bool = False,
) -> EventLog:
    """Rows in order of id and time. Of those with one id and time, the latest counts.

    But an unknown state does not displace an absorbing one; and among `visits`, nothing does.
    """
    if not _has_times(source):
        raise InputError("times: events need their real times. Give that column, or its heading.")
    declared, unknown = read_states(source.states), read_state_list(censored, None)
    known = declared and States(dict.fromkeys([*declared.labels, *unknown]))
    records = read_records(source, known)
    if records.data.shape[1] > 1:
        raise several_columns(records.data, records.data.top, {"ids", "times"})
    codes, states = _known_states(records, known, censored)
    used = np.flatnonzero(records.members >= 0)
    members = records.members[used]
    stamps = records.companions["times"]
    clock = read_clock(stamps if len(used) == stamps.shape[0] else stamps.part(used), members)
    times = clock.times.values if wall_clock else clock.elapsed
    joins, steps = np.diff(members), np.diff(times)
    in_order = (joins >= 0).all() and ((steps >= 0) | (joins > 0)).all()
    order = np.arange(len(used)) if in_order else sorted_rows(times, members)
    histories = Histories(members[order], times[order], codes[used[order]], len(states))
    final = np.zeros(len(states), bool)
    final[[states.code(label, "absorbing") for label in read_state_list(absorbing, states)]] = True
    tied = np.append(False, ~histories.last[:-1] & (np.diff(histories.times) == 0))
    counting, replaced = ~tied, np.zeros(len(states) + 1, bool)
    if tied.any():
        backward = ties.newest_first(times, members)[histories.members]
        ending = np.append(final, False)[histories.codes]
        if not visits:
            ending = ties.beside(tied, ending) & (histories.codes >= 0)
        counting = np.zeros(len(tied), bool)
        counting[ties.winners(tied, backward, ending)] = True
        replaced[histories.codes[~counting]] = True
    log = EventLog(
        histories, used[order], states, final, clock, records, float(times.max()), replaced[:-1]
    ).keeping(counting)
    late = log.histories.after_absorption(final) if final.any() else np.zeros(len(log.rows), bool)
    log = log.keeping(~late)
    _note(log, bool(((np.diff(order) < 0) & ~histories.last[:-1]).any()))
    notes = reading.current()
    notes.update(repeated_times=int((~counting).sum()), after_absorbing=int(late.sum()))
    return log


def _has_times(source: Source) -> bool:
    if source.times is None:
        return "times" in indexes.from_index(as_block(source.data), {"ids"})
    return keyword(as_block(source.times)) != "rows"


def _known_states(records: Records, known: States | None, censored: Range) -> tuple[Ints, States]:
    codes, states, _ = encode(records.data, known)
    if not (labels := read_state_list(censored, states)):
        return codes, states
    # A house list may hold labels that this log lacks. If it lacks them all, that is a slip.
    present = [label for label in labels if states.find(label) is not None]
    unknown = [states.code(label, "censored") for label in present or labels]
    kept = np.setdiff1d(np.arange(len(states)), unknown)
    if not len(kept):
        raise InputError("censored: it names every state. Name only those that mean unknown.")
    renumbered = np.full(len(states) + 1, MISSING)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[codes], States(states.labels[code] for code in kept)


def _note(log: EventLog, reordered: bool) -> None:
    histories, records = log.histories, log.records
    known, followed = histories.codes >= 0, ~histories.last[:-1]
    moves = int(np.count_nonzero(followed & known[:-1] & known[1:]))
    reading.note(
        layout="events",
        heading=listed(list(records.headings or [])),
        rows=records.data.shape[0],
        sequences=len(known) - int(followed.sum()),
        states=len(log.states),
        step="any",
        moves=moves,
        reordered=reordered,
        closing=records.closing,
        guessed_heading=records.preamble.guessed,
    )
