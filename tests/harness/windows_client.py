"""Runs on Windows, and stands in for the add-in's VBA: xlwings' DLL, then COM, as Excel would.

It reads a pickle of the command and some calls, and writes one of what came back.
"""

import ctypes
import datetime
import pickle
import struct
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import comtypes.automation

OLE = ctypes.windll.oleaut32
OLE.SysAllocStringLen.restype = OLE.SafeArrayCreate.restype = ctypes.c_void_p
MISSING, ERROR_BASE = 0x80020004, 0x800A0000
EPOCH = datetime.datetime(1899, 12, 30)


def variant(value):
    """A cell as Excel holds it. Lists are ranges, a tuple is VBA's Array, and 2042j is #N/A."""
    if isinstance(value, list):
        return array([cell for column in zip(*value) for cell in column], len(value), len(value[0]))
    if isinstance(value, tuple):
        return array(value, len(value))
    if isinstance(value, str):
        text = value.encode("utf-16-le")
        return struct.pack("<H6xQ8x", 8, OLE.SysAllocStringLen(text, len(text) // 2))
    if isinstance(value, bool):
        return struct.pack("<H6xh14x", 11, -value)
    if isinstance(value, complex) or value is ...:
        return struct.pack(
            "<H6xI12x", 10, MISSING if value is ... else ERROR_BASE + int(value.imag)
        )
    if isinstance(value, datetime.datetime):
        return struct.pack("<H6xd8x", 7, (value - EPOCH) / datetime.timedelta(1))
    return bytes(24) if value is None else struct.pack("<H6xd8x", 5, value)


def array(cells, *sizes):
    bounds = b"".join(struct.pack("<Ii", size, len(sizes) - 1) for size in sizes)
    made, data = ctypes.c_void_p(OLE.SafeArrayCreate(12, len(sizes), bounds)), ctypes.c_void_p()
    OLE.SafeArrayAccessData(made, ctypes.byref(data))
    ctypes.memmove(data, b"".join(map(variant, cells)), 24 * len(cells))
    OLE.SafeArrayUnaccessData(made)
    return struct.pack("<H6xQ8x", 0x2000 | 12, made.value)


def started(command):
    """The server, or the DLL's message."""
    name = f"xlwings64-{metadata.version('xlwings')}.dll"
    library, found = ctypes.WinDLL(str(Path(sys.prefix, name))), comtypes.automation.VARIANT()
    if library.XLPyDLLActivateAuto(ctypes.byref(found), command.encode("mbcs"), 1):
        return found.value
    pointer = ctypes.cast(found._.c_void_p, ctypes.POINTER(comtypes.automation.IDispatch))
    pointer.AddRef()
    return pointer


def answer(command, name, arguments):
    """As the VBA does, it tries a new launch when one that was running fails."""
    if isinstance(server := started(f"{command} 0"), str) and answers:
        server = started(f"{command} 1")
    if isinstance(server, str):
        return server
    given = comtypes.automation.VARIANT()
    ctypes.memmove(ctypes.byref(given), variant(tuple(arguments)), 24)
    try:
        return server.Invoke(server.GetIDsOfNames("CallUDF")[0], "xlmarkov.udfs", name, given)
    except comtypes.COMError as error:
        return f"COM: {error}"


command, calls = pickle.loads(Path(sys.argv[1]).read_bytes())
answers = []
for name, arguments in calls:
    began = time.perf_counter()
    if name == "kill":
        subprocess.run(["taskkill", "/f", "/im", "pythonw.exe"], capture_output=True, check=True)
        time.sleep(1)
    found = None if name == "kill" else answer(command, name, arguments)
    answers.append((found, time.perf_counter() - began))
Path(sys.argv[1]).write_bytes(pickle.dumps(answers))
