"""What the semi-Markov formulas share: the arguments that choose stays, and laws by pair."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import block_of
from xlmarkov.cells.models.kinds.semi_markov import PairedChain
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.models.stays import pair_name
from xlmarkov.cells.records.series import Series
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Label, spelled
from xlmarkov.cells.values.scalars import Bounds, keyword, read_number
from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden import paired_fitting
from xlmarkov.core.hidden.fitting import Search
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.paired_stays import PairedStays
from xlmarkov.core.hidden.stays import Stays, stays_like
from xlmarkov.errors import InputError

Stay = Annotated[
    Range,
    'How long stays last: "negbin", "poisson", or a number, to fit a chance for each length '
    "up to it.",
]
Depends = Annotated[
    Literal["state", "previous", "next"],
    'What a stay\'s length depends on: its "state" alone, or also the "previous" or "next" one.',
]
_FEW = 5


def read_stay(stay: Range) -> str | int:
    if keyword(stay) in ("negbin", "poisson"):
        return keyword(stay)
    try:
        return int(read_number(stay, "stay", Bounds(1, 5000), whole=True))
    except InputError as error:
        raise InputError(f'{error} It may also be "negbin" or "poisson".') from None


def can_start(stays: Stays | None, search: Search) -> bool:
    """Whether a guess has the stays asked for. A law for each state can start those of pairs."""
    if stays is None or search.stay is None:
        return stays is None and search.stay is None
    wanted, kind = stays_like(search.stay, np.ones(1)), type(stays)
    if isinstance(stays, PairedStays) and stays.depends == search.depends:
        kind = stays.plain
    return kind is type(wanted) and stays.values.shape[1] == wanted.values.shape[1]


def _listed(what: str, pairs: Flags, depends: str, labels: list[Label]) -> str:
    places = np.argwhere(pairs)
    names = [pair_name(depends, *(spelled(labels[k])[:30] for k in at)) for at in places[:3]]
    more = f" and {len(places) - 3} more" * (len(places) > 3)
    return f"{what}: {', '.join(names)}{more}" if names else ""


def paired_block(model: HiddenModel, naming: Naming, whole: Floats, note: str) -> Table:
    """Its corner names pairs that are held, or have few `whole` stays, (states, neighbours)."""
    stays, labels = model.stays, naming.states.labels
    assert isinstance(stays, PairedStays)
    shown = stays.possible & (model.transitions.matrix.diagonal()[:, None] == 0)
    own = stays.free[:, 0].reshape(shown.shape)
    notes = [
        note,
        _listed(f"under {_FEW} stays", shown & own & (whole.round() < _FEW), stays.depends, labels),
        _listed("as the state's", shown & ~own, stays.depends, labels),
    ]
    block = block_of(model, naming, *notes)
    return replace(block, blank=np.isnan(block.values))


def fitted_by_pair(series: Series, search: Search, naming: Naming) -> Table:
    model = paired_fitting.fit(series.observations, search)
    whole = paired_fitting.whole_stays(model, series.observations)
    return paired_block(model, naming, whole, series.records.heading_note)


def stays_by_pair(process: PairedChain, longest: int | None) -> Table:
    """HMM_STAYS: a column for each state, then one for each pair."""
    pairs, labels = process.pairs, process.states.labels
    ending = (process.chain.matrix.diagonal() < 1)[pairs.states]
    longest = longest or int(min(3 * pairs.stays.means()[ending].max(initial=1) + 2, 1000))
    limits.require_cells("longest", longest * sum(pairs.entry.shape))
    exactly = np.exp(pairs.stays.tables(longest).exactly)[:, :longest]
    chances = np.zeros((longest, len(ending)))
    chances[: exactly.shape[1]] = exactly.T * ending
    return results.listing(
        ("length", np.arange(1, longest + 1)),
        *results.by_state(chances @ process.stay_shares().T, process.states),
        *(
            (pair_name(pairs.depends, spelled(labels[state]), spelled(labels[neighbour])), column)
            for state, neighbour, column in zip(pairs.states, pairs.neighbours, chances.T)
            if state != neighbour
        ),
    )
