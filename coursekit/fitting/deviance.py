"""Deviance: twice the log-likelihood short of a model that fits each row as well as it can.

The dispersion stays at its fitted value, in that model and in the null model, as in R's glm.nb.
"""

import numpy as np

from coursekit.design.columns import combined_codes
from coursekit.errors import ConvergenceError
from coursekit.families.family import Family
from coursekit.families.parameters import on_rows
from coursekit.families.zeros import Truncated
from coursekit.fitting.likelihood import Likelihood
from coursekit.fitting.newton import climb
from coursekit.fitting.solution import Solution
from coursekit.working import working


def by_row(solution: Solution) -> np.ndarray:
    fitted = solution.family.log_pmf(solution.likelihood.y, solution.at)
    return np.maximum(2 * (_saturated(solution) - fitted), 0)


@working("Fitting the null model")
def of_null_model(solution: Solution) -> float:
    """The offsets, and an intercept in each part that has one. There are no random effects."""
    fitted = solution.likelihood
    parts = dict(fitted.parts)
    for name in parts.keys() - {"dispersion"}:
        parts[name] = parts[name].only([0] if parts[name].has_intercept else [])
    null = Likelihood(fitted.family, fitted.y, fitted.weights, parts, fitted.known)
    floors = {"count": -20.0, "zero": -3.0}
    levels = {n: max(float(np.median(solution.at[n])), floors[n]) for n in floors if n in parts}
    start = null.parameters_near({**solution.at, **levels})
    free = np.delete(np.eye(null.size), null.blocks.get("dispersion", []), axis=1)
    point, converged = climb(null, start, free)
    if not converged:
        raise ConvergenceError("The null model did not converge, so it has no deviance to show.")
    return float(2 * (fitted.weights @ _saturated(solution) - point.llf))


def _saturated(solution: Solution) -> np.ndarray:
    """Each row's highest log-likelihood. A zero can be made certain; the rest need the best mu."""
    family, y = solution.family, solution.likelihood.y
    family = Family(family.kernel) if family.kernel_gives_zeros else Truncated(family.kernel)
    fixed = {name: value for name, value in solution.at.items() if name not in ("count", "zero")}
    # Rows with the same count, trials and dispersion have the same best fit.
    kinds = combined_codes([y, *(v for v in fixed.values() if isinstance(v, np.ndarray))])
    examples = np.empty(kinds.max() + 1, np.intp)
    examples[kinds] = np.arange(len(y))
    counts, at = np.maximum(y[examples], 1), on_rows(fixed, examples)
    low, high = np.full(len(counts), -80.0), np.log(counts) + 25
    for _ in range(45):  # bisection on the score, which falls as mu rises
        at["count"] = (low + high) / 2
        is_past = family.count_derivatives(counts, at)[0] <= 1e-14
        low, high = np.where(is_past, low, at["count"]), np.where(is_past, at["count"], high)
    return np.where(y == 0, 0.0, family.log_pmf(counts, at)[kinds])
