"""Every formula, declared once. Importing a module here adds its formulas to the catalogue."""

# The order of these imports is the order of the catalogue.
# ruff: noqa: F403, I001
from xlmarkov.cells.table import Table as Table
from xlmarkov.formulas.catalogue import CATALOGUE as CATALOGUE, evaluate as evaluate
from xlmarkov.formulas.estimation import *
from xlmarkov.formulas.structure import *
from xlmarkov.formulas.grids import *
from xlmarkov.formulas.hidden import *
from xlmarkov.formulas.help import *
