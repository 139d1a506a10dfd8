"""Records as they lie: named columns, headings, closing rows, ids and missing values."""

import re

import numpy as np
import pytest
from fuzzing import trial
from helpers import CORNER, body, close, column, labelled, listing, panel, refused, report

import xlmarkov as xm
from xlmarkov import InputError, evaluate, samples
from xlmarkov.formulas import CATALOGUE

ROWS, MOVES = panel(np.random.default_rng(0))
SHUFFLED = [ROWS[k] for k in np.random.default_rng(1).permutation(len(ROWS))]
SHEET = [["id", "month", "status"], *SHUFFLED]
ON_OBSERVED_DATA = [
    formula
    for name, formula in CATALOGUE.items()
    if "data" in formula.example and not name.startswith(("HMM", "HSMM"))
]


def cut(rows, k):
    return column(row[k] for row in rows)


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        [["Customers, March 2024", None, None], [None] * 3, *SHEET, [None] * 3],
        [*SHEET[:50], SHEET[0], *SHEET[50:]],
        [*SHEET, [None] * 3, ["Total", None, len(ROWS)], ["Source: the billing system", "", ""]],
        [*SHEET, ["Anzahl Zeilen", None, len(ROWS)]],
    ],
)
def test_headings_name_columns(sheet):
    close(body("MC_COUNTS", sheet, "id", "month"), MOVES)
    close(
        body(
            "MC_COUNTS",
            [[c, b, a, None] for a, b, c in sheet],
            " ID",
            "Month",
        ),
        MOVES,
    )
    close(body("MC_COUNTS", cut(sheet, 2), cut(sheet, 0), cut(sheet, 1)), MOVES)
    close(body("MC_COUNTS", [row[1:] for row in sheet], cut(sheet, 0), "month"), MOVES)


def test_columns_that_are_not_named_get_advice():
    refused('`ids` to "id" and `times` to "month"', "MC_MLE", SHEET)
    close(body("MC_COUNTS", SHEET, "id"), MOVES)
    refused(r"\(x, status\)", "MC_MLE", [["id", "x", "status"], *SHUFFLED], "id")
    refused('no column is headed "week".*id, month, status', "MC_MLE", SHEET, "id", "week")
    wider = [[*row, k or "balance"] for k, row in enumerate(SHEET)]
    refused(r"2 columns \(status, balance\)", "MC_MLE", wider, "id", "month")


def test_weights_and_groups_by_heading():
    sheet = [["s", "w", "g"], ["a", 3, "x"], ["a", 1, "x"], ["b", 2, "y"], ["a", 9, "y"]]
    stacked = evaluate("MC_COUNTS", sheet, weights="w", groups="g")
    assert [row[1:] for row in stacked[1:3] + stacked[4:]] == [[3, 1], [0, 0], [0, 0], [2, 0]]
    assert body("MC_MLE", [row[:2] for row in sheet], weights="w") == [[0.75, 0.25], [1, 0]]
    days = [["sky", "half"], *([day, "ab"[k > 13]] for k, [day] in enumerate(samples.DAYS))]
    apart = report("MC_TEST_HOMOGENEITY", cut(days, 0), cut(days, 1))
    assert report("MC_TEST_HOMOGENEITY", days, "half")["G2"] == apart["G2"]


def test_a_wide_panel():
    rng = np.random.default_rng(2)
    codes, moves = rng.integers(3, size=(20, 6)), np.zeros((3, 3))
    np.add.at(moves, (codes[:, :-1], codes[:, 1:]), 1)
    rows = [[k, *row] for k, row in enumerate((codes + 1).tolist(), 1)]
    for top in (range(1, 7), [f"Wave {k}" for k in range(1, 7)], list("uvwxyz")):
        close(body("MC_COUNTS", [["id", *top], *rows], "id"), moves)
        close(body("MC_COUNTS", [["id", *top], *rows], layout="rows"), moves)
        refused("layout", "MC_COUNTS", [["id", *top], *rows])
    refused("a sequence in each row", "MC_COUNTS", [[None, *range(1, 7)], *rows])
    refused("a sequence in each row", "MC_COUNTS", [["nr", *range(1, 7)], *rows[:6]])
    assert len(body("MC_COUNTS", [["id", *range(1, 7)], *rows], layout="counts")) == 20
    newest_first = [["id", *range(2025, 2019, -1)], *([k, *row[::-1]] for k, *row in rows)]
    close(body("MC_COUNTS", newest_first, "id"), moves)
    assert report("MC_READ", [["id", 2018, *range(2020, 2025)], *rows], "id")["moves_lost"] == 20
    with_sex = [["id", "sex", *"uvwxyz"], *([k, "FM"[k % 2], *row] for k, *row in rows)]
    refused("shares no state", "MC_COUNTS", with_sex, "id")
    by_date = [["day", *"abcdefghijklmnopqrst"]]
    by_date += [[f"2024-01-0{k + 1}", *codes[:, k].tolist()] for k in (5, 0, 1, 2, 3, 4)]
    close(body("MC_COUNTS", by_date, layout="columns"), moves)


def test_arguments_by_name():
    ids, times, data = (cut(SHEET, k) for k in range(3))
    by_place = evaluate("MC_MLE", data, ids, times, None, "absorb", None, 2)
    assert evaluate("MC_MLE", data, ids, times, "unvisited=absorb", "order=2") == by_place
    named = ("Order = ", 2, "times=", times, [["unvisited=absorb"]], "ids=", ids, None)
    assert evaluate("MC_MLE", data, *named) == by_place
    assert evaluate("MC_COUNTS", column("abab"), "states=b,a")[0] == [CORNER, "b", "a"]
    assert listing("MC_HIT", labelled(["a", "x=1"], [[0, 1]]), "x=1")["probability"] == [1, 1]
    refused("given twice", "MC_MLE", data, ids, "ids=", ids)
    refused("no name follows", "MC_MLE", data, "order=2", ids)
    refused('no argument "ordre"', "MC_MLE", data, "unvisited=absorb", "ordre=2")
    refused('no value follows "ids="', "MC_MLE", data, "ids=", "order=2")


@pytest.mark.parametrize("formula", ON_OBSERVED_DATA, ids=lambda formula: formula.name)
def test_every_formula_on_observed_data_takes_states_and_layout(formula):
    given = dict(formula.example)
    if formula.name == "MC_READ" or len(given["data"][0]) > 1:
        wanted = {"states"} if formula.category == "Dated events" else {"states", "layout"}
        assert wanted <= {argument.name for argument in formula.arguments}
        return
    plain, row = evaluate(formula.name, **given), [cell for [cell] in given["data"]]
    if "ids" not in given:
        wide = evaluate(formula.name, **given | {"data": [row]}, layout="rows")
        np.testing.assert_equal(wide[-1], plain[-1])
    listed = evaluate(formula.name, **given, states=sorted(set(row)))
    np.testing.assert_equal(listed, plain)


def test_the_reading_can_be_seen():
    sheet = [row for row in SHEET if row[:2] != ["c003", 5]]
    facts = {
        "layout": "records", "heading": "status", "rows": 167, "sequences": 12, "states": 3,
        "step": 1, "moves": 12 * 13 - 2, "moves_lost": 1, "reordered": True,
    }  # fmt: skip
    assert report("MC_READ", sheet, "id", "month") == facts
    matrix = xm.mc_mle(sheet, "id", "month")
    assert matrix.notes == facts == xm.mc_loglik(sheet, matrix, "id", "month").notes
    assert "1 transition lost" in repr(matrix)
    assert "order of time" in matrix._repr_html_()
    interleaved = xm.mc_mle([SHEET[0], *sorted(ROWS, key=lambda row: row[1])], "id", "month")
    assert not interleaved.notes["reordered"]
    assert "Read" not in repr(interleaved)
    assert report("MC_READ", column([None, "a", "b", None, "a", "b"]))["moves_lost"] == 2
    assert report("MC_READ", samples.SNOQUALMIE)["moves"] == 1080


@pytest.mark.parametrize("label", ["Total", "Summe", "Razem", None])
def test_a_closing_total_is_no_state(label):
    days = [[k, "dry" if k % 3 else "wet"] for k in range(1, 41)]
    clean = evaluate("MC_COUNTS", cut(days, 1))
    sheet = [*days, [label, 40]]
    assert evaluate("MC_COUNTS", cut(sheet, 1)) == clean
    assert evaluate("MC_COUNTS", cut(sheet, 1), None, cut(sheet, 0)) == clean
    assert evaluate("MC_COUNTS", [["day", "sky"], *sheet], None, "day") == clean
    ones = [[k, int(k % 3 == 0)] for k in range(1, 41)]
    assert body("MC_COUNTS", column([*(x for _, x in ones), 13])) == [row[1:] for row in clean[1:]]
    refused('row 41: "57" could be a total', "MC_COUNTS", [*cut(days, 1), [57]])


def test_last_rows_that_are_data_are_kept():
    assert len(body("MC_COUNTS", column([1, 2, 3]))) == 3
    life = [["t", "state"], *([t, "alive"] for t in range(9)), [9, "dead"]]
    assert body("MC_COUNTS", life, None, "t") == [[8, 1], [0, 0]]
    assert len(body("MC_COUNTS", column(["a", "b", "a", "Total"]), states=["a", "b", "Total"])) == 3
    assert report("BRANCH_FIT", column([1, 1, 2, 4, 8, 16]))["mean"] == 31 / 16


@pytest.mark.parametrize("missing", ["NA", "null", "NaN", "N/A", "#N/A"])
def test_words_for_missing(missing):
    health = column(["well", missing, "ill", "ill", "well", "well"])
    assert body("MC_COUNTS", health) == [[1, 1], [0, 1]]
    assert body("MC_COUNTS", column([1, missing, 2, 2, 1, 1])) == [[1, 0], [1, 1]]
    with_blank = evaluate("HMM_LOGLIK", column([12, None, 30]), samples.REGIMES)
    assert evaluate("HMM_LOGLIK", column([12, missing, 30]), samples.REGIMES) == with_blank


def test_words_for_missing_that_may_be_states():
    regions = column(["EU", "NA", "NA", "APAC", "EU"])
    refused('"NA" could be a state or a missing value', "MC_COUNTS", regions)
    assert np.sum(body("MC_COUNTS", regions, states=["EU", "NA", "APAC"])) == 4
    assert np.sum(body("MC_COUNTS", regions, states=["EU", "APAC"])) == 1
    assert len(body("MC_COUNTS", column(["none", "mild", "none"]))) == 2


@pytest.mark.parametrize("pair", [("001A6Vm9r", "001A6Vm9R"), ("1.1", "1.10"), ("007", "7")])
def test_ids_are_compared_as_spelled(pair):
    assert body("MC_COUNTS", column("aabb"), column(np.repeat(pair, 2).tolist())) == [
        [1, 0],
        [0, 1],
    ]


def test_case_that_may_matter_is_asked_about():
    assert np.sum(body("MC_COUNTS", column("aabb"), column([7, "7", 7.0, " 7"]))) == 3
    refused(
        "differ only in case", "MC_COUNTS", column("aabb"), column(["Ann", "Ann", "ann", "ann"])
    )
    for types in (["AABB", "AaBb", "aabb"], ["AABB", "aabb"], ["Aaa", "AAA"]):
        refused("differ only in case", "MC_COUNTS", column(types * 2))
        assert len(body("MC_COUNTS", column(types * 2), states=types)) == len(types)


def test_a_first_state_that_occurs_once():
    states = column(["new", *["paid", "paid", "late"] * 12])
    for beside in (
        {"ids": column(["c1"] * 37)},
        {"ids": column(["c1", *["c2"] * 36])},
        {"times": column(range(37))},
        {"times": column(f"Wave {k}" for k in range(37))},
    ):
        assert report("MC_INITIAL", states, **beside)["new"] >= 0.5
    assert evaluate("MC_COUNTS", states)[0][0] == f"{CORNER} (heading: new)"
    assert '"new" taken for a heading' in repr(xm.mc_ci(states))
    refused('"new" occurs only at the top.*`states`', "MC_INITIAL", states)
    assert report("MC_INITIAL", states, states=["new", "paid", "late"])["new"] == 1


@pytest.mark.parametrize(
    "beside",
    [
        {"ids": column(["Town", "Oslo", "Oslo", "Oslo"])},
        {"ids": column(["id", 1, 1, 1])},
        {"times": column(["Day", "Mon", "Tue", "Wed"])},
        {"times": column(["When", "2024-01-01", "2024-01-02", "2024-01-03"])},
    ],
)
def test_a_short_column_under_a_heading(beside):
    assert body("MC_COUNTS", column(["Weather", "dry", "wet", "dry"]), **beside) == [[0, 1], [1, 0]]


def test_an_empty_row_is_a_gap():
    assert body("MC_COUNTS", column(["a", "a", None, "b", "b"]), column([1, 1, None, 1, 1])) == [
        [1, 0],
        [0, 1],
    ]


def test_dates_beside_a_series_are_its_times():
    values = np.random.default_rng(3).normal(np.repeat([0, 5, 0, 5], 15)).round(3).tolist()
    fit = evaluate("HMM_FIT", column(values), 2, "normal")
    days = np.datetime64("2024-01-01") + np.arange(60)
    weekdays = np.busday_offset("2024-01-01", np.arange(60)).astype(int) + 25569.0
    for times in (days.tolist(), days.astype(str).tolist(), weekdays.tolist(), range(1961, 2021)):
        rows = [list(row) for row in zip(times, values)]
        for sheet in (rows, [["when", "x"], *rows[::-1]]):
            assert evaluate("HMM_FIT", sheet, 2, "normal") == fit
    path = evaluate("HMM_VITERBI", rows[::-1], fit)
    assert path == evaluate("HMM_VITERBI", column(values), fit)[::-1]
    assert evaluate("HMM_FIT", rows, 2, "normal", None, "rows") == fit
    refused(
        "Or name it as `ids`",
        "HMM_FIT",
        [["id", "x"], *([k // 30, x] for k, x in enumerate(values))],
        2,
        "normal",
    )


JOURNEYS = [["mail", "ad"], ["ad"], ["web", "mail"], ["ad", "web", "ad"]]
WON, LOST = column([2, 0, 1, 0]), column([0, 3, 0, 1])
CREDIT = evaluate("MC_REMOVAL", column(map(" > ".join, JOURNEYS)), WON, LOST)


@pytest.mark.parametrize("mark", [">", ",", ", ", "→", " → ", " -> ", ";", "|"])
def test_paths_however_joined(mark):
    paths = column(map(mark.join, JOURNEYS))
    assert evaluate("MC_REMOVAL", paths, WON, LOST) == CREDIT
    assert np.sum(body("MC_COUNTS", [["path"], *paths], layout="paths")) == 4


def test_only_channels_get_credit():
    ends = ["conv", "null", "conv", "null"]
    marked = [["start", *path, end] for path, end in zip(JOURNEYS, ends)]
    paths = column(map(" > ".join, marked))
    assert evaluate("MC_REMOVAL", paths, WON, LOST) == CREDIT
    assert evaluate("MC_REMOVAL", paths, column([2, 3, 1, 1])) == CREDIT
    assert evaluate("MC_REMOVAL", [paths[k] for k in (0, 0, 1, 1, 1, 2, 3)]) == CREDIT
    assert evaluate("MC_REMOVAL", JOURNEYS, WON, LOST) == CREDIT
    assert evaluate("MC_REMOVAL", marked, WON, LOST) == CREDIT
    sheet = [["path", "won", "lost"], *(a + b + c for a, b, c in zip(paths, WON, LOST))]
    assert evaluate("MC_REMOVAL", sheet, "won", "lost") == CREDIT
    two = listing("MC_REMOVAL", ["start > mail > ad > conv", "start > ad > null"], [1, 0], [0, 1])
    assert two["channel"] == ["ad", "mail"]
    close(two["removal_effect"], [1, 0.5])
    foreign = [
        [p.replace("start", "Los").replace("conv", "Kauf").replace("null", "Weg")] for [p] in paths
    ]
    refused("could be a channel", "MC_REMOVAL", foreign, WON, LOST)
    assert evaluate("MC_REMOVAL", foreign, WON, LOST, states=["ad", "mail", "web"]) == CREDIT
    refused("contradicts", "MC_REMOVAL", paths, LOST, WON)
    refused("one step or several", "MC_REMOVAL", ["ad > mail", "ad,mail"], [1, 1])


def test_paths_are_not_taken_for_states():
    refused('`layout` to "paths"', "MC_COUNTS", column(["a > b", "b > a > b", "a > b"]))
    lifted = xm.mc_simulate(
        xm.mc_lift(samples.STOCKS[:1] + [[r[0], 0.5, 0.5] for r in samples.STOCKS[1:]]), 60
    )
    assert len(xm.mc_counts(lifted)) == 4
    assert len(xm.mc_counts(["x > 5", "x <= 5", "x > 5"])) == 2


def test_groups_are_segments_not_steps():
    states, segments = column("aabbabbaab"), column("xxxxxyyyyy")
    stack = xm.mc_mle(states, segments, groups=segments)
    x, y = (evaluate("MC_MLE", part) for part in (states[:5], states[5:]))
    for model in (stack, stack.cells, stack.to_pandas()):
        assert evaluate("MC_AT", model, "Y") == y
        assert evaluate("MC_AT", model, column(["segment", "y", "y", "x"])) == y + y + x
        for name, *rest in (("MC_FORECAST", "a", 3), ("MC_STATIONARY",), ("MC_SIMULATE", 3, "a")):
            refused("MC_AT", name, model, *rest)
    refused("MC_AT", "MC_LOGLIK", states, stack)
    refused('"z" is not one of x, y', "MC_AT", stack, "z")
    steps = xm.mc_at(stack, ["y", "x"])
    expected = np.array(y[1][1:]) @ np.array([row[1:] for row in x[1:]])
    for varying in (steps, steps.cells, steps.to_pandas(), xm.mc_mle(steps.cells)):
        close(xm.mc_forecast(varying, "a", 2).cells[-1][1:], expected)
    assert stack.to_pandas().loc[("y", "b"), "a"] == y[2][1]


@pytest.mark.parametrize("name", ["MC_BOOTSTRAP", "MC_SUM_MOMENTS", "MC_TEST_VISITS"])
def test_two_closed_classes_get_advice_that_can_be_followed(name):
    given = dict(CATALOGUE[name].example)
    given[next(iter(given))] = labelled(["dry", "wet"], [[100, 0], [0, 100]])
    with pytest.raises(InputError, match="closed classes") as caught:
        evaluate(name, **given)
    assert not re.search("Give a .?start|: start:", str(caught.value))
    refused("Give a `start`", "MC_STATIONARY", np.eye(2))


@pytest.mark.parametrize("formula", CATALOGUE.values(), ids=CATALOGUE)
def test_messages_advise_only_arguments_that_the_formula_has(formula):
    rng, names = np.random.default_rng(7), {argument.name for argument in formula.arguments}
    for given in (trial(rng, formula) for _ in range(25)):
        try:
            if not any(type(x) is float and 1e5 < x < 1e9 for x in given.values()):
                evaluate(formula.name, **given)
        except InputError as error:
            assert set(re.findall(r"`(\w+)`", str(error))) <= names


def test_other_columns_beside_paths_are_no_channels():
    rows = zip(JOURNEYS, WON, LOST)
    sheet = [["user", "path", "conv", "value", "null"]]
    sheet += [
        [k, " > ".join(path), *won, 12.5 * k, *lost] for k, (path, won, lost) in enumerate(rows)
    ]
    assert evaluate("MC_REMOVAL", sheet, "conv", "null") == CREDIT
    refused('"null" is no step.*`nulls`', "MC_REMOVAL", sheet, "conv")
    refused("not all its columns", "MC_REMOVAL", [[k, *p] for k, p in enumerate(JOURNEYS)], WON)
    refused("one step or several", "MC_REMOVAL", ["ad / mail", "ad", "mail"], [1, 1, 1])


def test_a_sum_and_a_mean_under_amounts():
    rain = [0, 4.1, 12.7, 0.8, 0, 0, 2.3, 0, 9.4, 5.1, 20.3, 0, 3.3, 1.2, 0]
    for footer in ([sum(rain)], [None, sum(rain), sum(rain) / 15]):
        assert evaluate("RAIN_FIT", column(["mm", *rain, *footer])) == evaluate("RAIN_FIT", rain)


def test_a_state_called_total_beside_an_id_and_a_time():
    sheet = [["id", "m", "s"], [1, 1, "mild"], [1, 2, "part"], [2, 1, "part"], [2, 2, "Total"]]
    assert report("MC_READ", sheet, "id", "m")["moves"] == 2


def test_ranges_that_are_one_row_apart():
    refused("Select the same rows", "MC_COUNTS", column("aaabbb"), column(["id", 1, 1, 1, 2, 2]))
    refused("Select the same rows", "MC_COUNTS", ["status", *"aabbb"], [1, 1, 1, 2, 2, 2])


def test_more_ways_that_records_lie():
    close(body("MC_COUNTS", [[None, *row] for row in SHEET], "id", "month"), MOVES)
    twice = [*SHEET[:9], SHEET[0], *SHEET[9:]]
    close(body("MC_COUNTS", cut(twice, 2), cut(twice, 0), cut(twice, 1)), MOVES)
    subtotals = [["id", "s"], [1, "a"], [1, "b"], ["1 Count", 2], [2, "b"], [2, "a"]]
    refused("marks a subtotal", "MC_COUNTS", subtotals, "id")
    short_heading = [["id", "s", None], ["1", 1, "a"], ["2", 1, "b"], ["3", 2, "b"]]
    refused("may be no steps", "MC_COUNTS", short_heading, "id")
    refused("one number or two codes", "MC_COUNTS", column(["250.1", "250.10", "250.1"]))


def test_data_that_only_look_like_totals_headings_or_gaps():
    rain = [0, 0, 2, 0, 0, 3, 0, 1, 0, 0] * 3 + [30]
    assert len(xm.rain_states(rain)) == 31
    assert xm.mc_counts([1, 2, 2, 1, 2, "N"], times=range(6))[2, "N"] == 1
    assert "total or note left out" in repr(xm.mc_counts([*"abab" * 5, 20]))
    first_pair = [["new", "trial"], ["paid", "paid"], ["paid", "lost"]]
    refused("a heading or a state", "MC_COUNTS", first_pair, layout="pairs")
    assert body("MC_MLE", labelled("USN", [[4, 0, 0], [2, 4, 0], [6, 4, 0]]))[2] == [0.6, 0.4, 0]
    assert len(xm.mc_counts(list("++-+--"))) == len(xm.mc_counts(["K", "Na", "K"])) == 2
    rising = [["stock", "y"], *([3000 + 100 * k, k % 3] for k in range(8))]
    assert "mean:stock" in xm.hmm_fit(rising, 1, "normal").top
