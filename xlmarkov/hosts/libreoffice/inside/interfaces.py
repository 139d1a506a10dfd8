"""Makes a plain class into one that UNO can call."""

from typing import Any

import unohelper


def implementing(plain: type, *paths: str, **methods: Any) -> Any:
    """UNO makes the interfaces' modules at run time, so no type checker could import them."""
    parts = (path.rpartition(".") for path in paths)
    interfaces = (getattr(__import__(module, fromlist=[name]), name) for module, _, name in parts)
    return type(plain.__name__, (plain, unohelper.Base, *interfaces), methods)
