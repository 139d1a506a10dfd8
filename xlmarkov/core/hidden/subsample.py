"""A short stand-in for a long series, on which many starts are cheap."""

from collections.abc import Iterator

import numpy as np

from xlmarkov.core.arrays import Ints
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations

_PIECE = 50
_TRACE = 1e-4


def subsamples(data: Observations, size: int) -> Iterator[Observations]:
    """Ever larger samples, for this many states, while they are much shorter than the data.

    Each has evenly spaced pieces, and the most extreme ones, which may hold a rare regime.
    """
    wanted, count = max(10 * size, 40), len(data) // _PIECE
    while 4 * wanted <= count:
        even = np.linspace(0, count - 1, wanted).astype(np.int64)
        chosen = np.unique(np.append(even, _extremes(data, count)))
        steps = (_PIECE * chosen[:, None] + np.arange(_PIECE)).ravel()
        cuts = np.append(_PIECE * np.arange(len(chosen)), np.searchsorted(steps, data.bounds))
        yield data.keeping(steps, np.unique(cuts))
        wanted *= 4


def _extremes(data: Observations, count: int) -> Ints:
    """The pieces in which a series has its highest and lowest value, mean and spread."""
    found = []
    for series in data.values:
        x = (series if data.index is None else series[data.index])[: count * _PIECE]
        if (missing := np.isnan(x)).any():
            x = np.where(missing, np.nanmean(series), x)
        pieces = x.reshape(count, _PIECE)
        found += [np.argmin(x) // _PIECE, np.argmax(x) // _PIECE]
        for figure in (pieces.mean(axis=1), pieces.var(axis=1)):
            found += [np.argmin(figure), np.argmax(figure)]
    return np.array(found, np.int64)


def loosened(model: HiddenModel) -> HiddenModel:
    """With an even start, and no chance or rate so near 0 that more data could not raise it."""
    values = []
    for part in model.parts:
        low, high = part.bounds
        closed = np.array([not domain.open for domain in part.domains])
        inside = part.values.clip(low + _TRACE * closed, high - _TRACE * closed)
        values.append(part.around_held(np.ones_like(inside) if part is model.initial else inside))
    return model.having(values)
