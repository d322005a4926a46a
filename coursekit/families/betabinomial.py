"""The beta-binomial: a binomial whose chance varies by a beta distribution with shapes θp, θ(1-p).

Its variance is the binomial's times 1 + (n - 1) / (1 + θ), as in glmmTMB.
"""

import numpy as np

from coursekit.families.binomial import BINOMIAL, OutOfTrials
from coursekit.families.gamma import log_rising_excess, polygamma_steps
from coursekit.families.parameters import THETA, Derivatives, Linear, Numbers, finite_exp


class BetaBinomial(OutOfTrials):
    name = "betabinomial"
    title = "beta-binomial"
    notation = "BetaBinomial(n, p, θ)"
    dispersion = THETA
    simpler = BINOMIAL

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        (p, q), n, theta = self.chances(at), at["trials"], finite_exp(-at["dispersion"])
        beyond_binomial = (
            log_rising_excess(y, theta * p)
            + log_rising_excess(np.maximum(n - y, 0), theta * q)
            - log_rising_excess(n, theta)
        )
        return self.binomial_log_pmf(y, at) + beyond_binomial

    def variance(self, at: Linear) -> np.ndarray:
        theta = finite_exp(-at["dispersion"])
        return self.mean_slope(at) * (1 + (at["trials"] - 1) / (1 + theta))

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        (p, q), n, theta = self.chances(at), at["trials"], finite_exp(-at["dispersion"])
        a, b = theta * p, theta * q
        # The first and second derivatives of the three log-gamma differences.
        a1, a2 = polygamma_steps(y, a)
        b1, b2 = polygamma_steps(n - y, b)
        n1, n2 = polygamma_steps(n, theta)
        slope = a * q  # of a, and minus that of b, in the count predictor
        by_count = slope * (a1 - b1)
        by_log_theta = a * a1 + b * b1 - theta * n1
        return Derivatives(
            {"count": by_count, "dispersion": -by_log_theta},
            {
                ("count", "count"): (q - p) * by_count + slope**2 * (a2 + b2),
                ("count", "dispersion"): -by_count - slope * (a * a2 - b * b2),
                ("dispersion", "dispersion"): by_log_theta
                + a * a * a2
                + b * b * b2
                - theta**2 * n2,
            },
        )

    def dispersion_range(self, y: np.ndarray, known: Linear) -> tuple[float, float]:
        return np.log(1e-5 / np.max(known["trials"])), np.log(1e8)

    def dispersion_start(self, excess: float, weights: np.ndarray, at: Linear) -> float:
        others = np.average(at["trials"], weights=weights) - 1
        correlation = np.clip(max(excess, 0.3) / max(others, 1e-3), None, 0.7)
        return float(np.log(correlation / (1 - correlation)))
