"""A model that compares strategies, from the tables that describe it."""

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.decisions.definitions import check_strategies, read_parameters, read_strategies
from xlmarkov.cells.decisions.lookups import Lookups
from xlmarkov.cells.decisions.model import Model
from xlmarkov.cells.decisions.transitions import Expressions, read_transitions
from xlmarkov.cells.tables.rewards import read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.cells.values.cell import Label, quoted
from xlmarkov.cells.values.words import mentions
from xlmarkov.core.chains.rewards import Timing, weights
from xlmarkov.errors import InputError

_COSTS = frozenset(["cost", "costs", "spend", "spending", "expense", "expenses"])
_EFFECTS = frozenset(
    [
        "qaly",
        "qalys",
        "utility",
        "utilities",
        "effect",
        "effects",
        "ly",
        "lys",
        "averted",
        "saved",
        "avoided",
    ]
)
_LOSSES = frozenset(["daly", "dalys", "deaths"])


def read_comparison(
    matrix: Range,
    start: Range,
    cycles: int,
    rewards: Range,
    parameters: Range,
    strategies: Range,
    discount: Range,
    timing: Timing,
    tables: Range,
) -> Model:
    named, options = read_parameters(parameters), read_strategies(strategies)
    given = read_transitions(matrix, {*named, *dict(options.columns)})
    table = read_rewards(rewards, given.states)
    amounts = list(table.cells())
    _require_cost_and_effect(table.names, any((c.number or 0) > 0 for _, k, c in amounts if k == 1))
    chances = given.cells() if isinstance(given, Expressions) else ()
    check_strategies(options, named, [*chances, *(cell for _, _, cell in amounts)])
    limits.require_cells("cycles", 4 * cycles * len(table.names) * len(options.labels))
    worth = weights(cycles, read_rates(discount, table.names), table.until, timing)
    cohort = read_amounts(start, given.origins)
    return Model(given, table, worth, cohort, None, named, options, Lookups(tables))


def _require_cost_and_effect(names: list[Label], positive: bool) -> None:
    """Columns in another order would give a plausible ratio of the wrong things."""
    if len(names) < 2:
        raise InputError("rewards: it needs two headed columns, the cost and then the effect.")
    cost, effect = names[:2]
    if mentions(cost, _EFFECTS) and not mentions(cost, _COSTS):
        raise InputError(
            f"rewards: {quoted(cost)} stands where the cost belongs. Put the cost first."
        )
    if mentions(effect, _EFFECTS):
        return
    if mentions(effect, _COSTS):
        raise InputError(
            f"rewards: {quoted(effect)} stands where the effect belongs. Put the whole cost first, "
            "the effect second, and any parts of the cost after them."
        )
    if mentions(effect, _LOSSES) and positive:
        raise InputError(
            f"rewards: more effect is taken to be better, but {quoted(effect)} is a loss. Give it "
            "a minus sign."
        )
