import numpy as np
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
