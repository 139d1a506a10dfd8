"""Nothing that a user enters in a panel is lost, in a real JupyterLab."""

import io
import json
import re

import openpyxl
import pytest
from lab_gestures import Shown, copied, regimes
from playwright.sync_api import expect

from xlmarkov.hosts.engine.recalculation import recalculate

COUNTS = copied([["", "up", "down"], ["up", 3, 1], ["down", 2, 2]])
SLOW = """import pathlib, time
from xlmarkov.core import progress
from xlmarkov.core.hidden import fitting
real = fitting.fit
def held(*given):
    while pathlib.Path("hold").exists():
        progress.report(0.5)
        time.sleep(0.02)
    return real(*given)
fitting.fit = held"""


def restart(lab):
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


def run_again(lab):
    old = lab.page.locator(".xm-panel").first.element_handle()
    lab.command("notebook:run-all-cells")
    lab.page.wait_for_function("old => !old.isConnected", arg=old)


@pytest.mark.parametrize("minor", [4, 5])
def test_edits_survive_a_rerun_a_restart_and_reopening_until_reset(lab, minor):
    lab.open("%markov_panel chain", "%markov_panel chain", minor=minor)
    chain = Shown(lab, 1)
    chain.paste(COUNTS)
    chain.enter("steps", "120")
    chain.type("9", 1, 1)
    chain.keys.press("Control+s")
    chain.shows_row("Transition matrix", "up", [0.9, 0.1])
    lab.page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    assert json.loads((lab.folder / lab.notebook).read_text())["cells"][1]["outputs"]
    place = re.search(r"xlmarkov-edits/\S+json", chain.panel.inner_text())[0]
    assert "down" in (lab.folder / place).read_text()

    def renamed():
        name = f"copy of {lab.notebook}"
        (lab.folder / name).write_bytes((lab.folder / lab.notebook).read_bytes())
        lab.run(name)

    agains = [lambda: run_again(lab), lambda: (restart(lab), run_again(lab))]
    for again in [*agains, lambda: lab.run(lab.notebook), *[renamed] * (minor == 5)]:
        again()
        chain = Shown(lab, 1)
        expect(chain.panel).to_contain_text("Your edits are back")
        chain.shows_row("Transition matrix", "up", [0.9, 0.1])
        expect(chain.field("steps")).to_have_value("120")
        expect(Shown(lab, 0).cell(1, 1)).to_have_text("633")
    chain.press("Reset")
    chain.press("Undo reset")
    expect(chain.field("steps")).to_have_value("120")
    chain.press("Reset")
    expect(chain.cell(1, 1)).to_have_text("633")
    run_again(lab)
    expect(Shown(lab, 1).field("steps")).to_have_value("8")
    assert (lab.folder / place).exists() == (minor == 5)


def test_edits_never_override_other_data_and_a_dead_grid_takes_no_typing(lab):
    (source := lab.folder / "counts.json").write_text("[[1, 1], [1, 3]]")
    lab.open("import json\ncounts = json.load(open('counts.json'))", "%markov_panel chain counts")
    Shown(lab).type("7\n", 0, 0)
    expect(Shown(lab).panel).to_contain_text("Your edits are kept")
    for counts, first, news in ((2, "2", "other data"), (1, "7", "edits are back")):
        source.write_text(f"[[{counts}, 1], [1, 3]]")
        run_again(lab)
        expect(Shown(lab).panel).to_contain_text(news)
        expect(Shown(lab).cell(0, 0)).to_have_text(first)
    for stop in (restart, type(lab).shut_down):
        chain = Shown(lab)
        expect(chain.answer).to_contain_text("long run")
        stop(lab)
        chain.cell(0, 1).click()
        expect(chain.grid()).to_contain_text("kernel has stopped")
        chain.keys.type("55\n")
        expect(chain.cell(0, 1)).to_have_text("1")
        assert chain.grid().locator("td input").count() == 0
        if stop is restart:
            run_again(lab)


def test_the_grid_is_handled_like_a_spreadsheet(lab):
    lab.open("%markov_panel chain")
    chain, page = Shown(lab), lab.page
    cells = page.locator(".jp-Cell").count()
    page.locator(".jp-InputPrompt").first.click()
    chain.type("abdd\n", 1, 1)
    expect(chain.cell(1, 1)).to_have_attribute("aria-invalid", "true")
    expect(chain.panel.locator(".xm-message", has_text="abdd")).to_have_text(
        'data, cell B2: "abdd" is not a number. Mend or clear that cell.'
    )
    expect(chain.panel.locator(".xm-card .xm-stale")).to_have_count(6)
    assert page.locator(".jp-Cell").count() == cells

    chain.press("Clear")
    expect(chain.cell(0, 0)).to_have_text("")
    chain.type("\tup\tdown\nup\t3\t1\ndown\t2\t2\n", 0, 0)
    chain.shows_row("Transition matrix", "up", [0.75, 0.25])
    chain.type("rise\n", 0, 1)
    expect(chain.cell(1, 0)).to_have_text("rise")
    chain.press("Add state")
    expect(chain.cell(0, 3)).to_have_text("S3")
    expect(chain.grid()).to_contain_text("3 states, 8 transitions")
    chain.cell(3, 3).click()
    chain.press("Remove state")
    expect(chain.cell(2, 2)).to_have_class(re.compile("xm-active"))
    for key in ("F2", "0", "Enter", "ArrowUp", "Shift+ArrowLeft", "Shift+ArrowUp", "Control+c"):
        chain.keys.press(key)
    assert page.evaluate("navigator.clipboard.readText()").split() == ["3", "1", "2", "20"]
    for key, text in (("Delete", ""), ("Control+z", "20"), ("Control+y", "")):
        chain.keys.press(key)
        expect(chain.cell(2, 2)).to_have_text(text)

    chain.press("Clear")
    expect(chain.cell(0, 0)).to_have_text("")
    days = ["sun", "sun", "fog"] * 10
    chain.type("".join(f"{day}\n" for day in days), 0, 0)
    expect(chain.grid()).to_contain_text("30 rows, in the order given, 29 transitions")
    chain.shows_row("Transition matrix", "sun", [0.5, 0.5])
    expect(chain.panel.get_by_role("button", name=re.compile("state"))).to_have_count(0)
    chain.keys.press("Control+a")
    chain.keys.press("Control+c")
    page.wait_for_function("navigator.clipboard.readText().then(text => text.includes('fog'))")
    page.wait_for_timeout(300)
    assert page.evaluate("navigator.clipboard.readText()").split() == days


def test_a_lattice_is_resized_and_painted_and_its_drift_follows(lab):
    lab.open("%markov_panel grid")
    lattice = Shown(lab)
    lattice.paste(copied([[0, None, None, None, 1]]), "grid")
    expect(lattice.answer).to_contain_text("from C1 ends on a 1 with chance 50%")
    lattice.press("E", lattice.grid("drift"))
    lattice.cell(0, 1, "drift").drag_to(lattice.cell(0, 3, "drift"))
    expect(lattice.answer).to_contain_text(f"{100 * (1 - 0.2**2) / (1 - 0.2**4):.3g}%")
    lattice.cell(0, 1, "grid").click()
    lattice.press("Remove column")
    expect(lattice.grid("drift").locator("td")).to_have_text(["", "E", "E", ""])
    lattice.press("Undo", lattice.grid("grid"))
    expect(lattice.grid("drift").locator("td")).to_have_text(["", "E", "E", "E", ""])
    lattice.enter("rows", "3")
    expect(lattice.grid("drift").locator("td")).to_have_count(15)
    lattice.enter("sweeps", "5000")
    expect(lattice.answer).to_contain_text(re.compile(r"5,000 sweeps, .* up to (0|\S+e-1\d) from"))


def test_the_formula_panel_explains_and_keeps_what_was_pasted(lab):
    lab.open("%markov_panel formula")
    panel = Shown(lab)
    expect(panel.panel).to_contain_text("Fills the row of a state that was never left")
    panel.paste(COUNTS)
    panel.shows_row("Result", "up", [0.75, 0.25])
    choices = panel.panel.locator(".xm-picker select[size]")
    for words, name in (("long run share", "MC_STATIONARY"), ("standard error", "MC_CI")):
        panel.field("search").fill(words)
        option = choices.locator("option", has_text=f"{name}:")
        expect(choices.locator("option", has_text="MC_READ")).to_have_count(0)
        choices.select_option(label=option.inner_text())
        expect(panel.answer).to_contain_text(name)
    expect(panel.card("Result")).to_contain_text("upup30.75")
    expect(panel.field("level")).to_have_attribute("placeholder", "0.95")
    run_again(lab)
    expect(Shown(lab).card("Result")).to_contain_text("upup30.75")


def test_a_fit_outlasts_edits_and_an_export_lines_up_and_loads_back(lab):
    lab.open(SLOW, "%markov_panel hidden", "%markov_panel hidden")
    hidden, hold, frame = Shown(lab), lab.folder / "hold", regimes()
    hold.touch()
    hidden.upload("Daily sales\n\n" + frame.to_csv(index=False))
    expect(hidden.panel).to_contain_text("Fitting")
    hidden.type("11\n", 3, 1)
    hidden.press("Export to Excel")
    hidden.press("Cancel")
    expect(hidden.panel).to_contain_text("Cancelled")
    outcomes = list(recalculate(hidden.export(), "export"))
    assert {"HMM_VITERBI", "HMM_SPELLS"} <= {re.search(r"\w+", o.formula)[0] for o in outcomes}

    hidden.press("Fit")
    expect(hidden.panel).to_contain_text("Fitting")
    hidden.type("12\n", 3, 1)
    with lab.page.expect_download() as download:
        hidden.press("Export to Excel")
        hold.unlink()
    expect(hidden.answer).to_contain_text("normal model finds 4 spells")
    content = download.value.path().read_bytes()
    book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    rows = {row[0]: row[1:4] for row in book["Data"].iter_rows(values_only=True)}
    assert [rows[day][2] for day in ("2023-04-09", "2023-04-10")] == ["S1", "S2"]
    assert rows["2023-03-01"][0] == 12
    assert len(book["Charts"]._charts) >= 4
    assert not any(outcome.failure for outcome in recalculate(content, "export"))

    other = Shown(lab, 1)
    other.upload(content, "hidden.xlsx")
    expect(other.answer).to_contain_text(hidden.answer.inner_text())
    expect(other.card("Summary")).to_have_text(hidden.card("Summary").text_content())
