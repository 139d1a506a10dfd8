"""Every formula, declared once. A folder is a category, and an import here adds a module."""

# The order of these imports is the order of the catalogue.
# ruff: noqa: F403, I001
from xlmarkov.cells.results.result import Table as Table
from xlmarkov.formulas.catalogue import CATALOGUE as CATALOGUE, evaluate as evaluate
from xlmarkov.formulas.estimation.counts import *
from xlmarkov.formulas.estimation.intervals import *
from xlmarkov.formulas.estimation.templates import *
from xlmarkov.formulas.estimation.regression import *
from xlmarkov.formulas.estimation.likelihood import *
from xlmarkov.formulas.tests_and_order.hypotheses import *
from xlmarkov.formulas.tests_and_order.order import *
from xlmarkov.formulas.what_a_chain_does.structure import *
from xlmarkov.formulas.what_a_chain_does.forecasts import *
from xlmarkov.formulas.what_a_chain_does.hitting import *
from xlmarkov.formulas.what_a_chain_does.powers import *
from xlmarkov.formulas.sums_spells_and_rainfall.sums import *
from xlmarkov.formulas.sums_spells_and_rainfall.visit_test import *
from xlmarkov.formulas.sums_spells_and_rainfall.rain import *
from xlmarkov.formulas.grids_and_networks.grids import *
from xlmarkov.formulas.grids_and_networks.networks import *
from xlmarkov.formulas.branching.processes import *
from xlmarkov.formulas.branching.immigration import *
from xlmarkov.formulas.hidden_models.inference import *
from xlmarkov.formulas.hidden_models.fits import *
from xlmarkov.formulas.hidden_models.regressions import *
from xlmarkov.formulas.hidden_models.semi_markov_fit import *
from xlmarkov.formulas.hidden_models.checks import *
from xlmarkov.formulas.dated_events.logs import *
from xlmarkov.formulas.dated_events.fits import *
from xlmarkov.formulas.dated_events.rates import *
from xlmarkov.formulas.decisions.cohorts import *
from xlmarkov.formulas.decisions.strategies import *
from xlmarkov.formulas.decisions.credit import *
from xlmarkov.formulas.decisions.attribution import *
from xlmarkov.formulas.decisions.preparation import *
from xlmarkov.formulas.decisions.generators import *
from xlmarkov.formulas.decisions.bootstrap import *
from xlmarkov.formulas.help.listings import *
from xlmarkov.formulas.help.padding import *
