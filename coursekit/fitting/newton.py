"""Newton's method, safe where the likelihood is not concave or peaks at infinity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coursekit.fitting.likelihood import Likelihood, Point

MOST_STEPS = 300
TOLERANCE = 1e-10  # on twice the log-likelihood that one more step would gain
# A longer step could leap over the peak on to a plateau, where the gradient shows no way back.
_LONGEST_STEP = {"count": 5.0, "zero": 4.0, "alpha": 2.0}


class Climb(NamedTuple):
    point: Point
    converged: bool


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
        if "alpha" in likelihood.blocks:
            log_alpha = np.clip(parameters[-1], *likelihood.log_alpha_range)
            parameters = np.append(parameters[:-1], log_alpha)
        return likelihood(parameters)

    point = visit(start)
    for _ in range(MOST_STEPS):
        if not _is_finite(point) or (give_up and give_up(point)):
            break
        step = bounded_step(likelihood, point, free)
        if point.gradient @ step < tolerance * likelihood.unit:
            return Climb(point, converged=True)
        step *= _safe_share(likelihood, point, step)
        for _ in range(40):
            trial = visit(point.parameters + step)
            if _is_better(trial, point):
                break
            step /= 2
        else:
            break
        point = trial
    return Climb(point, converged=False)


def bounded_step(likelihood: Likelihood, point: Point, free: np.ndarray) -> np.ndarray:
    """Newton's step, with alpha held still if it would leave its range."""
    step = solve_within(point.information, point.gradient, free)
    if "alpha" in likelihood.blocks:
        lowest, highest = likelihood.log_alpha_range
        if point.parameters[-1] == (lowest if step[-1] < 0 else highest):
            return solve_within(point.information, point.gradient, free[:, free[-1] == 0])
    return step


def solve_within(information: np.ndarray, target: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Solve along the columns of `free`, with every curvature made positive so as to go uphill."""
    within = free.T @ information @ free
    scale = np.sqrt(np.maximum(np.abs(np.diag(within)), 1e-14))
    curvatures, directions = np.linalg.eigh(within / np.outer(scale, scale))
    directions = free @ (directions / scale[:, None])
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


def _safe_share(likelihood: Likelihood, point: Point, step: np.ndarray) -> float:
    share = 1.0
    for name, block in likelihood.blocks.items():
        moves = np.abs(step[block] if name == "alpha" else likelihood.bases[name] @ step[block])
        if name != "alpha" and moves.max() > _LONGEST_STEP[name]:
            moves = moves[point.informative[name]]
        share = min(share, _LONGEST_STEP[name] / moves.max(initial=_LONGEST_STEP[name]))
    return share
