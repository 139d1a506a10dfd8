"""Which channels earn the conversions."""

from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.journeys import read_journeys
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Chart
from xlmarkov.core.chains import attribution
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("bars", "conversions", "channel", "conversions"),
    paths=samples.column("ad > mail", "ad", "mail"),
    conversions=samples.column(1, 1, 1),
    nulls=samples.column(1, 3, 3),
)
def mc_removal(
    paths: Annotated[
        Range, "A journey in each row: text like search > mail > direct, or a cell for each step."
    ],
    conversions: Annotated[
        Range,
        "How many journeys of each row converted, or that column's heading. Leave it out if each "
        'row is one journey that ends with "conv" or "null".',
    ] = None,
    nulls: Annotated[Range, "How many did not, or that column's heading. Default: none."] = None,
    order: Annotated[int, "How many past channels the next step depends on.", Bounds(1, 30)] = 1,
    states: Annotated[Range, "The channels. Other labels may only start or end a journey."] = None,
    values: Annotated[
        Range, "The revenue of all the conversions in each row, or that column's heading."
    ] = None,
) -> Table:
    """Credits conversions to channels, by the share that would be lost without each.

    Steps may be joined by `>`, arrows, commas, semicolons or bars. A first step `start`, and a last
    one such as `conv` or `null`, are no channels. With `values`, a column `value` shares out the
    revenue in the same way. The last three columns share out the conversions by the usual rules.
    """
    beside = {"conversions": conversions, "nulls": nulls, "values": values}
    given = read_journeys(Source(paths, states=states, beside=beside))
    gains = np.array([given.conversions, *([] if given.values is None else [given.values])])
    journeys = given.conversions + given.nulls
    effects = attribution.removal_effects(given.paths, journeys, gains, order)
    credits = gains.sum(axis=1, keepdims=True) * effects / effects.sum(axis=1, keepdims=True)
    return results.listing(
        ("channel", given.channels.labels),
        ("removal_effect", effects[0]),
        *zip(("conversions", "value"), credits),
        **attribution.touches(given.paths, given.conversions)._asdict(),
    )
