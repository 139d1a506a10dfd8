"""Runs xlwings' real call and conversion code, with Windows and COM mocked out.

It rewires xlwings for good, so tests use it in a process of their own.
"""

import atexit
import ctypes
import datetime
import sys
from types import SimpleNamespace
from unittest import mock

import xlwings

MISSING = -2147352572


def _install():
    modules = "pythoncom pywintypes win32api win32con win32event win32gui win32process "
    modules += "win32timezone win32com win32com.client win32com.server win32com.server.util "
    modules += "win32com.server.policy win32com.server.dispatcher"
    for name in modules.split():
        sys.modules[name] = module = mock.MagicMock(__file__=name)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    sys.modules["pywintypes"].TimeType = datetime.datetime
    sys.modules["pywintypes"].com_error = type("com_error", (Exception,), {})
    sys.modules["pywintypes"].IID = str
    for name in ("CDispatch", "CoClassBaseClass", "DispatchBaseClass"):
        setattr(sys.modules["win32com.client"], name, type(name, (), {}))
    windows = {name: mock.MagicMock() for name in ("oledll", "windll", "PyDLL")}
    with mock.patch.multiple(ctypes, create=True, **windows):
        from xlwings import _xlwindows
    atexit.unregister(_xlwindows.cleanup)
    xlwings.engines.add(xlwings.Engine(impl=_xlwindows.engine))
    xlwings.engines.active = xlwings.engines["excel"]
    from xlwings import com_server, udfs

    xlwings.func, xlwings.arg, xlwings.ret = udfs.xlfunc, udfs.xlarg, udfs.xlret
    com_server.FromVariant = lambda value: value
    return com_server.XLPython()


SERVER = _install()


class FakeRange:
    def __init__(self, rows):
        cells = tuple(
            tuple(float(c) if type(c) is int and c > -2e9 else c for c in r) for r in rows
        )
        self.Value = cells[0][0] if len(cells) == len(cells[0]) == 1 else cells
        self.Rows, self.Columns = (
            SimpleNamespace(Count=len(cells)),
            SimpleNamespace(Count=len(cells[0])),
        )
        self.Worksheet, self.Row, self.Column = mock.MagicMock(), 1, 1
        kind = SimpleNamespace(iid="{00020846-0000-0000-C000-000000000046}")
        self._oleobj_ = SimpleNamespace(
            GetTypeInfo=lambda: SimpleNamespace(GetTypeAttr=lambda: kind)
        )


def com_arguments(arguments):
    return [
        MISSING if a is None else FakeRange(a if isinstance(a, list) else [[a]]) for a in arguments
    ]


def call_udf(name, arguments):
    """What VBA would receive, as a list of rows."""
    result = SERVER.CallUDF("xlmarkov.udfs", name, arguments)
    if not isinstance(result, list):
        return [[result]]
    return result if isinstance(result[0], list) else [result]
