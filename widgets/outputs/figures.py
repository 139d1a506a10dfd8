"""Numbers and readings in words."""

import math

from xlmarkov.cells.reading import Notes
from xlmarkov.cells.results.result import shown
from xlmarkov.cells.values.cell import Cell

_PACES = {
    "any": "at any times",
    "day": "daily",
    "weekday": "on weekdays",
    "half-year": "half-yearly",
}
_PACES |= {unit: f"{unit}ly" for unit in ("hour", "week", "month", "quarter", "year")}


def figure(cell: Cell, digits: int = 4) -> str:
    """To significant digits, so that a small number is never 0, nor a near certainty 1."""
    if not isinstance(cell, float) or not math.isfinite(cell):
        return shown(cell).replace("inf", "∞")
    if 10 ** (digits - 1) <= abs(cell) < 1e15:
        return f"{cell:,.0f}"
    while digits < 12 and 0 < cell < 1 - 1e-12 and f"{cell:.{digits}g}" == "1":
        digits += 1
    return f"{cell + 0.0:,.{digits}g}"


def percent(chance: float) -> str:
    if not math.isfinite(chance):
        return "undefined"
    if 0 < chance < 1e-6:
        return "under 0.0001%"
    if 1 - 1e-6 < chance < 1:
        return "over 99.9999%"
    digits = 3 + (math.ceil(-math.log10(1 - chance)) - 2 if 0.99 < chance < 1 else 0)
    return f"{100 * chance:.{digits}g}%"


def p_value(p: float) -> str:
    """A simulated one can be no smaller than 0.0001."""
    return "p ≤ 0.0001" if p <= 1e-4 else f"p = {p:.2g}"


def counted(count: float, thing: str) -> str:
    number = f"{count:,.0f}" if count % 1 == 0 else figure(count)
    return f"{number} {thing}{'' if count == 1 else 's'}"


def reading(notes: Notes, has_ids: bool, weights: list[str], ignored: list[str]) -> str:
    """Such as "2,400 rows, 200 ids, monthly, 2,200 moves"."""
    step, layout = notes["step"], notes["layout"]
    facts = [counted(notes["rows"], "row")]
    if layout in ("counts", "pairs"):
        kind = "A table of counts" if layout == "counts" else f"{facts[0]} of from and to"
        facts = [kind, counted(notes["states"], "state")]
    else:
        several = has_ids or notes["sequences"] > 1
        facts += [counted(notes["sequences"], "id" if has_ids else "sequence")] * several
        facts.append("in the order given" if step == "row" else _pace(step))
    facts += [counted(notes["moves"], "transition")] * (not weights or layout != "pairs")
    facts += [f"weighted by {name}" for name in weights]
    left_out = [f"{', '.join(ignored)} ignored"] * bool(ignored)
    return "; ".join([", ".join(facts), *notes.events, *left_out])


def _pace(step: str | float) -> str:
    return _PACES.get(step, f"every {step}") if isinstance(step, str) else f"in steps of {step:g}"
