"""The hosts of the formulas: command line, spreadsheets and notebook."""
