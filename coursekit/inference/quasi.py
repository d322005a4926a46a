"""Quasi-likelihood errors: the Poisson's, times a dispersion that is itself estimated."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import special

from coursekit.inference.covariance import Covariance, JointTest

# These mark where the usual t and F tests go past 8% in benchmarks/error_rates.py.
_HEAVY_TAILS = 8.0  # the rows' average excess kurtosis
_FEW_DF = 30
_UNDERSTATED = 1.25
_LEAST_DF = 4  # fewer make intervals enormous, and are not needed


class QuasiCovariance(Covariance):
    """t and F tests as in R, unless the dispersion rests on a few clumps of events."""

    shares_scale = True

    @property
    def scale(self) -> float:
        return 1.0 if self._is_held_at_one else self.dispersion.value

    @property
    def test_scale(self) -> float:
        return self._larger_scale if self._rests_on_few_events else self.scale

    @property
    def df(self) -> float:
        return self._effective_df if self._rests_on_few_events else self.dispersion.df

    def likelihood_test(
        self, change: float, df: int, infinite: int = 0, rows: np.ndarray | None = None
    ) -> JointTest:
        # A group has no events with probability exp(-change / 2): a chi-square on 2 df, not 1.
        test = JointTest.of(change / self.test_scale, df, self.df)
        return test._replace(
            p_value=JointTest.of(change / self.test_scale, df + infinite, self.df).p_value
        )

    def test_notes(self) -> Iterator[str]:
        yield f"F divides by the dispersion, {self.test_scale:.2f}, on {self.df:,.0f} df."

    def profile_cutoff(self, level: float, row: np.ndarray, is_finite: bool) -> float:
        df = 1 if is_finite else 2  # as in `likelihood_test`
        return float(np.sqrt(self.test_scale * df * special.fdtri(df, self.df, level)))

    @property
    def description(self) -> str:
        return "errors scaled by the dispersion"

    def cautions(self) -> Iterator[str]:
        if self._is_held_at_one:
            yield (
                "With at most one event a row, a dispersion under 1 does not mean that the rates "
                "are better known, so the errors take it to be 1."
            )
        is_different = self.test_scale > 1.05 * self.scale or self.df < min(
            self.dispersion.df, _FEW_DF
        )
        if is_different:
            yield (
                "The dispersion rests on a few rows, so intervals and tests take it to be "
                f"{self.test_scale:.2f}, on {self.df:,.0f} df."
            )

    @property
    def _is_held_at_one(self) -> bool:
        return self.estimate.design.may_be_time_to_event and self.dispersion.value < 1

    @property
    def _larger_scale(self) -> float:
        """With small means, Pearson's estimate is usually too low and now and then far too high."""
        least = 0.0 if self.dispersion.is_under else 1.0
        return max(self.scale, self.dispersion.check.dispersion, least)

    @cached_property
    def _rests_on_few_events(self) -> bool:
        dispersion = self.dispersion
        if not dispersion.can_be_checked:
            return False
        if dispersion.is_sparse:
            return True
        if _kurtosis(self.scale) * dispersion.average_inverse_mean <= _HEAVY_TAILS:
            return False
        return dispersion.df <= _FEW_DF or dispersion.check.dispersion > _UNDERSTATED * self.scale

    @cached_property
    def _effective_df(self) -> float:
        """Satterthwaite's df for the dispersion, if the counts are NB1; doubled.

        The clumps that raise the dispersion raise the estimates too, so the plain df are too few.
        """
        estimate, df = self.estimate, self.dispersion.df
        mu, copies = (
            estimate.moments[0][estimate.can_vary],
            estimate.design.copies[estimate.can_vary],
        )
        share = np.minimum(mu, 1)
        variance = copies @ (share**2 * (2 + _kurtosis(self._larger_scale) / mu))
        satterthwaite = 2 * (copies @ share) ** 2 / variance * df / copies.sum()
        return float(np.clip(np.round(2 * satterthwaite), min(_LEAST_DF, df), df))


def _kurtosis(phi: float) -> float:
    """The excess kurtosis of an NB1 count with variance phi times its mean, times that mean."""
    phi = max(phi, 1)
    return (6 * phi**2 - 6 * phi + 1) / phi
