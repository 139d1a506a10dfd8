"""The HIV model of Briggs, Claxton and Sculpher (2006). Their hip model is in benchmarks."""

from helpers import CORNER, data_rows


def hiv():
    counts = data_rows("hiv_cohort_counts.csv")[1:4]
    matrix = [[CORNER, *"ABCD"]]
    for k, (state, *row, _) in enumerate(counts):
        total = sum(map(int, row))
        matrix.append([state, *("C" if j == k else f"rr * {n}/{total}" for j, n in enumerate(row))])
    return {
        "matrix": matrix,
        "start": "A",
        "cycles": 20,
        "rewards": [["state", "cost", "life years"]]
        + [[row[0], f"{row[-1]} + 2278 + extra", 1] for row in counts],
        "parameters": [["name", "value"], ["on", "cycle <= 2"]],
        "strategies": [
            ["strategy", "rr", "extra"],
            ["mono", 1, 0],
            ["combination", "if(on, 0.509, 1)", "2086.5 * on"],
        ],
        "discount": [[0.06, 0]],
        "timing": "end",
    }
