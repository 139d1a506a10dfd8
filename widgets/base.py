"""The widget classes that ours extend. Their libraries are untyped, so they are named once here."""

from importlib import resources
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    class _Widget:
        def __init__(self, *args: Any, **kwargs: Any) -> None: ...

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    class AnyWidget(_Widget): ...

    class VBox(_Widget): ...

else:
    from anywidget import AnyWidget as AnyWidget
    from ipywidgets import VBox as VBox


def static(*names: str) -> str:
    """Files joined, because a widget's script cannot import another."""
    folder = resources.files("xlmarkov.widgets") / "static"
    return "\n".join((folder / name).read_text("utf-8") for name in names)
