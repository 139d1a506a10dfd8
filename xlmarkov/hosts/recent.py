"""Remembers slow results by the values of their arguments. Sheets often ask again, unchanged."""

import hashlib
import io
import pickle
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.formulas import CATALOGUE, evaluate

SLOW_SECONDS = 0.005
MOST_RESULTS, MOST_CELLS = 256, 2_000_000


class RecentResults:
    def __init__(self) -> None:
        self._results: OrderedDict[bytes, Rows] = OrderedDict()
        self._slow_formulas: set[str] = set()
        self._lock = threading.Lock()

    def evaluate(self, name: str, arguments: Sequence[Cell]) -> Rows:
        key = _fingerprint(name, arguments) if name in self._slow_formulas else None
        with self._lock:
            if key and key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        began = time.perf_counter()
        rows = evaluate(name, *arguments)
        if time.perf_counter() - began > SLOW_SECONDS and CATALOGUE[name].pure:
            self._slow_formulas.add(name)
            self._keep(key or _fingerprint(name, arguments), rows)
        return rows

    def _keep(self, key: bytes, rows: Rows) -> None:
        with self._lock:
            self._results[key] = rows
            while len(self._results) > MOST_RESULTS or self._cells() > MOST_CELLS:
                self._results.popitem(last=False)

    def _cells(self) -> int:
        return sum(len(rows) * len(rows[0]) for rows in self._results.values())


class _ByValue(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        # Hosts have their own date classes, which need not be picklable.
        return NotImplemented if value is str else (str, (repr(value),))


def _fingerprint(name: str, arguments: Sequence[Cell]) -> bytes:
    pickler = _ByValue(stream := io.BytesIO())
    pickler.fast = True  # Equal values must give equal bytes, whether or not they are shared.
    pickler.dump((name, list(arguments)))
    return hashlib.sha256(stream.getbuffer()).digest()
