"""Newton's method, safe where the likelihood is not concave or peaks at infinity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coursekit.fitting.likelihood import Likelihood, Point

MOST_STEPS = 300
TOLERANCE = 1e-10  # on twice the log-likelihood that one more step would gain
_SMALL_GAIN = 1e-3


class Climb(NamedTuple):
    point: Point
    converged: bool

    @property
    def likelihood(self) -> Likelihood:
        return self.point.likelihood


def climb(
    likelihood: Likelihood,
    start: np.ndarray,
    free: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
    give_up: Callable[[Point], bool] | None = None,
) -> Climb:
    """Go uphill from `start`, along the columns of `free`, until the gradient vanishes."""
    free = np.eye(likelihood.size) if free is None else free

    def visit(parameters: np.ndarray) -> Point:
        parameters = parameters.copy()
        for place, (lowest, highest) in likelihood.bounds.items():
            parameters[place] = min(max(parameters[place], lowest), highest)
        return likelihood(parameters)

    point = visit(start)
    for _ in range(MOST_STEPS):
        if not _is_finite(point) or (give_up and give_up(point)):
            break
        step = bounded_step(point, free)
        gain = point.gradient @ step / likelihood.unit
        if (way_off := likelihood.way_off_a_saddle(point)) is not None:
            step += way_off
        elif gain < tolerance or (gain < _SMALL_GAIN and likelihood.is_negligible(step)):
            return Climb(point, converged=True)
        step *= likelihood.safe_share(point, step)
        for _ in range(40):
            trial = visit(point.parameters + step)
            if _is_better(trial, point):
                break
            step /= 2
        else:
            break
        point = trial
    return Climb(point, converged=False)


def bounded_step(point: Point, free: np.ndarray) -> np.ndarray:
    """Newton's step, with a parameter held still if it would leave its range."""
    step = solve_within(point.information, point.gradient, free)
    for place, (lowest, highest) in point.likelihood.bounds.items():
        if point.parameters[place] == (lowest if step[place] < 0 else highest):
            free = free[:, free[place] == 0]
            step = solve_within(point.information, point.gradient, free)
    return step


def solve_within(information: np.ndarray, target: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Solve along the columns of `free`, with every curvature made positive so as to go uphill."""
    within = free.T @ information @ free
    scale = np.sqrt(np.maximum(np.abs(within.diagonal()), 1e-14))[:, None]
    curvatures, directions = np.linalg.eigh(within / scale / scale.T)
    directions = free @ (directions / scale)
    return directions @ (target @ directions / np.maximum(np.abs(curvatures), 1e-13))


def _is_finite(point: Point) -> bool:
    return bool(np.isfinite(point.gradient.sum() + point.information.sum()))


def _is_better(trial: Point, point: Point) -> bool:
    if not _is_finite(trial):
        return False
    step = trial.parameters - point.parameters
    slope, new_slope = point.gradient @ step, trial.gradient @ step
    bend, new_bend = step @ point.information @ step, step @ trial.information @ step
    if abs(new_slope) < 0.2 * slope and abs(new_bend - bend) < 0.3 * bend:
        return True  # as good as a parabola, and near its top
    # Near the peak the log-likelihood changes by less than its rounding error; the slopes do not.
    gain_by_slopes = (slope + new_slope) / 2
    within_rounding = trial.llf > point.llf - 1e-6 * (1 + abs(point.llf))
    return trial.llf > point.llf or (within_rounding and gain_by_slopes > 0)
