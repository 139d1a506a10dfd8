"""The pandas habits that users reach for on a result. Each answers with a pandas object."""

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

from xlmarkov.cells.frames import is_default

_LABELS = ("from", "to", "state", "id", "step", "cycle")


def _on_numbers(table: Any, function: Callable[[Any], Any]) -> Any:
    """Labels among the values stay as they are, where pandas would repeat or refuse them."""
    if table.ndim == 1:
        if table.dtype.kind in "iuf":
            return function(table)
        return table.map(lambda c: c if isinstance(c, str | bool) else function(c))
    # A matrix may have a state of any name, but has its own row labels.
    labels = _LABELS if is_default(table.index) else ()
    changed = table.copy()
    for k, (name, column) in enumerate(table.items()):
        changed.isetitem(k, column if name in labels else _on_numbers(column, function))
    return changed


def _operation(apply: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: PandasHabits, other: Any) -> Any:
        theirs = other.to_pandas() if isinstance(other, PandasHabits) else other

        def applied(ours: Any) -> Any:
            return apply(theirs, ours) if reflected else apply(ours, theirs)

        ours = self.to_pandas()
        return _on_numbers(ours, applied) if isinstance(other, Real) else applied(ours)

    return method


class PandasHabits:
    # Without it, `frame * table` would pair entries by position, not by label.
    __pandas_priority__ = 5000

    def to_pandas(self) -> Any:
        raise NotImplementedError

    @property
    def loc(self) -> Any:
        return self.to_pandas().loc

    @property
    def iloc(self) -> Any:
        return self.to_pandas().iloc

    @property
    def T(self) -> Any:
        return self.to_pandas().T

    def round(self, decimals: int = 0) -> Any:
        return _on_numbers(self.to_pandas(), lambda values: round(values, decimals))

    __round__ = round

    def __neg__(self) -> Any:
        return _on_numbers(self.to_pandas(), operator.neg)

    def __abs__(self) -> Any:
        return _on_numbers(self.to_pandas(), abs)

    __add__, __radd__ = _operation(operator.add), _operation(operator.add, True)
    __sub__, __rsub__ = _operation(operator.sub), _operation(operator.sub, True)
    __mul__, __rmul__ = _operation(operator.mul), _operation(operator.mul, True)
    __truediv__, __rtruediv__ = _operation(operator.truediv), _operation(operator.truediv, True)
    __pow__, __rpow__ = _operation(operator.pow), _operation(operator.pow, True)
    __matmul__, __rmatmul__ = _operation(operator.matmul), _operation(operator.matmul, True)
