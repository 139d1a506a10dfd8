import sys
from pathlib import Path

from xlmarkov.workbooks.builders import BUILDERS
from xlmarkov.workbooks.writer import workbook

for name, pages in BUILDERS.items():
    Path(sys.argv[1], name).write_bytes(workbook(pages()))
