"""Tells the user's edits to a panel from what the code passed to it."""

from collections.abc import Callable
from concurrent.futures import Future

from xlmarkov.errors import InputError
from xlmarkov.widgets.inputs.control import State
from xlmarkov.widgets.keeping import Keeper, digest

States = dict[str, State]


class Edits:
    """`tell` gets the header's `kept` (a sentence) and `offer` (its button)."""

    def __init__(
        self,
        kind: str,
        current: Callable[[], States],
        restore: Callable[[States, bool], None],
        tell: Callable[..., None],
    ) -> None:
        self._current, self._restore, self._tell = current, restore, tell
        self._keeper = Keeper.of_this_cell(kind)
        self._passed, self._edited = current(), False
        self._before_reset = self._passed
        self._opened: set[str] = set()
        # Only grids have marks. Examples are left out, so that edits outlive a new release's.
        self._tables = {
            name: self._digest(state)
            for name, state in self._passed.items()
            if state.get("mark") == ""
            and any(cell is not None for row in state["cells"] for cell in row)
        }
        self._open()

    def _digest(self, state: State) -> str:
        return digest(state) if self._keeper else ""

    def passed(self, name: str, is_table: bool) -> None:
        """The code has set an input."""
        now = self._current()
        self._passed = self._passed | {name: now[name]} if self._edited and name in now else now
        if is_table:
            self._tables[name] = self._digest(now.get(name, {}))
        self._open(name)

    def _open(self, newly: str = "") -> None:
        """Edits come back once. Code that sets the same value a second time means it."""
        if not self._keeper:
            return
        kept, news = self._keeper.open(data := digest(self._tables))
        turn = digest([data, newly, self._base(newly)])
        due = {n: s for n, s in kept.items() if s.get("base", self._base(n)) == self._base(n)}
        if newly and newly not in self._tables:
            due = {name: state for name, state in due.items() if name == newly}
        if kept and not due:
            news = ""
        elif due and turn not in self._opened:
            try:
                self._restore(due, False)
                self._edited = True
                news = f"Your edits are back, from {self._keeper.place}. {news}".strip()
            except InputError as error:
                news = f"The edits in {self._keeper.place} cannot all be applied. {error}"
        self._opened.add(turn)
        if news or not self._edited:
            self._tell(kept=news, offer="Reset" * self._edited)

    def _base(self, name: str) -> str | None:
        """A typed value gives way to any other that the code passes later."""
        state = self._passed.get(name)
        return None if state is None or "mark" in state else digest(state)

    def worked_out(self) -> None:
        """The panel itself has changed an input, as it does after a fit."""
        if self._edited:
            self.made()
        else:
            self._passed = self._current()

    def made(self) -> None:
        changed = {
            name: state | {"base": self._base(name)}
            for name, state in self._current().items()
            if state != self._passed.get(name)
        }
        self._edited = bool(changed)
        news = "Edits are not kept outside JupyterLab: export them."
        if self._keeper:
            news = f"Your edits are kept in {self._keeper.place}."
        self._tell(kept=news * self._edited, offer="Reset" * self._edited)
        if self._keeper:
            self._keeper.keep(changed).add_done_callback(self._check)

    def _check(self, write: Future[None]) -> None:
        if not write.cancelled() and (error := write.exception()):
            self._tell(kept=f"Your edits are NOT kept, so export them. {error}")

    def reset(self) -> None:
        self._before_reset = self._current()
        self._restore(self._passed, True)
        self._passed = self._current()
        self.made()
        self._tell(offer="Undo reset")

    def undo_reset(self) -> None:
        self._restore(self._before_reset, True)
        self.made()
