"""Clean data in disguise give the clean answer or a refusal, and never another answer."""

import csv
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from fuzzing import pick

import xlmarkov as xm
from xlmarkov.files import sources

LABELS = [["dry", "wet"], ["AAA", "BB", "C", "D"], [0, 1], [1, 2, 3], ["in arrears", "é", "paid"]]
HEADINGS = [["id", "date", "state"], ["Kunde", "Stichtag", "Lage"], ["A b", "C d", "E f"]]
TOTALS = ["Total", "Grand Total", "Summe", "N", "Row sum", "Razem", "Totaal", "合計"]
SPELLINGS = {
    "D": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%d %b %Y", "%Y%m%d",
          "%d%m%Y", "%y%m%d", "%b %d", "%d.%m", "%Y-%m-%d 09:00", "serial", "date"],
    "MS": ["%Y-%m", "%b %Y", "%m/%Y", "%Y%m", "%Y.%m", "%d/%m/%Y", "%m/%d/%Y", "%b-%y", "serial"],
    "ME": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "serial", "date"],
    "W": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%G-W%V", "serial"],
    "YS": ["%Y", "FY%Y", "%d/%m/%Y"],
}  # fmt: skip


def spelled(days, form):
    if form in ("serial", "date"):
        return list((days - pd.Timestamp("1899-12-30")).days if form == "serial" else days.date)
    return list(days.strftime(form))


def through_a_file(rng, rows, reference=""):
    csv.writer(text := io.StringIO(), delimiter=pick(rng, ",;\t|")).writerows(rows)
    return sources.read_table(text.getvalue().encode(pick(rng, ["utf-8-sig", "utf-16"])), "a.csv")


def under_a_title(rng, rows):
    blank = [None] * (len(rows[0]) - 1)
    titles = [[pick(rng, ["Report", "March 2024", "Our data, by month"]), *blank], [None, *blank]]
    return titles[: rng.integers(3)] + rows


def disguised_records(rng):
    labels, frequency = pick(rng, LABELS), pick(rng, list(SPELLINGS))
    start = pd.Timestamp("2001-01-01") + pd.Timedelta(days=int(rng.integers(8000)))
    days = pd.date_range(start, periods=int(rng.integers(6, 40)), freq=frequency)
    times, moves, rows = spelled(days, pick(rng, SPELLINGS[frequency])), {}, []
    missing = pick(rng, [0, 0, 0.05])
    for member in range(rng.integers(1, 7)):
        path = [pick(rng, labels) if rng.random() >= missing else None for _ in days]
        rows += [[f"c{member}", time, s] for time, s in zip(times, path) if s is not None]
        for move in itertools.pairwise(path):
            moves[move] = moves.get(move, 0) + (None not in move)
    rows = pick(rng, [rows, rows[::-1], [rows[k] for k in rng.permutation(len(rows))]])
    headings, order = pick(rng, HEADINGS), rng.permutation(3)
    if rng.random() < 0.25:
        frame = pd.DataFrame(rows, columns=headings).iloc[:, order].sample(frac=1, random_state=rng)
        named = dict(zip(("ids", "times"), headings))
        indexed = frame.set_index(headings[:2])
        return moves, pick(
            rng, [{"data": frame, **named}, {"data": indexed, **named}, {"data": indexed}]
        )
    closing = [[pick(rng, TOTALS), None, len(rows)]] * (rng.random() < 0.3)
    sheet = under_a_title(rng, [[row[k] for k in order] for row in (headings, *rows, *closing)])
    sheet = through_a_file(rng, sheet) if rng.random() < 0.5 else sheet
    if rng.random() < 0.5:
        return moves, {"data": sheet, "ids": headings[0], "times": headings[1]}
    names = np.array(["ids", "times", "data"])[order]
    return moves, {name: [[row[k]] for row in sheet] for k, name in enumerate(names)}


def disguised_table(rng):
    labels = pick(rng, LABELS)
    counts = rng.integers(pick(rng, [4, 60, 5000]), size=(len(labels),) * 2) + np.eye(
        len(labels), dtype=int
    )
    moves = {(a, b): counts[i, j] for i, a in enumerate(labels) for j, b in enumerate(labels)}
    if rng.random() < 0.25:
        rows = [[a, b, int(n)] for (a, b), n in moves.items()]
        rows = [
            ["from", "to", pick(rng, ["n", "count", "x"])],
            *(rows[k] for k in rng.permutation(len(rows))),
        ]
    else:
        down, across = rng.permutation(len(labels)), rng.permutation(len(labels))
        counts, left, top = (
            counts[np.ix_(down, across)],
            [labels[k] for k in down],
            [labels[k] for k in across],
        )
        if rng.random() < 0.5:
            counts, top = np.column_stack([counts, counts.sum(axis=1)]), [*top, pick(rng, TOTALS)]
        if rng.random() < 0.5:
            counts, left = np.vstack([counts, counts.sum(axis=0)]), [*left, pick(rng, TOTALS)]
        if rng.random() < 0.2:
            return moves, {"data": pd.DataFrame(counts, left, top)}
        rows = [[pick(rng, [None, "from \\ to", "Row Labels"]), *top]]
        rows += [[label, *row] for label, row in zip(left, counts.tolist())]
    rows = under_a_title(rng, rows)
    return moves, {"data": through_a_file(rng, rows) if rng.random() < 0.5 else rows}


@pytest.mark.parametrize("disguised", [disguised_records, disguised_table])
def test_the_clean_answer_or_a_refusal(disguised, capsys, trials=600, seed=0):
    refusals = 0
    for trial in range(trials):
        moves, given = disguised(np.random.default_rng([seed, trial]))
        try:
            counts = xm.mc_counts(**given)
        except xm.InputError:
            refusals += 1
            continue
        found = {(a, b): counts[a, b] for a in counts.left for b in counts.top if counts[a, b]}
        assert found == {move: n for move, n in moves.items() if n}, trial
        assert set(counts.top) <= {state for move in moves for state in move}, trial
    with capsys.disabled():
        print(f"\n{disguised.__name__}: {refusals / trials:.1%} of {trials} refused")
    assert refusals <= 0.05 * trials
