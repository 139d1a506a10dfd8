"""Laws of an observation given the hidden state. Each family is one small file."""

from xlmarkov.core.hidden.families.bernoulli import Bernoulli
from xlmarkov.core.hidden.families.categorical import Categorical as Categorical
from xlmarkov.core.hidden.families.gamma import Gamma
from xlmarkov.core.hidden.families.law import Law as Law
from xlmarkov.core.hidden.families.mvnormal import MultivariateNormal
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.families.poisson import Poisson

FAMILIES: dict[str, type[Law]] = {
    "poisson": Poisson,
    "normal": Normal,
    "gamma": Gamma,
    "bernoulli": Bernoulli,
    "categorical": Categorical,
    "mvnormal": MultivariateNormal,
}
