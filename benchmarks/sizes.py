"""Inputs for every formula at a usual size, and at a multiple of it."""

import numpy as np

import xlmarkov
from xlmarkov import samples
from xlmarkov.cells.results import CORNER

LENGTHS = ("n", "steps", "cycles", "sweeps", "walks")


def column(values):
    return [[value] for value in np.asarray(values).tolist()]


def arguments(formula, scale, variant="text"):
    """The example, with its data replaced by 2,000 rows, 10 states or 30 x 30 cells, times `scale`.

    Variants: text or numeric labels, missing values, many short sequences.
    """
    rng, rows, name = np.random.default_rng(scale), 2000 * scale, formula.name
    given = dict(formula.example)
    given |= {key: 30 * scale for key in LENGTHS if key in given and name != "MC_TEST_VISITS"}
    if name.startswith("IMMIGRATION") and "data" in given:
        given["data"] = xlmarkov.branch_simulate("binomial(1, 0.7)", rows, immigration=1).cells
    elif "amounts" in given:
        given["amounts"] = xlmarkov.rain_simulate(samples.RAIN, rows).cells
    elif name.startswith(("HMM", "HSMM")) and "data" in given:
        given["data"] = column(xlmarkov.hmm_simulate(samples.REGIMES, rows)["value"])
    elif formula.category == "Dated events" and "data" in given:
        log = xlmarkov.ctmc_simulate(samples.ILLNESS_RATES, "well", 9, int(rows / 2.6))
        days = np.floor(42_000 + 365.25 * log["time"])
        given["data"] = [
            given["data"][0],
            *map(list, zip(log["id"].tolist(), days.tolist(), log["state"])),
        ]
        return given | ({"absorbing": "dead"} if "absorbing" in given else {})
    elif name == "MC_REGRESS":
        states, prices = rng.choice(["active", "late", "lost"], rows), rng.normal(10, 2, rows)
        cells = zip(np.arange(rows) // 20, np.arange(rows) % 20, states, prices.round(2))
        given["data"] = [
            ["id", "month", "state", "price"],
            *([cell.item() for cell in row] for row in cells),
        ]
        return given
    elif name == "MC_PSA":
        given["draws"] = 1000 * scale
    elif "draws" in given:
        given["draws"] = xlmarkov.mc_psa(**samples.PREVENTION, cycles=20, draws=rows // 3).cells
    elif given.get("matrix") is samples.GRADES:
        given["matrix"] = _ratings(10 * scale)
    elif name == "MC_READ":
        steps = rng.permutation(rows).tolist()
        given["data"] = [given["data"][0], *([k // 20, k % 20, "ab"[k % 3 > 0]] for k in steps)]
        return given
    elif "data" in given:
        given |= _chain_data(given, rows, variant)
    elif "grid" in given:
        side = int(30 * scale**0.5)
        given["grid"] = [[1] * side, *([0, *[None] * (side - 2), 0] for _ in range(side - 1))]
        given |= {"walks": 10} if "walks" in given else {}
    elif "network" in given:
        # A matrix grows with the square of the nodes.
        nodes = int(100 * scale ** (0.5 if name == "NET_CHAIN" else 1))
        ends = rng.integers(nodes, size=(400 * scale, 2)).tolist()
        given["network"] = [*samples.BRIDGE, ["a", 0, 1], ["b", 1, 1], *([*e, 1] for e in ends)]
    elif name == "MC_REMOVAL":
        paths = [" > ".join(rng.choice(list("abcdefgh"), rng.integers(1, 7))) for _ in range(rows)]
        given = {
            "paths": column(["a > b", *paths[1:]]),
            "conversions": column([1] * rows),
            "nulls": column([9] * rows),
        }
    elif given.get("matrix") is samples.CUSTOMERS or set(given) in ({"matrix"}, {"matrix", "n"}):
        given["matrix"] = _matrix(10 * scale, rng, given["matrix"] is samples.CUSTOMERS)
    if "data" in given and variant == "missing":
        given["data"] = [[None] if k % 43 == 42 else row for k, row in enumerate(given["data"])]
    if "data" in given and variant == "short":
        given["ids"] = column(np.arange(len(given["data"])) // 40)
    if name == "MC_GENERATOR":
        # A random matrix seldom has an exact generator.
        given["tolerance"] = 0.05
    if name == "HMM_CI":
        given["model"] = xlmarkov.hmm_fit(given["data"], 2, "poisson", ids=given.get("ids")).cells
    return given


def _chain_data(given, rows, variant):
    words = ["low", "high"] if "rows" in given else []
    labels = ["vowel", "consonant"] if given["data"] is samples.ONEGIN else ["dry", "wet"]
    labels = list(words) or (["a", "b"] if isinstance(given.get("groups"), list) else labels)
    if variant == "numeric" and all(
        not isinstance(v, list | str) or k == "data" for k, v in given.items()
    ):
        labels = [1.0, 2.0]
    path = np.asarray(xlmarkov.mc_simulate([[0.7, 0.3], [0.2, 0.8]], rows)) - 1
    groups = {"groups": [["a", "b"]]} if isinstance(given.get("groups"), list) else {}
    return {"data": [[labels[code]] for code in path], "ids": None} | groups


def _ratings(size):
    states = [*(f"R{k}" for k in range(1, size)), "D"]
    weights = 0.5 ** abs(np.subtract.outer(np.arange(size - 1), np.arange(size)))
    return xlmarkov.mc_normalize(
        [[CORNER, *states], *([s, *w] for s, w in zip(states, weights))]
    ).cells


def _matrix(size, rng, absorbing):
    states = ["loyal", "lost", "trial", *(f"s{k}" for k in range(size - 3))]
    chances = 0.7 * np.eye(size) + 0.3 * rng.dirichlet(np.ones(size), size)
    chances[: 2 * absorbing] = np.eye(size)[: 2 * absorbing]
    return [[CORNER, *states], *([state, *row] for state, row in zip(states, chances.tolist()))]
