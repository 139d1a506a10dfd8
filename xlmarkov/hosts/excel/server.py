"""What the add-in launches: xlwings' COM server, in an environment that nobody has activated."""

import os
import sys
from pathlib import Path


def activate() -> None:
    """conda's NumPy and SciPy find their DLLs only through the path that activation sets."""
    home = Path(sys.base_prefix)
    if (home / "conda-meta").is_dir():
        folders = [home, home / "Library" / "mingw-w64" / "bin", home / "Library" / "bin"]
        os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])


if __name__ == "__main__":
    activate()
    import xlwings

    # A broken installation must end the process, so that the add-in can say so at once.
    import xlmarkov.hosts.sheets  # noqa: F401

    xlwings.serve(sys.argv[1])
