"""No sequence of gestures breaks a panel, or leaves an answer that its cells do not give."""

import json
import random

import pytest

from xlmarkov import widgets
from xlmarkov.widgets import keeping
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.plots import drawn

TEXTS = ["", "", "0", "1", "2", "7", "0.5", "-1", "3%", "1e300", "a", "b", "dry", "#", "#N/A", "E"]
TEXTS += ["2024-01-03", "Total", "from", "id", "<i>", "TRUE"]
PASTES = [
    "a\nb\na\na\nb\nb\na\n",
    "3\n0\n2\n5\n4\n0\n0\n1\n2\n7\n",
    "\ta\tb\na\t0.5\t0.5\nb\t0.2\t0.8\n",
    "id\tday\tx\n1\t1\t2\n1\t2\t0\n1\t3\t2\n2\t1\t0\n2\t2\t2\n2\t3\t2\n",
    "from\tto\tconductance\na\tb\t1\nb\tc\t2\n",
    "0\t\t1\n\t#\t\n",
    "x, y\nz, w\n",
    "a\t1\nb\t0\n",
]


def gesture(rng, panel):
    control = rng.choice([each for each in panel.inputs.values() if each.name != "formula"])
    if not isinstance(control, Grid):
        entry = control._entry
        if hasattr(entry, "options"):
            entry.index = rng.randrange(len(entry.options))
        else:
            entry.value = rng.choice([text for text in TEXTS if text != "1e300"])
        return
    view = control.widget.view
    top, left = (rng.randrange(min(size, 5) + 1) * rng.randrange(2) for size in view["size"])
    request = {"top": top, "left": left, "bottom": top + (rng.random() < 0.2), "right": left}
    actions = ["fill"] * 6 + ["paste"] * 4 + ["undo", "redo", "clear", "paste again"]
    actions += view["actions"] + ["role"] * 3 * bool(view.get("roles"))
    request["action"] = rng.choice(actions)
    request["text"] = rng.choice(PASTES if request["action"] == "paste" else TEXTS)
    control.receive(request | {"column": left, "role": rng.choice([*view.get("offered", "x")])})


@pytest.mark.parametrize("name", sorted(set(widgets.__all__) - {"Panel"}))
def test_random_gestures(name, seeds=range(2)):
    for seed in seeds:
        rng, panel = random.Random(f"{name} {seed}"), getattr(widgets, name)()
        if name == "FormulaPanel":
            panel["formula"] = rng.choice(["MC_CI", "MC_FORECAST", "HMM_SPELLS", "NET_VOLTAGE"])
        for _ in range(25):
            gesture(rng, panel)
            assert panel.answer or panel.errors or panel.results
            for card in panel._shelf.cards.values():
                json.dumps([card.content, card._chart and drawn(card._chart, {})], allow_nan=False)
        fresh = getattr(widgets, name)()
        fresh.restore(keeping.decoded(keeping.encoded(panel.states())), True)
        fresh.refresh()
        assert (fresh.answer, fresh.errors) == (panel.answer, panel.errors)
        assert panel.title in panel.errors or panel._workbook()
