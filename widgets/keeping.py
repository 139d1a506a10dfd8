"""Keeps a panel's edits in a file beside its notebook, for when the cell is run again.

A file belongs to one panel of one cell, and to the tables that the code passed to it. Other
tables get another file, so edits never override them, and are never overwritten for them.
"""

import hashlib
import json
import os
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from IPython import get_ipython

from xlmarkov.cells.values.cell import Doubtful
from xlmarkov.errors import InputError
from xlmarkov.files.output import write_file
from xlmarkov.widgets.inputs.control import State

FOLDER, FORMAT = "xlmarkov-edits", 1
# One thread for all panels, so that a cell that is run again reads after its last write.
_FILES = ThreadPoolExecutor(1)
_MADE: Counter[tuple[str, str]] = Counter()
_CELLS: dict[str, list[str]] = {}


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:10]


def encoded(states: dict[str, State]) -> bytes:
    """Text that could be either of two numbers is put in a list, to stay in doubt."""
    inputs = {
        name: state
        | {"cells": [[[c] if type(c) is Doubtful else c for c in row] for row in state["cells"]]}
        for name, state in states.items()
    }
    return json.dumps({"format": FORMAT, "inputs": inputs}, ensure_ascii=False).encode(
        errors="replace"
    )


def decoded(content: bytes) -> dict[str, State]:
    return {
        name: state
        | {
            "cells": [
                [Doubtful(*c) if type(c) is list else c for c in row] for row in state["cells"]
            ]
        }
        for name, state in json.loads(content)["inputs"].items()
    }


class Keeper:
    def __init__(self, notebook: Path, owner: str) -> None:
        self._notebook, self._owner, self._data = notebook, owner, ""
        self._latest: Future[None] | None = None

    @classmethod
    def of_this_cell(cls, kind: str) -> Keeper | None:
        """None outside a notebook."""
        kernel, notebook = (
            getattr(get_ipython(), "kernel", None),
            os.environ.get("JPY_SESSION_NAME"),
        )
        request = kernel.get_parent() if kernel else {}
        if not notebook or not (cell := request.get("metadata", {}).get("cellId")):
            return None
        path, run = Path(notebook).absolute(), (request["header"]["msg_id"], kind)
        _MADE[run] += 1
        if not _keeps_cell_ids(path):
            # Its cells get new ids whenever it is opened. Those with the same code go by turn.
            code = request["content"]["code"]
            twins = _CELLS.setdefault(code, [])
            twins += [cell] * (cell not in twins)
            cell = [code, twins.index(cell)]
        return cls(path, f"{kind}-{digest([cell, _MADE[run]])}")

    @property
    def path(self) -> Path:
        return self._file(self._notebook.stem, self._data)

    @property
    def place(self) -> str:
        return f"{FOLDER}/{self.path.name}"

    def _file(self, notebook: str, data: str) -> Path:
        return self._notebook.parent / FOLDER / f"{notebook}.{self._owner}.{data}.json"

    def _found(self, data: str) -> list[Path]:
        """This cell's files from any notebook, the newest last."""
        files = self.path.parent.glob(self._file("*", data).name)
        return sorted(files, key=lambda file: file.stat().st_mtime)

    def open(self, data: str) -> tuple[dict[str, State], str]:
        """The edits made to the tables with this digest, and anything that the user should know."""
        return _FILES.submit(self._open, data).result()

    def _open(self, data: str) -> tuple[dict[str, State], str]:
        self._data = data
        try:
            news = "" if self.path.exists() else self._adopt()
            if self.path.exists():
                states = decoded(self.path.read_bytes())
                return states, news * bool(states)
            prefix = f"{self._notebook.stem}.{self._owner}."
            earlier = [file for file in self._found("*") if file.name.startswith(prefix)]
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            return {}, f"The edits in {self.place} cannot be read. A new edit will replace them."
        if not earlier:
            return {}, ""
        where = f"{FOLDER}/{earlier[-1].name}"
        return {}, f"The code now passes other data, so the edits in {where} are not applied."

    def _adopt(self) -> str:
        """A notebook that was renamed or copied keeps its cells' ids, and so finds its edits."""
        others = self._found(self._data) if _keeps_cell_ids(self._notebook) else []
        if not others:
            return ""
        names = {file: file.name.rsplit(".", 3)[0] + self._notebook.suffix for file in others}
        renamed = [file for file in others if not self._notebook.with_name(names[file]).exists()]
        source = (renamed or others)[-1]
        write_file(self.path, source.read_bytes())
        if renamed:
            source.unlink()
        return f"They were made in {names[source]}."

    def keep(self, states: dict[str, State]) -> Future[None]:
        if self._latest:
            self._latest.cancel()
        self._latest = _FILES.submit(self._keep, self.path, states)
        return self._latest

    def _keep(self, path: Path, states: dict[str, State]) -> None:
        # An empty file stops a copy of a notebook from taking the original's edits again.
        if states or set(self._found(self._data)) - {path}:
            write_file(path, encoded(states), replace=True)
        else:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"{path}: it cannot be removed ({error.strerror}).") from None


def _keeps_cell_ids(notebook: Path) -> bool:
    try:
        return bool(json.loads(notebook.read_bytes())["nbformat_minor"] >= 5)
    except OSError, ValueError, LookupError:
        return True
