"""Single cells: numbers, labels, dates and options."""
