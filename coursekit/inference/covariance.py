"""What every kind of standard error provides, and the kind that trusts the family."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from coursekit.errors import require_level
from coursekit.fitting.estimate import Estimate
from coursekit.inference.dispersion import Dispersion


class Uncertainty(NamedTuple):
    """Of some combinations of the parameters. Each array has an entry for each of them.

    An estimate over its `test_error` follows a t distribution on `df`, which may be infinite.
    No interval is narrower than the normal one with `least_error`.
    """

    std_error: np.ndarray
    test_error: np.ndarray
    df: np.ndarray | float
    least_error: np.ndarray | float = 0.0

    def margin(self, level: float) -> np.ndarray:
        require_level(level)
        share = (1 + level) / 2
        return np.maximum(
            special.stdtrit(self.df, share) * self.test_error,
            special.ndtri(share) * self.least_error,
        )

    def p_value(self, estimates: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            by_t = special.stdtr(self.df, -np.abs(estimates / self.test_error))
            by_least = special.ndtr(-np.abs(estimates / self.least_error))
        p_value = 2 * np.fmax(by_t, by_least)
        return np.where(np.isnan(self.test_error), np.nan, p_value)


class JointTest(NamedTuple):
    """A chi-square statistic on `df` or, if `df_error` is finite, an F statistic."""

    statistic: float
    df: int
    df_error: float
    p_value: float

    @classmethod
    def of(cls, chi_square: float, df: int, df_error: float = np.inf) -> "JointTest":
        if not df or np.isnan(chi_square):
            return cls(np.nan, df, np.nan, np.nan)
        if df_error == np.inf:
            return cls(float(chi_square), df, df_error, float(special.chdtrc(df, chi_square)))
        f = float(chi_square / df)
        return cls(f, df, float(df_error), float(special.fdtrc(df, df_error, f)))


def variances(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("ij,ij->i", rows @ matrix, rows), 0)


def wald_statistic(rows: np.ndarray, estimates: np.ndarray, matrix: np.ndarray) -> float:
    """NaN if the combinations' covariance is singular, as it is with too few clusters."""
    covariance = rows @ matrix @ rows.T
    if not len(rows) or np.linalg.matrix_rank(covariance, rtol=1e-9, hermitian=True) < len(rows):
        return np.nan
    return float(estimates @ np.linalg.solve(covariance, estimates))


def uncorrelated(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Combinations that test the same thing as these, and are uncorrelated with variance 1."""
    sizes, vectors = np.linalg.eigh(rows @ matrix @ rows.T)
    kept = sizes > 1e-12 * sizes.max(initial=0)
    return (vectors[:, kept] / np.sqrt(sizes[kept])).T @ rows


@dataclass(frozen=True, eq=False)
class Covariance:
    """Model-based errors. Every other kind is a subclass, and tables and tests only ask it.

    Its `rows` are combinations of the engine's parameters.
    """

    estimate: Estimate
    dispersion: Dispersion
    trusts_likelihood = True
    # Whether a sequence of tests takes its scale from the fullest model, and not from each its own.
    shares_scale = False

    def __post_init__(self) -> None:
        """Refuse a fit that cannot have errors of this kind."""

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.scale * self.estimate.bread

    @property
    def scale(self) -> float:
        """What the family's variance is multiplied by."""
        return 1.0

    @property
    def df(self) -> float:
        """Of the t or F distribution that tests of terms use. NaN if each has its own."""
        return np.inf

    @property
    def residual_df(self) -> int:
        return self.estimate.design.nobs - self.estimate.coefficient_count

    @property
    def test_scale(self) -> float:
        """The scale that intervals and tests use."""
        return self.scale

    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        unscaled = variances(rows, self.estimate.bread)
        return Uncertainty(
            np.sqrt(self.scale * unscaled), np.sqrt(self.test_scale * unscaled), self.df
        )

    def joint_test(self, rows: np.ndarray, estimates: np.ndarray) -> JointTest:
        """The Wald test that all of these combinations are zero."""
        unscaled = wald_statistic(rows, estimates, self.estimate.bread)
        return JointTest.of(unscaled / self.test_scale, len(rows), self.df)

    def likelihood_test(
        self, change: float, df: int, infinite: int = 0, rows: np.ndarray | None = None
    ) -> JointTest:
        """The test of twice a gain in log-likelihood, from `df` more parameters.

        `infinite` of them have no finite estimate. `rows` are the coefficients among them.
        """
        return JointTest.of(change, df)

    def test_notes(self) -> Iterator[str]:
        """How `likelihood_test` departs from the usual chi-square."""
        yield from ()

    def profile_cutoff(self, level: float, row: np.ndarray, is_finite: bool) -> float:
        """The square root of twice the fall in log-likelihood that ends a profile interval."""
        return float(special.ndtri((1 + level) / 2))

    @property
    def description(self) -> str:
        return "model-based errors"

    def cautions(self) -> Iterator[str]:
        """What a reader should know about these errors as a whole."""
        yield from ()

    def why_withheld(self) -> str:
        """Why a finite estimate has no interval."""
        return "the model fits the rows behind it exactly, which leaves no spread to measure"
