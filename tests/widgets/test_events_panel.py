import numpy as np
import pandas as pd
from helpers import close

import xlmarkov as xm
from benchmarks.calibration.events import ILLNESS, Study
from xlmarkov import samples, widgets
from xlmarkov.hosts.engine.recalculation import recalculate


def test_a_users_log_takes_nothing_from_the_example():
    panel = widgets.EventsPanel()
    assert "reaching D within 1 year" in panel.answer
    panel["data"] = [["firm", "date", "rating"], *samples.RATING_LOG[1:]]
    assert "missing or blank" in panel.errors["Matrix over the horizon"]
    panel["observed"] = "changes"
    assert "dated changes need it" in panel.errors["Matrix over the horizon"]
    panel["end"], panel["horizon"] = "2023-12-31", 3
    rates = xm.ctmc_fit(samples.RATING_LOG, "id", "date", "changes", end="2023-12-31", per="year")
    close(panel.results["Matrix over the horizon"], xm.mc_from_generator(rates, 3))


def test_visits_with_covariates(tmp_path):
    log = Study(ILLNESS, 100, "deaths", (1.03, 0.6)).log(np.random.default_rng(0))
    panel = widgets.EventsPanel(log, observed="deaths", covariates="age,plan")
    assert not panel.errors
    assert "reference values" in panel.answer
    panel["values"] = values = [["plan", "age"], ["gold", 70]]
    rates = xm.mc_at(xm.ctmc_fit(log, "id", "time", "deaths", covariates="age,plan"), values)
    close(panel.results["Matrix over the horizon"], xm.mc_from_generator(rates, 1))
    panel.export(path := tmp_path / "events.xlsx")
    assert not any(outcome.failure for outcome in recalculate(path.read_bytes(), "events"))


def test_the_unit_suits_the_stays():
    def answer(*times):
        rows = zip([1, 1, 2, 2], times, ["cart", "exit"] * 2)
        log = [["id", "t", "page"], *map(list, rows)]
        return widgets.EventsPanel(log, "id", "t", "changes", end="last").answer

    stamps = [f"2024-03-01 {time}" for time in ("09:00", "09:01", "10:00", "10:03")]
    assert "exit within 1 minute is 39.3% from cart" in answer(*stamps)
    assert "within 1 month" in answer("2024-01-01", "2024-03-01", "2024-01-15", "2024-02-20")
    assert "within 1 unit is 4.88%" in answer(36000, 36030, 40000, 40010)


def test_python_types_keep_their_meaning_in_the_grid():
    log = pd.DataFrame(
        {
            "id": [1, 1, 2, 2, 3, 3, 4],
            "t": pd.Timestamp("2024-03-01") + pd.to_timedelta([0, 6, 0, 12, 0, 3, 0], "h"),
            "state": list("abababa"),
            "site": pd.Categorical([1, 1, 2, 2, 3, 3, 3]),
        }
    )
    given = {"end": pd.Timestamp("2024-03-02"), "per": "hour"}
    for data, covariates in ((log, "site"), (log.drop(columns="site"), log.site)):
        panel = widgets.EventsPanel(data, "id", "t", "changes", covariates=covariates, **given)
        close(panel.results["Rates, with 95% intervals"]["estimate"], [1 / 27, 4.5, 2.25], 1e-6)
