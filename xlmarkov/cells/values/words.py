"""What headings and labels usually mean. Evidence in the cells comes first; these break ties."""

import re

from xlmarkov.cells.values.cell import Cell, tidy


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MISSING = frozenset(["NA", "N/A", "NaN", "nan", "null", "NULL", "<NA>", "\\N"])
"""How programs write a missing value."""
PERHAPS_MISSING = frozenset(["na", "n/a", "n.a.", "nan", "null", "-", "--", "?", "."])

_TOTAL = re.compile(
    r"(?:(?:grand|sub|row|col|column)[ _]?)?(?:total[es]?|totaal|totalt)"
    r"(?: (?:result|général|general|generale|geral))?|(?:row|col|column)[ _]?sums?"
    r"|summe|gesamt(?:summe|ergebnis)?|insgesamt|somme|eindtotaal|итого|всего|合計|合计|总计|総計|σ"
)
PERHAPS_TOTALS = _words("all sum n count margin overall mean average")

IDS = _words(
    "id ids pid uid key name subject person patient customer client user account acct loan firm "
    "company member respondent participant obligor site station"
)
CALENDAR = _words("date dates datetime timestamp year quarter month week day")
TIMES = CALENDAR | _words("time t period wave step cycle term semester hour visit")
DURATIONS = _words("years months weeks days hours")
STATES = _words("state states status rating grade class stage path paths journey")
EARLIER = frozenset(["prev", "previous", "prior", "lag", "lagged", "yesterday"])
LATER = frozenset(["next", "tomorrow", "following"])
ORIGINS = EARLIER | _words("from before origin source old start von de")
DESTINATIONS = LATER | _words("to after destination dest target new end nach vers naar")
COUNTS = _words("n count counts freq frequency number moves transitions anzahl")
AMOUNTS = _words("balance balances amount exposure ead weight weights revenue notional")
RAINFALL = _words("rain rainfall precip precipitation prcp ppt rr mm")

STARTS = frozenset(["start", "begin", "entry"])
CONVERSIONS = _words("conv conversion convert converted purchase sale")
NULLS = frozenset(["null", "none", "no conversion", "non-conversion", "no_conv", "exit", "lost"])
NEVER_ENTERED = STARTS | frozenset(["new", "trial", "prospect", "lead", "signup", "primary"])
NEVER_LEFT = (
    CONVERSIONS
    | NULLS
    | _words(
        "dead death died deceased d default defaulted nr wr withdrawn churn churned cancelled "
        "canceled closed prepaid repaid"
    )
)


def word(cell: Cell) -> str:
    """A cell as a keyword: trimmed and in lower case."""
    return " ".join(tidy(cell).casefold().split()) if isinstance(cell, str) else ""


def mentions(cell: Cell, words: frozenset[str]) -> bool:
    """Whether a heading such as `customer_id` or `CustomerId` holds one of the words."""
    if not isinstance(cell, str):
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)
    return not words.isdisjoint(re.findall(r"[^\W_]+", spaced.casefold()))


def names_amount(corner: Cell) -> bool:
    """Whether a table's corner says that it adds up amounts: `Sum of balance`."""
    return word(corner) in AMOUNTS or (word(corner)[:7] == "sum of " and mentions(corner, AMOUNTS))


def says_total(cell: Cell) -> bool:
    return bool(_TOTAL.fullmatch(word(cell).rstrip(": ")))


def says_subtotal(cell: Cell) -> bool:
    """Such as `Total`, `North Total` or `Total performing`."""
    return says_total(cell) or mentions(cell, frozenset(["total", "subtotal", "summe"]))


def hints_total(cell: Cell) -> bool:
    return says_total(cell) or word(cell).rstrip(": ") in PERHAPS_TOTALS


def skeleton(cell: Cell) -> str:
    """A label without its numbers, which `c001` and `c002` share."""
    return re.sub(r"\d+", "0", word(cell))
