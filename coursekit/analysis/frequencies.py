"""How often a model expects each count, and new counts drawn from it."""

import numpy as np
import pandas as pd

from coursekit.errors import InputError, require_count
from coursekit.result import Result
from coursekit.working import step, working

_MOST_COPIES = 10_000_000
_MOST_CLASSES = 1_000


@working("Finding expected frequencies")
def frequencies(result: Result, up_to: int | None = None) -> pd.DataFrame:
    """Observed and expected numbers of each count; the last row gathers `up_to` and above."""
    result.distribution.require_distribution("expected frequencies")
    design, family = result.design, result.solution.likelihood.family
    observed = observed_frequencies(design.y, design.weights, up_to)
    left, moments = np.ones(len(design.y)), []
    for count in range(len(observed)):
        step()
        is_last = count == len(observed) - 1
        chance = left if is_last else np.exp(family.log_pmf(float(count), result.solution.at))
        moments.append((design.weights @ chance, design.weights @ (chance * (1 - chance))))
        left = np.maximum(left - chance, 0)
    expected, variance = np.array(moments).T
    table = pd.DataFrame({"observed": observed, "expected": expected, "sd": np.sqrt(variance)})
    table = table.rename_axis(design.response.text)
    return table.iloc[1:] if family.zeros == "truncated" else table


def observed_frequencies(y: np.ndarray, weights: np.ndarray, up_to: int | None) -> np.ndarray:
    if up_to is None:
        bulk = np.quantile(y, 0.99, weights=weights, method="inverted_cdf")
        up_to = int(min(y.max() + 1 if y.max() <= 20 else bulk + 1, 200))
    if not 0 < require_count(up_to, "up_to") <= _MOST_CLASSES:
        raise InputError(f"up_to={up_to} must be from 1 to {_MOST_CLASSES:,}.")
    classes = np.minimum(y, up_to).astype(int)
    return np.bincount(classes, weights, minlength=int(up_to) + 1).astype(int)


def copies(result: Result) -> np.ndarray:
    """Each row's position, as many times as its frequency weight says."""
    if result.nobs > _MOST_COPIES:
        raise InputError(f"This needs one value per observation, for at most {_MOST_COPIES:,}.")
    return np.repeat(np.arange(len(result.design.y)), result.design.weights.astype(int))


def simulate(result: Result, seed: int) -> pd.Series:
    result.distribution.require_distribution("way to simulate counts")
    family, rows = result.solution.likelihood.family, copies(result)
    at = result.solution.at_rows(rows)
    upper_tail = 1 - np.random.default_rng(seed).uniform(size=len(rows))
    kernel = family.kernel.distribution(*family.kernel_at(at))
    positive = np.maximum(kernel.isf(np.minimum(upper_tail / np.exp(family.log_factor(at)), 1)), 1)
    counts = np.where(upper_tail > -np.expm1(family.log_zero(at)), 0, positive).astype(int)
    return pd.Series(counts, result.design.index[rows], name=result.design.response.text)
