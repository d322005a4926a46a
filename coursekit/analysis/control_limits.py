"""The range in which a group's count should fall if its true rate is the target."""

import numpy as np
from scipy import special


def control_limits(expected: np.ndarray, level: float, spread: float = 0.0) -> np.ndarray:
    """Rows of lower and upper limits for counts with these means.

    The tail probabilities are continued smoothly between whole numbers, so a count is outside just
    when an exact test rejects the mean, with (1 - level) / 2 in each tail. Counts are Poisson, or
    negative binomial if true rates vary with `spread`, their SD over their mean. The lower limit is
    negative where even a count of 0 is no surprise.
    """
    tails = np.array([[(1 + level) / 2], [(1 - level) / 2]])
    # Each solves P(Y >= y) = tail for y.
    if spread == 0:
        low, high = special.gdtrib(1, tails, expected)
    else:
        theta = spread**-2
        low, high = special.btdtria(tails, theta, expected / (expected + theta))
    return np.array([low - 1, high])


def spread_of_rates(events: np.ndarray, expected: np.ndarray, is_pooled: bool) -> float:
    """The SD of the groups' true rates over the target, by DerSimonian and Laird's moments.

    `is_pooled` says that the target was estimated from these groups.
    """
    pearson = np.sum((events - expected) ** 2 / expected)
    df, information = len(events), expected.sum()
    if is_pooled:
        df, information = df - 1, information - np.sum(expected**2) / expected.sum()
    variance = (pearson - df) / information
    return float(np.sqrt(variance)) if variance > 1e-10 else 0.0
