"""Times each panel from the Enter key to its last redraw, in a real JupyterLab.

Those that take records are timed on their examples, on 2,000 rows and on 20,000.
"""

import statistics
import sys
import tempfile
from pathlib import Path

BENCHMARKS = Path(__file__).parent.resolve()
sys.path.append(str(BENCHMARKS.parent / "tests" / "harness"))
from lab_edits import EDITS  # noqa: E402
from real_lab import running_lab  # noqa: E402

WATCH = """panel => {
    panel.addEventListener("keydown", () => { window.began = performance.now() }, true);
    new MutationObserver(() => { window.ended = performance.now() }).observe(
        panel.querySelector(".xm-cards"), {subtree: true, childList: true, attributes: true});
}"""
# The formula whose input the panel takes, a cell of it, and entries that it may hold.
LARGER = {
    "chain": ("MC_MLE", "data", (3, 0), ["vowel", "consonant"], ""),
    "order": ("MC_ORDER", "data", (3, 0), ["dry", "wet"], ""),
    "rain": ("RAIN_FIT", "amounts", (3, 0), ["7", "0"], ""),
    "grid": ("DIRICHLET_SOLVE", "grid", (0, 2), ["3", "1"], ""),
    "network": ("NET_VOLTAGE", "network", (1, 2), ["3", "1"], ""),
    "immigration": ("IMMIGRATION_FIT", "data", (3, 0), ["3", "1"], ""),
    "hidden": ("HMM_FIT", "data", (3, 0), ["13", "31"], ""),
    "events": ("CTMC_FIT", "data", (1, 2), ["ill", "well"], 'observed="visits"'),
}


def median_redraw(lab, source, grid, place, entries):
    lab.open(*source)
    table = lab.page.get_by_role("grid", name=grid, exact=True)
    cell, times = table.locator('[data-at="{},{}"]'.format(*place)), []
    held = cell.inner_text() or " "
    # Typing what a cell already holds redraws nothing.
    entries = [next(entry for entry in entries if entry != held), held]
    lab.page.locator(".xm-panel").evaluate(WATCH)
    lab.page.wait_for_timeout(4000)
    for k in range(6):
        cell.click()
        lab.page.keyboard.type(entries[k % 2])
        lab.page.wait_for_timeout(100)
        lab.page.keyboard.press("Enter")
        lab.page.wait_for_function("window.ended > began && performance.now() - ended > 1000")
        times.append(lab.page.evaluate("ended - began"))
    return f"{statistics.median(times):.0f}"


def larger(lab, name, scale):
    if name == "strategy":
        grid, place, text, _ = EDITS[name]
        return median_redraw(
            lab, [f"%markov_panel {name} draws={1000 * scale}"], grid, place, [text]
        )
    if name not in LARGER:
        return ""
    formula, argument, place, entries, more = LARGER[name]
    source = [
        f"import sys; sys.path.append({str(BENCHMARKS)!r}); import sizes, xlmarkov.formulas as f",
        f"cells = sizes.arguments(f.CATALOGUE[{formula!r}], {scale})[{argument!r}]",
        f"%markov_panel {name} cells {more}",
    ]
    return median_redraw(lab, source, EDITS[name][0], place, entries)


with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
    print("| Panel | Example | Usual size | Ten times that |\n|---|---|---|---|")
    for name, (grid, place, text, _) in EDITS.items():
        times = [median_redraw(lab, [f"%markov_panel {name}"], grid, place, [text])]
        times += [larger(lab, name, scale) for scale in (1, 10)]
        print(f"| {name} | {' | '.join(times)} |", flush=True)
