"""The extension's code. LibreOffice's own Python runs it, with only the standard library.

Calc has two ways to call a formula, and each loses something:

- To an add-in, it passes a blank cell as 0, and refuses a range that holds an error. An .xlsx
  stores the add-in's long name. But only an add-in is in the function wizard.
- To Basic, it passes ranges whole, and an .xlsx stores the bare name. But a skipped argument is 0.

So each formula is moved to Basic as soon as it appears, with "" for its skipped arguments.
"""
