"""Installs the add-in in Excel's start-up folder, and diagnoses a set-up that does not work."""

import os
import sys
from importlib import import_module
from pathlib import Path

from xlmarkov.errors import InputError
from xlmarkov.files.output import write_file
from xlmarkov.hosts.excel import addin
from xlmarkov.hosts.warming import compile_kernels

_EXCEL = r"SOFTWARE\Microsoft\Windows\CurrentVersion\App Paths\excel.exe"

type Verdict = tuple[bool, str, str]
"""Whether a thing is well, what it is, and what to say if it is not."""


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
    return path if in_code_page(path) else str(import_module("win32api").GetShortPathName(path))


def in_code_page(path: str) -> bool:
    """xlwings' DLL takes its command in the system's."""
    return sys.platform != "win32" or path.encode("mbcs", "replace").decode("mbcs") == path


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


def install() -> Path:
    require_excel()
    path = _own_path()
    compile_kernels()
    write_file(path, addin.build(interpreter()), replace=True)
    return path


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
