"""Every formula, declared once. Importing a module here adds its formulas to the catalogue."""

# The order of these imports is the order of the catalogue.
# ruff: noqa: F403, I001
from xlmarkov.cells.table import Table as Table
from xlmarkov.formulas.catalogue import CATALOGUE as CATALOGUE, evaluate as evaluate
from xlmarkov.formulas.estimation import *
from xlmarkov.formulas.uncertainty import *
from xlmarkov.formulas.likelihood import *
from xlmarkov.formulas.chain_tests import *
from xlmarkov.formulas.order import *
from xlmarkov.formulas.structure import *
from xlmarkov.formulas.forecasts import *
from xlmarkov.formulas.hitting import *
from xlmarkov.formulas.sums import *
from xlmarkov.formulas.visit_test import *
from xlmarkov.formulas.rain import *
from xlmarkov.formulas.grids import *
from xlmarkov.formulas.networks import *
from xlmarkov.formulas.branching import *
from xlmarkov.formulas.immigration import *
from xlmarkov.formulas.hidden import *
from xlmarkov.formulas.hidden_fits import *
from xlmarkov.formulas.hidden_checks import *
from xlmarkov.formulas.decisions import *
from xlmarkov.formulas.preparation import *
from xlmarkov.formulas.cycles import *
from xlmarkov.formulas.sensitivity import *
from xlmarkov.formulas.help import *
