"""The two models of Briggs, Claxton and Sculpher (2006), as four small tables each."""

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


def hip(life_table=None):
    return {
        "matrix": [
            [CORNER, "Primary", "Well", "Revision", "Revised", "Dead"],
            ["Primary", None, "rest", None, None, "omr_primary"],
            ["Well", None, "rest", "r", None, "m"],
            ["Revision", None, None, None, "rest", "omr_revision + m"],
            ["Revised", None, None, "rrr", "rest", "m"],
        ],
        "start": "Primary",
        "cycles": 60,
        "rewards": [
            ["state", "cost", "QALY"],
            ["start", "prosthesis", None],
            ["Well", None, "u_well"],
            ["Revision", "c_revision", "u_revision"],
            ["Revised", None, "u_revised"],
        ],
        "parameters": [
            ["name", "value", "distribution"],
            ["age", 60, None],
            ["omr_primary", 0.02, "beta(2, 98)"],
            ["omr_revision", 0.02, "beta(2, 98)"],
            ["rrr", 0.04, "beta(4, 96)"],
            ["cons", -5.490935, "normal(-5.490935, 0.207892)"],
            ["by_age", -0.0367022, "normal(-0.0367022, 0.0052112)"],
            ["log_shape", 0.3740968, "normal(0.3740968, 0.0474501)"],
            ["log_hr", -1.344474, "normal(-1.344474, 0.3825815)"],
            ["c_revision", 5294, "gamma(5294, 1487)"],
            ["u_well", 0.85, "beta(119.57, 21.10)"],
            ["u_revision", 0.3, "beta(69.7, 162.63)"],
            ["u_revised", 0.75, "beta(87.14, 29.05)"],
            ["L", "exp(cons + by_age * age) * hr", None],
            ["g", "exp(log_shape)", None],
            ["r", "1 - exp(L * ((cycle - 1)^g - cycle^g))", None],
            ["m", "female(age + cycle)", None],
        ],
        "strategies": [
            ["strategy", "hr", "prosthesis"],
            ["standard", 1, 394],
            ["new", "exp(log_hr)", 579],
        ],
        "discount": [[0.06, 0.015]],
        "timing": "end",
        "tables": life_table or data_rows("thr_life_table.csv"),
    }
