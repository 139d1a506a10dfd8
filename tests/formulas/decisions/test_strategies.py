"""Strategies against published figures, explicit tunnel states and brute force."""

import itertools
import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from helpers import CORNER, close, data_rows, labelled, listing, random_matrix, refused
from published_models import hiv
from scipy import stats

import xlmarkov as xm
from benchmarks import hip
from xlmarkov import samples
from xlmarkov.core import exponentials
from xlmarkov.core.decisions import choice, distributions

MODEL = samples.PREVENTION | {"cycles": 20, "discount": 0.035, "threshold": 20_000}
ALIVE = [[CORNER, "alive"], ["alive", 1]]


def changed(name, row, column, cell, model=MODEL):
    table = [list(each) for each in model[name]]
    table[row][column] = cell
    return model | {name: table}


def one_cycle(cost, parameters, effect=1):
    rewards = [["state", "cost", "effect"], ["alive", cost, effect]]
    given = {"matrix": ALIVE, "start": "alive", "cycles": 1, "rewards": rewards}
    return given | {"parameters": parameters, "strategies": [["strategy"], ["only"]]}


def test_the_hiv_model():
    found = listing("MC_COMPARE", **hiv())
    close(found["cost"], [44663.4535637, 50601.6513312], 1e-11)
    close(found["effect"], [7.9912066, 8.9373889])
    close(found["ICER"][1], 6275.95560)


def test_the_hip_model():
    found = listing("MC_COMPARE", **hip.tables(data_rows("thr_life_table.csv")))
    close(found["cost"], [512.434658, 610.311818])
    close(found["effect"], [14.6531896, 14.6977099])
    close(found["ICER"][1], 2198.4867, 2e-8)


def test_each_draw_of_the_hip_model_equals_numpy():
    draws = xm.mc_psa(**hip.tables(), draws=4099)
    costs, effects = hip.plain({name: draws[name][::2] for name in draws.top[4:]})
    close(draws["cost"], costs.T.ravel(), 1e-11)
    close(draws["effect"], effects.T.ravel(), 1e-11)
    assert draws.cells[:7] == xm.mc_psa(**hip.tables(), draws=3).cells
    assert draws.to_pandas().values.tolist() == draws.cells[1:]


def test_memory_does_not_grow_with_draws_times_cycles():
    peaks = []
    for cycles in (5, 5, 500):
        tracemalloc.start()
        xm.mc_psa(**hip.tables() | {"cycles": cycles}, draws=3000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000


def by_paths(chance, in_state, on_move, start, cycles, timing, rate):
    """The expected reward, summed over every path of three states."""
    early, total = {"start": 1, "half": 0.5, "end": 0}[timing], 0.0
    for path in itertools.product(range(3), repeat=cycles):
        state, stay, weight, earned = start, 1, 1.0, 0.0
        for cycle, following in enumerate(path, 1):
            weight *= chance(state, following, cycle, stay)
            move, next_stay = on_move(state, following, stay), stay * (following == state) + 1
            earned += early * (in_state(state, cycle, stay) + move) / (1 + rate) ** (cycle - 1)
            earned += (
                (1 - early) * (in_state(following, cycle, next_stay) + move) / (1 + rate) ** cycle
            )
            state, stay = following, next_stay
        total += weight * earned
    return total


@pytest.mark.parametrize("timing", ["start", "half", "end"])
@pytest.mark.parametrize(
    ("text", "leaving"),
    [
        ("0.5 / stay", lambda cycle, stay: 0.5 / stay),
        ("if(stay <= 2, 0.4, 0.1)", lambda cycle, stay: 0.4 if stay <= 2 else 0.1),
        ("0.1 * min(stay, 3) + cycle / 50", lambda cycle, stay: 0.1 * min(stay, 3) + cycle / 50),
        ("0.3 * (stay = 4)", lambda cycle, stay: 0.3 * (stay == 4)),
        ("prob(0.1 * stay^1.3)", lambda cycle, stay: 1 - math.exp(-0.1 * stay**1.3)),
    ],
)
def test_tunnels_equal_a_sum_over_paths(text, leaving, timing):
    matrix = labelled("abc", [["rest", "0.3 + cycle / 20", 0.05], [text, "rest", 0.2]], left="ab")
    rewards = [
        ["a", "cycle"],
        ["b", "if(stay = 1, 90, 20)"],
        ["* > c", 7],
        ["b > a", "min(stay, 2)"],
    ]

    def chance(state, following, cycle, stay):
        up, down = 0.3 + cycle / 20, leaving(cycle, stay)
        return [[0.95 - up, up, 0.05], [down, 0.8 - down, 0.2], [0, 0, 1]][state][following]

    def in_state(state, cycle, stay):
        return [cycle, 90 if stay == 1 else 20, 0][state]

    def on_move(state, following, stay):
        return 7 * (following == 2 != state) + min(stay, 2) * ((state, following) == (1, 0))

    for start in (0, 1):
        total = xm.mc_cohort(matrix, "ab"[start], 6, rewards, 0.1, timing).cells[-1][1]
        close(total, by_paths(chance, in_state, on_move, start, 6, timing, 0.1), 1e-12)


def test_a_tunnel_equals_states_written_out():
    names = ["well", "ill 1", "ill 2", "dead"]
    rows = [[0.85, 0.12, 0, 0.03], [0.1, 0, 0.6, 0.3], [0.1, 0, 0.75, 0.15]]
    written = xm.mc_forecast(labelled(names, rows, left=names[:3]), "well", 20)
    trace = xm.mc_compare(**MODEL, show="trace").to_pandas().query("strategy == 'usual care'")
    close(trace["ill"], written["ill 1"] + written["ill 2"])
    close(xm.mc_forecast(changed("matrix", 1, 2, 0.12)["matrix"], "well", 20)["ill"], trace["ill"])


@pytest.mark.parametrize("timing", ["start", "half", "end"])
@pytest.mark.parametrize("kind", ["matrix", "stack", "stays", "order 2"])
def test_expressions_and_numbers_agree_for_every_kind_of_model(kind, timing):
    rng = np.random.default_rng(1)
    stack = [labelled("ab", random_matrix(rng, 2).tolist()) for _ in range(3)]
    path = xm.mc_simulate(stack[0], 300).cells
    matrix = {
        "matrix": stack[0],
        "stack": [row for layer in stack for row in layer],
        "stays": xm.smc_fit(path, 25).cells,
        "order 2": xm.mc_mle(path, order=2).cells,
    }[kind]
    first, second = ("a > b", "b > b") if kind == "order 2" else "ab"
    numbers = [["a", 3, 1], ["b > a", 5, 0], ["* > b", 2, 0], ["start", 11, 0], ["start > b", 4, 0]]
    texts = [[label, f"{cost} + 0 * cycle", effect] for label, cost, effect in numbers]
    top, until = ["state", "cost", "effect"], ["until", 7, None]
    given = (matrix, [[first, 10]], 9), (0.05, timing, [[second, 2]])
    plain, parsed = (xm.mc_cohort(*given[0], [top, *r, until], *given[1]) for r in (numbers, texts))
    close(parsed.values[:, 1:], plain.values[:, 1:], 1e-11)
    options = [["strategy"], ["one"]]
    totals = xm.mc_compare(*given[0], [top, *numbers], None, options, 0.05, timing).cells[1][1:3]
    close(totals, xm.mc_cohort(*given[0], [top, *numbers], 0.05, timing).cells[-1][1:], 1e-11)


def test_a_stack_of_expressions_and_other_ways_to_write_a_matrix():
    early, late = ([["rest", p], [0.2, "C"]] for p in ("0.1 * cycle", 0.5))
    expected = xm.mc_forecast([[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.2, 0.8]]], 1, 4).values
    close(xm.mc_forecast([early, late], 1, 4), expected)
    close(xm.mc_forecast([*labelled("ab", early), *labelled("ab", late)], "a", 4), expected)
    chance = "if(cycle = 1; 0,1; 0,5)"
    moves = [["a", "b", chance], ["a", "a", "rest"], ["b", "a", 0.2], ["b", "b", "REST"]]
    close(xm.mc_forecast([["from", "to", "p"], *moves], "a", 4), expected)
    frame = pd.DataFrame([["rest", chance], [0.2, 0.8]], [*"ab"], [*"ab"])
    close(xm.mc_forecast(frame, "a", 4), expected)


def test_a_state_that_looks_like_a_total_of_the_plain_numbers_is_kept():
    rows = [["rest", 0.1, 0.1], [0.2, "rest", 0.2]]
    close(xm.mc_forecast(labelled(["a", "b", "gone"], rows, left="ab"), "a", 1)["gone"], [0, 0.1])


def test_the_clock_of_those_who_join():
    matrix = labelled("ab", [["rest", "cycle / 10"]], left="a")
    rewards = [["state", "x"], ["a", "10 * cycle"], ["start", 100], ["until", 3]]
    one = xm.mc_cohort(matrix, "a", 5, rewards, 0.1)["x"][:-1]
    shifted = sum(3 * np.pad(one, (k, 0))[:5] / 1.1**k for k in range(1, 5))
    own = xm.mc_cohort(matrix, "a", 5, rewards, 0.1, inflow=[["a", 3]], clock="own")
    close(own["x"][:-1], one + shifted)
    shared = xm.mc_cohort(matrix, "a", 2, rewards, 0, "start", [["a", 3]])
    close(shared["x"], [110, 20 * 3.9 + 300, 488])


def test_one_off_rewards_and_wildcards_in_lifetime_value():
    listed = [["well > dead", 9], ["ill > dead", 9]]
    plain = xm.mc_value(samples.HEALTH, listed, 0.03)
    close(xm.mc_value(samples.HEALTH, [["*>dead", 9], ["start", -5]], 0.03), plain.values - 5)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(1 < 2) + 2 * (2 <= 2) + 4 * (1 > 2) + 8 * (1 >= 2) + 16 * (1 <> 2) + 32 * (1 == 1)", 51),
        ("49 * (1 / 49) >= 1", 1),
        ("IF(AND(1, 2 > 1), MAX(1, 5, 3), 0) + or(0, 0)", 5),
        ("if(cycle > 1, 1 / (cycle - 1), 7)", 7),
        ("prob(rate(0.19) / 2)", 0.1),
        ("prob(1e-20) * 1e20", 1),
        ("(0 - 2)^3 + 0^0 + sqrt(9) - 2^2", -8),
        ("p.ill * 10%", 0.3),
        ("p.ill * 0,9", 2.7),
        ("mod(7, 3) + 10 * floor(49 * (1 / 49)) + 100 * log10(100) + 1000 * int(-0.5)", -789),
        ("risk(64.99) + 10 * risk(65) + 100 * risk(500) + 1000 * late(1)", 4321),
    ],
)
def test_the_language(text, value):
    tables = [
        ["Life table"],
        ["age", "Risk", "late"],
        [1, None, 4],
        ["65-74", 2],
        ["85+", 3],
        [35, 1],
    ]
    found = xm.mc_compare(**one_cycle(text, {"P.ill": 3}), tables=tables)
    close(found["cost"], [value], 1e-14)


def test_the_vector_exponential_is_as_exact_as_the_library():
    rng = np.random.default_rng(0)
    points = [*rng.normal(0, 1, 300), *rng.uniform(-740, 709, 300), 1e-30, 0, 800, -800]
    with np.errstate(over="ignore"):
        for x in map(float, [*points, np.inf, -np.inf, np.nan]):
            close(exponentials.exp(x), np.exp(x), 5e-16, 1e-322)
            close(exponentials.expm1(x), np.expm1(x), 1e-15, 0)


@pytest.mark.parametrize("seed", range(3))
def test_dominance_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        costs, effects = rng.integers(0, 7, (2, rng.integers(1, 8))).tolist()
        points = list(zip(costs, effects))
        found = choice.frontier(np.array(costs) / 10, np.array(effects) * 0.3)
        for k, status in zip(found.order, found.status):
            c, e = points[k]
            beaten = any(x <= c and y >= e and (x, y) != (c, e) for x, y in points)
            mixed = any(
                b < e < y and a + (x - a) * Fraction(e - b, y - b) < c
                for (a, b), (x, y) in itertools.product(points, points)
            )
            assert status == (choice.DOMINATED if beaten else choice.EXTENDED * mixed)
        hull = sorted({points[k] for k in found.order[found.status == choice.FRONTIER]})
        ratios = [(x - a) / (y - b) / 3 for (a, b), (x, y) in itertools.pairwise(hull)]
        close(
            np.unique(found.ratio[np.isfinite(found.ratio)].round(9)),
            np.unique(np.round(ratios, 9)),
        )


def test_the_tornado_equals_runs_with_each_value_typed_in():
    def lead(model):
        benefits = dict(zip(*map(listing("MC_COMPARE", **model).get, ("strategy", "net_benefit"))))
        return benefits.pop("drug") - max(benefits.values())

    rows = xm.mc_tornado(**MODEL).cells[1:]
    places = {row[0]: k for k, row in enumerate(MODEL["parameters"])}
    for name, low, high, *leads in rows:
        runs = [changed("parameters", places[name], 1, value) for value in (low, high)]
        close(leads, list(map(lead, [*runs, MODEL])))
    widths = [abs(row[3] - row[4]) for row in rows]
    assert widths == sorted(widths, reverse=True)


def test_a_tornado_follows_derived_parameters_and_keeps_a_groups_sum():
    parameters = [
        ["name", "value", "low", "high", "distribution"],
        ["a", 0.2, 0.1, 0.6, "dirichlet(row, 20)"],
        ["b", 0.8, None, None, "dirichlet(row, 80)"],
        ["twice", "2 * a", "0.5 * twice", 1, None],
    ]
    model = one_cycle("-on * (b + 10 * twice)", parameters)
    model["strategies"] = [["strategy", "on"], ["none", 0], ["some", 1]]
    found = xm.mc_tornado(**model, threshold=0).values[:, 1:]
    close(found, [[0.1, 0.6, 2.9, 12.4, 4.8], [0.2, 1, 2.8, 10.8, 4.8]])


@pytest.mark.parametrize(
    ("text", "value", "law"),
    [
        ("beta(3, 7)", 0.3, stats.beta(3, 7)),
        ("Gamma(x, 0.5 * x)", 200, stats.gamma(4, scale=50)),
        ("normal(-2; 0,5)", -2, stats.norm(-2, 0.5)),
        ("lognormal(log(0.5), 0.2)", 0.5, stats.lognorm(0.2, scale=0.5)),
        ("uniform(1, 4)", 2, stats.uniform(1, 3)),
    ],
)
def test_distributions_stated_and_fitted(text, value, law):
    top = ["name", "value", "low", "high", "distribution"]
    for cell in (text, text.partition("(")[0]):
        model = one_cycle("x", [top, ["x", value, *law.ppf([0.025, 0.975]), cell]])
        assert stats.kstest(xm.mc_psa(**model, draws=20_000)["cost"], law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("limits", [(1e-7, 2e-7), (0.001, 0.9), (0.499, 0.5), (0.9, 0.9999)])
def test_fitted_families_have_the_limits(limits):
    for family in distributions.FAMILIES.values():
        close(family.quantile(np.array([0.025, 0.975]), *family.fitted(*limits)), limits, 1e-7, 0)


def test_a_dirichlet_row_and_independent_streams():
    rows = [[n, c / 20, f"dirichlet(g, {c})"] for n, c in zip("abc", (15, 5, 0))]
    top = ["name", "value", "distribution"]
    draws = xm.mc_psa(**one_cycle("a + b + c", [top, *rows]), draws=5000)
    close(draws["cost"], 1)
    assert stats.kstest(draws["b"], stats.beta(5, 15).cdf).pvalue > 1e-3
    twins = [[name, 0, "normal(0, 1)"] for name in ("effect", "y")]
    more = xm.mc_psa(**one_cycle("a", [top, *twins, *rows]), draws=5000)
    close(more["b"], draws["b"], 0, 0)
    assert abs(np.corrcoef(more["effect (parameter)"], more["y"])[0, 1]) < 0.05
    close(xm.mc_acceptability(more, 1), [[1, 1, 0]])


def test_acceptability_and_evpi_equal_their_definitions():
    draws, prices = xm.mc_psa(**MODEL, draws=400), [0, 15_000, 20_000, 40_000]
    frame = draws.to_pandas().sample(frac=1, random_state=0)
    found = xm.mc_acceptability(frame, prices).to_pandas().set_index("threshold")
    for price in prices:
        wide = frame.assign(x=price * frame.effect - frame.cost).pivot(
            index="draw", columns="strategy", values="x"
        )
        shares = (
            wide.idxmax(axis=1).value_counts(normalize=True).reindex(wide.columns, fill_value=0)
        )
        close(found.loc[price, wide.columns], shares)
        close(found.EVPI[price], wide.max(axis=1).mean() - wide.mean().max(), 1e-9, 1e-9)
    plane = xm.mc_plane(draws.cells, "Advice")
    close(plane["extra_cost:drug"], draws["cost"][2::3] - draws["cost"][1::3])
    refused('draw "400" has 0 rows for "drug"', "MC_ACCEPTABILITY", draws.cells[:-1], 1)


def test_evpi_equals_the_normal_loss_integral():
    model = one_cycle("on * x", [["name", "value", "distribution"], ["x", 1, "normal(1, 2)"]])
    model["strategies"] = [["strategy", "on"], ["none", 0], ["twin", 0], ["some", 1]]
    _, none, twin, some, evpi = xm.mc_acceptability(xm.mc_psa(**model, draws=50_000), 5).cells[1]
    assert none == twin
    close(
        [some, evpi], [stats.norm.sf(0.5), 2 * stats.norm.pdf(0.5) - stats.norm.sf(0.5)], 0, 0.012
    )


def test_tables_as_people_lay_them_out():
    expected = xm.mc_compare(**MODEL).cells
    top = ["Source", "Parameter", "Base case", "Lower 95%", "Upper 95%", "Distribution"]
    rows = [["a trial (2019)", *row] for row in MODEL["parameters"][1:]]
    dressed = [["Inputs"], [], top, [None, "Clinical"], *rows[:2], [], *rows[2:], [None] * 7]
    options = [[None, "RISK", "drug", "notes"], *([*r, "why?"] for r in MODEL["strategies"][1:])]
    frames = {
        k: pd.DataFrame(MODEL[k][1:], columns=MODEL[k][0]) for k in ("parameters", "strategies")
    }
    for other in (
        {"parameters": dressed, "strategies": [["Options"], *options, []]},
        {"parameters": {row[0]: row[1] for row in MODEL["parameters"][1:]}},
        {"parameters": [row[:2] for row in MODEL["parameters"][:0:-1]]},
        frames,
        {k: frame.set_axis(range(5, 5 + len(frame))) for k, frame in frames.items()},
        {k: frame.to_dict("list") for k, frame in frames.items()},
        {"strategies": frames["strategies"].set_index("strategy").to_dict("index")},
        {k: frame.set_index(frame.columns[0]) for k, frame in frames.items()},
    ):
        np.testing.assert_equal(xm.mc_compare(**MODEL | other).cells, expected)


def test_a_strategy_may_scale_its_parameter_or_keep_it():
    model = one_cycle("y", [["x", 5], ["y", "x + 1"]])
    model["strategies"] = [[None, "x"], ["same", None], ["double", "2 * x"]]
    close(xm.mc_compare(**model)["cost"], [6, 11])


@pytest.mark.parametrize(
    ("name", "row", "column", "cell", "message"),
    [
        (
            "matrix",
            1,
            2,
            "risk * cycle / 10",
            'row 2, column 2: "rest" is -0.03 in cycle 10 of "usual',
        ),
        ("matrix", 2, 3, "(stay > 3) * 1.5", r"row 3, column 4: .* is 1.5 in cycle 5 \(stay 4\)"),
        ("matrix", 1, 3, 3, "write 3%"),
        ("matrix", 1, 1, 0.85, 'row "well" sums to 0.988 in cycle 1 of "advice"'),
        ("matrix", 1, 3, "rest", "already has a cell for the rest"),
        ("matrix", 1, 3, "1 - rest", "stands alone"),
        ("matrix", 1, 3, "p_il", 'row 2, column 4: the name "p_il" is unknown. Did you mean p_ill'),
        ("matrix", 1, 3, "model_time / 99", "Did you mean cycle"),
        ("matrix", 1, 3, "1,030 * risk", "comma"),
        ("matrix", 1, 3, "1 < stay < 3", "chained"),
        ("matrix", 1, 3, "__import__('os')", "cannot be read|unknown"),
        ("rewards", 2, 1, "min(c_ill, 1,500)", "comma could be part of a number"),
        ("rewards", 2, 1, "1 / (cycle - 3)", "row 3, column 2: .* no finite value in cycle 3"),
        ("rewards", 0, 1, "QALYs", "Put the cost first"),
        ("rewards", 0, 2, "care cost", "where the effect belongs"),
        ("rewards", 0, 2, "DALYs", "minus sign"),
        ("rewards", 0, 2, "QALY loss", "minus sign"),
        ("rewards", 3, 1, "(500)", "could be negative"),
        ("rewards", 3, 0, None, "no label"),
        ("rewards", 3, 1, "if(stay = 1; 1.200; 0)", "thousands separator"),
        ("parameters", 1, 1, "p_ill / 2", "circular: p_ill needs p_ill"),
        ("parameters", 2, 1, "risk", "circular: .*needs"),
        ("parameters", 2, 0, "P_ILL", "repeated"),
        ("parameters", 2, 0, "cycle", "already has a meaning"),
        ("parameters", 2, 0, "relative risk", "no name"),
        ("parameters", 2, 2, None, "only one of low and high"),
        ("strategies", 0, 2, "drugs", '"drugs" has no part .* Did you mean drug'),
        ("strategies", 2, 2, None, "row 3, column 3: it is blank"),
        ("strategies", 2, 0, "drug", "repeated"),
    ],
)
def test_refusals(name, row, column, cell, message):
    refused(message, "MC_COMPARE", **changed(name, row, column, cell))


@pytest.mark.parametrize(
    ("row", "cell", "message"),
    [
        (
            1,
            "normal(0.12, 0.1)",
            r'row 2, column 3: .* is -.* in cycle 1 of "usual care", draw \d+',
        ),
        (3, "gamma(30, 0.01)", r"far from the value 3000.* gamma\(mean, se\)"),
        (2, "lognormal(0.7, 0.18)", "far from the value"),
        (2, "log-normal(0.5, 0.5)", "looks like a mean and an se"),
        (4, "beta(0.6, 0.05)", "looks like a mean and an se"),
        (3, "gamma(3000, 20%)", r"Write 20% \* 3000"),
        (3, "lognormal(2000, 500)", "far from the value"),
        (3, "beta", "no beta distribution"),
        (1, "dirichlet(well, 12)", "add up to 0.12"),
        (1, "normal(rr / 4, 0.01)", "which is drawn too"),
        (1, "triangle(0, 1)", "no distribution"),
        (1, "beta(1, 2, 3)", r"Write beta\(a, b\)"),
    ],
)
def test_refused_distributions(row, cell, message):
    refused(message, "MC_PSA", **changed("parameters", row, 4, cell))


def test_a_filtered_life_table_keeps_its_keys():
    frame = pd.DataFrame({"age": ["<1", "40", "50", ">=60"], "q": [0, 1, 2, 3]})
    close(xm.mc_compare(**one_cycle("q(55)", None), tables=frame[1:])["cost"], [2])
    close(xm.mc_compare(**one_cycle("q(0) + q(60)", None), tables=frame)["cost"], [3])
    unclear = pd.DataFrame({"male": [1, 2], "q": [3, 4]}, [50, 60])
    refused("reset_index", "MC_COMPARE", **one_cycle("q(55)", None), tables=unclear)


def test_the_start_may_depend_on_a_parameter():
    model = MODEL | {"rewards": [*MODEL["rewards"], ["start > ill", 70, 0]]}
    typed = xm.mc_compare(**model | {"start": [["well", 0.88], ["ill", 0.12]]})
    model["start"] = [["state", "share"], ["well", "rest"], ["ill", "p_ill"]]
    close(xm.mc_compare(**model)["cost"], typed["cost"], 1e-13)
    refused(
        "start, row 2, column 2: .* is -0.2 .*head count",
        "MC_COMPARE",
        **changed("start", 2, 1, "10 * p_ill", model),
    )
    refused("changes with the cycle", "MC_COMPARE", **changed("start", 2, 1, "1 / cycle", model))


def test_other_refusals():
    doses = [["risk", "drug"], [1, 0], [0.5, 3500]]
    refused("only names the strategies", "MC_COMPARE", **MODEL | {"strategies": doses})
    noted = one_cycle("x", [["x", 1]]) | {
        "strategies": [[None, "x"], ["a", 2], ["Source: a trial"]]
    }
    refused("a note", "MC_COMPARE", **noted)
    german = [["state", "cost"], ["well", "1.200 + cycle"], ["ill", "0,95"]]
    refused("thousands separator", "MC_COHORT", samples.HEALTH, "well", 2, german)
    moves = [["from", "to", "p"], ["well", "well", "rest"], ["well", "wel", 0.1]]
    refused("mistyped", "MC_FORECAST", moves, "well", 2)
    refused("one number or two", "MC_ACCEPTABILITY", samples.DRAWS, "20000,30000")
    refused(
        '"wel" is not one of',
        "MC_COHORT",
        samples.HEALTH,
        "well",
        2,
        [["wel", "cycle"], ["ill", 1]],
    )
    refused("with p_ill at its high", "MC_TORNADO", **changed("parameters", 1, 3, 0.99))
    refused("threshold", "MC_TORNADO", **MODEL | {"threshold": None})
    refused("Transpose", "MC_COMPARE", **MODEL | {"strategies": [["x", "A", "B"], ["risk", 1, 1]]})
    young = hip.tables() | {"tables": [["age", "female"], [65, 0.01]]}
    refused("cycle 1 .* key below", "MC_COMPARE", **young)
    refused("past the limit", "MC_PSA", **MODEL, draws=10**8)
    refused(
        "past the limit", "MC_COMPARE", **changed("matrix", 2, 3, "0.1 / stay") | {"cycles": 10**6}
    )
