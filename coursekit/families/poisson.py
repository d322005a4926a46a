"""The Poisson distribution: its variance equals its mean."""

import numpy as np
from scipy import special

from coursekit.families.gamma import log_factorial
from coursekit.families.kernel import OneParameterKernel
from coursekit.families.parameters import Curvatures, Derivatives, Linear, Numbers


class Poisson(OneParameterKernel):
    name = "poisson"
    title = "Poisson"
    notation = "Poisson(μ)"
    inflated_name = "zip"
    accepts_amounts = True
    statsmodels_name = "Poisson"

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        mu = self.mean(at)
        return y * np.log(mu) - mu - log_factorial(y)

    def log_zero(self, at: Linear) -> np.ndarray:
        return -self.mean(at)

    def variance(self, at: Linear) -> np.ndarray:
        return self.mean(at)

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        mu = self.mean(at)
        return Derivatives({"count": y - mu}, {("count", "count"): -mu})

    def curvature_slopes(
        self, y: np.ndarray, at: Linear, second: Curvatures
    ) -> tuple[Curvatures, Curvatures]:
        return second, second

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        return special.pdtr(y, self.mean(at))

    def above(self, y: np.ndarray, at: Linear) -> np.ndarray:
        return special.pdtrc(y, self.mean(at))

    def first_guess(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, known: Linear
    ) -> np.ndarray:
        """Halfway between each count and what the crude rate expects."""
        exposure = np.exp(offset - offset.max())
        expected = exposure * ((weights @ y) / (weights @ exposure))
        return np.log((y + expected) / 2 + 1e-10 * min(y.max(), 1))

    def skew(self, at: Linear) -> float:
        return 1.0

    def room_to_vary(self, at: Linear) -> float:
        return 1.0

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, known: Linear) -> np.ndarray:
        return 2 * special.kl_div(y, mean)


POISSON = Poisson()
