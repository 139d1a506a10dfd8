"""Evaluates one formula's tree: references, implicit intersection, arrays and xlmarkov's calls."""

import re
from typing import Protocol

from xlmarkov.cells.values.cell import CellError, Rows
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.engine import functions
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.book import Book, CellFormula
from xlmarkov.hosts.engine.forms import FORMS
from xlmarkov.hosts.engine.functions import signatures
from xlmarkov.hosts.engine.library import Library
from xlmarkov.hosts.engine.modes import Mode, needs_array_entry
from xlmarkov.hosts.engine.references import resolve
from xlmarkov.hosts.engine.syntax import TEXT_MARK, Node, Parsed
from xlmarkov.hosts.engine.values import (
    LAST_OPERATORS,
    OMITTED,
    OPERATORS,
    REF,
    VALUE,
    Doubt,
    Value,
    as_rows,
    each,
    first_error,
    simplest,
    sure,
)
from xlmarkov.hosts.sheets import SHEET_ROWS, sheet_result


class Sheets(Protocol):
    book: Book
    library: Library
    last_row: int

    def need(self, area: Area) -> None:
        """It returns only if all the formulas that fill the area have been calculated."""

    def within(self, area: Area) -> list[CellFormula]: ...

    def spill_of(self, anchor: Area) -> Area: ...


class Refused(Exception):
    """An xlmarkov formula refused its arguments. It carries the error and the message."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows


class Evaluation:
    def __init__(self, sheets: Sheets, formula: CellFormula) -> None:
        self.sheets, self.formula = sheets, formula
        self.here = formula.area.part(0, 0, 1, 1)
        self.variables: dict[str, Value] = {}
        self.may_move = False
        """Whether the result may rightly differ from the one that Excel stored."""

    def result(self) -> Rows:
        mode = Mode.ORDINARY if self.formula.entry == "ordinary" else Mode.ARRAY
        try:
            return as_rows(self.operand(self.formula.parsed.root, mode))
        except RecursionError:
            raise Doubt("it is nested too deeply, or uses a name that refers to itself.") from None

    def operand(self, node: Node, mode: Mode) -> Value:
        """One value, or an array of them."""
        return self.contents(self.evaluate(node, mode), mode)

    def contents(self, value: Value, mode: Mode = Mode.ARRAY) -> Value:
        if isinstance(value, Area) and not value.is_cell:
            if mode is Mode.UNSURE:
                raise needs_array_entry()
            if mode is Mode.ORDINARY:
                value = self._intersection(value)
        if not isinstance(value, Area):
            return None if value is OMITTED else value
        self.sheets.need(value)
        return self.sheets.library.read(value)

    def _intersection(self, area: Area) -> Area | CellError:
        height, width = area.shape
        down = 0 if height == 1 else self.here.top - area.top
        across = 0 if width == 1 else self.here.left - area.left
        return area.overlap(area.part(down, across, 1, 1)) or VALUE

    def evaluate(self, node: Node, mode: Mode) -> Value:
        match node["node_type"]:
            case "Literal":
                value = node["value"]
                if type(value) is str:
                    if re.search(r"\d{4}-\d\d-\d\d", value):
                        self._require_usual_dates()
                    return value[1:] if value[0] == TEXT_MARK else CellError(value)
                return value if type(value) is bool else float(value)
            case "Omitted":
                return OMITTED
            case "Array":
                return simplest([[self.operand(n, mode) for n in row] for row in node["rows"]])
            case "Reference":
                return self._reference(node["reference"])
            case "UnaryOp":
                return self.unary(node["operator"], node["operand"], mode)
            case "BinaryOp":
                return self._binary(node, mode)
            case "Function":
                return self._function(node["name"], node["args"], mode)
        raise Doubt("LAMBDA is not a function that xlmarkov calc has.")

    def _reference(self, text: str) -> Value:
        if text.lower() in self.variables:
            return self.variables[text.lower()]
        found = resolve(self.sheets.book, text, self.here)
        # Excel calculates a name's formula as an array, wherever it is used.
        return self.evaluate(found.root, Mode.ARRAY) if isinstance(found, Parsed) else found

    def unary(self, sign: str, operand: Node, mode: Mode) -> Value:
        if sign == "@":
            return as_rows(self.contents(self.evaluate(operand, Mode.ARRAY), Mode.ORDINARY))[0][0]
        if sign == "#":
            anchor = self.evaluate(operand, mode)
            return self.sheets.spill_of(anchor) if isinstance(anchor, Area) else REF
        value = self.operand(operand, mode)
        if sign == "+":
            return value
        if sign == "%":
            return each(OPERATORS["/"], (value, 100.0))
        return each(OPERATORS["-"], (0.0, value))

    def _binary(self, node: Node, mode: Mode) -> Value:
        sign, sides = node["operator"], (node["left"], node["right"])
        if sign in OPERATORS:
            operators = LAST_OPERATORS if node is self.formula.parsed.tree else OPERATORS
            return each(
                operators[sign], (self.operand(sides[0], mode), self.operand(sides[1], mode))
            )
        left, right = (self.evaluate(side, mode) for side in sides)
        if error := first_error((left, right)):
            return error
        if isinstance(left, Area) and isinstance(right, Area) and left.sheet == right.sheet:
            if sign == ":":
                return left.joined(right)
            if sign == " ":
                return left.overlap(right) or CellError("#NULL!")
        raise Doubt("it joins references in a way that xlmarkov calc cannot.")

    def _function(self, name: str, nodes: list[Node], mode: Mode) -> Value:
        if name in CATALOGUE:
            return self._ours(name, nodes, mode if mode is Mode.ARRAY else Mode.UNSURE)
        if name in FORMS:
            form, fewest, most = FORMS[name]
            if not fewest <= len(nodes) <= most:
                raise Doubt(f"xlmarkov calc has no {name} with {len(nodes)} arguments.")
            return form(self, name, nodes, mode)
        self.may_move |= name in signatures.VOLATILE
        if name in signatures.DATED:
            self._require_usual_dates()
        arguments = []
        for node, kind in zip(nodes, signatures.kinds(name, len(nodes))):
            if kind in "ra":
                value = self.evaluate(node, mode.forced if kind == "a" else mode)
                if isinstance(value, Area):
                    self._need_range(name, value, mode)
            else:
                value = self.single(name, node, mode)
            arguments.append(value)
        if name in ("SUMIF", "AVERAGEIF") and len(arguments) == 3:
            tested, _, added = arguments
            if isinstance(tested, Area) and isinstance(added, Area):
                # Excel takes only the corner of the third range, and the shape of the first.
                arguments[2] = added.part(0, 0, *tested.shape)
                self.sheets.need(arguments[2])
        return functions.apply(self.sheets.library, name, arguments)

    def _require_usual_dates(self) -> None:
        if self.sheets.book.dates_from_1904:
            raise Doubt("the workbook counts dates from 1904, which the embedded engine cannot.")

    def _need_range(self, name: str, area: Area, mode: Mode) -> None:
        self.sheets.need(area)
        if name == "TRANSPOSE" and mode is not Mode.ARRAY and not area.is_cell:
            raise needs_array_entry()
        if name == "SUBTOTAL" and (
            area.sheet in self.sheets.book.hiding
            or any("SUBTOTAL(" in formula.parsed.text for formula in self.sheets.within(area))
        ):
            raise Doubt("SUBTOTAL cannot leave out hidden rows or other subtotals here.")

    def single(self, name: str, node: Node, mode: Mode) -> Value:
        """An argument for which one value is usual."""
        value = self.evaluate(node, mode)
        if name in signatures.TAKE_NO_RANGE and isinstance(value, Area) and not value.is_cell:
            raise Doubt(f"in Excel, {name} takes no range. Put a + before the range.")
        if name in signatures.NEED_ARRAY_ENTRY and mode is not Mode.ARRAY:
            if type(value) is list and name.endswith(("LOOKUP", "INDEX")):
                raise needs_array_entry()
            if mode is Mode.FORCED:
                value = self.operand(node, Mode.UNSURE) if type(value) is list else value
                mode = Mode.UNSURE
        return value if value is OMITTED else self.contents(value, mode)

    def _ours(self, name: str, nodes: list[Node], mode: Mode) -> Value:
        self.may_move = True
        values = [self.evaluate(node, mode) for node in nodes]
        for value in values:
            if isinstance(value, Area):
                self.sheets.need(value)
        rows = sheet_result(name, list(map(self._argument, values)), CellError)
        if rows[0][0] == VALUE:
            raise Refused(rows)
        return simplest(rows)

    def _argument(self, value: Value) -> Value:
        if not isinstance(value, Area):
            return None if value is OMITTED else each(sure, [value])
        if value.bottom == SHEET_ROWS:  # Whole columns end on one row, so that they match.
            value = value._replace(bottom=max(value.top, self.sheets.last_row))
        rows = self.sheets.library.rows(value)
        self.sheets.book.dates.restore(value, rows)
        return simplest(rows)
