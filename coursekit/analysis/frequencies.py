"""How often a model expects each count."""

from itertools import pairwise

import numpy as np
import pandas as pd

from coursekit.design.counts import is_whole
from coursekit.errors import InputError, require_count
from coursekit.result import Result
from coursekit.working import step, working

_MOST_COPIES = 10_000_000
_MOST_CLASSES = 200


@working("Finding expected frequencies")
def frequencies(result: Result, up_to: int | None = None) -> pd.DataFrame:
    """Observed and expected numbers in each class of `observed_frequencies`."""
    require_whole_distribution(result, "expected frequencies")
    design, family, at = result.design, result.solution.family, result.solution.at
    observed = observed_frequencies(design.y, design.weights, up_to)
    squared_weights = design.weights**2 / design.copies
    left, moments = np.ones(len(design.y)), []
    for start, end in pairwise([*observed.index, np.inf]):
        step()
        if end == np.inf:
            chance = left
        elif end == start + 1:
            chance = np.exp(family.log_pmf(float(start), at))
        else:
            chance = np.maximum(left - family.above(end - 1, at), 0)
        moments.append((design.weights @ chance, squared_weights @ (chance * (1 - chance))))
        left = np.maximum(left - chance, 0)
    expected, variance = np.array(moments).T
    table = pd.DataFrame({"observed": observed, "expected": expected, "sd": np.sqrt(variance)})
    table = table.rename_axis(design.response.text)
    lacks_zeros = family.why_impossible(np.zeros(1))[0].all()
    return table.iloc[1:] if lacks_zeros and table.index[1] == 1 else table


def observed_frequencies(y: np.ndarray, weights: np.ndarray, up_to: int | None) -> pd.Series:
    """Numbers by the lowest count of each class; the last class has no upper end.

    A class is one count, unless that would make too many to read.
    """
    if up_to is None:
        bulk = np.quantile(y, 0.99, weights=weights, method="inverted_cdf")
        up_to = int(y.max() if y.max() <= 20 else bulk) + 1
    if (up_to := require_count(up_to, "up_to")) < 1:
        raise InputError("up_to must be 1 or more.")
    width = 1
    if up_to > _MOST_CLASSES:
        decade = 10 ** (len(str(up_to)) - 3)
        width = next(w * decade for w in (5, 10, 20, 50) if up_to <= 40 * w * decade)
    last = -(-up_to // width)
    sizes = np.bincount(np.minimum(y // width, last).astype(int), weights, minlength=last + 1)
    return pd.Series(
        sizes.astype(int) if is_whole(weights) else sizes,
        pd.RangeIndex(0, (last + 1) * width, width),
    )


def copies(result: Result) -> np.ndarray:
    """Each row's position, as many times as its frequency weight says."""
    if result.nobs > _MOST_COPIES:
        raise InputError(f"This needs one value per observation, for at most {_MOST_COPIES:,}.")
    return np.repeat(np.arange(len(result.design.y)), result.design.copies.astype(int))


def require_whole_distribution(result: Result, what: str) -> None:
    result.require_distribution(what)
    if np.isnan(result.moments[0]).any():
        raise InputError(
            f"The model has no {what}: a group has no count above zero, so the data say nothing "
            "about its positive counts. Add its variable to the zero part, or merge levels."
        )
