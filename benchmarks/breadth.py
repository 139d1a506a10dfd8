"""Times every formula at three sizes, through every host, and times a cold start.

The embedded engine and Calc are timed on one-formula workbooks. Calc is left out if it is absent;
its worker keeps slow results, so its times are those of an unchanged sheet.
"""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from sizes import arguments

import xlmarkov
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import recent
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.hosts.engine.recalculation import recalculate
from xlmarkov.workbooks.page import Page
from xlmarkov.workbooks.writer import workbook

sys.path.append(str(Path(__file__).parent.parent / "tests" / "harness"))
import excel_harness
import real_calc

recent.MOST_RESULTS = 0
SIZES = {"example": None, "usual": 1, "ten times": 10}


def seconds(call):
    times = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def as_array(cells):
    plain = isinstance(cells, list) and len(cells[0]) == 1 and [None] not in cells
    return np.array(cells) if plain else cells


def one_formula_book(formula, given):
    page = Page("S", formula.name)
    named = {k: Input(k, v) if isinstance(v, list) else v for k, v in given.items()}
    for each in (each for each in named.values() if isinstance(each, Input)):
        page.add(each.name, each)
        page.next_lane()
    page.add("result", Call(formula.name, **named))
    return workbook([page])


def hosts(formula, given, calc):
    ordered, book = formula.positional(given), one_formula_book(formula, given)
    yield "Python", partial(formula, *map(as_array, ordered))
    yield "evaluate", partial(xlmarkov.evaluate, formula.name, *ordered)
    yield (
        "xlwings",
        partial(excel_harness.call_udf, formula.name, excel_harness.com_arguments(ordered)),
    )
    yield "xlmarkov calc", lambda: list(recalculate(book, formula.name))
    if calc:
        calc.load(book)
        yield "Calc", calc.recalculate


def summary(label, times):
    slowest = sorted(times, key=times.get, reverse=True)[:3]
    worst = ", ".join(f"{name} {1000 * times[name]:.0f}" for name in slowest)
    print(f"| {label} | {1000 * statistics.median(times.values()):.2f} | {worst} |", flush=True)


def main():
    user, calc = real_calc.User(), None
    if not user.obstacle():
        user.xlmarkov("libreoffice", "install")
        calc = real_calc.Calc(user)
    formulas = [formula for formula in CATALOGUE.values() if formula.pure]
    print("| Size, host | Median, ms | Slowest, ms |\n|---|---|---|")
    for size, scale in SIZES.items():
        times = {}
        for formula in formulas:
            given = arguments(formula, scale) if scale else formula.example
            for host, call in hosts(formula, given, calc):
                times.setdefault(host, {})[formula.name] = seconds(call)
        for host, by_formula in times.items():
            summary(f"{size}, {host}", by_formula)
    if calc:
        calc.quit()
    for variant in ("numeric", "missing", "short"):
        calls = {
            f.name: partial(f, **arguments(f, 1, variant)) for f in formulas if "data" in f.example
        }
        summary(f"usual, {variant}", {name: seconds(call) for name, call in calls.items()})
    rng, states = (
        np.random.default_rng(0),
        np.asarray(xlmarkov.mc_simulate(0.7 * np.eye(3) + 0.1, 1000)),
    )
    series = {
        "poisson": rng.poisson(4 * states),
        "normal": rng.normal(1.5 * states),
        "gamma": rng.gamma(3 * states),
        "bernoulli": rng.random((1000, 4)) < states[:, None] / 4,
        "categorical": rng.binomial(4, states / 4),
        "mvnormal": rng.normal(states[:, None], 1, (1000, 2)),
        "student": 1.5 * states + rng.standard_t(5, 1000),
        "negbin": rng.negative_binomial(5, 1 / (1 + states**2)),
        "lognormal": rng.lognormal(1.5 * states),
        "zigamma": rng.gamma(3 * states) * (rng.random(1000) < states / 3.5),
    }
    print("\n| Job | Seconds |\n|---|---|")
    for family, x in series.items():
        taken = seconds(partial(xlmarkov.hmm_fit, x, 3, family))
        print(f"| Three-state {family} fit, 1,000 rows | {taken:.2f} |")
    for label, command in {
        "`xlmarkov --help`": ["-m", "xlmarkov", "--help"],
        "A first result in a new process": ["-c", "import xlmarkov; xlmarkov.mc_mle([1, 2, 1])"],
        "`import hmmlearn.hmm`": ["-c", "import hmmlearn.hmm"],
    }.items():
        taken = seconds(partial(subprocess.check_output, [sys.executable, *command]))
        print(f"| {label} | {taken:.2f} |")


if __name__ == "__main__":
    main()
