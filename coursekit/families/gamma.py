"""How the gamma function and its derivatives change from `size` to `size + y`.

A direct difference loses its digits when the size is large, which is just where a negative
binomial nears the Poisson. Stirling's series is exact there.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from coursekit.families.parameters import Numbers

_SERIES_SIZE_FOR_LIKELIHOOD = 1e5
_SERIES_SIZE_FOR_DERIVATIVES = 200


def log_factorial(y: Numbers) -> np.ndarray:
    return _once_for_each_count(lambda counts: special.gammaln(counts + 1), y)


def log_rising_excess(y: Numbers, size: Numbers) -> np.ndarray:
    """log Γ(size + y) - log Γ(size) - y log(size), which goes to 0 as the size grows."""

    def excess(counts: Numbers) -> np.ndarray:
        direct = special.gammaln(size + counts) - special.gammaln(size) - counts * np.log(size)
        if np.max(size, initial=0) < _SERIES_SIZE_FOR_LIKELIHOOD:
            return direct
        series = (counts + size - 0.5) * np.log1p(counts / size) - counts
        series = series - counts / (12 * size * (size + counts))
        return np.where(size < _SERIES_SIZE_FOR_LIKELIHOOD, direct, series)

    return _once_for_each_count(excess, y) if np.ndim(size) == 0 else excess(y)


def polygamma_steps(y: Numbers, size: Numbers) -> np.ndarray:
    """The changes in digamma and in trigamma, stacked."""
    if np.ndim(y) == 0 and y == 0:
        return np.zeros(2)
    if np.ndim(size) == 0:
        return _once_for_each_count(lambda counts: _polygamma_steps(counts, size), y)
    return _polygamma_steps(y, size)


def _once_for_each_count(function: Callable[[Numbers], np.ndarray], y: Numbers) -> np.ndarray:
    """Counts repeat, so look the function up in a table of them."""
    if isinstance(y, np.ndarray) and y.ndim == 1 and y.max(initial=0) + 1 < len(y):
        whole = y.astype(np.intp)
        if whole.min() >= 0 and (whole == y).all():
            return function(np.arange(y.max() + 1)).take(whole, axis=-1)
    return function(y)


def _polygamma_steps(y: Numbers, size: Numbers) -> np.ndarray:
    digamma = special.digamma(size + y) - special.digamma(size)
    trigamma = _trigamma(size + y) - _trigamma(size)
    is_large = size > _SERIES_SIZE_FOR_DERIVATIVES
    if not np.any(is_large):
        return np.array([digamma, trigamma])
    u, v = 1 / size, 1 / (size + y)
    gap = y * u * v
    first = np.log1p(y * u) + gap * (1 / 2 + (u + v) / 12) - (u**4 - v**4) / 120
    second = (u**5 - v**5) / 30 - gap * (1 + (u + v) / 2 + (u * u + u * v + v * v) / 6)
    return np.where(is_large, np.array([first, second]), np.array([digamma, trigamma]))


def _trigamma(x: Numbers) -> Numbers:
    """By recurrence and Stirling's series: good to ten digits. On long arrays, SciPy's is slow."""
    if np.size(x) < 200:
        return special.zeta(2, x)
    u = 1 / (x + 8)
    v = u * u
    series = u + v / 2 + u * v * (1 / 6 - v * (1 / 30 - v * (1 / 42 - v / 30)))
    return series + sum(1 / np.square(x + step) for step in range(8))
