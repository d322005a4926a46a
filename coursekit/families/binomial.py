"""The binomial distribution: events out of a known number of independent trials."""

import numpy as np
from scipy import special

from coursekit.families.gamma import log_factorial
from coursekit.families.kernel import Kernel, OneParameterKernel
from coursekit.families.parameters import (
    CHANCE,
    Derivatives,
    Linear,
    Numbers,
    finite_exp,
    log_expit,
)


class OutOfTrials(Kernel):
    """A kernel with mean n p, whose count predictor is the logit of p."""

    location = CHANCE
    has_trials = True

    def chances(self, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        """p and 1 - p, each accurate where it is small."""
        odds = finite_exp(at["count"])
        return odds / (1 + odds), 1 / (1 + odds)

    def mean(self, at: Linear) -> np.ndarray:
        return at["trials"] * self.chances(at)[0]

    def log_mean(self, at: Linear) -> np.ndarray:
        with np.errstate(divide="ignore"):  # a new row may have no trials
            return np.log(at["trials"]) + log_expit(at["count"])

    def mean_slope(self, at: Linear) -> np.ndarray:
        p, q = self.chances(at)
        return at["trials"] * p * q

    def binomial_log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        (p, q), misses = self.chances(at), np.maximum(at["trials"] - y, 0)
        ways = log_factorial(at["trials"]) - log_factorial(y) - log_factorial(misses)
        return np.where(y > at["trials"], -np.inf, ways + y * np.log(p) + misses * np.log(q))


class Binomial(OutOfTrials, OneParameterKernel):
    name = "binomial"
    title = "binomial"
    notation = "Binomial(n, p)"
    statsmodels_name = "Binomial"

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        return self.binomial_log_pmf(y, at)

    def log_zero(self, at: Linear) -> np.ndarray:
        return at["trials"] * log_expit(-at["count"])

    def variance(self, at: Linear) -> np.ndarray:
        return self.mean_slope(at)

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        (p, q), n = self.chances(at), at["trials"]
        return Derivatives({"count": y * q - (n - y) * p}, {("count", "count"): -n * p * q})

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        misses = at["trials"] - y
        below = special.betainc(np.maximum(misses, 1), y + 1, self.chances(at)[1])
        return np.where(misses > 0, below, 1.0)

    def above(self, y: np.ndarray, at: Linear) -> np.ndarray:
        misses = at["trials"] - y
        above = special.betainc(y + 1, np.maximum(misses, 1), self.chances(at)[0])
        return np.where(misses > 0, above, 0.0)

    def first_guess(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, known: Linear
    ) -> np.ndarray:
        return np.log((y + 0.5) / (known["trials"] - y + 0.5))

    def skew(self, at: Linear) -> np.ndarray:
        p, q = self.chances(at)
        return q - p

    def room_to_vary(self, at: Linear) -> Numbers:
        return 1 - 1 / at["trials"]

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, known: Linear) -> np.ndarray:
        n = known["trials"]
        return 2 * (special.kl_div(y, mean) + special.kl_div(n - y, np.maximum(n - mean, 0)))


BINOMIAL = Binomial()
