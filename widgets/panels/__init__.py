"""One module a panel. Each says which formulas to call, and how to draw their results."""
