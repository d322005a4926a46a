"""Profile-likelihood limits for a combination of the parameters."""

import numpy as np
from scipy import linalg

from coursekit.fitting.newton import bounded_step, climb, solve_within
from coursekit.fitting.solution import Solution

_MOST_TRIES = 80
_ROUGH = 1e-4  # the quadratic step from here is good to about a millionth


def profile_limit(
    solution: Solution, row: np.ndarray, side: int, cutoff: float, is_finite: bool
) -> float:
    """Where, on one side, twice the fall in the maximised log-likelihood reaches `cutoff**2`.

    The limit is infinite if the likelihood levels off first, and NaN if a refit fails.
    """
    likelihood, peak = solution.likelihood, solution.point
    length = np.linalg.norm(row)
    axis = side * row / length
    allowed = solution.free if is_finite else np.eye(likelihood.size)
    others = _orthogonal_to(axis, allowed, list(likelihood.bounds))

    def tangent(information: np.ndarray) -> np.ndarray:
        return axis - solve_within(information, information @ axis, others)

    path = tangent(peak.information)
    inner, outer = 0.0, np.inf
    inner_parameters, inner_path = peak.parameters, path
    distance = min(cutoff / np.sqrt(max(path @ peak.information @ path, 1e-12)), 1.0)
    for _ in range(_MOST_TRIES):
        for place in likelihood.bounds:  # a leap would end on the bound, off the ridge
            distance = min(distance, inner + 3 / max(inner_path[place], 1e-9))
        # Always set out from inside the interval, so as to stay on the ridge of this peak.
        start = inner_parameters + (distance - inner) * inner_path
        point, converged = climb(likelihood, start, others, tolerance=_ROUGH)
        if not converged:
            distance = (inner + distance) / 2
            continue
        step = bounded_step(point, others)
        root = np.sqrt(max(2 * (peak.llf - point.llf) - point.gradient @ step, 0))
        slope = -axis @ (point.gradient - point.information @ step) / max(root, 1e-6)
        aim = distance + (cutoff - root) / slope if slope > 1e-12 else np.inf
        if abs(root - cutoff) < 2e-3 and abs(aim - distance) < 0.01 * distance:
            return float(row @ peak.parameters + side * length * aim)
        if root > cutoff:
            outer = distance
        elif abs(slope) < 1e-4 and distance > (0.5 if is_finite else 500):
            return side * np.inf
        else:
            inner, inner_parameters = distance, point.parameters + step
            inner_path = tangent(point.information)
            if np.linalg.norm(inner_path) > 100:
                inner_path = axis
        reach = min(outer, 2 * inner + 1)
        if inner < aim < reach:
            distance = aim
        elif reach == outer:
            distance = (inner + outer) / 2
        else:
            distance = reach
    return np.nan


def _orthogonal_to(axis: np.ndarray, allowed: np.ndarray, bounded: list[int]) -> np.ndarray:
    """The allowed directions that leave `axis` alone. A bounded parameter keeps its own column."""
    is_own = allowed[bounded].any(axis=0)
    rest = allowed[:, ~is_own]
    return np.hstack([rest @ linalg.null_space((axis @ rest)[None]), allowed[:, is_own]])
