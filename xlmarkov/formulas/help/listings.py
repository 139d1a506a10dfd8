"""Formulas about the formulas."""

from typing import Annotated

from xlmarkov.cells import results
from xlmarkov.cells.results.result import Table
from xlmarkov.formulas.catalogue import CATALOGUE, FAILURES, formula, lookup


@formula(name="MC_STATIONARY")
def mc_formulas(name: Annotated[str | None, "A formula whose arguments to list."] = None) -> Table:
    """Lists every formula, or the arguments of one."""
    if name is None:
        fields = ("name", "signature", "category", "summary")
        return results.listing(
            *((field, [getattr(each, field) for each in CATALOGUE.values()]) for field in fields)
        )
    arguments = lookup(name).arguments
    return results.listing(
        argument=[each.name for each in arguments],
        kind=[each.kind for each in arguments],
        required=["yes" if each.required else "no" for each in arguments],
        help=[each.help for each in arguments],
    )


@formula(pure=False)
def mc_errors() -> Table:
    """Lists the latest failures, newest first, for when a sheet has no room to show a message."""
    failures = list(dict.fromkeys(reversed(FAILURES.copy())))
    return results.listing(
        formula=[name for name, _ in failures], message=[message for _, message in failures]
    )
