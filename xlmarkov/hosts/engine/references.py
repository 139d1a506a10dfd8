"""What a reference stands for, seen from a cell: an area, part of a table, or a defined name."""

import re
from collections.abc import Iterator

from xlmarkov.cells.values.cell import CellError
from xlmarkov.hosts.engine.areas import Area, parse_area, split_sheet
from xlmarkov.hosts.engine.book import Book, ExcelTable
from xlmarkov.hosts.engine.syntax import Parsed, parse
from xlmarkov.hosts.engine.values import REF, VALUE, Doubt

_BRACKETED = re.compile(r"\[((?:'.|[^\[\]'])*)\]|(@)", re.DOTALL)


class UnknownReference(Doubt):
    pass


def resolve(book: Book, text: str, here: Area) -> Area | Parsed | CellError:
    """A defined name gives its formula."""
    title, local = split_sheet(text)
    sheet = here.sheet if title is None else book.titles.get(title.lower())
    if sheet is None:
        if re.search(r"[\[:]|\.xls", title or ""):
            raise Doubt(f"{text} is in another workbook, or spans sheets.")
        raise UnknownReference(f'the workbook has no sheet "{title}".')
    if area := parse_area(sheet, local):
        return area
    for scope in (sheet, None):
        if (definition := book.names.get((scope, local.lower()))) is not None:
            return parse(definition, here.top - 1, here.left - 1)
    name, _, parts = local.partition("[")
    around = (table for table in book.tables.values() if table.area.overlap(here))
    if table := book.tables.get(name.lower()) if name else next(around, None):
        return _table_part(table, parts[:-1], here)
    raise UnknownReference(f"the name {text} is not defined.")


def _table_part(table: ExcelTable, parts: str, here: Area) -> Area | CellError:
    area = table.area
    top, bottom = area.top + table.header_rows, area.bottom - table.total_rows
    bands = {
        "#all": (area.top, area.bottom), "#data": (top, bottom), "#headers": (area.top, top - 1),
        "#totals": (bottom + 1, area.bottom), "#this row": (here.top, here.top),
    }  # fmt: skip
    if not parts.lstrip("@ ").startswith("["):
        parts = re.sub(r"(?s)(@?)(.+)", r"\1[\2]", parts) if parts != "@" else parts
    rows: list[int] = []
    columns: list[int] = []
    for word, at in _BRACKETED.findall(parts.lower()):
        word = "#this row" if at else word
        if word == "#this row" and not top <= here.top <= bottom:
            return VALUE
        if word in bands:
            rows += bands[word]
        elif (heading := re.sub(r"'(.)", r"\1", word)) in table.headings:
            columns.append(area.left + table.headings.index(heading))
        else:
            raise UnknownReference(f'its table has no column "{heading}".')
    rows, columns = rows or [top, bottom], columns or [area.left, area.right]
    part = Area(area.sheet, min(rows[::2]), min(columns), max(rows[1::2]), max(columns))
    return part if part.on_sheet else REF


def mentions(book: Book, parsed: Parsed, here: Area) -> Iterator[Area | Parsed]:
    """The formula, and every area and name that it mentions, at any depth."""
    waiting, seen = [parsed], set[str]()
    while waiting:
        yield (parsed := waiting.pop())
        for text in set(parsed.references) - seen:
            seen.add(text)
            try:
                found = resolve(book, text, here)
            except Doubt:
                continue
            if isinstance(found, Parsed):
                waiting.append(found)
            elif isinstance(found, Area):
                yield found
