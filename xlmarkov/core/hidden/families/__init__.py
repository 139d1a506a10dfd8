"""Emissions: an observation's distribution in each state. A family is a file and a line here."""

from importlib import import_module

from xlmarkov.core.hidden.families.emission import Emission as Emission

# A family's name is also its module's, and the word in the corner of its blocks.
_CLASSES = {
    "poisson": "Poisson",
    "normal": "Normal",
    "gamma": "Gamma",
    "bernoulli": "Bernoulli",
    "categorical": "Categorical",
    "mvnormal": "MultivariateNormal",
    "student": "Student",
    "negbin": "NegativeBinomialCounts",
    "lognormal": "Lognormal",
    "zigamma": "ZeroInflatedGamma",
}
FAMILIES: dict[str, type[Emission]] = {
    name: getattr(import_module(f"{__name__}.{name}"), title) for name, title in _CLASSES.items()
}
