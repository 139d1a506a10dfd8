"""The words of a hidden model."""

import re
from dataclasses import dataclass, field

from xlmarkov.cells.models.blocks import ModelBlock
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.words import word
from xlmarkov.core.hidden.families import FAMILIES, Emission
from xlmarkov.core.switching.model import SwitchingRegression
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Naming:
    """`family` names one family, or one for each series. `symbols` are empty for numbers."""

    family: str
    states: States
    series: States
    symbols: tuple[States, ...] = ()
    covariates: Drivers = field(default_factory=Drivers)
    regressors: Drivers = field(default_factory=Drivers)
    shared: tuple[str, ...] = ()
    """The parameters that are common to all states."""
    regression: SwitchingRegression | None = None

    def symbols_of(self, series: int) -> States | None:
        return self.symbols[series] or None if self.symbols else None

    @property
    def shared_note(self) -> str:
        return f"shared: {', '.join(self.shared)}" * bool(self.shared)


def listed_words(text: str | None) -> list[str]:
    return [word(each) for each in re.split("[,;]", text or "") if each.strip()]


def shared_in(block: ModelBlock) -> list[str]:
    """What the corner says is shared."""
    found = re.search(r"(?:\(|; )shared: ([^;)]*)", word(block.transitions.corner))
    return listed_words(found and found[1])


def read_family(text: str) -> str:
    """One name, or a list of those that differ, as a block's corner spells it."""
    names = listed_words(text)
    if not names or (unknown := [name for name in names if name not in FAMILIES]):
        wrong = unknown[0] if names else text
        raise InputError(f'family: "{wrong[:30]}" is not a choice. Use {", ".join(FAMILIES)}.')
    if len(set(names)) > 1 and any(FAMILIES[name].joint for name in names):
        raise InputError('family: "mvnormal" covers all the series at once. Give it alone.')
    return ", ".join(names[:1] if len(set(names)) == 1 else names)


def families_of(family: str) -> tuple[type[Emission], ...]:
    return tuple(FAMILIES[name] for name in listed_words(family))
