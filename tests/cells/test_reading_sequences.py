import datetime
import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import CORNER, body, case, close, column, data_column, joined, refused, report

from xlmarkov import evaluate, mc_counts

LONG = ["dry", "wet", "wet"] * 12


def counts(data, *args, **kwargs):
    return body("MC_COUNTS", column(data), *args, **kwargs)


def test_snoqualmie_counts_by_year():
    wet, year, date = (data_column("snoqualmie_january.csv", h) for h in ("wet", "year", "date"))
    assert (
        body("MC_COUNTS", wet, year)
        == body("MC_COUNTS", wet, None, date)
        == [[186, 123], [128, 643]]
    )
    assert body("MC_COUNTS", wet) == [[189, 135], [136, 655]]


def test_no_move_crosses_a_gap_or_a_join():
    given, expected = case("gaps")
    assert body("MC_COUNTS", *joined(given["sequences"])) == expected["counts"]
    assert body("MC_COUNTS", given["sequences"], layout="rows") == expected["counts"]


def test_cells_from_com():
    given, expected = case("cells")
    rows = evaluate("MC_COUNTS", column(given["column"]))
    assert [row[1:] for row in rows[1:]] == expected["counts_if_error_cells_are_missing"]
    assert repr(rows[0][1:]) == "[1, 2]"
    refused("row 2: it holds the error #DIV/0!", "MC_COUNTS", column([1, "#DIV/0!", 2]))


def test_never_left():
    given, expected = case("never-left")
    arguments = (*joined(given["sequences"]), None, given["declared_states"])
    assert body("MC_COUNTS", *arguments) == expected["counts"]
    close(body("MC_MLE", *arguments), [row or [None] * 4 for row in expected["rows"].values()])
    assert body("MC_MLE", *arguments, "absorb")[3] == [0, 0, 0, 1]
    assert body("MC_MLE", *arguments, "uniform")[2] == [0.25] * 4
    close(
        body("MC_MLE", *arguments, "absorb", 1)[1:], [[1 / 7, 3 / 7, 1 / 7, 2 / 7], *np.eye(4)[2:]]
    )
    refused('row "paused" is undefined.*absorb', "MC_STATIONARY", evaluate("MC_MLE", *arguments))


def test_labels():
    assert evaluate("MC_COUNTS", column([1, "1", 1.0, " 10 ", 2]))[0] == [CORNER, 1, 2, 10]
    assert evaluate("MC_COUNTS", np.array(["c", "B", "a10", "a2"]))[0][1:] == [
        "a2",
        "a10",
        "B",
        "c",
    ]
    assert evaluate("MC_COUNTS", column(["Dry", "wet", "Dry", "DRY ", "dry"]))[0][1:] == [
        "Dry",
        "wet",
    ]
    refused('"AA" and "Aa" differ only in case', "MC_COUNTS", column(["AA", "Aa", "AA"]))
    assert counts(["AA", "Aa", "AA"], states=["Aa", "AA"]) == [[0, 1], [1, 0]]
    assert counts([True, "TRUE", False, "false"]) == [[1, 0], [1, 1]]
    refused('row 3: "-" could be a state or a missing', "MC_COUNTS", column([1, 2, "-", 1]))
    refused('row 2: "c" is not one of a, b', "MC_COUNTS", column("aca"), states=["a", "b"])
    refused("Or add it to", "MC_COUNTS", column("aca"), states=["a", "b"])


def test_headings():
    assert (
        counts(["state", 1, 2, 1]) == counts(["Survey", None, "state", 1, 2, 1]) == [[0, 1], [1, 0]]
    )
    assert evaluate("MC_COUNTS", column(["sky", *LONG]))[0] == [
        f"{CORNER} (heading: sky)",
        "dry",
        "wet",
    ]
    assert counts(["Weather in the year", "sky", *LONG, None, ""]) == counts(LONG)
    refused("a heading or a state", "MC_COUNTS", column(["sky", *LONG[:9]]))
    refused('heading or the state "dry"', "MC_COUNTS", column(["Dry", *LONG]))
    assert len(counts(["fog", *LONG], states=["dry", "wet", "fog"])) == 3
    assert len(counts(["fog", *LONG], column([7] * 37))) == 3
    assert len(counts(["sky", "dry", "wet"], column(["id", 7, 7]))) == 2
    assert (
        len(mc_counts(np.array(["fog", *LONG]))) == len(mc_counts(pd.Series(["fog", *LONG]))) == 3
    )


def test_shuffled_panel_equals_counting_by_hand():
    rng = np.random.default_rng(1)
    records = [
        (i, t, int(rng.integers(3))) for i in range(9) for t in range(20) if rng.random() < 0.8
    ]
    state = {(i, t): s for i, t, s in records}
    expected = np.zeros((3, 3))
    for i, t, s in records:
        if (i, t + 1) in state:
            expected[s, state[i, t + 1]] += 1
    ids, times, states = rng.permutation(records).T
    close(mc_counts(states, ids, 5 * times), expected)
    close(counts(states.tolist(), column(f"id{i}" for i in ids), column(times.tolist())), expected)


MONTHS = [
    datetime.date(2023, 11, 30),
    datetime.date(2023, 12, 31),
    datetime.date(2024, 1, 31),
    datetime.date(2024, 3, 31),
]


@pytest.mark.parametrize(
    "times",
    [
        MONTHS,
        [day.toordinal() - 693594 for day in MONTHS],
        *(
            [day.strftime(form) for day in MONTHS]
            for form in ("%d/%m/%Y", "%m/%d/%y", "%b %Y", "%Y-%m")
        ),
        [202311, 202312, 202401, 202403],
        [20231230, 20231231, 20240101, 20240103],
        ["2023Q3", "2023Q4", "2024Q1", "2024Q3"],
        ["2024-01-04", "2024-01-05", "2024-01-08", "2024-01-10"],
        ["2020-07-01", "2021-07-01", "2022-07-01", "2024-07-01"],
        ["01/02/2024", "01/03/2024", "01/04/2024", "01/06/2024"],
        [45000 + hour / 24 for hour in (1, 2, 3, 5)],
        [0.1, 0.2, 0.3, 0.5],
    ],
)
def test_times_with_one_step_skipped(times):
    assert counts([1, 1, 2, 2], None, column(times)) == [[1, 1], [0, 0]]
    assert counts(["s", 1, 1, 2, 2], None, column(["when", *times])) == [[1, 1], [0, 0]]


def test_bad_ids_and_times():
    data = column([1, 2, 1])
    refused("times, row 3.*repeated", "MC_COUNTS", data, None, [1, 2, 2])
    refused("irregular", "MC_COUNTS", data, None, [0, 2, 5])
    refused('row 2: "soon" is not a time', "MC_COUNTS", data, None, ["2024-01-01", "soon", 3])
    refused("day-first", "MC_COUNTS", data, None, ["01/02/2024", "02/02/2024", "01/03/2024"])
    refused("ids: it has 2 rows but data has 3", "MC_COUNTS", data, [1, 1])
    refused("ids, row 2: it is missing", "MC_COUNTS", data, [1, None, 1])
    cav = (data_column("cav_panel.csv", heading) for heading in ("state", "id", "years"))
    refused("irregular", "MC_COUNTS", *cav)


def test_layouts_agree():
    given, expected = case("multi_sequence")
    rows = [list(sequence) for sequence in given["sequences"]]
    moves = [[a, b] for row in rows for a, b in itertools.pairwise(row)]
    for data, layout in [
        (rows, "rows"),
        ([[f"t{k}" for k in range(8)], *rows], "rows"),
        ([list(range(2001, 2009)), *rows], "rows"),
        ([list("wxyz"), *map(list, zip(*rows))], "columns"),
        ([["from", "to"], *moves], "pairs"),
        (column(" > ".join(row) for row in rows), "paths"),
    ]:
        assert body("MC_COUNTS", data, layout=layout) == expected["counts"]
    close(list(report("MC_INITIAL", rows, layout="rows").values()), expected["initial"])
    close(body("MC_MLE", rows, layout="rows"), expected["P_row_stochastic"])
    refused("like an id", "MC_COUNTS", [[k, *row] for k, row in enumerate(rows)], layout="rows")


def test_weights_groups_and_order():
    assert counts(["a > b", "b > a > b"], layout="paths", weights=[2, 5]) == [[0, 7], [5, 0]]
    stacked = evaluate("MC_COUNTS", column("aabba"), groups=column(["w", "w", "s", "s", "s"]))
    assert stacked == [
        [f"{CORNER} (w)", "a", "b"], ["a", 1, 1], ["b", 0, 0],
        [f"{CORNER} (s)", "a", "b"], ["a", 0, 0], ["b", 1, 1],
    ]  # fmt: skip
    assert evaluate("MC_MLE", stacked, unvisited="absorb")[3:5] == [stacked[3], ["a", 1, 0]]
    second = evaluate("MC_COUNTS", column("aabab"), order=2)
    assert second[1:] == [["a > a", 0, 1], ["a > b", 1, 0], ["b > a", 0, 1]]
    assert evaluate("MC_COUNTS", second) == second
    assert body("MC_COUNTS", second, order=1) == [[0, 2], [1, 0]]
    assert len(mc_counts(np.random.default_rng(0).integers(50, size=500), order=20)) == 481
