"""Loads the formulas quickly. The first result in a new process is mostly a wait for this."""

import gc
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def load_formulas() -> ModuleType:
    """The package `xlmarkov.formulas`. Its many new objects would set off futile collections."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module("xlmarkov.formulas")
    finally:
        if not gc.get_freeze_count():  # This makes them all old, without looking at them.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
