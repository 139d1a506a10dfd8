"""The LibreOffice Calc add-in."""
