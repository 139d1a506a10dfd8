import csv
import json
import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from xlmarkov import InputError, evaluate

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
CORNER = "from \\ to"
CASES = {
    name: case
    for file in (ROOT / "tests" / "reference").glob("*.json")
    for name, case in json.loads(file.read_text("utf-8")).items()
}


def case(name):
    """A reference case's inputs and expected values."""
    return CASES[name]["given"], CASES[name]["expected"]


def close(actual, expected, rtol=1e-8, atol=1e-12):
    actual, expected = np.array(actual, float), np.array(expected, float)
    assert actual.shape == expected.shape or expected.ndim == 0
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def data_path(name):
    if not (DATA / name).exists():
        pytest.skip("the public data sets are not beside this checkout")
    return DATA / name


def data_rows(name):
    return list(csv.reader(data_path(name).read_text("utf-8").splitlines()))


def data_column(name, heading):
    """One column, with its heading, as a sheet would pass it."""
    rows = data_rows(name)
    return [[row[rows[0].index(heading)]] for row in rows]


def column(cells):
    return [[cell] for cell in cells]


def labelled(states, rows, corner=CORNER, left=None):
    return [[corner, *states], *([name, *row] for name, row in zip(left or states, rows))]


def pairs(states, values):
    return [list(pair) for pair in zip(states, values)]


def panel(rng, ids=12, steps=14, states=("active", "late", "lost")):
    """Rows of id, step and state, in order; and their moves, counted by hand."""
    rows, moves = [], np.zeros((len(states),) * 2)
    for member in range(ids):
        codes = rng.choice(len(states), steps, p=rng.dirichlet(np.full(len(states), 9)))
        rows += [[f"c{member:03}", step, states[code]] for step, code in enumerate(codes)]
        np.add.at(moves, (codes[:-1], codes[1:]), 1)
    return rows, moves


def joined(sequences):
    """Several sequences as a data column and an ids column."""
    cells = [(cell, k) for k, sequence in enumerate(sequences) for cell in sequence]
    return column(cell for cell, _ in cells), column(k for _, k in cells)


def number(*args, **kwargs):
    [[value]] = evaluate(*args, **kwargs)
    return value


def body(*args, **kwargs):
    return [row[1:] for row in evaluate(*args, **kwargs)[1:]]


def report(*args, **kwargs):
    return dict(evaluate(*args, **kwargs))


def values(*args, **kwargs):
    return [row[-1] for row in evaluate(*args, **kwargs)]


def listing(*args, **kwargs):
    return {heading: list(cells) for heading, *cells in zip(*evaluate(*args, **kwargs))}


def refused(pattern, *args, **kwargs):
    with pytest.raises(InputError, match=pattern) as caught:
        evaluate(*args, **kwargs)
    assert len(str(caught.value)) <= 255


def random_matrix(rng, size, zeros=0.0):
    weights = rng.random((size, size)) * (rng.random((size, size)) >= zeros)
    weights[np.arange(size), rng.integers(size, size=size)] += 0.1
    return weights / weights.sum(axis=1, keepdims=True)


def solve_exactly(matrix, right):
    """Gauss-Jordan elimination in fractions."""
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(matrix, right)]
    for k in range(len(rows)):
        pivot = next(i for i in range(k, len(rows)) if rows[i][k])
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        for i, row in enumerate(rows):
            if i != k and row[k]:
                rows[i] = [a - row[k] * b for a, b in zip(row, rows[k])]
    return [row[-1] for row in rows]


def exact_generator(matrix):
    """P - I in fractions, with each diagonal entry taken as minus the rest of its row."""
    rows = [[Fraction(entry) for entry in row] for row in np.asarray(matrix).tolist()]
    for i, row in enumerate(rows):
        row[i] -= sum(row)
    return rows


def lacking(reason):
    """CI installs every program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
