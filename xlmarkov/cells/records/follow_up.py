"""A log as a study: how it was observed, until when, and which moves it can hold."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.records.allowed_moves import as_table, read_allowed, states_in
from xlmarkov.cells.records.events import EventLog, read_events
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Flags, first, floats
from xlmarkov.core.chains import graph
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.errors import InputError

type Scheme = Literal["changes", "visits", "deaths"]


@dataclass(frozen=True)
class FollowUp:
    """The episodes' times are in the `unit` of the rates."""

    log: EventLog
    episodes: Episodes
    allowed: Flags
    dated: Flags
    """Among visits, the states whose entries are dated."""
    unit: str

    @property
    def unseen(self) -> Flags:
        """The states that nobody is in and no move touches. Nothing shows them to be absorbing."""
        occupied = np.bincount(self.episodes.origins, minlength=len(self.allowed)) > 0
        touched = self.allowed.any(axis=0) | self.allowed.any(axis=1)
        return np.asarray(~(occupied | touched | self.log.absorbing))


def read_follow_up(
    source: Source,
    scheme: Scheme,
    allowed: Range,
    absorbing: Range,
    censored: Range,
    end: Range,
    per: Range,
) -> FollowUp:
    if end is None and scheme == "changes":
        raise InputError(
            "end: dated changes need it, because the length of each id's last spell matters. Give "
            'the time when the log was closed, or "last" if each id\'s last row ends its follow-up.'
        )
    allowed = as_table(allowed)
    if source.states is None and (listed := states_in(allowed)):
        source = replace(source, states=listed)
    log, close = read_events(source, absorbing, censored, visits=scheme != "changes"), None
    if end is not None and keyword(end) != "last":
        log = log.until(close := log.clock.closing(end))
    size, histories = len(log.states), log.histories
    if scheme == "changes":
        episodes = histories.spells(close)
    else:
        episodes = (
            histories.with_survival(close) if scheme == "deaths" else histories.between_visits()
        )
    seen = episodes.counts(size) > 0
    if not seen.any() and (allowed is None or not len(episodes.rows)):
        raise InputError("data: no id is seen to change its state. Check `ids` and `end`.")
    possible = seen if allowed is None else read_allowed(allowed, log.states, censored)
    if scheme == "deaths" and absorbing is None:
        ending = _never_left(seen if keyword(allowed) == "all" else possible)
        if (ending & log.replaced).any():  # Read again, so that these deaths win their ties.
            named = as_block(log.states.take(np.flatnonzero(ending)).tolist(), "absorbing")
            return read_follow_up(source, scheme, allowed, named, censored, end, per)
        log = replace(log, absorbing=ending)
        if not ending.any():
            raise InputError(
                'observed: "deaths" needs a state that is never left, but all are. Name it in '
                '`absorbing`, so that later rows are ignored. Or use "visits".'
            )
    possible = possible & ~log.absorbing[:, None]
    episodes = episodes.chosen(~log.absorbing[episodes.origins])
    _refuse_ruled_out(log, episodes, possible if scheme == "changes" else _reachable(possible))
    if not possible.any() or not len(episodes.rows):
        raise InputError(
            "allowed: it leaves no transition to fit. Mark each direct transition with 1."
        )
    length, unit = log.clock.unit(per)
    origin = episodes.begins.min()
    begins, stops = ((each - origin) / length for each in (episodes.begins, episodes.stops))
    episodes = episodes._replace(begins=begins, stops=stops)
    if not 1e-100 < episodes.lengths.min() <= episodes.lengths.max() < 1e100:
        raise InputError("times: some gaps are too long, or too short beside others. Check them.")
    return FollowUp(log, episodes, possible, log.absorbing & (scheme == "deaths"), unit)


def _never_left(seen: Flags) -> Flags:
    return np.asarray(seen.any(axis=0) & ~seen.any(axis=1))


def _reachable(possible: Flags) -> Flags:
    moves, ends = floats(possible), np.eye(len(possible), dtype=bool)
    return np.column_stack([graph.reaching(moves, end) for end in ends])


def _refuse_ruled_out(log: EventLog, episodes: Episodes, possible: Flags) -> None:
    origins, ends = episodes.origins, episodes.ends
    wrong = np.flatnonzero((ends >= 0) & (origins != ends) & ~possible[origins, ends])
    if len(wrong):
        rows = log.rows[episodes.closing[wrong]]
        k = wrong[first(rows == rows.min())]
        move = f"from {log.states.name(origins[k])} to {log.states.name(ends[k])}"
        others = f" ({len(wrong):,} rows make such transitions)" * (len(wrong) > 1)
        problem = f"the transition {move} is ruled out{others}. Mend the row, or `allowed`."
        raise log.error_at(episodes.closing[k], problem)
