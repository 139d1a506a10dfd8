"""Getting one's own data into the panels, in a real JupyterLab, by clipboard and upload."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from lab_gestures import STATUSES, Shown, chances, copied, customers, rainfall, regimes, workbook
from playwright.sync_api import expect


@pytest.fixture
def chain(lab):
    lab.open("%markov_panel chain")
    return Shown(lab)


def test_a_paste_replaces_the_example_and_a_second_replaces_the_first(chain):
    expect(chain.grid()).to_contain_text("Example")
    expect(chain.answer).to_contain_text("Example")
    for count in (300, 40):
        words = np.random.default_rng(count).choice(["cat", "dog", "eel"], count).tolist()
        chain.paste(copied([word] for word in words))
        expect(chain.grid()).to_contain_text(
            f"{count} rows, in the order given, {count - 1} transitions"
        )
        chain.shows_row(
            "Transition matrix", "dog", chances(pairwise(words), "dog", sorted({*words}))
        )
        expect(chain.panel).not_to_contain_text("Example")
    expect(chain.grid()).to_contain_text("It replaced 300 rows")
    chain.press("Undo")
    expect(chain.grid()).to_contain_text("300 rows, in")
    chain.press("Clear")
    expect(chain.cell(0, 0)).to_have_text("")
    expect(chain.panel.locator(".xm-message", has_text="blank")).to_have_count(1)

    labels = ["Paris, TX", "Rome, GA", "Rome, GA", "Paris, TX", "Rome, GA"]
    chain.paste(copied([label] for label in labels))
    chain.shows_row("Transition matrix", "Rome, GA", [0.5, 0.5])
    chain.press("Split into columns")
    expect(chain.cell(0, 1)).to_have_text("TX")

    table = [["Moves in 2026"], [], ["", "up", "down", "Total"], ["up", 30, 10, 40]]
    table += [["down", 5, 15, 20], ["Total", 35, 25, 60], [], [], []]
    chain.paste(copied(table))
    chain.shows_row("Transition matrix", "down", [0.25, 0.75])
    expect(chain.grid()).to_contain_text("A table of counts, 2 states, 60 transitions")


def test_records_are_read_by_id_and_time_and_the_columns_can_be_changed(chain):
    frame, moves = customers()
    chain.upload(frame.sample(frac=1, random_state=0).to_csv(index=False))
    expect(chain.grid()).to_contain_text("2,400 rows, 200 ids, monthly, 2,200 transitions")
    chain.shows_row("Transition matrix", "churned", [0, 1, 0])
    chain.shows_row("Transition matrix", "active", chances(moves, "active", STATUSES))
    for letter, role in zip("ABC", ("ids", "times", "data")):
        expect(chain.field(f"Column {letter} is")).to_have_value(role)
    chain.field("Column A is").select_option(label="ignored")
    message = chain.panel.locator(".xm-message", has_text="repeated within one sequence")
    expect(message).to_have_count(1)
    expect(message).to_contain_text('by a column marked "id"')

    pairs = pd.DataFrame(moves, columns=["before", "after"])[["after", "before"]]
    chain.upload(pairs.to_csv(index=False))
    expect(chain.grid()).to_contain_text("2,200 rows of from and to")
    chain.shows_row("Transition matrix", "paused", chances(moves, "paused", STATUSES))

    frame["region"], frame["balance"] = np.where(frame.id < 50, "north", "south"), frame.id + 0.5
    chain.upload(
        workbook(Notes=pd.DataFrame({"Read me": ["See the next sheet"]}), Log=frame), "a.xlsx"
    )
    chain.field("sheet").select_option("Log")
    expect(chain.grid()).to_contain_text("region, balance ignored")
    chain.field("Column D is").select_option(label="group")
    chain.field("group").select_option("north")
    chain.shows_row("Transition matrix", "active", chances(moves[:550], "active", STATUSES))
    chain.field("Column E is").select_option(label="weight")
    weighed = pd.DataFrame(moves[:550]).assign(w=np.arange(50).repeat(11) + 0.5)
    sums = weighed[weighed[0] == "active"].groupby(1).w.sum()
    chain.shows_row("Transition matrix", "active", sums / sums.sum())


def test_a_file_of_200_000_rows_and_over_10_megabytes(chain):
    frame, moves = customers(10_000, 20)
    frame["id"] = [f"customer number {k:030d}" for k in frame.id]
    text = frame.to_csv(index=False)
    assert len(text) > 11e6
    chain.upload(text)
    expect(chain.grid()).to_contain_text("200,000 rows, 10,000 ids, monthly, 190,000 transitions")
    chain.shows_row("Transition matrix", "active", chances(moves, "active", STATUSES))
    chain.cell(1, 2).click()
    chain.keys.press("Control+End")
    expect(chain.cell(200_000, 1)).to_have_text("2025-08")
    expect(chain.cell(0, 1)).to_have_text("month")


def test_rain_from_a_paste_and_from_dates_that_run_backwards_with_a_gap(lab):
    lab.open("%markov_panel rain")
    rain, frame = Shown(lab), rainfall()
    rain.paste(copied([mm] for mm in frame.rain))
    expect(rain.grid()).to_contain_text("365 rows, in the order given, 364 transitions")
    gapped = frame.drop(range(100, 110)).assign(tmax=12.5)
    rain.upload(gapped[::-1].to_csv(index=False, date_format="%d/%m/%Y"))
    expect(rain.grid()).to_contain_text(
        "355 rows, daily, 353 transitions; 1 transition lost at gaps"
    )
    wet = (frame.rain > 2).tolist()
    moves = [*pairwise(wet[:100]), *pairwise(wet[110:])]
    rain.enter("threshold", "2")
    expect(rain.card("Model")).to_contain_text("wet{:.4g}{:.4g}".format(*chances(moves, 1, (0, 1))))
    rain.enter("threshold", "0")
    rain.enter("days", "10")
    rain.enter("total", "37.5")
    totals = [frame.rain[k : k + 10].sum() for k in range(0, 356, 10) if k != 100]
    over = sum(total > 37.5 for total in totals)
    expect(rain.answer).to_contain_text("In 10 days, the chance of more than 37.5 is")
    expect(rain.answer).to_contain_text(f"{over} of 35 such periods")


def test_a_hidden_series_is_fitted_with_its_family_and_dates(lab):
    lab.open("%markov_panel hidden")
    hidden = Shown(lab)
    hidden.upload(regimes()[::-1].to_csv(index=False))
    expect(hidden.answer).to_contain_text("has been in S2 since 2023-07-04 (35 steps)")
    expect(hidden.answer).to_contain_text("normal model finds 4 spells")
    expect(hidden.card("Spells")).to_contain_text("S22023-04-102023-05-0425")
    expect(hidden.card("Series by state")).to_contain_text("May 2023")
    expect(hidden.hover("Series by state", 0.4, 0.12)).to_contain_text("date 2023-04-")
    box = hidden.card("Series by state").locator(".xm-plot").bounding_box()
    lab.page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 40)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 42)
    lab.page.mouse.up()
    expect(hidden.card("Series by state")).to_contain_text("2023-04-")
    hidden.press("Zoom out")
    expect(hidden.card("Series by state")).to_contain_text("Jul 2023")


def test_magics_take_columns_and_keywords_and_never_show_a_traceback(lab):
    states = ["A", "B", "C", "D", "E"]
    matrix = pd.DataFrame(0.6 * np.eye(5) + 0.08, states, states)
    lab.open(
        "import numpy as np, pandas as pd\n"
        f"m = pd.DataFrame({matrix.to_dict()}); start = pd.Series({{'C': 1000}})\n"
        "pay = pd.DataFrame({'cost': [500, 400, 300, 200, 100]}, list('EDCBA'))\n"
        "log = pd.DataFrame({'who': [1, 2] * 3, 'n': [3, 3, 2, 2, 1, 1], 'x': list('abaabb')})",
        '%markov_panel cohort m start pay cycles=3 discount=0 timing="start"',
        '%markov_panel chain log["x"] ids=log.who times=log.n',
        "%markov_panel chain log colour=1",
    )
    heads = sum(np.linalg.matrix_power(matrix, k)[2] for k in range(3))
    expect(Shown(lab).answer).to_contain_text(
        f"cost {1000 * heads @ [100, 200, 300, 400, 500]:,.0f}"
    )
    Shown(lab, 1).shows_row("Transition matrix", "b", [1, 0])
    last = lab.page.locator(".jp-CodeCell").nth(4)
    expect(last).to_contain_text("Its arguments are data, ids, times")
    expect(last).not_to_contain_text("Traceback")


def test_labels_stay_text(chain):
    chain.paste(copied([["", "<b>x</b>", "=1+1"], ["<b>x</b>", 1, 3], ["=1+1", 1, 1]]))
    expect(chain.card("Long run")).to_contain_text("<b>x</b>0.4=1+10.6")
    for title in ("Forecast", "State diagram"):
        expect(chain.card(title)).to_contain_text("<b>x</b>")
    assert chain.panel.locator("b").count() == 0


def test_the_server_wants_its_token_and_the_tour_is_copied(lab):
    stranger = lab.page.context.browser.new_context()
    assert stranger.request.get(f"{lab.url}/api/contents").status == 403
    assert (lab.folder / "xlmarkov-tour.ipynb").exists()
    assert "Compiling the formulas" in (lab.folder / "log").read_text()
