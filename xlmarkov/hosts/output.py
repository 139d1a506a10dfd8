"""Writes files whole or not at all."""

import os
import tempfile
from pathlib import Path

from xlmarkov.errors import InputError


def write_file(path: Path, content: bytes, replace: bool = False) -> None:
    if not replace and os.path.lexists(path):
        raise InputError(f"{path}: it already exists. Choose another name, or ask to replace it.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".xlmarkov") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be written ({error.strerror}). If it is open, close it."
        ) from None
