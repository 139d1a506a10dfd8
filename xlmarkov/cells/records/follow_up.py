"""A log as a study: how it was observed, until when, and which moves it can hold."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.records.events import EventLog, read_events
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.values.labels import States, read_state_list
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Flags, first, floats
from xlmarkov.core.chains import graph
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.errors import InputError

Scheme: TypeAlias = Literal["changes", "visits", "deaths"]


@dataclass(frozen=True)
class FollowUp:
    """The episodes' times are in the `unit` of the rates."""

    log: EventLog
    episodes: Episodes
    allowed: Flags
    dated: Flags
    """Among visits, the states whose entries are dated."""
    unit: str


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
    if source.states is None and (listed := _states_in(allowed)):
        source = replace(source, states=listed)
    log, close = read_events(source, absorbing, censored), None
    if end is not None and keyword(end) != "last":
        log = log.until(close := log.clock.through(log.clock.moment(end, "end")))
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
    possible = seen if allowed is None else _read_allowed(allowed, log.states, censored)
    if scheme == "deaths" and absorbing is None:
        log = replace(
            log, absorbing=~possible.any(axis=1) | (_never_left(seen) & (keyword(allowed) == "all"))
        )
        if not log.absorbing.any():
            raise InputError(
                'observed: "deaths" needs a state that is never left, but all are. Name it in '
                '`absorbing`, so that later rows are ignored. Or use "visits".'
            )
    possible = possible & ~log.absorbing[:, None]
    episodes = episodes.chosen(~log.absorbing[episodes.origins])
    _refuse_ruled_out(log, episodes, possible if scheme == "changes" else _reachable(possible))
    if not possible.any() or not len(episodes.rows):
        raise InputError("allowed: it leaves no move to fit. Mark each direct move with 1.")
    length, unit = log.clock.unit(per)
    origin = episodes.begins.min()
    begins, stops = ((each - origin) / length for each in (episodes.begins, episodes.stops))
    episodes = episodes._replace(begins=begins, stops=stops)
    if not 1e-100 < episodes.lengths.min() <= episodes.lengths.max() < 1e100:
        raise InputError("times: some gaps are too long, or too short beside others. Check them.")
    return FollowUp(log, episodes, possible, log.absorbing & (scheme == "deaths"), unit)


def _never_left(seen: Flags) -> Flags:
    return np.asarray(seen.any(axis=0) & ~seen.any(axis=1))


def _states_in(allowed: Range) -> Range:
    """A labelled table of moves gives the states' order, and any that never occur."""
    if allowed is None or keyword(allowed) == "all" or (sheet := read_sheet(allowed)).bare:
        return None
    return [[label] for label in match_single_states(sheet).states.labels]


def _read_allowed(source: Range, states: States, censored: Range) -> Flags:
    size = len(states)
    if keyword(source) == "all":
        return ~np.eye(size, dtype=bool)
    unknown = [label for label in read_state_list(censored, None) if states.find(label) is None]
    sheet = read_sheet(source, states)
    edges = match_single_states(sheet, states if sheet.bare else States([*states.labels, *unknown]))
    entries, own = sheet.numbers(), edges.histories == edges.columns
    sheet.refuse((entries != 0) & (entries != 1) & ~own, "is neither 0 nor 1.")
    return np.asarray(edges.spread(entries * ~own)[:size, :size] > 0)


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
        others = f" ({len(wrong):,} rows make such moves)" * (len(wrong) > 1)
        problem = f"the move {move} is ruled out{others}. Mend the row, or `allowed`."
        raise log.error_at(episodes.closing[k], problem)
