"""The fit of a semi-Markov chain to observed states."""

from dataclasses import replace

import numpy as np

from xlmarkov import samples
from xlmarkov.cells.models.hidden import block_of
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.words import NEVER_LEFT, mentions
from xlmarkov.charts.declared import MODEL
from xlmarkov.core.arrays import first, normalized
from xlmarkov.core.chains import paired_spells
from xlmarkov.core.chains.spells import Spells
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.stays import fit_stays
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import DataLayout, Declared, Ids, Sequence, Times
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.hidden_models.stay_laws import (
    Depends,
    Stay,
    paired_block,
    read_stay,
)


@formula(chart=MODEL, data=samples.DAYS, stay="poisson")
def smc_fit(
    data: Sequence,
    stay: Stay,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
    depends: Depends = "state",
) -> Table:
    """Fits a semi-Markov chain to observed states: where each jumps to, and how long it stays.

    The first stay starts afresh, and one that the record cuts off is unfinished. A stay that
    follows a gap has no known length, so only its jump counts. A state that is never left is
    absorbing, if it is entered more than once or has a name such as dead.

    With `depends`, each pair of a state and its neighbour has a distribution. The corner names
    pairs with under 5 whole stays, and those that take their state's distribution because too few
    of their stays end.
    """
    observed, kind = read_observed(Source(data, ids, times, states, layout)), read_stay(stay)
    names, spells = observed.states, Spells.of(observed.sequences)
    size, jumps = len(names), spells.jumps(len(names))
    named = np.array([mentions(label, NEVER_LEFT) for label in names.labels])
    entries = jumps.sum(axis=0)
    final = ~jumps.any(axis=1) & (entries > ~named)
    passing = ~final[spells.states]
    if isinstance(kind, int) and (spells.lengths * passing).max() > kind:
        longest = np.argmax(spells.lengths * passing)
        raise InputError(
            f"stay: {names.name(spells.states[longest])} lasts {spells.lengths[longest]} steps, "
            f'more than {kind}. Raise it, or use "negbin".'
        )
    lengths = spells.tally(
        size, passing & ~spells.follows_gap, kind if isinstance(kind, int) else None
    )
    if (endless := ~lengths[0].any(axis=1) & ~final).any():
        raise InputError(
            f"data: no whole stay in {names.name(first(endless))} is seen, so its length cannot "
            "be estimated. Give more data."
        )
    initial = normalized(np.bincount(spells.states[spells.opens_sequence], minlength=size))
    stays = fit_stays(kind, lengths[:, ~final])
    values = np.full((size, stays.values.shape[1]), np.nan)
    values[~final] = stays.values
    matrix, stays = normalized(jumps + np.diag(final)), stays.having(values)
    naming, note = Naming("semi-markov", names, States([])), observed.records.heading_note
    if depends != "state":
        matrix, stays, whole = paired_spells.fit(kind, depends, spells, matrix, stays)
        return paired_block(HiddenModel.of(initial, matrix, (), stays), naming, whole, note)
    block = block_of(HiddenModel.of(initial, matrix, (), stays), naming, note)
    return replace(block, blank=np.isnan(block.values)) if final.any() else block
