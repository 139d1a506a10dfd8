"""The argument that makes parameters common to all states."""

from dataclasses import replace
from itertools import cycle

from xlmarkov.cells.models.hidden import (
    emission_headings,
    shared_columns,
)
from xlmarkov.cells.models.naming import Naming, listed_words
from xlmarkov.cells.records.series import Series
from xlmarkov.core.hidden import sharing
from xlmarkov.core.hidden.fitting import Search
from xlmarkov.errors import InputError


def with_shared(
    search: Search, series: Series, naming: Naming, shared: str | None
) -> tuple[Search, Naming]:
    """With the columns that `shared` names made common to all states, in any guess too."""
    names, values, guess = listed_words(shared), series.observations.values, search.guess
    if not names and not naming.shared:
        return search, naming
    pairs = zip(cycle(search.families), [values] if search.families[0].joint else values)
    emissions = guess.emissions if guess else [family.placeholder(1, x) for family, x in pairs]
    headings = [
        [] if e.sums_to_one else own
        for e, own in zip(emissions, emission_headings(emissions, naming))
    ]
    for name in names:
        if not any(shared_columns(headings, [name])):
            known = ", ".join(
                dict.fromkeys(str(h).partition(":")[0] for own in headings for h in own)
            )
            raise InputError(
                f'shared: "{name[:30]}" cannot be shared in this model. '
                + (f"Use {known}." if known else "Leave it out.")
            )
    columns = shared_columns(headings, names)
    if search.size > 1 and all(
        len(own) == each.values.shape[1] for own, each in zip(columns, emissions)
    ):
        raise InputError("shared: it leaves the states nothing to differ in. Name fewer.")
    if guess:
        guess = replace(guess, emissions=tuple(map(sharing.tied, guess.emissions, columns)))
    return replace(search, shared=columns, guess=guess), replace(naming, shared=tuple(names))
