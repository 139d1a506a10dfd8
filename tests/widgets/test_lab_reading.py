"""The panels' answers can be read, and are right, in a real JupyterLab."""

import re

import numpy as np
import pytest
from lab_edits import EDITS
from lab_gestures import Shown, copied
from playwright.sync_api import expect
from scipy import optimize

from xlmarkov import widgets

CLIPPED = """panel => [panel, ...panel.querySelectorAll(".xm-card, .xm-inputs, .xm-result")]
    .filter(box => box.scrollWidth > box.clientWidth + 2
        || box.getBoundingClientRect().right > innerWidth).map(box => box.textContent)"""


def test_every_panel_fits_900_pixels_and_follows_typing_pasting_and_undo(lab):
    lab.open(*(f"%markov_panel {name}" for name in EDITS), width=900)
    for number, (name, (grid, (row, column), text, title)) in enumerate(EDITS.items()):
        shown, twin = Shown(lab, number), getattr(widgets, f"{name.title()}Panel")()
        expect(shown.answer).to_contain_text(twin.answer)
        assert (name, shown.panel.evaluate(CLIPPED)) == (name, [])
        result = shown.card(title).locator(".xm-result")
        before = result.text_content()
        for paste in (False, True):
            shown.cell(row, column, grid).click()
            lab.paste(f"{text}\r\n") if paste else shown.keys.type(f"{text}\n")
            expect(result).not_to_have_text(before)
            shown.keys.press("Control+z")
            expect(result).to_have_text(before)
    expect(lab.page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)


def test_numbers_are_taken_as_typed_and_each_reward_has_its_rate(lab):
    lab.open("%markov_panel cohort")
    cohort = Shown(lab)
    cohort.paste(copied([["", "in", "out"], ["in", "90%", "10%"], ["out", 0, 1]]), "matrix")
    expect(cohort.answer).to_contain_text("With example start and rewards")
    cohort.type("50\n", 1, 1, "rewards")
    cohort.field("timing").select_option("start")
    cohort.enter("cycles", "120")

    def total(reward, rate):
        return f"{1000 * reward * sum((0.9 / (1 + rate)) ** k for k in range(120)):,.0f}"

    for text, rate in (("3%", 0.03), ("0.0029", 0.0029)):
        cohort.enter("discount", text)
        expect(cohort.answer).to_contain_text(
            f"120 cycles, the discounted totals are: cost {total(50, rate)}"
        )
        expect(cohort.field("discount")).to_have_value(text)
    cohort.press("Add reward")
    expect(cohort.cell(0, 2, "rewards")).to_have_text("reward 2")
    cohort.type("visits\n20\n", 0, 2, "rewards")
    expect(cohort.cell(1, 0, "own rates")).to_have_text("visits")
    cohort.type("1.5%\n", 1, 1, "own rates")
    cohort.type("member\n", 1, 0, "matrix")
    expect(cohort.cell(0, 0, "start")).to_have_text("member")
    expect(cohort.answer).to_contain_text(f"cost {total(50, 0.0029)}; visits {total(20, 0.015)}")
    cohort.enter("cycles", "many")
    expect(cohort.panel.locator(".xm-message", has_text="many")).to_have_count(1)
    expect(cohort.panel.locator(".xm-field", has_text="many")).to_contain_text("cycles:")


def test_nothing_is_cut_silently(lab):
    lab.open(
        "import numpy as np\n"
        "wide = np.ones((35, 35)); room = np.full((60, 60), np.nan); room[0], room[-1] = 0, 1\n"
        "big = [[None] * 301 for _ in range(301)]; big[0] = [0] * 301; big[-1] = [1] * 301\n"
        "big[151][:200] = '#' * 200\n"
        "x = np.random.default_rng(0).normal(size=50_000); x[31_337] = 40\n"
        "model = [['normal', 'a', 'b', 'mean', 'sd'], ['a', .9, .1, 0, 1], ['b', .1, .9, 0, 9]]",
        "%markov_panel formula MC_MLE wide",
        "%markov_panel grid room",
        "%markov_panel grid big",
        "%markov_panel hidden x model",
    )
    table = Shown(lab, 0)
    expect(table.card("Result")).to_contain_text("Columns 1 to 25 of 35")
    table.press("Right", table.card("Result"))
    table.press("Next", table.card("Result"))
    expect(table.card("Result")).to_contain_text("Rows 26 to 35 of 35")
    expect(table.card("Result").locator("td")).to_have_count(100)
    room = Shown(lab, 1)
    expect(room.card("Solution").locator(".xm-legend")).to_contain_text("0 1")
    place, value = re.fullmatch(
        r"[A-Z]+(\d+): (.*)", room.hover("Solution", 0.5, 0.4).inner_text()
    ).groups()
    assert float(value) == pytest.approx((int(place) - 1) / 59, 1e-5)
    walls = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
        .data.filter((level, k) => k % 4 === 2 && level < 150).length"""
    assert Shown(lab, 2).card("Solution").locator("canvas").evaluate(walls) == 50
    series = Shown(lab, 3)
    expect(series.card("Series by state")).to_contain_text("50,000 points, thinned")
    expect(series.hover("Series by state", 0.64, 0.06)).to_contain_text("step 31,338\nb: 40")


def test_a_network_with_long_names_parallel_edges_and_tiny_currents(lab):
    lab.open("%markov_panel network")
    network, (a, b, c) = Shown(lab), ("Substation north 1", "Substation north 2", "Ground")
    edges = [["from", "to", "resistance"], [a, b, 2000], [a, b, 6000], [b, c, 500]]
    network.paste(copied(edges), "network")
    network.paste(copied([[a, 1], [c, 0]]), "fixed")
    expect(network.answer).to_contain_text(f"between {a} and {c} is 2,000.")
    expect(network.card("Currents")).to_contain_text(f"{a}{b}0.000375{a}{b}0.000125")
    expect(network.card("Network")).to_contain_text(b)
    labels = network.card("Network").locator(".xm-halo")
    one, other = (labels.filter(has_text=text).bounding_box() for text in ("375", "125"))
    assert abs(complex(one["x"] - other["x"], one["y"] - other["y"])) > 14


def test_order_branching_and_immigration_on_other_data(lab):
    lab.open("%markov_panel order", "%markov_panel branching", "%markov_panel immigration")
    rng, marks = np.random.default_rng(5), [0, 1]
    for _ in range(600):
        marks.append(marks[-1] ^ marks[-2] ^ (rng.random() < 0.1))
    Shown(lab, 0).paste(copied([["no", "yes"][mark]] for mark in marks))
    expect(Shown(lab, 0).answer).to_contain_text("a chain of order 2")

    branching = Shown(lab, 1)
    branching.type("negbin(2.5, 0.16)\n", 0, 0, "offspring")
    root = optimize.brentq(lambda s: (1 + 2.5 / 0.16 * (1 - s)) ** -0.16 - s, 0, 0.999)
    expect(branching.answer).to_contain_text(f"dies out with chance {100 * root:.3g}%")
    branching.paste(copied([[2], [3], [7], [8]]), "sizes")
    expect(branching.answer).to_contain_text("a mean of 1.5 children")

    counts = [1000]
    for _ in range(300):
        counts.append(rng.binomial(counts[-1], 0.7) + rng.poisson(300))
    street = Shown(lab, 2)
    street.paste(copied([count] for count in counts))
    expect(street.answer).to_contain_text(re.compile(r"chance (6[5-9]|7[0-4]).*count is (99|1,00)"))
    plot = street.card("Likelihood contours").locator("svg svg")
    *curves, peak = sorted(
        (b for path in plot.locator("path").all() if (b := path.bounding_box()) and b["width"]),
        key=lambda box: -box["width"],
    )
    assert len(curves) == 3
    assert curves[-1]["width"] > 40
    for axis, size in (("x", "width"), ("y", "height")):
        assert curves[-1][axis] < peak[axis] < curves[-1][axis] + curves[-1][size]
