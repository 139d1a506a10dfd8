"""The panels in a real JupyterLab, driven as a user would."""

import re
import sys
from html import unescape

import pytest
from conftest import lacking
from lab_edits import EDITS
from playwright.sync_api import expect
from real_lab import chromium, running_lab

from xlmarkov import widgets
from xlmarkov.hosts.calc import recalculate

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not chromium() or sys.platform == "win32":
        lacking("the browser tests need Chromium on the path, on Linux or macOS")
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        running.open(*(f"%markov_panel {name}" for name in EDITS))
        expect(running.page.locator(".xm-panel")).to_have_count(len(EDITS))
        yield running


def panel_of(lab, name):
    return lab.page.locator(".xm-panel").nth(list(EDITS).index(name))


def cell(panel, grid, row, column):
    return panel.get_by_role("grid", name=grid).locator(f'[data-at="{row},{column}"]')


def card(panel, title):
    return panel.locator(".xm-card").filter(
        has=panel.page.get_by_role("heading", name=title, exact=True)
    )


def shows(panel, twin, title):
    """The browser must show the numbers that the same panel gives in this process."""
    assert title in twin.results
    text = unescape(re.sub("<[^>]+>", "", twin._cards[title].children[-1].value))
    expect(card(panel, title).locator(".xm-result, .xm-drawing")).to_have_text(text)
    return text


@pytest.mark.parametrize("name", EDITS)
def test_type_paste_and_undo(lab, name):
    grid, (row, column), text, title = EDITS[name]
    panel, twin = panel_of(lab, name), getattr(widgets, f"{name.title()}Panel")()
    original, before = twin[grid], shows(panel, twin, title)
    edited = twin[grid]
    edited[row][column] = text
    for enter in (lambda: lab.page.keyboard.type(f"{text}\n"), lambda: lab.paste(f"{text}\r\n")):
        cell(panel, grid, row, column).click()
        enter()
        twin[grid] = edited
        assert shows(panel, twin, title) != before
        lab.page.keyboard.press("Control+z")
        twin[grid] = original
        shows(panel, twin, title)


def test_the_grid_feels_like_a_spreadsheet(lab):
    page, panel = lab.page, panel_of(lab, "chain")
    cells = page.locator(".jp-Cell").count()
    page.locator(".jp-InputPrompt").first.click()
    cell(panel, "data", 1, 1).click()
    page.keyboard.type("abdd\n")
    expect(cell(panel, "data", 1, 1)).to_have_attribute("aria-invalid", "true")
    expect(cell(panel, "data", 1, 1)).to_have_text("abdd")
    expect(panel.get_by_role("alert")).to_contain_text('"abdd" is not a number')
    expect(panel.locator(".xm-stale")).to_have_count(6)
    assert page.locator(".jp-Cell").count() == cells
    page.keyboard.press("ArrowUp")
    lab.paste("1\t3\t0\r\n2\t2\t4\r\n")
    expect(card(panel, "Transition matrix")).to_contain_text("dry0.2500.7500")
    expect(panel.locator(".xm-stale")).to_have_count(0)
    expect(cell(panel, "data", 3, 1)).to_have_text("64")
    for key in ("F2", "0", "Enter", "ArrowUp", "Shift+ArrowRight", "Shift+ArrowDown"):
        page.keyboard.press(key)
    expect(card(panel, "95% intervals")).to_contain_text("drydry10")
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()").split() == ["10", "3", "2", "2"]
    page.keyboard.press("Delete")
    expect(cell(panel, "data", 2, 2)).to_have_text("")
    page.keyboard.press("Control+z")
    expect(cell(panel, "data", 2, 2)).to_have_text("2")
    page.keyboard.press("Control+y")
    expect(cell(panel, "data", 2, 2)).to_have_text("")
    panel.get_by_role("button", name="Add state").click()
    expect(cell(panel, "data", 0, 4)).to_have_text("S4")
    panel.get_by_role("button", name="Remove state").click()
    expect(cell(panel, "data", 0, 2)).to_have_text("heavy")


def test_labels_stay_text_and_the_export_recalculates(lab):
    page, panel = lab.page, panel_of(lab, "chain")
    cell(panel, "data", 0, 0).click()
    page.keyboard.press("Control+a")
    lab.paste("\t<b>x</b>\t=1+1\r\n<b>x</b>\t1\t3\r\n=1+1\t1\t1\r\n")
    expect(card(panel, "Long run")).to_contain_text("<b>x</b>0.4=1+10.6")
    expect(card(panel, "Forecast")).to_contain_text("<b>x</b>")
    assert panel.locator("b").count() == 0
    with page.expect_download() as download:
        panel.get_by_role("button", name="Export to Excel").click()
    outcomes = list(recalculate(download.value.path().read_bytes(), "export"))
    assert outcomes[1].rows == [["<b>x</b>", pytest.approx(0.4)], ["=1+1", pytest.approx(0.6)]]


def test_upload_and_paging(lab):
    panel = panel_of(lab, "order")
    text = "Wind log\r\n\r\nday;wind\r\n" + "".join(f"{k};{'NNÉ'[k % 3]}\r\n" for k in range(60))
    upload = {"name": "wind.csv", "mimeType": "text/csv", "buffer": text.encode("utf-16")}
    panel.locator("input[type=file]").set_input_files(upload)
    expect(card(panel, "Models")).to_contain_text("chain240")
    panel.get_by_role("button", name="Next").click()
    expect(panel).to_contain_text("Rows 13 to 24 of 63")


def test_painting_and_fitting(lab):
    panel = panel_of(lab, "grid")
    panel.get_by_role("button", name="Wall").click()
    cell(panel, "grid", 3, 4).drag_to(cell(panel, "grid", 4, 4))
    expect(
        card(panel, "Solution").locator("text", has_text=re.compile(r"^0\.[1-9]"))
    ).to_have_count(0)
    panel = panel_of(lab, "hidden")
    panel.get_by_role("button", name="Fit", exact=True).click()
    expect(cell(panel, "model", 0, 1)).to_have_text("initial")
    expect(card(panel, "Summary")).to_contain_text("parameters5")


def test_the_server_wants_its_token_and_the_tour_is_copied(lab):
    stranger = lab.page.context.browser.new_context()
    assert stranger.request.get(f"{lab.url}/api/contents").status == 403
    assert (lab.folder / "xlmarkov-tour.ipynb").exists()
