"""One declaration draws a result in matplotlib, in a workbook and in a panel."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import close
from lab_gestures import regimes
from matplotlib import dates
from matplotlib.figure import Figure

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.charts.plots import Plot, Trace
from xlmarkov.charts.thinning import thinned_grid, thinned_trace
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets.outputs.plots import drawn
from xlmarkov.workbooks.page import Page
from xlmarkov.workbooks.writer import workbook

LEVELS = [["normal", "a", "b", "mean", "sd"], ["a", 0.9, 0.1, 10, 2], ["b", 0.1, 0.9, 50, 2]]


@pytest.mark.parametrize("name", [n for n, f in CATALOGUE.items() if f.category != "Help"])
def test_every_result_but_a_report_has_its_chart_everywhere(name):
    example = CATALOGUE[name].example
    given = {k: Input(k, v) if isinstance(v, list) else v for k, v in example.items()}
    call = Call(name, **given)
    result = call.table
    if isinstance(call.value, float) or (result.values.dtype == object and result.left):
        with pytest.raises(xm.InputError, match="no chart"):
            result.plot()
        return
    axes = Figure().subplots()
    assert result.plot(axes) is axes
    assert axes.has_data()
    json.dumps(drawn(result.chart, {}), allow_nan=False)
    if isinstance(result.chart, Plot):
        page = Page("Sheet", "Title")
        for each in (*(v for v in given.values() if isinstance(v, Input)), call):
            page.add("cells", each)
        page.chart("chart", call)
        book = openpyxl.load_workbook(io.BytesIO(workbook([page])), data_only=True)
        chart = book["Sheet"]._charts[0]
        series = [each for part in chart._charts for each in part.series]
        found = []
        for each in series:
            title, area = (each.yVal or each.val).numRef.f.split("!")
            cells = book[title.strip("'")][
                area.replace("$", "")
                + ":" * (":" not in area)
                + area.replace("$", "") * (":" not in area)
            ]
            found.append(
                [np.nan if type(c.value) is str else c.value for row in cells for c in row]
            )
        for trace in result.chart.traces:
            drawn_y = trace.y - (result.chart.base or 0)
            assert any(
                len(y) == len(trace.y) and np.allclose(y, drawn_y, equal_nan=True) for y in found
            )


def test_a_series_is_drawn_in_order_of_time_with_breaks_at_gaps():
    frame = regimes().drop(range(50, 55))
    shuffled = frame.sample(frac=1, random_state=0)
    line = (
        xm.hmm_split(shuffled.sales, LEVELS, times=shuffled.date).plot(Figure().subplots()).lines[0]
    )
    x, y = line.get_xydata().T
    close(x[~np.isnan(y)], dates.date2num(frame.date))
    close(y[~np.isnan(y)], frame.sales)
    assert np.isnan(y[50:55]).all()


def test_labels_stay_text_in_charts():
    names = ["$x^{$", "=A!B1", "_hidden"]
    matrix = [["", *names], *([name, 0.5, 0.25, 0.25] for name in names)]
    axes = xm.mc_forecast(matrix, names[0], 3).plot(Figure().subplots())
    axes.figure.savefig(io.BytesIO())
    assert len(axes.get_legend().texts) == 3


def test_thinning_keeps_spikes_and_walls():
    rng = np.random.default_rng(0)
    for _ in range(30):
        y = rng.normal(size=rng.integers(2_000, 9_000))
        y[rng.random(len(y)) < 0.3] = np.nan
        y[rng.integers(len(y), size=2)] = 40, -40
        thin = thinned_trace(Trace("", "line", np.arange(len(y)), y), 300)
        assert (len(thin.y) <= 301, np.nanmin(thin.y), np.nanmax(thin.y)) == (True, -40, 40)
        values = np.ones(rng.integers(150, 400, 2))
        walls = np.zeros(values.shape, bool)
        values[rng.integers(50), 7], values[100, rng.integers(150)] = 9, -9
        walls[rng.integers(150), rng.integers(150)] = True
        shown, blocked, _ = thinned_grid(values, walls, 100)
        assert (shown.min(), shown.max(), blocked.sum()) == (-9, 9, 1)


def test_the_command_saves_a_chart_and_overwrites_nothing(run, tmp_path):
    command = ("run", "MC_FORECAST", "{0.9,0.1;0.5,0.5}", 1, 5, "--plot")
    assert run(*command, "a.png")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in run(*command, "a.png")[2]
    assert run(*command, "a.png", "--force")[0] == run(*command, "a.SVG")[0] == 0
    assert ".png, .svg, .pdf" in run(*command, "a.docx")[2]
    assert "no chart" in run("run", "BRANCH_EXTINCTION", "poisson(2)", "--plot", "b.png")[2]


def test_tables_have_pandas_habits():
    matrix = xm.mc_normalize(samples.WEATHER)
    frame, plain = matrix.to_pandas(), np.asarray(matrix)
    assert matrix.loc["dry", "wet"] == matrix.T.loc["wet", "dry"] == 0.398
    close(matrix @ matrix, xm.mc_power(matrix, 2))
    close(xm.mc_stationary(matrix) @ matrix, xm.mc_stationary(matrix))
    close(matrix @ [1, 0], plain[:, 0])
    close(1 - matrix / 2, 1 - plain / 2)
    close((frame.iloc[::-1, ::-1] - matrix).abs().max(), [0, 0])
    close(matrix @ pd.Series({"wet": 1, "dry": 0}), plain[:, 1])
    close(xm.mc_stationary(matrix.round(1)), [1 / 3, 2 / 3])
    intervals = (100 * xm.mc_ci([[1, 2], [3, 4]])).round(1)
    assert intervals.iloc[1][["from", "to", "estimate"]].tolist() == [1, 2, 66.7]
    assert xm.mc_test_independence(samples.ONEGIN).round(1)["df"] == 1
