"""Installs the extension and the Basic module in the user's LibreOffice profile."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from xlmarkov.errors import InputError
from xlmarkov.files.output import write_file
from xlmarkov.hosts.libreoffice import extension
from xlmarkov.hosts.warming import compile_kernels

MODULE = extension.MODULE.stem
_SYSTEM_PATH = "/usr/bin"
_LIBRARY = "{http://openoffice.org/2000/library}"


def program(name: str) -> str:
    folders = [
        os.environ.get("PATH", ""),
        str(Path(shutil.which("soffice") or "soffice").resolve().parent),
        str(Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "LibreOffice", "program")),
        "/Applications/LibreOffice.app/Contents/MacOS",
    ]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        raise InputError("LibreOffice was not found, so nothing was changed. Install it first.")
    return found


def default_profile() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "LibreOffice", "4")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "LibreOffice" / "4"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "libreoffice", "4")


def _run(name: str, profile: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [program(name), *arguments, f"-env:UserInstallation={profile.resolve().as_uri()}"]
    # On Linux, LibreOffice takes its libraries from the first python3 on the path, and crashes
    # if that is a virtual environment's.
    environment = os.environ | {"PATH": os.pathsep.join([_SYSTEM_PATH, os.environ.get("PATH", "")])}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, errors="replace", check=False
    )


def _module_path(profile: Path) -> Path:
    """Where the Basic module goes, once it is safe to change."""
    program("unopkg")
    if (profile / ".lock").exists():
        raise InputError(
            f"LibreOffice is running. Close it (or, after a crash, delete {profile / '.lock'})."
        )
    path = profile / "user" / extension.MODULE
    if path.exists() and extension.MARK not in path.read_text("utf-8"):
        raise InputError(f'you have your own Basic module called "{MODULE}". Rename it first.')
    return path


def _list_module(path: Path, listed: bool) -> None:
    """Add our module to the library's index, or remove it. The user's own entries stay."""
    index = path.with_name("script.xlb")
    ElementTree.register_namespace("library", _LIBRARY[1:-1])
    library = ElementTree.fromstring(index.read_bytes())
    library[:] = [entry for entry in library if entry.get(f"{_LIBRARY}name") != MODULE]
    if listed:
        ElementTree.SubElement(library, f"{_LIBRARY}element", {f"{_LIBRARY}name": MODULE})
    write_file(index, ElementTree.tostring(library, "UTF-8", xml_declaration=True), replace=True)


def install(profile: Path | None = None) -> str:
    profile = profile or default_profile()
    module = _module_path(profile)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        raise InputError("LibreOffice installs extensions for ordinary users, not root. Omit sudo.")
    if not module.with_name("script.xlb").exists():
        _run("soffice", profile, "--headless", "--terminate_after_init")
    with tempfile.TemporaryDirectory() as folder:
        (package := Path(folder, "xlmarkov.oxt")).write_bytes(extension.build(sys.executable))
        added = _run("unopkg", profile, "add", "--force", str(package))
    if added.returncode:
        raise InputError(
            f"LibreOffice refused the add-in: {(added.stderr or added.stdout).strip()} "
            "It needs its Python support (on Debian, python3-uno)."
        )
    write_file(module, extension.basic_module().encode(), replace=True)
    _list_module(module, listed=True)
    compile_kernels()
    return "Installed. Start LibreOffice Calc, then try =MC_FORMULAS() with Ctrl+Shift+Enter."


def uninstall(profile: Path | None = None) -> str:
    profile = profile or default_profile()
    module = _module_path(profile)
    removed = (
        profile.exists() and not _run("unopkg", profile, "remove", extension.IDENTIFIER).returncode
    )
    if not module.exists():
        return "Removed the add-in." if removed else "The add-in is not installed."
    _list_module(module, listed=False)
    module.unlink()
    return "Removed the add-in."
