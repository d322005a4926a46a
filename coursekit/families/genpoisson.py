"""Consul's generalised Poisson, with variance φμ. Unlike a negative binomial, φ can be under 1.

With r = 1 / √φ and t = y + r(μ - y), P(y) = rμ t^(y - 1) exp(-t) / y!, as in glmmTMB (Consul and
Famoye 1992). For φ under 1 the counts stop where t reaches 0, and their probabilities then add up
to 1 only nearly.
"""

from collections.abc import Iterator

import numpy as np

from coursekit.errors import InputError
from coursekit.families.gamma import log_factorial
from coursekit.families.kernel import Kernel
from coursekit.families.parameters import (
    Derivatives,
    Linear,
    Numbers,
    Parameter,
    finite_exp,
    on_rows,
)
from coursekit.families.poisson import POISSON

_MANY_COUNTS = 20  # if this many are possible, the probabilities add up to 1
_MOST_SURPLUS = 0.01  # of probability, in the average row
_NOTABLE_GAIN = 0.5  # of log-likelihood, from such surpluses


class GeneralisedPoisson(Kernel):
    name = "genpoisson"
    title = "generalised Poisson"
    notation = "GenPoisson(μ, φ)"
    dispersion = Parameter(
        "dispersion", "phi", "φ", "log", 1.0, meaning="the variance is φ times the mean"
    )
    simpler = POISSON
    simpler_is_boundary = False
    advice_if_unfitted = 'if the counts are small and vary very little, try family="quasipoisson"'

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        mu, r = self.mean(at), finite_exp(-at["dispersion"] / 2)
        t = y + r * (mu - y)
        log_t = np.log(np.where(t > 0, t, 1))
        return np.where(t > 0, np.log(r * mu) + (y - 1) * log_t - t - log_factorial(y), -np.inf)

    def log_zero(self, at: Linear) -> np.ndarray:
        return -self.mean(at) * finite_exp(-at["dispersion"] / 2)

    def variance(self, at: Linear) -> np.ndarray:
        return self.mean(at) * finite_exp(at["dispersion"])

    def derivatives(self, y: Numbers, at: Linear) -> Derivatives:
        mu, r = self.mean(at), finite_exp(-at["dispersion"] / 2)
        t = y + r * (mu - y)
        t = np.where(t > 0, t, np.nan)
        t_count, t_spread = r * mu, r * (y - mu) / 2  # t's derivatives
        slope, bend = (y - 1) / t - 1, (1 - y) / t**2  # those of (y - 1) log t - t
        # A zero has log-probability -rμ. The general form would lose that to rounding.
        is_zero = y == 0
        slope, bend = np.where(is_zero, -1, slope), np.where(is_zero, 0, bend)
        has_log = np.where(is_zero, 0, 1)
        return Derivatives(
            {"count": has_log + slope * t_count, "dispersion": slope * t_spread - has_log / 2},
            {
                ("count", "count"): t_count * (slope + bend * t_count),
                ("count", "dispersion"): t_count * (bend * t_spread - slope / 2),
                ("dispersion", "dispersion"): t_spread * (bend * t_spread - slope / 2),
            },
        )

    def above(self, y: np.ndarray, at: Linear) -> np.ndarray:
        # Where the counts stop, 1 - P(Y <= y) need not reach 0.
        return np.where(y + 1 < self._ceiling(at), super().above(y, at), 0.0)

    def dispersion_range(self, y: np.ndarray, known: Linear) -> tuple[float, float]:
        return np.log(1e-6), np.log(1e8 * y.max())

    def dispersion_start(self, excess: float, weights: np.ndarray, at: Linear) -> float:
        return float(np.log1p(max(excess, 0)))  # under 1, some count might be impossible

    def require_valid(self, at: Linear, weights: np.ndarray) -> None:
        surplus = np.average(np.abs(self._log_totals(at)), weights=weights)
        if surplus > _MOST_SURPLUS:
            raise InputError(
                "The counts are too small and vary too little for a generalised Poisson: at its "
                'best fit the probabilities do not add up to 1. Use family="quasipoisson" or, for '
                'counts with a ceiling, "binomial".'
            )

    def cautions(self, at: Linear, weights: np.ndarray) -> Iterator[str]:
        gain = weights @ self._log_totals(at)
        if abs(gain) > _NOTABLE_GAIN:
            side = "low" if gain > 0 else "high"
            yield (
                "With small means and φ under 1, this family's probabilities add up to 1 only "
                f"nearly. That makes the AIC {abs(2 * gain):.1f} too {side}."
            )

    def _ceiling(self, at: Linear) -> np.ndarray:
        """Every possible count is below this."""
        return self.mean(at) / np.maximum(-np.expm1(at["dispersion"] / 2), 1e-150)

    def _log_totals(self, at: Linear) -> np.ndarray:
        """The log of each row's total probability."""
        ceiling = self._ceiling(at)
        is_narrow = self.variance(at) < 1
        is_short = (at["dispersion"] < 0) & ((ceiling < _MANY_COUNTS) | is_narrow)
        short = on_rows(at, is_short)
        logs = np.zeros(len(ceiling))
        logs[is_short] = np.log(self.at_most(np.ceil(self.mean(short)) + _MANY_COUNTS, short))
        return logs
