"""The core documents itself, and knows no formulas."""

import ast
import re

from helpers import ROOT

from xlmarkov.formulas import CATALOGUE

SOURCES = {path: path.read_text("utf-8") for path in (ROOT / "xlmarkov" / "core").rglob("*.py")}


def test_public_functions_and_classes_have_docstrings():
    bare = [
        f"{path.name}: {node.name}"
        for path, source in SOURCES.items()
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and not (node.name.startswith("_") or ast.get_docstring(node))
    ]
    assert not bare


def test_no_formula_or_argument_is_named():
    named = re.compile("|".join([*CATALOGUE, "InputError", r'limits\.require\w*\(\s*"']))
    assert not [path.name for path, source in SOURCES.items() if named.search(source)]
