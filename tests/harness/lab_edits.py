"""For each panel: a grid, a cell, what to type there, and the card whose numbers must follow."""

EDITS = {
    "chain": ("data", (1, 1), "500", "Long run"),
    "order": ("data", (3, 0), "dry", "Models"),
    "rain": ("data", (2, 1), "80", "Moments"),
    "grid": ("grid", (1, 2), "1", "Solution"),
    "network": ("network", (1, 2), "5", "Voltages"),
    "branching": ("sizes", (5, 0), "40", "Estimates from the sizes"),
    "immigration": ("data", (1, 1), "120", "Fit"),
    "hidden": ("data", (2, 1), "0", "Summary"),
    "events": ("data", (1, 2), "D", "Matrix over the horizon"),
    "cohort": ("rewards", (1, 1), "900", "Discounted totals"),
    "strategy": ("strategies", (3, 2), "2000", "Strategies"),
    "formula": ("data", (1, 1), "3000", "Result"),
}
