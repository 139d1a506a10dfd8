"""Long results that hold text. A Python object for each cell is made only if someone reads it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from xlmarkov.cells.results.result import Table
from xlmarkov.core.arrays import Array

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Deferred(Table):
    values: Array = field(init=False)

    def _assembled(self) -> Array:
        raise NotImplementedError

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "values":
                raise AttributeError(f"'Table' object has no attribute '{name}'")
            return vars(self).setdefault("values", self._assembled())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Path(_Deferred):
    """A series of states, kept as codes."""

    codes: Array
    labelled: Callable[[Array], Array]

    def __len__(self) -> int:
        return len(self.codes)

    def _assembled(self) -> Array:
        values = self.labelled(self.codes)
        return values if self.blank is None else np.where(self.blank, np.nan, values.astype(object))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Columns(_Deferred):
    """A list, kept as its columns."""

    columns: tuple[Array, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, key: Any) -> Any:
        if self.top and isinstance(key, str) and key in self.top:
            return self.columns[self.top.index(key)].copy()
        return super().__getitem__(key)

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        frame = pandas.DataFrame(dict(enumerate(self.columns))).infer_objects()
        return frame.set_axis(self.top or [], axis=1)

    def _assembled(self) -> Array:
        values = np.empty((len(self), len(self.columns)), object)
        for k, column in enumerate(self.columns):
            values[:, k] = column
        return values
