"""A long list that is kept as columns, since numbers beside text would each be a Python object."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Label
from xlmarkov.core.arrays import Array

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Columns(Table):
    """Its `values` are put together when they are first read."""

    values: Array = field(init=False)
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

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "values":
                raise AttributeError(f"'Table' object has no attribute '{name}'")
            values = np.empty((len(self), len(self.columns)), object)
            for k, column in enumerate(self.columns):
                values[:, k] = column
            return vars(self).setdefault("values", values)


def long_listing(*pairs: tuple[Label, Array]) -> Columns:
    """As `listing`."""
    limits.require_listed("result", len(pairs[0][1]) * len(pairs))
    return Columns(top=[name for name, _ in pairs], columns=tuple(each for _, each in pairs))
