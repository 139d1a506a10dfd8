"""How the fits of rates and of odds show their intervals, summaries and notes."""

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import STEP, States
from xlmarkov.charts.declared import Chart
from xlmarkov.core import inference
from xlmarkov.core.arrays import Flags
from xlmarkov.core.regression.fits import MoveFit, Status

INTERVALS = Chart("dots", "estimate", ("from", "to", "term"), "estimate", "move", band=True)
_NOTES = {
    Status.ESTIMATED: "",
    Status.ZERO: "at zero",
    Status.UNIDENTIFIED: "unidentified",
    Status.TOO_FAST: "unidentified: too fast for these visits",
    Status.HELD: "no estimate; taken as 1",
    Status.EXTREME: "a category lacks a move",
    Status.CAPPED: "it separates the moves; capped",
}
_NAMED_MOVES = 3


def named(fit: MoveFit, states: States, moves: Flags) -> str:
    chosen = fit.moves[moves][:_NAMED_MOVES]
    names = [STEP.join(spelled(states.labels[k])[:20] for k in move) for move in chosen]
    more = moves.sum() - len(names)
    return ", ".join(names) + f" and {more} more" * bool(more)


def effect_notes(fit: MoveFit, states: States, terms: list[str]) -> list[str]:
    """For a block's corner: each kind of trouble, with its first covariate and that one's moves."""
    notes = []
    extreme = [Status.EXTREME, Status.CAPPED]
    for kinds, words in (([Status.HELD], "no estimate of"), (extreme, "extreme effect of")):
        flagged = np.isin(fit.status[:, 1:], kinds) & (fit.status[:, :1] != Status.ZERO)
        if len(columns := np.flatnonzero(flagged.any(axis=0))):
            moves, others = named(fit, states, flagged[:, columns[0]]), ", ..." * (len(columns) > 1)
            notes.append(f"{words} {terms[columns[0]][:20]} on {moves[:50]}{others}")
    return notes


def intervals(fit: MoveFit, states: States, terms: list[str], level: float) -> Table:
    origins, ends = (states.take(side.repeat(len(terms))) for side in fit.moves.T)
    undefined = np.isin(fit.status, (Status.UNIDENTIFIED, Status.TOO_FAST, Status.HELD))
    estimates = np.where(undefined, np.nan, np.exp(fit.logs))
    lower, upper = np.exp(fit.limits(level))
    notes = [_NOTES[Status(each)] for each in fit.status.ravel().tolist()]
    return results.listing(
        ("from", origins.astype(object)),
        to=ends.astype(object),
        term=terms * len(fit.moves),
        estimate=estimates.ravel(),
        se=(estimates * fit.errors()).ravel(),
        lower=lower.ravel(),
        upper=upper.ravel(),
        **({"note": notes} if any(notes) else {}),
    )


def summary(loglik: float, parameters: int, n: int) -> Table:
    aic, bic = inference.criteria(loglik, parameters, n)
    return results.report(loglik=loglik, parameters=parameters, n=n, AIC=aic, BIC=bic)
