"""Seeded ways to spoil a formula's arguments."""

import copy
import datetime

import numpy as np
import pandas as pd

from xlmarkov.formulas import CATALOGUE

CELLS = [
    None, "", " ", 0, 1, -1, 2, 3, 0.5, 7.25, 1e-300, 1e-9, 1e6, 1e18, 1e300, -1e300, 10**400,
    np.nan, np.inf, True, False, "a", "dry", "wet", "S1", "#N/A", "#REF!", "?", "#", "=1+1",
    "<b>", "41%", "1,5", "1,234", "a > b", "dry > wet", " > ", "Total", "until", "initial", "p",
    "1-p", "²", "١", "雨", "\0", "x" * 300, "poisson(1)", "power(0.5)", "2024-01-31",
    datetime.date(2024, 1, 1), "all", "any", datetime.time(1), -2146826246, b"x", 1j,
]  # fmt: skip
EXAMPLES = [value for formula in CATALOGUE.values() for value in formula.example.values()]


def pick(rng, items):
    return items[rng.integers(len(items))]


def spoiled(rng, value):
    if not isinstance(value, list) or rng.random() < 0.15:
        return pick(rng, EXAMPLES if rng.random() < 0.4 else CELLS)
    rows = copy.deepcopy(value)
    i, j = rng.integers(len(rows)), rng.integers(len(rows[0]))
    match rng.integers(13):
        case 0:
            return [list(column) for column in zip(*rows)]
        case 1:
            return rows[:i] + rows[i + 1 :] or None
        case 2:
            return [row[:j] + row[j + 1 :] for row in rows] if len(rows[0]) > 1 else rows[: i + 1]
        case 3:
            rows.insert(i, list(rows[i]) if rng.random() < 0.5 else [None] * len(rows[0]))
        case 4:
            rows[i] = [pick(rng, CELLS)] * len(rows[0])
        case 5:
            cell = pick(rng, CELLS)
            return [[*row[:j], cell, *row[j + 1 :]] for row in rows]
        case 6:
            return [row[1:] for row in rows[1:]] if len(rows) > 1 < len(rows[0]) else rows[:2]
        case 7:
            factor = pick(rng, [0, -1, 100, 1e-200, 1e200, 1e9])
            return [
                [c * factor if type(c) is float or (type(c) is int and c < 1e9) else c for c in row]
                for row in rows
            ]
        case _:
            rows[i][j] = pick(rng, CELLS)
    return rows


def wrapped(rng, value):
    """The same cells, sometimes as an array or a data frame."""
    if not isinstance(value, list) or rng.random() < 0.85:
        return value
    array = np.array(value, object)
    return (
        array
        if rng.random() < 0.5 or len(value) < 2
        else pd.DataFrame(array[1:], columns=array[0], dtype=object)
    )


def trial(rng, formula):
    given = dict(formula.example)
    for _ in range(rng.integers(1, 3) if formula.arguments else 0):
        names = list(given) if given and rng.random() < 0.6 else [a.name for a in formula.arguments]
        name = pick(rng, names)
        first = next(iter(given.values()), None)
        if (
            name in ("ids", "times", "weights", "groups")
            and isinstance(first, list)
            and name not in given
        ):
            given[name] = [[k // pick(rng, [1, 1, 3])] for k in range(len(first))]
        given[name] = spoiled(rng, given.get(name))
    return {name: wrapped(rng, value) for name, value in given.items()}
