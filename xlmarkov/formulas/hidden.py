"""What a given hidden model says about data."""

from typing import Annotated

from xlmarkov.cells.block import Range
from xlmarkov.cells.hidden_models import read_hidden_model, read_observations
from xlmarkov.core.hidden.model import loglik
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import Ids, Times
from xlmarkov.formulas.catalogue import formula

CATEGORY = "Hidden models"

Series = Annotated[Range, "One observation a row and one series a column. A blank is missing."]
Model = Annotated[Range, "A hidden Markov or semi-Markov model block."]


@formula(CATEGORY, data=samples.EVENTS, model=samples.REGIMES)
def hmm_loglik(data: Series, model: Model, ids: Ids = None, times: Times = None) -> float:
    """The log-likelihood of the data under a hidden model.

    It stays exact after outliers and with forbidden moves. Impossible data give minus infinity.
    """
    hidden, naming = read_hidden_model(model)
    return loglik(hidden, read_observations(data, ids, times, naming.family, naming)[0])
