"""What given rates imply."""

import math
from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds.rates import read_generator
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.rewards import read_rate
from xlmarkov.cells.tables.vectors import read_amounts, read_law
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Chart
from xlmarkov.core.continuous import behaviour
from xlmarkov.core.sampling import draws
from xlmarkov.core.streams import steadied, stream
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Seed
from xlmarkov.formulas.catalogue import formula

Rates = Annotated[Range, "A rates block, or a table of rates whose rows sum to 0."]
_TIME = Bounds(0, 1e15)


@formula(
    chart=Chart("bars", "total time", "state", "total_time"),
    rates=samples.ILLNESS_RATES,
    start="well",
    time=10,
)
def ctmc_stays(
    rates: Rates,
    start: Annotated[Range, "Time 0: one state, or labels with shares or head counts."],
    time: Annotated[float | None, "How long to count for. Default: for ever.", _TIME] = None,
    discount: Annotated[float, "The rate for one unit of time, like 0.035.", NOT_NEGATIVE] = 0,
) -> Table:
    """The mean length of one stay in each state, and the expected total time in it.

    A moment at time t counts for 1 / (1 + discount)^t. With no time and no discount, the total is
    infinite in a state where the chain can end up.
    """
    chain = read_generator(rates)
    present, force = read_amounts(start, chain.states), math.log1p(read_rate(discount))
    totals = behaviour.total_times(chain.matrix, present, np.inf if time is None else time, force)
    stays = 1 / abs(chain.matrix.diagonal())
    return results.listing(state=chain.states.labels, mean_stay=stays, total_time=totals)


@formula(
    chart=Chart("steps", "state", "time", "state", labels=True, by="id"),
    rates=samples.ILLNESS_RATES,
    start="well",
    time=10,
    paths=3,
)
def ctmc_simulate(
    rates: Rates,
    start: Annotated[Range, "Time 0: one state, or labels and shares."],
    time: Annotated[float, "How long each path is followed.", _TIME],
    paths: Annotated[int, "How many ids.", Bounds(1, min(COUNT.high, 1e7))] = 1,
    seed: Seed = 0,
) -> Table:
    """A random log of dated changes, with a row for each id's start and each of its changes.

    To fit it, give `time` as the `end` of CTMC_FIT.
    """
    chain = read_generator(rates)
    law = read_law(start, chain.states)
    rng = stream(seed, chain.states.labels, chain.matrix, law)
    found = behaviour.simulate(steadied(chain.matrix), draws(law, paths, rng), time, rng)
    return results.listing(
        id=found.paths + 1, time=found.times, state=chain.states.take(found.states)
    )
