"""The doors to the catalogue: command line, spreadsheets and notebook."""
