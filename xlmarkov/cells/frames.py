"""The cells and labels of pandas objects. pandas is loaded only if the caller has loaded it."""

import sys
from typing import Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.values.cell import Cell, as_label
from xlmarkov.cells.values.words import DESTINATIONS, ORIGINS, mentions
from xlmarkov.core.arrays import Array

STEP_LEVEL, GROUP_LEVEL = "step", "group"


def is_pandas(source: object) -> bool:
    # A panel may calculate while the notebook's next cell is halfway through importing pandas.
    pandas = sys.modules.get("pandas")
    return isinstance(source, (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())))


def column_values(column: Any) -> Array:
    """A Series or an index as numbers, NumPy dates or objects."""
    if column.dtype.name.startswith("period"):
        column = column.array.to_timestamp()
    elif column.dtype.kind == "m" or getattr(column.dtype, "tz", None) is not None:
        return np.asarray(column.astype(object), object)
    values = np.asarray(column)
    if values.dtype.kind == "M":
        return values.astype("M8[us]")
    if values.dtype.kind == "f" and column.dtype.kind in "iu":  # Long ids would lose digits.
        return np.asarray(column.astype(object), object)
    return values if values.dtype.kind in "biuf" else np.asarray(values, object)


def values_of(source: Any) -> Array:
    if source.ndim == 1 or source.shape[1] == 1:
        return column_values(source if source.ndim == 1 else source.iloc[:, 0])[:, None]
    kinds = set(source.dtypes)
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), np.dtype) and kind.kind in "biuf":
        return np.asarray(source.to_numpy())
    columns = [column_values(column) for _, column in source.items()]
    numeric = all(column.dtype.kind in "biuf" for column in columns)
    values = np.empty(source.shape, float if numeric else object, "F")
    for k, column in enumerate(columns):
        values[:, k] = column if numeric else _boxed(column)
    return values


def _boxed(column: Array) -> Array:
    """Ids and dates repeat, so each distinct one is made into an object only once."""
    if column.dtype.kind not in "iM":
        return column
    place, distinct = sys.modules["pandas"].factorize(column, use_na_sentinel=False)
    return np.asarray(np.asarray(distinct).astype(object)[place])


def is_default(index: Any) -> bool:
    """Whether an index only counts from 0, as it does when nobody has set one."""
    return type(index).__name__ == "RangeIndex" and index.name is None and index.start == 0


def _labels(index: Any) -> list[Cell] | None:
    if is_default(index):
        return None
    if index.nlevels > 1:
        return [" > ".join(map(str, history)) for history in index]
    return list(column_values(index).tolist())


def edges_of(source: Any, values: Array) -> tuple[list[Cell] | None, list[Cell] | None]:
    """The labels along the top and down the side."""
    index = source.index
    if source.ndim == 1:
        top = None if source.name is None else [source.name]
    else:
        top = _labels(source.columns)
    # What filtering or sorting leaves of a default index labels nothing.
    leftover = index.dtype.kind == "i" and index.name is None and source.ndim == 2
    leftover = leftover and values.size > 0 and isinstance(values[0, 0], str)
    return top, None if leftover or len(index) > limits.STATES else _labels(index)


def corner_of(source: Any) -> Cell:
    """The index's name; but a cross table whose axes are named `to` and `from` says so."""
    across = source.columns.name if source.ndim == 2 else None
    backwards = mentions(source.index.name, DESTINATIONS) and not mentions(across, DESTINATIONS)
    backwards = across is not None and (backwards or mentions(across, ORIGINS))
    return "to \\ from" if backwards else source.index.name


def layers_of(source: Any) -> dict[Cell, Any] | None:
    """The tables in a frame indexed by group (or step) and origin; None if it is one table."""
    if source.ndim != 2 or source.index.nlevels != 2 or len(source) > 100 * limits.STATES:
        return None
    states = set(map(as_label, source.columns))
    outer, inner = (source.index.unique(level) for level in (0, 1))
    if source.index.names[0] not in (STEP_LEVEL, GROUP_LEVEL):
        histories = not states.isdisjoint(map(as_label, outer))
        if histories or len(states) < 2 or not states.issuperset(map(as_label, inner)):
            return None
    return {name: part.droplevel(0) for name, part in source.groupby(level=0, sort=False)}


def is_categorical(source: Any) -> bool:
    """Whether the first column declares its values to be labels, even if they are numbers."""
    if source is None:
        return False
    return bool((source.dtype if source.ndim == 1 else source.dtypes.iloc[0]).name == "category")


def ordered_categories(source: Any) -> list[Cell]:
    """The order that the first column declares for its labels, if it does."""
    if source is None:
        return []
    kind = source.dtype if source.ndim == 1 else source.dtypes.iloc[0]
    return list(kind.categories) if getattr(kind, "ordered", False) else []
