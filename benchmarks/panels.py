"""Times each panel from the Enter key to its last redraw, in a real JupyterLab."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests" / "harness"))
from lab_edits import EDITS
from real_lab import running_lab

WATCH = """panel => {
    panel.addEventListener("keydown", () => { window.began = performance.now() }, true);
    new MutationObserver(() => { window.ended = performance.now() }).observe(
        panel.querySelector(".xm-cards"), {subtree: true, childList: true, attributes: true});
}"""

with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
    print("| Panel | Median edit to redraw |\n|---|---|")
    for name, (grid, (row, column), text, _) in EDITS.items():
        lab.open(f"%markov_panel {name}")
        cell = lab.page.get_by_role("grid", name=grid, exact=True).locator(
            f'[data-at="{row},{column}"]'
        )
        entries, times = [text, cell.inner_text() or " "], []
        lab.page.locator(".xm-panel").evaluate(WATCH)
        lab.page.wait_for_timeout(2000)
        for k in range(8):
            cell.click()
            lab.page.keyboard.type(entries[k % 2])
            lab.page.wait_for_timeout(100)
            lab.page.keyboard.press("Enter")
            lab.page.wait_for_timeout(500)
            times.append(lab.page.evaluate("ended - began"))
        print(f"| {name} | {statistics.median(times):.0f} ms |", flush=True)
