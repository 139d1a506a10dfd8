"""Lays results out in the shapes of the contract: matrix, vector, list and report."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.results.deferred import Columns, Path
from xlmarkov.cells.results.result import Stacked, Table
from xlmarkov.cells.values.cell import Cell, Label, as_label
from xlmarkov.core.arrays import Array, objects
from xlmarkov.core.inference import criteria
from xlmarkov.errors import InputError

if TYPE_CHECKING:
    from xlmarkov.cells.values.labels import States

CORNER = "from \\ to"
WEIGHTED = "weighted sums"
_NAMED_CORNER = re.compile(
    rf"{re.escape(CORNER)} \((.*?)(?:(?:; )?heading: .*?)?((?:; )?{WEIGHTED})?\)", re.DOTALL
)
RAIN, FEW_DAYS = "rain", "few days: "
_NAMED_RAIN = re.compile(rf"{RAIN} \((.*?)(?:; {FEW_DAYS}.*)?\)", re.DOTALL | re.IGNORECASE)


def noted(corner: str, *notes: str) -> str:
    return f"{corner} ({'; '.join(filter(None, notes))})" if any(notes) else corner


def matrix(
    values: Array,
    states: States,
    bare: bool = False,
    rows: list[Label] | None = None,
    note: str = "",
) -> Table:
    if bare:
        return Table(values)
    return Table(
        values, states.labels, states.labels if rows is None else rows, noted(CORNER, note)
    )


def surface(values: Array, rows: Array, columns: Array, corner: str) -> Table:
    return Table(values, columns.tolist(), rows.tolist(), corner)


def stacked(tables: list[Table]) -> Stacked:
    """Labelled matrices one above another. They are for groups if their corners name some."""
    limits.require_listed("result", sum(table.values.size for table in tables))
    rows = [row for table in tables for row in table.cells]
    values = objects(cell for row in rows for cell in row).reshape(len(rows), -1)
    names = [group_in(table.corner) for table in tables]
    groups = None if None in names else list(map(as_label, names))
    return Stacked(values, layers=tuple(tables), groups=groups)


def group_in(corner: Cell) -> str | None:
    """The group that a corner names in brackets."""
    match = _NAMED_CORNER.fullmatch(str(corner)) or _NAMED_RAIN.fullmatch(str(corner).strip())
    return match[1] if match and match[1] else None


def is_weighted(corner: Cell) -> bool:
    match = _NAMED_CORNER.fullmatch(str(corner))
    return bool(match and match[2])


def vector(values: Array, states: States, bare: bool = False) -> Table:
    return Table(values, left=None if bare else states.labels)


def path(series: Table, states: States) -> Table:
    """A series of codes, as one of states."""
    layout = dict(vars(series))
    codes = layout.pop("values")
    if series.blank is not None:
        codes = np.where(series.blank, 0, codes).astype(np.int64)
    return Path(codes=codes, labelled=states.take, **layout)


def listing(*columns: tuple[Label, Any], **named: Any) -> Table:
    """A heading row, then one row a record. Columns are (heading, values) pairs or keywords."""
    pairs = [*columns, *named.items()]
    arrays = [
        values if isinstance(values, np.ndarray) else objects(map(_plain, values))
        for _, values in pairs
    ]
    numeric = all(array.dtype.kind in "iuf" for array in arrays)
    if not numeric:
        limits.require_listed("result", len(arrays[0]) * len(arrays))
    body = np.empty((len(arrays[0]), len(arrays)), float if numeric else object)
    for k, array in enumerate(arrays):
        body[:, k] = array
    return Table(body, [heading for heading, _ in pairs])


def long_listing(*pairs: tuple[Label, Array]) -> Table:
    """As `listing`, for many rows with text among them."""
    limits.require_listed("result", len(pairs[0][1]) * len(pairs))
    return Columns(top=[name for name, _ in pairs], columns=tuple(each for _, each in pairs))


def by_state(values: Array, states: States) -> list[tuple[Label, Array]]:
    """The columns of `values` for `listing`, headed by the states."""
    return list(zip(states.labels, values.T))


def report(**rows: Any) -> Table:
    return Table(objects(map(_plain, rows.values())), left=list(rows))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def scores(parameters: Any, logliks: Any, observations: float) -> dict[str, Any]:
    """The columns that compare models. The best has the least BIC."""
    aic, bic = np.array([criteria(*pair, observations) for pair in zip(logliks, parameters)]).T
    best = (np.arange(len(bic)) == np.nanargmin(bic)).tolist()
    return {"parameters": parameters, "loglik": logliks, "AIC": aic, "BIC": bic, "best": best}


def model_block(
    kind: str,
    states: States,
    transition: Array,
    parameters: dict[str, Any],
    initial: Array | None = None,
) -> Table:
    """A model as cells. A parameter column that is too short is left blank below."""
    lead = [] if initial is None else [("initial", initial)]
    columns = [*lead, *by_state(transition, states), *parameters.items()]
    headings = [heading for heading, _ in columns]
    for name in (*parameters, *["initial"] * len(lead)):
        if states.find(name) is not None:
            raise InputError(f'data: a state called "{name}" would clash with a column. Rename it.')
    values = np.full((len(states), len(columns)), np.nan)
    blank = np.ones(values.shape, bool)
    for k, (_, column) in enumerate(columns):
        values[: len(column), k], blank[: len(column), k] = column, False
    return Table(values, headings, states.labels, kind, blank if blank.any() else None)
