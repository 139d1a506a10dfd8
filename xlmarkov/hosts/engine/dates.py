"""The cells that are formatted as dates. Excel passes those to xlmarkov as dates, not numbers."""

import re
from collections import defaultdict
from xml.etree import ElementTree

from openpyxl.styles.numbers import BUILTIN_FORMATS, STRIP_RE
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.engine.areas import Area

_LAST_DAY = 2_957_003  # In the year 9999, from either epoch.


class DatedCells:
    def __init__(self, styles: bytes, from_1904: bool) -> None:
        root = ElementTree.fromstring(styles)
        codes = dict(BUILTIN_FORMATS) | {
            int(each.attrib["numFmtId"]): each.attrib["formatCode"]
            for each in root.iterfind("{*}numFmts/{*}numFmt")
        }
        formats = (int(each.get("numFmtId", 0)) for each in root.iterfind("{*}cellXfs/{*}xf"))
        self._styles = [
            str(k) for k, number in enumerate(formats) if _is_date(codes.get(number, ""))
        ]
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        self._rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def find(self, title: str, xml: bytes) -> None:
        if self._styles:
            styled = rf"""<(?:\w+:)?c(?=[^>]*\ss=["'](?:{"|".join(self._styles)})["'])"""
            for letters, row in re.findall(
                rf"""{styled}[^>]*\sr=["']([A-Z]+)(\d+)""".encode(), xml
            ):
                self._rows[title][column_index_from_string(letters.decode())].append(int(row))

    def restore(self, area: Area, rows: Rows) -> None:
        """Turn the area's serial numbers back into dates, in place."""
        for column, places in self._rows[area.sheet].items():
            for row in places if area.left <= column <= area.right else ():
                if area.top <= row <= area.bottom:
                    line, k = rows[row - area.top], column - area.left
                    if type(line[k]) is float and 1 <= line[k] < _LAST_DAY:
                        line[k] = from_excel(line[k], self._epoch)


def _is_date(code: str) -> bool:
    """A time of day with no date stays a number."""
    letters = re.sub(r"\\.|_.", "", STRIP_RE.sub("", code.partition(";")[0])).lower()
    return bool(re.search("[dy]|mmm", letters))
