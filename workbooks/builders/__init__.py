"""One module a workbook. `python -m xlmarkov.workbooks FOLDER` writes them all."""

from xlmarkov.workbooks.builders import tour

BUILDERS = {"tour.xlsx": tour.pages}
