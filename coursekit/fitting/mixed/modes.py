"""The likeliest effects of the groups, given the parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coursekit.fitting.mixed.curvature import Curvature
from coursekit.fitting.mixed.layout import Entries, Layout

_MOST_STEPS = 200
_LONGEST_STEP = 1.5  # of a row's predictor
# Newton's method squares its error, so after a step this short the next would be under 1e-8.
_LAST_STEP = 1e-4
# From each row's count predictor, its weighted first and second derivative.
RowDerivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Modes(NamedTuple):
    standardised: np.ndarray  # u
    predictor: np.ndarray  # each row's count predictor, with its groups' effects


def standardise(layout: Layout, root: np.ndarray, entries: Entries) -> Entries:
    """Λ'XΛ."""
    pairs = zip(layout.pairings, entries, strict=True)
    return [values @ pairing.congruence(root, root) for pairing, values in pairs]


def find_modes(
    layout: Layout,
    root: np.ndarray,
    fixed: np.ndarray,
    derivatives: RowDerivatives,
    start: np.ndarray,
) -> Modes | None:
    """Maximise the rows' log-likelihood less u'u / 2, by Newton's method. None if that fails."""

    def gradient_at(u: np.ndarray, score: np.ndarray) -> np.ndarray:
        return layout.scale(root.T, layout.transposed @ score) - u

    def solve(weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        entries = standardise(layout, root, layout.weighted_entries(weights))
        return Curvature.of(layout, entries).solve(gradient)

    u, predictor = start, fixed + layout.design @ layout.scale(root, start)
    score, bend = derivatives(predictor)
    gradient = gradient_at(u, score)
    for _ in range(_MOST_STEPS):
        if not np.isfinite(gradient.sum()):
            return None
        try:
            step = solve(-bend, gradient)
        except np.linalg.LinAlgError:  # far from the mode, some rows may bend the wrong way
            step = solve(np.abs(bend), gradient)
        move = layout.design @ layout.scale(root, step)
        longest = np.abs(move).max()
        if longest < _LAST_STEP:
            return Modes(u + step, predictor + move)
        share, slope = min(1.0, _LONGEST_STEP / longest), gradient @ step
        for _ in range(30):
            score, bend = derivatives(predictor + share * move)
            gradient = gradient_at(u + share * step, score)
            if gradient @ step > -0.9 * slope:  # by the trapezoid rule, the step went uphill
                break
            share /= 2
        else:
            return None
        u, predictor = u + share * step, predictor + share * move
    return None
