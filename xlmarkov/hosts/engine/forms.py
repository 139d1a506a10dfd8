"""The functions that handle references, or leave some of their arguments unevaluated."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from xlmarkov.cells.values.cell import Cell, CellError
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.modes import Mode, needs_array_entry
from xlmarkov.hosts.engine.references import UnknownReference, resolve
from xlmarkov.hosts.engine.syntax import Node, Parsed, parse
from xlmarkov.hosts.engine.values import (
    NA,
    REF,
    VALUE,
    BlankZero,
    Doubt,
    Value,
    as_rows,
    each,
    first_error,
    given,
    part_of,
    shape_of,
    to_logical,
    to_number,
)

if TYPE_CHECKING:
    from xlmarkov.hosts.engine.evaluator import Evaluation


def _if(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    """IF and CHOOSE evaluate only the branch that they take, which may be a reference."""
    branches = nodes[1:] + [{"node_type": "Literal", "value": False}] * (name == "IF")

    def place(test: Cell) -> Cell:
        test = to_logical(test) if name == "IF" else to_number(given(test, None))
        if type(test) is CellError or name == "IF":
            return test if type(test) is CellError else int(not test)
        return int(test) - 1 if 1 <= test < len(nodes) else VALUE

    places = each(place, [given(run.single(name, nodes[0], mode), None)])
    if type(places) is CellError:
        return places
    if type(places) is int:
        return given(run.evaluate(branches[places], mode), 0.0)
    options = [run.contents(given(run.evaluate(n, mode), 0.0)) for n in branches]
    return each(_chosen, [places, *options])


def _if_error(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    def place(cell: Cell) -> int:
        return int(cell == NA if name == "IFNA" else type(cell) is CellError)

    value = given(run.single(name, nodes[0], mode), 0.0)
    places = each(place, [value])
    fallback = run.operand(nodes[1], mode) if any(map(any, as_rows(places))) else None
    return each(_chosen, [places, value, fallback])


def _index(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    source = run.evaluate(nodes[0], mode.forced)
    if type(source) is CellError:
        return source
    places = [given(run.single(name, node, mode), 0.0) for node in nodes[1:]]
    height, width = shape_of(source)

    def pick(*cells: Cell) -> Value:
        if error := first_error(numbers := list(map(to_number, cells))):
            return error
        if len(numbers) == 1 and height > 1 < width:
            raise Doubt("INDEX of a table needs both a row and a column here. 0 means all.")
        numbers = [0, *numbers] if len(numbers) == 1 == height else [*numbers, 0]
        row, column = int(numbers[0]), int(numbers[1])
        if min(row, column) < 0 or row > height or column > width:
            return VALUE if min(row, column) < 0 else REF
        shape = 1 if row else height, 1 if column else width
        return part_of(source, max(row - 1, 0), max(column - 1, 0), *shape)

    def element(*cells: Cell) -> Cell:
        return as_rows(run.contents(pick(*cells)))[0][0]

    return each(element if list in map(type, places) else pick, places)


def _offset(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    start = run.evaluate(nodes[0], mode)
    if not isinstance(start, Area):
        return first_error([start]) or VALUE
    numbers = [0, 0, *start.shape]
    for k, node in enumerate(nodes[1:]):
        numbers[k] = to_number(given(_one(run, name, node, mode), numbers[k]))
    if error := first_error(numbers):
        return error
    if min(numbers[2:]) < 0 or any(number < 0 and number % 1 for number in numbers):
        raise Doubt("spreadsheets disagree on OFFSET with such negative numbers.")
    area = start.part(*map(int, numbers))
    return area if area.on_sheet else REF


def _indirect(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    text, *style = (_one(run, name, node, mode) for node in nodes)
    if style and to_logical(given(style[0], False)) is not True:
        raise Doubt("INDIRECT takes only A1 references here.")
    if type(text) is not str:
        return first_error([text]) or REF
    try:
        found = resolve(run.sheets.book, text.strip(), run.here)
    except UnknownReference:
        found = parse(text)
        if found.tree and found.tree["node_type"] in ("BinaryOp", "UnaryOp"):
            raise Doubt(f"INDIRECT cannot read {text} here.") from None
        return REF
    if isinstance(found, Parsed) and found.root["node_type"] == "Reference":
        return run.evaluate(found.root, mode)
    return REF if isinstance(found, Parsed) else found


def _one(run: Evaluation, name: str, node: Node, mode: Mode) -> Cell:
    value = run.single(name, node, mode)
    if type(value) is list:
        raise Doubt(f"{name} takes single values here, not arrays.")
    return value


def _position(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    own = run.formula.area if run.formula.entry == "array" else run.here
    area = run.evaluate(nodes[0], mode) if nodes else own
    if not isinstance(area, Area):
        return first_error([area]) or VALUE
    first, last = (area.top, area.bottom) if name == "ROW" else (area.left, area.right)
    if mode is Mode.ORDINARY or first == last:
        return float(first)
    if mode is Mode.UNSURE:
        raise needs_array_entry()
    numbers = list(map(float, range(first, last + 1)))
    return [[number] for number in numbers] if name == "ROW" else [numbers]


def _size(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    value = run.evaluate(nodes[0], mode.forced)
    return first_error([value]) or float(shape_of(value)[name == "COLUMNS"])


def _let(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    outer = dict(run.variables)
    if len(nodes) % 2 == 0 or any("reference" not in node for node in nodes[:-1:2]):
        raise Doubt("LET needs pairs of a name and a value, and then a result.")
    for variable, node in zip(nodes[::2], nodes[1::2]):
        run.variables[variable["reference"].lower()] = run.evaluate(node, mode)
    result, run.variables = run.evaluate(nodes[-1], mode), outer
    return result


def _stored_sign(run: Evaluation, name: str, nodes: list[Node], mode: Mode) -> Value:
    return run.unary("@" if name == "SINGLE" else "#", nodes[0], mode)


def _chosen(place: Cell, *options: Cell) -> Cell:
    if type(place) is CellError:
        return place
    return BlankZero() if options[place] is None else options[place]


# Each with the fewest and the most arguments that it takes.
FORMS: dict[str, tuple[Callable[[Evaluation, str, list[Node], Mode], Value], int, int]] = {
    "IF": (_if, 2, 3),
    "CHOOSE": (_if, 2, 255),
    "IFERROR": (_if_error, 2, 2),
    "IFNA": (_if_error, 2, 2),
    "INDEX": (_index, 2, 3),
    "OFFSET": (_offset, 3, 5),
    "INDIRECT": (_indirect, 1, 2),
    "ROW": (_position, 0, 1),
    "COLUMN": (_position, 0, 1),
    "ROWS": (_size, 1, 1),
    "COLUMNS": (_size, 1, 1),
    "LET": (_let, 3, 255),
    "SINGLE": (_stored_sign, 1, 1),
    "ANCHORARRAY": (_stored_sign, 1, 1),
}
