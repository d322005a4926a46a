"""Residuals, leverage and influence. Under frequency weights, each is for one copy of its row."""

import numpy as np
from scipy.special import ndtri

from coursekit.analysis.rows import Rows
from coursekit.errors import require_choice, require_count
from coursekit.families.parameters import on_rows
from coursekit.fitting import deviance
from coursekit.inference.covariance import variances
from coursekit.result import Result
from coursekit.working import working

KINDS = ("response", "pearson", "standardized", "deviance", "quantile")


def residuals(result: Result, kind: str, seed: int = 0) -> np.ndarray:
    kind = "standardized" if kind == "standardised" else kind
    require_choice("kind of residual", kind, KINDS)
    mean, variance = result.moments
    response = result.design.y - mean
    if kind == "response":
        return response
    if kind == "deviance":
        return np.sign(response) * np.sqrt(deviance.by_row(result.solution))
    if kind == "quantile":
        return quantile_residuals(result, seed)
    if kind == "standardized":
        variance = variance * result.scale * _one_minus(leverage(result))
    return response / np.sqrt(variance)


@working("Finding leverage")
def leverage(result: Result) -> np.ndarray:
    """The variance of a row's fitted mean over that of its count: for a GLM, the hat value."""
    mean, variance = result.moments
    _, gradient, group_variance = Rows.fitted(result).log_means()
    of_log_mean = variances(gradient, result.estimate.bread) + group_variance
    return of_log_mean * mean**2 / variance * _pull(result)


def cooks_distance(result: Result) -> np.ndarray:
    hat, (mean, variance) = leverage(result), result.moments
    squared = _pull(result) * (result.design.y - mean) ** 2 / (variance * result.scale)
    coefficients = result.estimate.coefficient_count + result.estimate.group_df
    return squared * hat / (_one_minus(hat) ** 2 * coefficients)


def _pull(result: Result) -> np.ndarray | float:
    """A survey's row pulls with all its weight; a frequency's copies each pull alone."""
    return result.design.weights if result.design.is_survey else 1.0


def _one_minus(hat: np.ndarray) -> np.ndarray:
    """1 - leverage; NaN where the fit is forced through the row."""
    return np.where(hat < 1 - 1e-7, 1 - hat, np.nan)


def quantile_residuals(
    result: Result, seed: int, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    result.require_distribution("quantile residuals")
    family, y = result.solution.family, result.design.y[rows]
    at = on_rows(result.solution.at, rows)
    mass = np.exp(family.log_pmf(y, at))
    under, over = family.at_most(y - 1, at), family.above(y, at)
    # A stream of its own: counts simulated from the same seed must not share these numbers.
    random = np.random.default_rng([require_count(seed, "seed"), 1])
    share = random.uniform(size=len(y))
    below, above = under + share * mass, over + (1 - share) * mass
    # Working from the nearer tail keeps a far outlier finite.
    distance = -ndtri(np.clip(np.minimum(below, above), 1e-300, 1))
    return np.where(below < above, -distance, distance)
