"""A model that compares strategies, from the tables that describe it."""

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.decisions.definitions import check_strategies, read_parameters, read_strategies
from xlmarkov.cells.decisions.lookups import Lookups
from xlmarkov.cells.decisions.model import Model
from xlmarkov.cells.decisions.transitions import Expressions, read_transitions
from xlmarkov.cells.models.kinds import Process
from xlmarkov.cells.models.kinds.markov import MarkovChain
from xlmarkov.cells.tables.rewards import is_near, read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.cells.values.cell import Kind, Label, quoted
from xlmarkov.cells.values.words import mentions
from xlmarkov.cells.values.written import Written, written
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.chains.rewards import Timing, weights
from xlmarkov.errors import InputError

_COSTS = frozenset(["cost", "costs", "spend", "spending", "expense", "expenses"])
_AVERTED = frozenset(["averted", "saved", "avoided", "prevented", "gained", "free"])
_EFFECTS = _AVERTED | {"qaly", "qalys", "utility", "utilities", "effect", "effects", "ly", "lys"}
_LOSSES = frozenset(
    ["daly", "dalys", "yll", "yld", "deaths", "infections", "loss", "lost", "disutility"]
)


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
    cohort, shares = _read_start(start, given)
    check_strategies(
        options, named, [*chances, *shares.values(), *(cell for _, _, cell in amounts)]
    )
    limits.require_cells("cycles", 4 * cycles * len(table.names) * len(options.labels))
    worth = weights(cycles, read_rates(discount, table.names), table.until, timing)
    return Model(given, table, worth, cohort, None, named, options, Lookups(tables), shares)


def _read_start(source: Range, given: Process | Expressions) -> tuple[Floats, dict[int, Written]]:
    """Head counts; or ones, and the cells to multiply them by, if any is an expression."""
    block, states = as_block(source).with_edges().trimmed(), given.origins
    if block.shape[1] == 2 and states.find(block.values[0, 0]) is None and block.shape[0] > 1:
        headed = block.kinds[0, 1] == Kind.TEXT and not is_near(block.values[0, 0], states)
        block = block.part(slice(int(headed), None))
    pairs = block.shape[1] == 2 and states.find(block.values[0, 1]) is None
    if not pairs or (block.kinds[:, 1] != Kind.TEXT).all():
        return read_amounts(source, states), {}
    if not isinstance(given, Expressions | MarkovChain):
        raise block.error("expressions here need a plain matrix. Give numbers.")
    shares: dict[int, Written] = {}
    for row, label in enumerate(block.values[:, 0].tolist()):
        cell = written(block, row, 1)
        if cell and shares.setdefault(states.code(label, block.name), cell) is not cell:
            raise block.error(f"the label {quoted(label)} is repeated. Keep one.")
    return floats(np.isin(np.arange(len(states)), list(shares))), shares


def _require_cost_and_effect(names: list[Label], positive: bool) -> None:
    """Columns in another order would give a plausible ratio of the wrong things."""
    if len(names) < 2:
        raise InputError("rewards: it needs two headed columns, the cost and then the effect.")
    cost, effect = names[:2]
    if mentions(cost, _EFFECTS) and not mentions(cost, _COSTS):
        raise InputError(
            f"rewards: {quoted(cost)} stands where the cost belongs. Put the cost first."
        )
    if mentions(effect, _COSTS) and not mentions(effect, _EFFECTS):
        raise InputError(
            f"rewards: {quoted(effect)} stands where the effect belongs. Put the whole cost first, "
            "the effect second, and any parts of the cost after them."
        )
    if mentions(effect, _LOSSES) and positive and not mentions(effect, _AVERTED):
        raise InputError(
            f"rewards: more effect is taken to be better, but {quoted(effect)} is a loss. Give it "
            "a minus sign."
        )
