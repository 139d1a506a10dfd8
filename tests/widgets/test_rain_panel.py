"""The Rain panel's seasons."""

import pandas as pd
from helpers import close
from lab_gestures import rainfall

import xlmarkov as xm
from xlmarkov import widgets


def test_by_month_from_a_first_date(tmp_path):
    record = rainfall(1100)
    panel = widgets.RainPanel(record, groups="month", first_date="2025-07-01", total=50)
    fit = xm.rain_fit(record, groups="month")
    assert not panel.errors
    assert "start on 2025-07-01" in panel.answer
    assert "of 3 such periods" in panel.answer
    close(panel.results["Moments"], xm.rain_moments(fit, 30, "2025-07-01"))
    close(panel.results["Seasons"]["total"], xm.rain_seasons(fit)["total"])
    panel.export(tmp_path / "rain.xlsx")
    loaded = widgets.RainPanel()
    loaded.load(tmp_path / "rain.xlsx")
    assert loaded.answer == panel.answer
    pasted = widgets.RainPanel(fit.to_pandas(), first_date="2025-07-01")
    close(pasted.results["Moments"], panel.results["Moments"])
    panel["group"] = "Mar"
    close(panel.results["Moments"], xm.rain_moments(xm.mc_at(fit, "Mar"), 30))
    assert "in the record" not in panel.answer
    panel["seasons"] = None
    close(panel.results["Moments"], xm.rain_moments(xm.rain_fit(record), 30))


def test_a_column_of_stations():
    north, south = (rainfall(seed=k).assign(place=name) for k, name in enumerate("NS"))
    panel = widgets.RainPanel(pd.concat([north, south], ignore_index=True), groups="place")
    assert not panel.errors
    assert "all together" in panel.answer
    panel["group"] = "S"
    close(panel.results["Model"], xm.rain_fit(south[["date", "rain"]]), 1e-9)
