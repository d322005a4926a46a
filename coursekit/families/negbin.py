"""The negative binomial: a Poisson whose mean varies by a gamma distribution.

NB2 has variance μ + αμ², and NB1 has μ + αμ. The dispersion's predictor is log α.
"""

from abc import abstractmethod

import numpy as np
from scipy import special

from coursekit.families.gamma import log_factorial, log_rising_excess, polygamma_steps
from coursekit.families.kernel import Kernel
from coursekit.families.parameters import (
    THETA,
    Curvatures,
    Derivatives,
    Linear,
    Numbers,
    Parameter,
    finite_exp,
)
from coursekit.families.poisson import POISSON


class _NegativeBinomial(Kernel):
    simpler = POISSON
    has_logarithmic_limit = True

    @abstractmethod
    def size(self, mu: np.ndarray, at: Linear) -> np.ndarray:
        """The shape of the gamma distribution."""

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        size = self.size(mu, at)
        as_poisson = y * np.log(mu) - log_factorial(y)
        return as_poisson + log_rising_excess(y, size) - (y + size) * np.log1p(mu / size)

    def log_zero(self, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        size = self.size(mu, at)
        return -size * np.log1p(mu / size)

    def variance(self, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        return mu + mu**2 / self.size(mu, at)

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        size = self.size(mu, at)
        return special.betainc(size, y + 1, np.minimum(size / (size + mu), 1))

    def above(self, y: np.ndarray, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        size = self.size(mu, at)
        return special.betainc(y + 1, size, mu / (size + mu))

    def _by_mean_and_size(self, y: Numbers, at: Linear) -> tuple[np.ndarray, ...]:
        """The derivatives m, s, mm, ms and ss, where m is log μ and s is the log of the size."""
        mu = self.mean(at)
        size = self.size(mu, at)
        digamma, trigamma = polygamma_steps(y, size)
        total = size + mu
        p, q = mu / total, size / total
        m = q * (y - mu)
        ms = p * m
        shared = size * (digamma - np.log1p(mu / size))
        ss = shared + size * (size * trigamma + p) - ms
        return m, shared - m, -(y + size) * p * q, ms, ss


class NegativeBinomial2(_NegativeBinomial):
    name = "negbin"
    title = "negative binomial"
    notation = "NB(μ, θ)"
    inflated_name = "zinb"
    dispersion = THETA

    def size(self, mu: np.ndarray, at: Linear) -> np.ndarray:
        return finite_exp(-at["dispersion"])

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        return _in_log_alpha(*self._by_mean_and_size(y, at))

    def count_derivatives(self, y: np.ndarray, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        mu = self.mean(at)
        size = self.size(mu, at)
        q = size / (size + mu)
        return q * (y - mu), (-1 - y / size) * mu * q * q

    def curvature_slopes(
        self, y: np.ndarray, at: Linear, second: Curvatures
    ) -> tuple[Curvatures, Curvatures]:
        # The score is y - (y + size) p, where p is the logistic function of log(mu / size).
        mu = self.mean(at)
        size = self.size(mu, at)
        p = mu / (size + mu)
        p1 = p * (size / (size + mu))  # p's first derivative, then its second and third
        p2, p3 = p1 * (1 - 2 * p), p1 * (1 - 6 * p1)

        def slopes(low: np.ndarray, middle: np.ndarray, high: np.ndarray) -> Curvatures:
            in_count = -(y + size) * high
            mixed = in_count + size * middle
            return {
                ("count", "count"): in_count,
                ("count", "dispersion"): mixed,
                ("dispersion", "dispersion"): mixed + size * (middle - low),
            }

        return slopes(p, p1, p2), slopes(p1, p2, p3)

    def expected_curvature(self, at: Linear) -> np.ndarray:
        return self.mean(at) ** 2 / self.variance(at)  # as glm.nb

    def dispersion_range(self, y: np.ndarray, known: Linear) -> tuple[float, float]:
        return np.log(1e-5 / y.max()), np.log(1e8 * y.max())

    def dispersion_start(self, excess: float, weights: np.ndarray, at: Linear) -> float:
        return float(np.log(max(excess, 0.3) * weights.sum() / (weights @ self.mean(at))))

    def dispersion_values(self, linear: float) -> dict[str, float]:
        return super().dispersion_values(linear) | {"alpha": float(np.exp(linear))}


class NegativeBinomial1(_NegativeBinomial):
    name = "negbin1"
    title = "negative binomial (NB1)"
    notation = "NB1(μ, α)"
    dispersion = Parameter(
        "dispersion", "alpha", "α", "log", 2.0, meaning="the variance is 1 + α times the mean"
    )

    def size(self, mu: np.ndarray, at: Linear) -> np.ndarray:
        return mu * finite_exp(-at["dispersion"])

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        m, s, mm, ms, ss = self._by_mean_and_size(y, at)
        return _in_log_alpha(m + s, s, mm + 2 * ms + ss, ms + ss, ss)  # the size moves with mu

    def dispersion_range(self, y: np.ndarray, known: Linear) -> tuple[float, float]:
        return np.log(1e-5), np.log(1e8 * y.max())

    def dispersion_start(self, excess: float, weights: np.ndarray, at: Linear) -> float:
        return float(np.log(max(excess, 0.3)))


def _in_log_alpha(
    m: np.ndarray, s: np.ndarray, mm: np.ndarray, ms: np.ndarray, ss: np.ndarray
) -> Derivatives:
    return Derivatives(
        {"count": m, "dispersion": -s},
        {("count", "count"): mm, ("count", "dispersion"): -ms, ("dispersion", "dispersion"): ss},
    )


NB2, NB1 = NegativeBinomial2(), NegativeBinomial1()
