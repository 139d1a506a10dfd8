"""Writes files whole or not at all."""

import os
import secrets
from pathlib import Path

from xlmarkov.errors import InputError


def write_file(path: Path, content: bytes, replace: bool = False) -> None:
    if not replace and os.path.lexists(path):
        raise InputError(f"{path}: it already exists. Choose another name, or ask to replace it.")
    # Not tempfile: on Windows, what it makes stays private to the user, and it hangs in a
    # folder that cannot be written.
    draft = path.parent / f".xlmarkov-{secrets.token_hex(8)}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be written ({error.strerror}). If it is open, close it."
        ) from None
