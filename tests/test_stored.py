"""What users stored with a release still opens, and means the same."""

import json

import pytest
from helpers import ROOT, close

from xlmarkov import evaluate
from xlmarkov.formulas import CATALOGUE

STORED = json.loads((ROOT / "tests" / "stored.json").read_text("utf-8"))


def test_arguments_keep_their_places():
    for name, released in (*STORED["signatures"].items(), *STORED["later signatures"].items()):
        arguments = CATALOGUE[name].arguments
        assert [each.name for each in arguments[: len(released.split())]] == released.split()
        assert not any(each.required for each in arguments[len(released.split()) :])


def test_every_signature_is_pinned():
    pinned = STORED["signatures"] | STORED["later signatures"]
    assert pinned == {n: " ".join(a.name for a in f.arguments) for n, f in CATALOGUE.items()}


@pytest.mark.parametrize("kind", STORED["blocks"])
def test_model_blocks_give_the_same_numbers(kind):
    call, result = STORED["blocks"][kind]
    close(evaluate(*call)[-1][-1], result)


@pytest.mark.parametrize("name", STORED["simulations"])
def test_a_seed_gives_the_same_simulation(name):
    """A stream depends on its model's class and fields, so renaming one would change it."""
    (formula, model, *others), ending = STORED["simulations"][name]
    if isinstance(model, str) and model in STORED["blocks"]:
        model = STORED["blocks"][model][0][2]
    cells = [cell for row in evaluate(formula, model, *others) for cell in row]
    assert cells[-len(ending) :] == pytest.approx(ending, abs=1e-6)
