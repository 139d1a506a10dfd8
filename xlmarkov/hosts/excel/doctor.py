"""Finds what would stop the add-in from working, and names the remedy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from xlmarkov.hosts.excel import addin, setup
from xlmarkov.hosts.excel.setup import Verdict

_SECURITY = r"Software\{}Microsoft\Office\16.0\Excel\Security"
_RULES = r"SOFTWARE\{}Microsoft\Windows Defender\Windows Defender Exploit Guard\ASR\Rules"
_NO_CHILDREN = "D4F940AB-401B-4EFC-AADC-AD5F3C50688A"
_BLOCKING = ("1", "6")  # Block, and warn. 2 only audits.
_SERVER = "import xlmarkov.hosts.excel.server as server; server.activate(); "


def _starts(code: str) -> bool:
    """As Excel starts Python: without what activating an environment has set in this terminal."""
    homes = [os.path.normcase(home) for home in (sys.prefix, sys.base_prefix)]
    folders = os.environ.get("PATH", "").split(os.pathsep)
    others = [f for f in folders if not os.path.normcase(f).startswith(tuple(homes))]
    activated = ("CONDA", "VIRTUAL_ENV", "PYTHONPATH")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(activated)}
    command = [sys.executable, "-P", "-c", _SERVER + code]
    environment = plain | {"PATH": os.pathsep.join(others)}
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return done.returncode == 0


def _defender_blocks() -> bool:
    """Group policy, the local setting, and Intune each keep the rule in their own place."""
    machine, policies = "HKEY_LOCAL_MACHINE", "Policies\\"
    modes = [setup.registry(machine, _RULES.format(root), _NO_CHILDREN) for root in (policies, "")]
    managed = rf"SOFTWARE\{policies}Microsoft\Windows Defender\Policy Manager"
    for rule in str(setup.registry(machine, managed, "ASRRules")).upper().split("|"):
        name, _, mode = rule.partition("=")
        modes[:0] = [mode] * (name.strip() == _NO_CHILDREN)
    return next((str(mode).strip() for mode in modes if mode is not None), "") in _BLOCKING


def diagnoses() -> Iterator[Verdict]:
    """Whether each thing is well, what it is, and the remedy if it is not."""
    setup.require_excel()
    python, path = Path(sys.executable), setup.installed_path()
    reinstall = "Close Excel and run: xlmarkov excel install"
    yield (
        "WindowsApps" not in setup.excel_program(),
        "Excel is not the Microsoft Store edition",
        "That edition cannot start Python. Install Office from your Microsoft account page.",
    )
    yield (
        "WindowsApps" not in sys.base_prefix,
        "Python is not the Microsoft Store edition",
        "Excel cannot load files from it. Install Python from python.org, then xlmarkov again.",
    )
    yield (
        setup.in_code_page(setup.interpreter()),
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
        _starts("import xlwings.com_server"),
        "xlwings' COM server loads",
        "Run: python -m pip install --force-reinstall pywin32",
    )
    yield (
        _starts("import xlmarkov.udfs, scipy.linalg; scipy.linalg.inv([[2, 1], [1, 2]])"),
        "xlmarkov works with no environment activated",
        "Install it with pip into this Python. If that is a conda environment whose NumPy or SciPy "
        "needs activating, use a virtual environment instead.",
    )
    yield (
        not _defender_blocks(),
        "Microsoft Defender lets Excel start Python",
        'Its rule "Block all Office applications from creating child processes" is on. Ask your '
        f"administrator to exclude {setup.interpreter()} from rule {_NO_CHILDREN}. If it is "
        "excluded already, `xlmarkov excel check` will pass.",
    )
    yield path.exists(), "The add-in is in Excel's start-up folder", reinstall
    if path.exists():
        current = addin.stored_modules(path.read_bytes()) == addin.modules(setup.interpreter())
        yield current, "The add-in matches this Python, xlwings and xlmarkov", reinstall
    settings = [
        setup.registry("HKEY_CURRENT_USER", _SECURITY.format(root) + key, name)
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
