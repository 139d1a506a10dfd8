"""Installs the add-in in Excel's start-up folder, and diagnoses a set-up that does not work."""

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from xlmarkov.errors import InputError
from xlmarkov.hosts.excel import addin
from xlmarkov.hosts.output import write_file
from xlmarkov.hosts.warming import compile_kernels

_EXCEL = r"SOFTWARE\Microsoft\Windows\CurrentVersion\App Paths\excel.exe"
_SECURITY = r"Software\{}Microsoft\Office\16.0\Excel\Security"


def on_windows() -> bool:
    return sys.platform == "win32"


def registry(hive: str, key: str, name: str = "") -> object:
    winreg = import_module("winreg")
    try:
        with winreg.OpenKey(getattr(winreg, hive), key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except OSError:
        return None


def excel_program() -> str:
    found = (registry(hive, _EXCEL) for hive in ("HKEY_LOCAL_MACHINE", "HKEY_CURRENT_USER"))
    return str(next(filter(None, found), ""))


def require_excel() -> None:
    if not on_windows() or not excel_program():
        raise InputError(
            "Excel for Windows was not found, so nothing was changed. On this system, use "
            "LibreOffice Calc (xlmarkov libreoffice install) or JupyterLab (xlmarkov lab)."
        )


def interpreter() -> str:
    """This Python, without a console window where it has such a twin."""
    windowless = Path(sys.executable).with_name("pythonw.exe")
    path = str(windowless if windowless.exists() else sys.executable)
    if sys.platform == "win32" and path.encode("mbcs", "replace").decode("mbcs") != path:
        # xlwings' DLL takes its command in the system's code page.
        return str(import_module("win32api").GetShortPathName(path))
    return path


def installed_path() -> Path:
    return Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART", "xlmarkov.xlam")


def _own_path() -> Path:
    """Where the add-in goes. Whatever is there now must be ours."""
    path = installed_path()
    if path.exists():
        functions = addin.stored_modules(path.read_bytes()).get(addin.FUNCTIONS_MODULE, "")
        if addin.MARK not in functions:
            raise InputError(f"{path}: xlmarkov did not make this file. Move it, then try again.")
    return path


def install() -> str:
    require_excel()
    path = _own_path()
    compile_kernels()
    write_file(path, addin.build(interpreter()), replace=True)
    return f"Installed {path}. Restart Excel, then try =MC_FORMULAS()."


def uninstall() -> str:
    if not on_windows():
        require_excel()
    if not (path := _own_path()).exists():
        return "The add-in is not installed."
    try:
        path.unlink()
    except OSError:
        raise InputError(f"{path}: it is in use. Close Excel, then try again.") from None
    return f"Removed {path}."


def _starts(imports: str) -> bool:
    command = [sys.executable, "-P", "-c", f"import {imports}"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def diagnoses() -> Iterator[tuple[bool, str, str]]:
    """Whether each thing is well, what it is, and the remedy if it is not."""
    require_excel()
    python, path = Path(sys.executable), installed_path()
    reinstall = "Close Excel and run: xlmarkov excel install"
    yield (
        "WindowsApps" not in excel_program(),
        "Excel is not the Microsoft Store edition",
        "That edition cannot start Python. Install Office from your Microsoft account page.",
    )
    yield (
        "WindowsApps" not in sys.base_prefix,
        "Python is not the Microsoft Store edition",
        "Excel cannot load files from it. Install Python from python.org, then xlmarkov again.",
    )
    yield (
        "%" not in interpreter() and ("?" not in interpreter()),
        "Python's path can be passed to xlwings",
        "Install Python in a folder whose name has only plain letters.",
    )
    libraries = [f"xlwings{bits}-{metadata.version('xlwings')}.dll" for bits in (32, 64)]
    yield (
        all(any((folder / name).exists() for folder in python.parents[:2]) for name in libraries),
        "xlwings' DLLs are beside Python",
        "Install xlmarkov in a virtual environment, not with pip's --user.",
    )
    yield (
        _starts("xlwings.com_server"),
        "xlwings' COM server loads",
        "Run: python -m pip install --force-reinstall pywin32",
    )
    yield (
        _starts("xlmarkov.udfs"),
        "xlmarkov loads from any folder",
        "Install it with pip into this Python.",
    )
    yield path.exists(), "The add-in is in Excel's start-up folder", reinstall
    if path.exists():
        current = addin.stored_modules(path.read_bytes()) == addin.modules(interpreter())
        yield current, "The add-in matches this Python, xlwings and xlmarkov", reinstall
    settings = [
        registry("HKEY_CURRENT_USER", _SECURITY.format(root) + key, name)
        for root in ("", "Policies\\")
        for key, name in (
            ("", "DisableAllAddins"),
            ("", "RequireAddinSig"),
            (r"\Trusted Locations", "AllLocationsDisabled"),
        )
    ]
    yield (
        not any(settings),
        "Excel's Trust Center allows the add-in",
        "In File > Options > Trust Center, allow unsigned add-ins and trusted locations.",
    )
