"""Times MC_PSA on the hip model of Briggs, Claxton and Sculpher (2006), beside NumPy.

Usage: python benchmarks/hip.py. The tests use the plain NumPy version as their check.
"""

import tracemalloc
from functools import partial

import numpy as np

import xlmarkov
from xlmarkov.cells.results import CORNER

# A made-up life table of the usual shape. The tests read the published one.
LIFE_TABLE = [
    ["age", "female"],
    *([age, 0.001 * 2.75 ** (age / 10 - 3.5)] for age in range(35, 95, 10)),
]


def tables(life_table=LIFE_TABLE):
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
        "tables": life_table,
    }


def drawn(count, rng):
    return {
        "omr_primary": rng.beta(2, 98, count),
        "omr_revision": rng.beta(2, 98, count),
        "rrr": rng.beta(4, 96, count),
        "cons": rng.normal(-5.490935, 0.207892, count),
        "by_age": rng.normal(-0.0367022, 0.0052112, count),
        "log_shape": rng.normal(0.3740968, 0.0474501, count),
        "log_hr": rng.normal(-1.344474, 0.3825815, count),
        "c_revision": rng.gamma((5294 / 1487) ** 2, 1487**2 / 5294, count),
        "u_well": rng.beta(119.57, 21.10, count),
        "u_revision": rng.beta(69.7, 162.63, count),
        "u_revised": rng.beta(87.14, 29.05, count),
    }


def plain(p, life_table=LIFE_TABLE):
    """Costs and QALYs, each (strategies, draws). The book's model, vectorised over the draws."""
    ages, deaths = np.array([[row[0], row[-1]] for row in life_table[1:]], float).T
    shape, totals = np.exp(p["log_shape"]), []
    for ratio, price in ((1, 394), (np.exp(p["log_hr"]), 579)):
        scale = np.exp(p["cons"] + p["by_age"] * 60) * ratio
        primary, well, revision, revised, cost, qalys = 1, 0, 0, 0, price, 0
        for cycle in range(1, 61):
            m = deaths[np.searchsorted(ages, 60 + cycle, "right") - 1]
            r = 1 - np.exp(scale * ((cycle - 1) ** shape - cycle**shape))
            primary, well, revision, revised = (
                0,
                primary * (1 - p["omr_primary"]) + well * (1 - m - r),
                well * r + revised * p["rrr"],
                revision * (1 - m - p["omr_revision"]) + revised * (1 - m - p["rrr"]),
            )
            cost += revision * p["c_revision"] / 1.06**cycle
            utility = p["u_well"] * well + p["u_revision"] * revision + p["u_revised"] * revised
            qalys += utility / 1.015**cycle
        totals.append((cost, qalys))
    return np.swapaxes(totals, 0, 1)


def tuned(p, life_table=LIFE_TABLE):
    """The same with a quarter of the powers: the arms share them, and each serves two cycles."""
    ages, deaths = np.array([[row[0], row[-1]] for row in life_table[1:]], float).T
    scale = np.exp(p["cons"] + p["by_age"] * 60 + np.array([[0], [1]]) * p["log_hr"])
    shape, earlier = np.exp(p["log_shape"]), 1.0
    well = np.tile(1 - p["omr_primary"], (2, 1))
    revision, revised = np.zeros((2, *well.shape))
    cost, qalys = np.array([[394.0], [579.0]]) + revision, p["u_well"] * well / 1.015
    for cycle in range(2, 61):
        m, now = deaths[np.searchsorted(ages, 60 + cycle, "right") - 1], cycle**shape
        r, earlier = 1 - np.exp(scale * (earlier - now)), now
        well, revision, revised = (
            well * (1 - m - r),
            well * r + revised * p["rrr"],
            revision * (1 - m - p["omr_revision"]) + revised * (1 - m - p["rrr"]),
        )
        cost += revision * (p["c_revision"] / 1.06**cycle)
        utility = p["u_well"] * well + p["u_revision"] * revision + p["u_revised"] * revised
        qalys += utility / 1.015**cycle
    return cost, qalys


def main():
    from timing import best_time

    given = tables()
    print("| Draws | MC_PSA | As cells | NumPy, plain | NumPy, tuned | Memory: 60, 600 cycles |")
    print("|---" * 6 + "|")
    for count in (1000, 10_000, 100_000):
        result, ours = best_time(partial(xlmarkov.mc_psa, **given, draws=count))
        cells = best_time(partial(xlmarkov.evaluate, "MC_PSA", **given, draws=count))[1]
        times = [f"{1000 * each:.1f} ms" for each in (ours, cells)]
        for model in (plain, tuned):
            expected = model({name: result[name][::2] for name in result.top[4:]})
            for name, values in zip(("cost", "effect"), expected):
                np.testing.assert_allclose(result[name], values.T.ravel(), 1e-10)
            theirs = best_time(lambda f=model, n=count: f(drawn(n, np.random.default_rng(0))))[1]
            times.append(f"{1000 * theirs:.1f} ms, {theirs / ours:.1f}x")
        peaks = []
        for cycles in (60, 600):
            tracemalloc.start()
            xlmarkov.mc_psa(**given | {"cycles": cycles}, draws=count)
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
            tracemalloc.stop()
        print(f"| {count:,} | {' | '.join(times)} | {', '.join(peaks)} |")


if __name__ == "__main__":
    main()
