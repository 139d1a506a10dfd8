"""How a formula's data were read, so that the user can see it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any


class Notes(dict[str, Any]):
    """Layout, heading, rows, sequences, states, step, moves, moves_lost and reordered.

    A log of events also has repeated_times and after_absorbing.
    It is empty for a result that read no data. A fact that does not apply is NaN.
    """

    guessed_heading, closing, after_end = False, 0, 0

    @property
    def events(self) -> list[str]:
        """The ways in which the data were not simply taken as they stood."""
        lost = self.get("moves_lost", 0)
        left_out = {
            "replaced by another with the same id and time": self.get("repeated_times", 0),
            "after an absorbing state ignored": self.get("after_absorbing", 0),
            "after the end left out": self.after_end,
        }
        events = [
            f"{lost:,} transition{'s' * (lost != 1)} lost at gaps" * (lost > 0),
            "rows put in order of time" * self.get("reordered", False),
            f'"{self.get("heading")}" taken for a heading' * self.guessed_heading,
            "a closing total or note left out" * bool(self.closing),
            *(f"{n:,} row{'s' * (n != 1)} {fate}" for fate, n in left_out.items() if n),
        ]
        return list(filter(None, events))

    @property
    def warning(self) -> str:
        """A sentence if there are any `events`; otherwise nothing."""
        if not self.events:
            return ""
        read = f"Read {self['rows']:,} rows and {self['moves']:,} transitions"
        return f"{read}; {'; '.join(self.events)}."


_HEARD: ContextVar[Notes | None] = ContextVar("notes", default=None)


@contextlib.contextmanager
def noting() -> Iterator[Notes]:
    """Notes that the readers fill in while a formula runs."""
    token = _HEARD.set(notes := Notes())
    try:
        yield notes
    finally:
        _HEARD.reset(token)


def current() -> Notes:
    """The notes of the formula that is running."""
    notes = _HEARD.get()
    return Notes() if notes is None else notes


def note(
    *,
    layout: str,
    heading: str,
    rows: int,
    sequences: float,
    states: float,
    step: str | float,
    moves: float,
    moves_lost: int = 0,
    reordered: bool = False,
    closing: int = 0,
    guessed_heading: bool = False,
) -> None:
    """Record a reading. It replaces any earlier one by the same formula."""
    notes = current()
    notes.update(
        layout=layout,
        heading=heading[:255],
        rows=rows,
        sequences=sequences,
        states=states,
        step=step,
        moves=moves,
        moves_lost=moves_lost,
        reordered=reordered,
    )
    notes.guessed_heading, notes.closing = guessed_heading, closing
