"""Calculates a workbook's formulas with no spreadsheet program.

formualizer parses formulas, holds the cells and supplies the worksheet functions. Given a whole
formula, it skips implicit intersection, fails on a range where one value is usual, and lets IFERROR
hide what it lacks. So references, arrays and the order of calculation are settled here, and it is
asked for one function at a time.
"""
