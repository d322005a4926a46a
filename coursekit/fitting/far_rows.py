"""Fit again without the pull of rows whose predictors lie very far from all the others.

One row with x = 99,999,999 squeezes every other x into the last digits of an orthonormal column.
If the fit then explains that row completely, the others seem to say nothing about the slope.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coursekit.design.predictor import Predictor
from coursekit.families.zeros import Inflated
from coursekit.fitting.likelihood import Likelihood
from coursekit.fitting.newton import Climb

_FAR = 1e3  # times the range of the informative rows
_CERTAIN = 60.0  # a linear predictor at which a row is explained to working precision


def search_past_far_rows(target: Likelihood, search: Callable[[Likelihood], Climb]) -> Climb:
    """What `search` finds, on columns rescaled to the near rows if that is needed."""
    point, converged = search(target)
    parts = point.likelihood.parts
    far = {name: _far_rows(part, point.informative[name]) for name, part in parts.items()}
    far = {name: rows for name, rows in far.items() if rows.any()}
    if not far:
        return Climb(point, converged)

    rescaled = {name: target.parts[name].scaled_to(~rows) for name, rows in far.items()}
    headings = [point.at]
    if isinstance(target.family, Inflated):  # a zero whose mean is huge can be called structural
        headings.append(point.at | {"count": 1.0})
    found = []
    for heading in headings:
        pinned = {name: _pinned(rescaled[name], rows, heading[name]) for name, rows in far.items()}
        second = search(replace(target, parts={**target.parts, **pinned}))
        fitted = replace(second.likelihood, parts={**target.parts, **rescaled})
        # The pinned derivatives stay: a far row's own are rounding error times a huge number.
        true_point = replace(second.point, likelihood=fitted)
        if second.converged and true_point.llf > second.point.llf - 1e-8:
            found.append(true_point)
    best = max(found, key=lambda peak: peak.llf, default=None)
    if best is not None and not (converged and best.llf < point.llf - 1e-6):
        return Climb(best, converged=True)
    # The other rows pull the opposite way, so the far ones are what holds the slope near zero.
    informative = {name: rows | far.get(name, False) for name, rows in point.informative.items()}
    return Climb(replace(point, informative=informative), converged)


def _far_rows(part: Predictor, informative: np.ndarray) -> np.ndarray:
    far = np.zeros(len(informative), bool)
    if informative.all() or not informative.any():
        return far
    for column in part.matrix.T:
        near = column[informative]
        low, high = near.min(), near.max()
        if high > low:
            far |= np.abs(column - (low + high) / 2) > _FAR * (high - low)
    return far


def _pinned(part: Predictor, far: np.ndarray, linear: np.ndarray | float) -> Predictor:
    """The part with its far rows fixed at the limit that they were heading for."""
    offset = np.where(far, np.copysign(_CERTAIN, linear), part.offset)
    return replace(part, basis=part.basis * ~far[:, None], offset=offset)
