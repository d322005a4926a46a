"""Deviance: twice the log-likelihood short of a model that fits each row as well as it can.

Alpha stays at the fitted value, in that model and in the null model, as in R's glm.nb.
"""

from dataclasses import replace

import numpy as np

from coursekit.design.predictor import Predictor
from coursekit.errors import ConvergenceError
from coursekit.fitting.newton import climb
from coursekit.fitting.solution import Solution
from coursekit.working import working


def by_row(solution: Solution) -> np.ndarray:
    likelihood = solution.likelihood
    fitted = likelihood.family.log_pmf(likelihood.y, solution.at)
    return np.maximum(2 * (_saturated(solution) - fitted), 0)


@working("Fitting the null model")
def of_null_model(solution: Solution) -> float:
    """The offsets, and an intercept in each part that has one."""
    likelihood = solution.likelihood
    parts: dict[str, Predictor] = {
        name: part.only([0] if part.regressors[0].term == () else [])
        for name, part in likelihood.parts.items()
    }
    null = replace(likelihood, parts=parts)
    start = np.full(null.size, solution.at.get("alpha", 0.0))
    for name, part in parts.items():
        level = np.clip(np.median(solution.at[name]), -20 if name == "count" else -3, None)
        start[null.blocks[name]] = part.coordinates(level - part.offset)
    free = np.eye(null.size)[:, : null.size - likelihood.family.kernel.has_alpha]
    point, converged = climb(null, start, free)
    if not converged:
        raise ConvergenceError("The null model did not converge, so it has no deviance to show.")
    return float(2 * (likelihood.weights @ _saturated(solution) - point.llf))


def _saturated(solution: Solution) -> np.ndarray:
    """Each row's highest log-likelihood. A zero can be made certain; the rest need the best mu."""
    family, y = solution.likelihood.family, solution.likelihood.y
    if family.zero_event:
        family = family.relative(zeros="plain" if family.zeros == "inflated" else "truncated")
    counts, rows = np.unique(np.maximum(y, 1), return_inverse=True)
    at = {name: value for name, value in solution.at.items() if name == "alpha"}
    low, high = np.full(len(counts), -80.0), np.log(counts) + 25
    for _ in range(45):  # bisection on the score, which falls as mu rises
        at["count"] = (low + high) / 2
        rising = family.derivatives(counts, at).first["count"] > 1e-14
        low, high = np.where(rising, at["count"], low), np.where(rising, high, at["count"])
    return np.where(y == 0, 0.0, family.log_pmf(counts, at)[rows])
