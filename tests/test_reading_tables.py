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
