from helpers import close

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.widgets import StrategyPanel


def test_own_tables_give_the_formulas_answer_and_say_on_what_terms():
    given = samples.PREVENTION | {"cycles": 30}
    panel = StrategyPanel(**given)
    assert "Over 30 cycles, undiscounted" in panel.answer
    for discount in (None, {"cost": 0.06, "QALY": 0.015}, 0.02):
        panel["discount"] = discount
        expected = xm.mc_compare(**given, discount=discount, threshold=20_000)
        close(panel.results["Strategies"]["net_benefit"], expected["net_benefit"])
    assert "discounted at 2% a cycle" in panel.answer
    panel["threshold"] = 1000
    assert "the best strategy is usual care; it is the cheapest" in panel.answer


def test_with_no_limits_or_distributions_the_comparison_still_shows():
    panel = StrategyPanel(parameters=[row[:2] for row in samples.PREVENTION["parameters"]])
    assert "the best strategy is drug" in panel.answer
    assert set(panel.errors) == {"Tornado", "Cost-effectiveness plane", "Acceptability"}
