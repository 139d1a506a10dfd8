"""Runs the add-in's VBA in pyOpenVBA's interpreter, on its model of Excel."""

from pyopenvba.apps.excel import ExcelApplication


def run_vba(body, code):
    excel = ExcelApplication()
    excel.add_workbook()
    excel.add_module(f"{code}\nFunction Probe()\n{body}\nEnd Function\n")
    return excel.run("Probe")
