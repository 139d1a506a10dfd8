"""Likelihood-ratio confidence regions for survival and arrivals together."""

import math

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats
from xlmarkov.core.branching.immigration import CountMoves

_RAYS = 48
_MOST_SURVIVAL = 1 - 1e-6


def contours(moves: CountMoves, survival: float, arrivals: float, levels: list[float]) -> Floats:
    """Closed curves round the peak, with shape (levels, points, 2): survival, then arrivals.

    Each point is found along a ray from the peak, so the curves suit any scale. A ray that meets
    the edge of the parameters' range stops there.
    """
    peak, top = (
        np.array([min(survival, _MOST_SURVIVAL), arrivals]),
        moves.loglik(survival, arrivals),
    )
    steps = moves.counts.sum()
    before = moves.counts @ moves.before / steps
    noise = math.sqrt((before * survival * (1 - survival) + arrivals + 1 / steps) / steps)
    slope = math.sqrt((1 - survival**2 + 1 / steps) / steps) * min(1, 0.3 + 1.4 * (1 - survival))
    # The likelihood is a thin ridge, along which more survival is traded for fewer arrivals.
    axes = np.array([[slope, -before * slope], [0, noise]])
    radii = np.sqrt(-np.log1p(-np.array(levels)))  # Roots of half of chi-square on 2 df.
    points = np.empty((len(levels), _RAYS + 1, 2))
    for k, angle in enumerate(2 * np.pi * np.arange(_RAYS) / _RAYS):
        progress.report(k / _RAYS)
        ray = np.round([math.cos(angle), math.sin(angle)], 12) @ axes
        points[:, k] = _along(moves, peak, top, ray, radii)
    points[:, -1] = points[:, 0]
    return points


def _along(moves: CountMoves, peak: Floats, top: float, ray: Floats, radii: Floats) -> Floats:
    room = np.where(ray > 0, [_MOST_SURVIVAL, np.inf] - peak, -peak)
    edge = float((room / ray)[ray != 0].min())
    known = {0.0: 0.0}

    def point(distance: float) -> Floats:
        return np.asarray(np.maximum(peak + distance * ray, 0))

    def root_drop(distance: float) -> float:
        """Nearly a straight line, which the root finder needs few steps for."""
        if distance not in known:
            known[distance] = math.sqrt(min(max(top - moves.loglik(*point(distance)), 0), 1e6))
        return known[distance]

    far = min(4.0, edge)
    while far < edge and root_drop(far) < radii.max():
        far = min(2 * far, edge)
    distances = [
        scipy.optimize.brentq(lambda d, r=radius: root_drop(d) - r, 0.0, far, rtol=1e-5)
        if root_drop(far) > radius
        else far
        for radius in radii
    ]
    return np.array([point(distance) for distance in distances])
