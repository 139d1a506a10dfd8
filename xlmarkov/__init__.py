"""Markov-model statistics for analysts who work in grids.

Every spreadsheet formula is a function here under its lower-case name: `mc_mle`,
`dirichlet_solve`, `hmm_loglik`. `mc_formulas()` lists them all.
"""

from importlib import import_module
from typing import TYPE_CHECKING

import xlmarkov.limits  # noqa: F401  (or asking for it would load the catalogue)
from xlmarkov.errors import InputError as InputError
from xlmarkov.loading import load_formulas as _load_formulas

if TYPE_CHECKING:
    from xlmarkov.formulas import *  # noqa: F403
else:
    # NumPy and numba load on first use, which keeps `xlmarkov --help` instant.

    def __getattr__(name):
        if name == "__all__":
            return _public_names()
        if name.startswith("_") or name not in _public_names():
            raise AttributeError(f"module 'xlmarkov' has no attribute {name!r}")
        globals()[name] = getattr(_load_formulas(), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_public_names()})


def _public_names() -> list[str]:
    catalogue = _load_formulas().CATALOGUE
    return ["InputError", "Table", "evaluate", *map(str.lower, catalogue)]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext xlmarkov` adds `%markov`, `%%markov` and `%markov_panel`."""
    import_module("xlmarkov.widgets.magics").register(shell)
