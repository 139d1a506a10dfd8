"""A file on its way into a grid, and the sheets of the last one that arrived."""

from typing import Any

from xlmarkov import limits
from xlmarkov.cells.sheet_form import sheet_form
from xlmarkov.files import sources, xlsx
from xlmarkov.widgets.inputs.versions import Version, fresh


class Uploads:
    """`argument` is the formula's argument that the grid holds."""

    def __init__(self, argument: str) -> None:
        self._argument, self._pieces = argument, bytearray()
        self._content, self._name = b"", ""
        self._sheets: dict[str, Version | None] = {}

    def assembled(self, name: str, size: int, start: int, piece: Any) -> bytes | None:
        """The whole file, once it is here. The server refuses a message of over 10 MB."""
        limits.require(name, size, limits.WORKBOOK_BYTES, "bytes", "Split it.")
        self._pieces = (self._pieces if start else bytearray()) + piece
        if len(self._pieces) < size:
            return None
        content, self._pieces = bytes(self._pieces), bytearray()
        return content

    def first_sheet(self, content: bytes, name: str, shown: Version) -> Version:
        titles = xlsx.contents(content, name)[0] if sources.is_workbook(name) else [""]
        self._content, self._name, self._sheets = content, name, dict.fromkeys(titles)
        return self.sheet(titles[0], shown)

    def sheet(self, title: str, shown: Version) -> Version:
        """One that was open before comes back with its edits."""
        if (current := self._title_of(shown)) is not None:
            self._sheets[current] = shown
        if (version := self._sheets.get(title)) is None:
            rows = sources.read_table(self._content, self._name, title)
            version = fresh(sheet_form(rows, self._argument) if rows and rows[0] else [[None]])
        self._sheets[title] = version
        return version

    def _title_of(self, version: Version) -> str | None:
        opened = ((title, each) for title, each in self._sheets.items() if each)
        return next((title for title, each in opened if each.lineage is version.lineage), None)

    def choice(self, shown: Version) -> dict[str, Any]:
        """The list for the browser to offer, if there are several sheets."""
        choice = {"names": list(self._sheets), "file": self._name, "chosen": self._title_of(shown)}
        return choice if len(self._sheets) > 1 else {}
