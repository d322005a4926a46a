"""The three count distributions: Poisson, NB2 and NB1.

statsmodels gives the log-likelihoods. The derivatives are written here, row by row, with respect
to log mu ("count") and log alpha ("alpha"), so that `families` can combine them exactly.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats
from statsmodels.genmod import families

# Past these sizes, differences of gamma functions lose their digits and Stirling's series is exact.
_SERIES_SIZE_FOR_LIKELIHOOD = 1e5
_SERIES_SIZE_FOR_DERIVATIVES = 200
_POISSON = families.Poisson()


class Derivatives(NamedTuple):
    """First and second derivatives of each row's log-likelihood. Pairs are alphabetical."""

    first: dict[str, Any]
    second: dict[tuple[str, str], Any]


@dataclass(frozen=True)
class Poisson:
    has_alpha = False
    power = 1

    def log_pmf(self, y: Any, mu: Any, alpha: Any) -> np.ndarray:
        return _POISSON.loglike_obs(y, mu)

    def log_zero(self, mu: Any, alpha: Any) -> np.ndarray:
        return -mu

    def variance(self, mu: Any, alpha: Any) -> np.ndarray:
        return mu

    def distribution(self, mu: Any, alpha: Any) -> Any:
        return stats.poisson(mu)

    def derivatives(self, y: Any, mu: Any, alpha: Any) -> Derivatives:
        return Derivatives({"count": y - mu}, {("count", "count"): -mu})


@dataclass(frozen=True)
class NegativeBinomial:
    """Variance mu + alpha * mu**power."""

    power: int
    has_alpha = True

    def size(self, mu: Any, alpha: Any) -> Any:
        return 1 / alpha if self.power == 2 else mu / alpha

    def log_pmf(self, y: Any, mu: Any, alpha: Any) -> np.ndarray:
        size = self.size(mu, alpha)
        direct = families.NegativeBinomial(alpha=1 / size).loglike_obs(y, mu)
        if np.max(size, initial=0) < _SERIES_SIZE_FOR_LIKELIHOOD:
            return direct
        beyond_poisson = (y + size) * (np.log1p(y / size) - np.log1p(mu / size)) - (y - mu)
        beyond_poisson -= np.log1p(y / size) / 2 + y / (12 * size * (size + y))
        series = _POISSON.loglike_obs(y, mu) + beyond_poisson
        return np.where(size < _SERIES_SIZE_FOR_LIKELIHOOD, direct, series)

    def log_zero(self, mu: Any, alpha: Any) -> np.ndarray:
        size = self.size(mu, alpha)
        return -size * np.log1p(mu / size)

    def variance(self, mu: Any, alpha: Any) -> np.ndarray:
        return mu + alpha * mu**self.power

    def distribution(self, mu: Any, alpha: Any) -> Any:
        size = self.size(mu, alpha)
        return stats.nbinom(size, size / (size + mu))

    def derivatives(self, y: Any, mu: Any, alpha: Any) -> Derivatives:
        size = self.size(mu, alpha)
        digamma, trigamma = _gamma_steps(y, size)
        total = size + mu
        p, q = mu / total, size / total
        # With respect to log mu (m) and log size (s).
        m = q * (y - mu)
        mm = -(y + size) * p * q
        ms = p * m
        shared = size * (digamma - np.log1p(mu / size))
        s = shared - m
        ss = shared + size * (size * trigamma + p) - ms
        if self.power == 1:  # here the size moves with mu
            m, mm, ms = m + s, mm + 2 * ms + ss, ms + ss
        return Derivatives(
            {"alpha": -s, "count": m},
            {("alpha", "alpha"): ss, ("alpha", "count"): -ms, ("count", "count"): mm},
        )


Kernel = Poisson | NegativeBinomial


def _gamma_steps(y: Any, size: Any) -> tuple[Any, Any]:
    """How much digamma and trigamma change from `size` to `size + y`."""
    if np.ndim(y) == 0 and y == 0:
        return 0.0, 0.0
    if np.ndim(size) == 0 and y.max() + 1 < len(y):
        # Counts repeat, so each is worked out once.
        rows = y.astype(np.intp)
        digamma, trigamma = _gamma_steps(np.arange(y.max() + 1), size)
        return digamma[rows], trigamma[rows]
    digamma = special.digamma(size + y) - special.digamma(size)
    trigamma = _trigamma(size + y) - _trigamma(size)
    large = size > _SERIES_SIZE_FOR_DERIVATIVES
    if not np.any(large):
        return digamma, trigamma
    u, v = 1 / size, 1 / (size + y)
    gap = y * u * v
    first = np.log1p(y * u) + gap * (1 / 2 + (u + v) / 12) - (u**4 - v**4) / 120
    second = (u**5 - v**5) / 30 - gap * (1 + (u + v) / 2 + (u * u + u * v + v * v) / 6)
    return np.where(large, first, digamma), np.where(large, second, trigamma)


def _trigamma(x: Any) -> Any:
    """By recurrence and Stirling's series: good to ten digits, and far faster than SciPy's."""
    u = 1 / (x + 8)
    v = u * u
    series = u + v / 2 + u * v * (1 / 6 - v * (1 / 30 - v * (1 / 42 - v / 30)))
    return series + sum(1 / np.square(x + step) for step in range(8))
