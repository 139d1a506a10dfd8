import numpy as np
import pandas as pd
import pytest
from helpers import CORNER, body, case, close, labelled, refused, values

from xlmarkov import evaluate, mc_counts

CLEAN = labelled("ab", [[1, 2], [3, 0]])


@pytest.mark.parametrize(
    "table",
    [
        [[None, "b", "a"], ["a", 2, 1], ["b", None, 3]],
        [
            ["Moves", None, None],
            [None] * 3,
            [None, " A", "b "],
            ["a", "1", 2],
            [None] * 3,
            ["b", 3, ""],
        ],
        [
            ["Count of x", "Column Labels", None, None],
            ["Row Labels", "a", "b", "Grand Total"],
            ["a", 1, 2, 3],
            ["b", 3, None, 3],
            ["Grand Total", 4, 2, 6],
        ],
        [["to \\ from", "a", "b"], ["a", 1, 3], ["b", 2, 0]],
        [["a", "b"], [1, 2], [3, 0]],
        [["a", 1, 2], ["b", 3, 0]],
        [*CLEAN, [None] * 3, ["Source: our files", None, None]],
        pd.crosstab(np.array(list("aaabbb")), np.array(list("abbaaa")), margins=True),
        pd.DataFrame({"from": ["a", "b"], "b": [2, np.nan], "a": [1, 3]}),
    ],
)
def test_tables_as_people_lay_them_out(table):
    assert mc_counts(table).cells == CLEAN


def test_bare_in_bare_out():
    assert evaluate("MC_MLE", [[1, 3], [2, 2]]) == [[0.25, 0.75], [0.5, 0.5]]
    close(evaluate("MC_STATIONARY", [[None, 1], [1, None]]), [[0.5], [0.5]])


def test_blank_corner_among_numbers():
    assert evaluate("MC_COUNTS", [[None, 0, 1], [0, 5, 6], [1, 7, 8]])[0] == [CORNER, 0, 1]
    assert evaluate("MC_COUNTS", [[None, 4, 5], [6, None, 7], [8, 9, None]])[0] == [0, 4, 5]
    refused("labels or entries", "MC_COUNTS", [[None, 1, 2], [1, None, 7], [2, 9, None]])


def test_bad_tables():
    refused("share no label", "MC_COUNTS", labelled("ab", [[1, 2], [3, 4]], left="xy"))
    refused('"a" is repeated', "MC_COUNTS", labelled("ab", [[1, 2], [3, 4]], left="aa"))
    refused("total is 9", "MC_COUNTS", [*CLEAN, ["Total", 9, 2]])
    refused('row 3, column 2: "-3" is negative', "MC_COUNTS", labelled("ab", [[1, 2], [-3, 4]]))
    noted = labelled(["a", "b", "c", "note"], [[1, 2, 3, "x"]] * 3)
    refused('row 2, column 5: "x" is not a number', "MC_COUNTS", noted)
    refused("must be square", "MC_COUNTS", [[1, 2, 3], [4, 5, 6]])
    refused("decimal comma or a thousands", "MC_COUNTS", labelled("ab", [["1,234", 2], [3, 4]]))


def test_numbers_stored_as_text():
    for row in (["25%", "75 %"], ["0,25", "0,75"], [" .25", "7.5e-1"]):
        close(values("MC_STATIONARY", labelled("ab", [row, row])), [0.25, 0.75])
    assert body("MC_COUNTS", labelled("ab", [["1,234", "1,000.5"], [3, 4]]))[0] == [1234, 1000.5]


def test_rounded_percentages_are_rescaled():
    given, expected = case("rounded")
    law = values("MC_STATIONARY", labelled(given["states"], given["percent"]))
    close(law, expected["stationary_if_rows_rescaled"], 1e-12)
    close(values("MC_POWER", [[0.9284, 0.07163], [0.5, 0.5]], 1), [0.07163 / 1.00003, 0.5])
    refused("row 1 sums to 0.99,", "MC_STATIONARY", [[0.5, 0.49], [0.5, 0.5]])
    refused("row 1 sums to 0.9991", "MC_STATIONARY", [[0.5001, 0.499], [0.5, 0.5]])
    refused("counts.*MC_MLE", "MC_STATIONARY", CLEAN)


def test_column_convention_is_stated_never_guessed():
    given, expected = case("columns")
    refused(
        '"open" sums to 0.9.*columns do', "MC_STATIONARY", labelled(given["states"], given["grid"])
    )
    declared = labelled(given["states"], given["grid"], "to \\ from")
    assert values("MC_STATIONARY", declared) == expected["stationary"]


def test_state_without_a_row_is_absorbing():
    assert values("MC_STATIONARY", labelled("ab", [[0.9, 0.1]])) == [0, 1]


def test_starts():
    matrix = labelled("abc", np.eye(3).tolist())
    for start in (
        [["c", 3], ["a", 1]],
        [["c", "a"], [75, 25]],
        {"a": 0.25, "C": 0.75},
        [["state", "n"], ["a", 1], ["c", 3]],
    ):
        assert values("MC_STATIONARY", matrix, start) == [0.25, 0, 0.75]
    refused("wrong order", "MC_STATIONARY", matrix, [0.25, 0, 0.75])
    refused("sums to 0.9", "MC_STATIONARY", matrix, {"a": 0.4, "b": 0.5})
    assert values("MC_STATIONARY", np.eye(3), [0.25, 0, 0.75]) == [0.25, 0, 0.75]


@pytest.mark.parametrize(
    "label", ["Total Result", "Summe", "N", "Row sum", "Totals", "All", "Razem", "Σ"]
)
def test_totals_under_any_name(label):
    rows = [[None, "a", "b", label], ["a", 90, 10, 100], ["b", 30, 50, 80], [label, 120, 60, 180]]
    leading = [[row[0], row[3], *row[1:3]] for row in (rows[0], rows[3], *rows[1:3])]
    for table in (rows, rows[:3], [row[:3] for row in rows], leading):
        assert body("MC_MLE", table) == body("MC_NORMALIZE", table) == [[0.9, 0.1], [0.375, 0.625]]
    chances = [rows[0], ["a", 0.9, 0.1, 1], ["b", 0.1, 0.9, 1]]
    close(values("MC_STATIONARY", chances, [["a", 3], ["b", 1], [label, 4]]), [0.5, 0.5])
    close(values("MC_VALUE", chances, [["a", 3], ["b", 3], [label, 6]], 1), [6, 6])


def test_a_state_that_happens_to_add_up_is_no_total():
    absorbing = labelled(["a", "b", "out"], [[0.3, 0.2, 0.5], [0.1, 0.4, 0.5]])
    assert values("MC_STATIONARY", absorbing) == [0, 0, 1]
    small = labelled(["AA", "bb", "Ab"], [[1, 1, 2], [1, 1, 2], [2, 2, 4]], None)
    refused('"Ab" could be a state, or the total', "MC_COUNTS", small)
    assert len(body("MC_COUNTS", small, states=["AA", "bb", "Ab"])) == 3
    assert len(body("MC_COUNTS", labelled("SEN", [[1, 2, 3], [2, 2, 4], [5, 1, 1]]))) == 3


def test_a_pivot_in_percent_of_row():
    pivot = [
        ["Row Labels", "a", "b", "Grand Total"], ["a", "90.00%", "10.00%", "100.00%"],
        ["b", "20.00%", "80.00%", "100.00%"], ["Grand Total", "66.67%", "33.33%", "100.00%"],
    ]  # fmt: skip
    sized = [[None, "a", "b", "N"], ["a", 90, 10, 431], ["b", 20, 80, 77]]
    for table in (pivot, sized):
        close(values("MC_STATIONARY", table), [2 / 3, 1 / 3])


def test_one_state_under_two_names_is_asked_about():
    chances = [[0.85, 0.12, 0.03], [0.1, 0.7, 0.2]]
    for left in (["well", "ill"], ["well", "sik", "dead"]):
        matrix = labelled(["well", "sick", "dead"], [*chances, [0, 0, 1]], left=left)
        refused('and column "sick" could be one state or two', "MC_STATIONARY", matrix)
    turned = labelled(
        ["dead", "well", "sick"],
        [[0.03, 0.85, 0.12], [0.2, 0.1, 0.7], [1, 0, 0]],
        left=["well", "ill", "dead"],
    )
    refused("could be one state or two", "MC_STATIONARY", turned)
    funnel = labelled(["paid", "lost"], [[6, 4], [9, 1]], left=["trial", "paid"])
    assert len(body("MC_COUNTS", funnel)) == 3


def test_a_first_reward_is_never_a_heading():
    chain = labelled(["well", "ill"], [[0.9, 0.1], [0.5, 0.5]])
    right = evaluate("MC_COHORT", chain, "well", 9, [["well", 1200], ["ill", 3000]])
    for cost in ("$1200", "$1,200", "1200 €", "£1,200.00"):
        assert evaluate("MC_COHORT", chain, "well", 9, [["well", cost], ["ill", 3000]]) == right
    for cost in ("1,200", "1200 USD", "about 1200"):
        refused("row 1, column 2", "MC_COHORT", chain, "well", 9, [["well", cost], ["ill", 3000]])


def test_a_matrix_under_numbered_headings():
    for top in ([0, 1], ["0", "1"], [1, 2]):
        law = evaluate("MC_STATIONARY", [top, [0.9, 0.1], [0.2, 0.8]])
        assert [label for label, _ in law] == list(map(int, top))
        close([share for _, share in law], [2 / 3, 1 / 3])
    assert evaluate("MC_MLE", [[0, 1], [9, 1], [2, 8]])[1] == [0, 0.9, 0.1]


def test_a_list_of_moves():
    for a, b in ((1, 2), ("a", "b")):
        moves = [[a, a, 90], [a, b, 10], [b, a, 20]]
        for table in (
            [["from", "to", "n"], *moves],
            [["Moves", None, None], ["Count", "To", "From"], *(row[::-1] for row in moves)],
            [["from", "to", "n"], [a, a, 45], [a, a, 45], *moves[1:], ["Total", None, 120]],
            pd.DataFrame(moves, columns=["from_state", "to_state", "size"]),
        ):
            assert body("MC_COUNTS", table) == [[90, 10], [20, 0]]
        assert body("MC_COUNTS", [["from", "to", "w"], *moves], weights="w") == [[90, 10], [20, 0]]
    assert body("MC_COUNTS", moves) == [[90, 10], [20, 0]]
    refused(
        '"year" could count the transitions or not', "MC_COUNTS", [["from", "to", "year"], *moves]
    )
    chances = [["from", "to", "probability"], ["a", "a", 0.5], ["a", "b", 0.25], ["a", "c", 0.25]]
    close(body("MC_ABSORB", chances), [[0.5, 0.5]])
    refused("listed twice", "MC_ABSORB", [*chances, chances[-1]])


def head_counts(years):
    matrix = np.array([[0.9, 0.1], [0.2, 0.8]])
    return [
        [year, *([100, 900] @ np.linalg.matrix_power(matrix, k))] for k, year in enumerate(years)
    ]


YEARS = head_counts(range(2015, 2022))


@pytest.mark.parametrize(
    "table",
    [
        [["year", "a", "b"], *YEARS[::-1]],
        [["year", "a", "b"], *YEARS[:3], *YEARS[4:]],
        [["Census", "a", "b"], *head_counts(range(1951, 2012, 10))],
        [["Census", "a", "b"], *YEARS[:3:-1], *YEARS[2::-1]],
        [
            ["Shares", None, None],
            [None, "a", "b"],
            *head_counts(["Nov 23", "Dec 23", "Jan 24", "Feb 24"])[::-1],
        ],
        [["Stichtag", "a", "b"], *head_counts([45292, 45323, 45352, 45383])],
        [["year", "a", "b", "Alle"], *([*row, 1000] for row in YEARS)],
        [list(line) for line in zip([None, "a", "b"], *YEARS[::-1])],
        [["a", "b"], *(row[1:] for row in YEARS)],
        pd.DataFrame(YEARS, columns=["Census", "a", "b"])[::-1],
        pd.DataFrame(YEARS, columns=["Census", "a", "b"]).set_index("Census").drop(2018)[::-1],
    ],
)
def test_head_counts_by_period(table):
    fitted = evaluate("MC_FROM_TOTALS", table)
    assert fitted[0] == [CORNER, "a", "b"]
    close([row[1:] for row in fitted[1:]], [[0.9, 0.1], [0.2, 0.8]], 1e-6)


def test_head_counts_whose_first_column_is_in_doubt():
    table = [["x", "a", "b"], [1990, 500, 70], [2001, 620, 95], [2007, 690, 150], [2030, 700, 300]]
    refused("periods or a state", "MC_FROM_TOTALS", table)
    assert len(body("MC_FROM_TOTALS", table, "rows")) == 3
    named = [["a", "b", "when"], *([*row[1:], row[0]] for row in YEARS[::-1])]
    close(body("MC_FROM_TOTALS", named, "when"), [[0.9, 0.1], [0.2, 0.8]], 1e-6)


@pytest.mark.parametrize("headings", [["current", "previous"], ["grade_2024", "grade_2023"]])
def test_a_list_with_the_later_state_first(headings):
    rows = [["a", "a", 9], ["b", "a", 1], ["a", "b", 2], ["b", "b", 8]]
    assert body("MC_COUNTS", [[*headings, "n"], *rows]) == [[9, 1], [2, 8]]
    pairs = [row[:2] for row in rows for _ in range(row[2])]
    assert body("MC_COUNTS", [headings, *pairs], layout="pairs") == [[9, 1], [2, 8]]
    frame = pd.DataFrame(pairs, columns=["to", "from"])
    close(mc_counts(pd.crosstab(frame["to"], frame["from"])), [[9, 1], [2, 8]])


def test_lists_as_pivot_tables_give_them():
    top, a, b = ["from", "to", "n"], [["a", "a", 9], ["a", "b", 1]], [["b", "a", 2], ["b", "b", 8]]
    for subtotal in (lambda s: [s, "Total", 10], lambda s: [f"{s} Total", None, 10]):
        rows = [top, *a, subtotal("a"), *b, subtotal("b"), ["Grand Total", None, 20]]
        assert body("MC_COUNTS", rows) == [[9, 1], [2, 8]]
    refused("row 3.*origin is blank", "MC_COUNTS", [top, a[0], [None, "b", 1], *b])


def test_a_total_among_the_states_is_refused():
    shares = [
        [None, "a", "b", "Total", "Share"],
        ["a", 90, 10, 100, 0.25],
        ["b", 60, 240, 300, 0.75],
    ]
    refused('"Total" is a total among', "MC_MLE", shares)
    inner = labelled(["A", "B", "Total good", "D"], [[80, 10, 90, 2], [5, 60, 65, 9]])
    refused('"Total good" is a total among', "MC_MLE", inner)


def test_one_state_under_two_names_in_any_order():
    moves = {"ill": [0.1, 0.7, 0.2], "well": [0.85, 0.12, 0.03]}
    ends = ["well", "sick", "dead"]
    listed = [[a, b, p] for a, row in moves.items() for b, p in zip(ends, row)]
    for matrix in (
        labelled(ends, moves.values(), left=list(moves)),
        [["from", "to", "p"], *listed],
    ):
        refused('row "ill" and column "sick"', "MC_ABSORB", matrix)
    funnel = labelled(["paid", "lost"], [[0.3, 0.7], [0.9, 0.1]], left=["trial", "paid"])
    assert body("MC_ABSORB", funnel) == [[1], [1]]


@pytest.mark.parametrize("heading", ["Year", "Census"])
def test_head_counts_with_their_periods_last(heading):
    table = [["a", "b", heading], *([*row[1:], row[0]] for row in YEARS[::-1])]
    close(body("MC_FROM_TOTALS", table), [[0.9, 0.1], [0.2, 0.8]], 1e-6)
