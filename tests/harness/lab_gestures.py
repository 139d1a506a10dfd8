"""A panel in the browser, as a user handles it, and data that are not the examples."""

import io
from collections import Counter

import numpy as np
import pandas as pd
from playwright.sync_api import expect

expect.set_options(timeout=45_000)
STATUSES = ["active", "churned", "paused"]


class Shown:
    def __init__(self, lab, number=0):
        self.lab, self.page, self.keys = lab, lab.page, lab.page.keyboard
        self.panel = lab.page.locator(".xm-panel").nth(number)
        self.answer = self.panel.locator(".xm-answer")
        expect(self.panel.locator(".xm-card").first).to_be_visible()

    def grid(self, name="data"):
        table = self.page.get_by_role("grid", name=name, exact=True)
        return self.panel.locator(".xm-grid").filter(has=table)

    def cell(self, row, column, grid="data"):
        return self.grid(grid).locator(f'[data-at="{row},{column}"]')

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.panel.locator(".xm-card").filter(has=heading)

    def press(self, name, within=None):
        (within or self.panel).get_by_role("button", name=name, exact=True).click()

    def paste(self, text, grid="data", at=(0, 0)):
        self.cell(*at, grid).click()
        self.lab.paste(text)

    def type(self, text, row, column, grid="data"):
        self.cell(row, column, grid).click()
        for k, words in enumerate(text.split("\t")):
            if k:
                self.keys.press("Tab")
            self.keys.type(words)

    def upload(self, content, name="mine.csv", grid="data"):
        content = content.encode() if isinstance(content, str) else content
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.grid(grid).locator("input[type=file]").set_input_files(file)

    def field(self, name):
        return self.panel.get_by_label(name, exact=True)

    def enter(self, name, text):
        self.field(name).fill(text)
        self.keys.press("Enter")

    def export(self):
        with self.page.expect_download() as download:
            self.press("Export to Excel")
        return download.value.path().read_bytes()

    def shows_row(self, title, label, values):
        """A row of a card's table, to the four digits shown."""
        cells = [label, *(f"{value:,.4g}" for value in values)]
        rows = self.card(title).locator("tr:not(:first-child), tr:has(td)")
        row = rows.filter(has=self.page.locator(":first-child").get_by_text(label, exact=True))
        expect(row.filter(has_text="".join(cells))).to_have_count(1)

    def hover(self, title, across, down):
        """The tip at a share of the way across and down a chart."""
        plot = self.card(title).locator(".xm-plot")
        box = plot.bounding_box()
        plot.hover(position={"x": across * box["width"], "y": down * box["height"]})
        return plot.get_by_role("tooltip")


def copied(rows):
    """As Excel puts cells on the clipboard."""
    return "".join("\t".join("" if c is None else str(c) for c in row) + "\r\n" for row in rows)


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for title, frame in sheets.items():
            frame.to_excel(writer, sheet_name=title, index=False)
    return content.getvalue()


def chances(moves, origin, states):
    counts = Counter(end for start, end in moves if start == origin)
    return [counts[state] / counts.total() for state in states]


def customers(ids=200, months=12, seed=1):
    """Nobody comes back from churned. The rows go by id, then month."""
    rng, states = np.random.default_rng(seed), np.zeros((ids, months), int)
    for month in range(1, months):
        steps = rng.choice(3, ids, p=[0.8, 0.12, 0.08])
        states[:, month] = np.where(states[:, month - 1] == 2, 2, steps)
    names = np.array(["active", "paused", "churned"])[states]
    dates = pd.period_range("2024-01", periods=months, freq="M").astype(str)
    frame = pd.DataFrame(
        {"id": np.arange(ids).repeat(months), "month": np.tile(dates, ids), "status": names.ravel()}
    )
    return frame, list(zip(names[:, :-1].ravel(), names[:, 1:].ravel()))


def rainfall(days=365, seed=2):
    rng, wet = np.random.default_rng(seed), [False]
    for _ in range(days - 1):
        wet.append(rng.random() < (0.6 if wet[-1] else 0.2))
    amounts = np.round(np.array(wet) * (0.1 + rng.gamma(0.9, 9, days)), 1)
    return pd.DataFrame({"date": pd.date_range("2021-01-01", periods=days), "rain": amounts})


def regimes(lengths=(40, 25, 60, 35), seed=3):
    """Levels so far apart that the spells are beyond doubt."""
    level = np.repeat([10.0, 50.0] * (len(lengths) // 2), lengths)
    values = np.round(level + np.random.default_rng(seed).normal(0, 2, len(level)), 2)
    return pd.DataFrame({"date": pd.date_range("2023-03-01", periods=len(level)), "sales": values})
