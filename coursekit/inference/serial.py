"""Newey–West errors for one series, and a reference distribution that suits a short one.

The errors are too small for two reasons: the fit bends towards the residuals, and Bartlett's
weights leave out some of the autocorrelation. Intervals and tests work out both losses for a rate
that wanders as a first-order autoregression under the counts' own independent noise (Zeger 1988),
put them back, and use Satterthwaite's degrees of freedom.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize

from coursekit.errors import InputError, plural
from coursekit.inference.covariance import (
    JointTest,
    Uncertainty,
    uncorrelated,
    variances,
    wald_statistic,
)
from coursekit.inference.sandwich import Sandwich
from coursekit.inference.units import add_up, information_roots

_MOST_CORRELATION = 0.9
_LEAST_SHARE = 0.5  # with less, a chance autocorrelation would imply a very long memory
_DRIFTING = 0.85
_LAGS_MATCHED = 4
_MOST_BLOCKS = 100
_LEAST_DF = 2.0
MOST_LAGS = 1_000


@dataclass(frozen=True, eq=False)
class _Autoregression:
    """Noise with correlation `share` times rho to the lag, fitted by orthonormal columns."""

    columns: np.ndarray
    share: float
    rho: float

    @classmethod
    def matching(cls, columns: np.ndarray, share: float, seen: float) -> "_Autoregression":
        """The noise whose residuals are expected to have this first autocorrelation."""

        def gap(rho: float) -> float:
            return cls(columns, share, rho).residual_correlation(1) - seen

        if gap(0.0) >= 0:
            return cls(columns, share, 0.0)
        if gap(_MOST_CORRELATION) <= 0:
            return cls(columns, share, _MOST_CORRELATION)
        return cls(columns, share, optimize.brentq(gap, 0.0, _MOST_CORRELATION, xtol=1e-6))

    def residual_correlation(self, lag: int) -> float:
        return float(self.residual_covariances(lag).sum() / self.residual_covariances(0).sum())

    def correlations(self, lags: np.ndarray | int) -> np.ndarray:
        return np.where(lags == 0, 1.0, self.share * self.rho ** np.abs(lags))

    @cached_property
    def _products(self) -> np.ndarray:
        """The noise's correlation matrix times the columns."""
        size, rho = len(self.columns), self.rho
        # The inverse of an autoregression's correlation matrix has only three bands.
        bands = np.array([np.full(size, -rho), np.full(size, 1 + rho**2)])
        bands[1, [0, -1]] = 1
        wandering = (1 - rho**2) * linalg.solveh_banded(bands, self.columns)
        return self.share * wandering + (1 - self.share) * self.columns

    @cached_property
    def true_covariance(self) -> np.ndarray:
        return self.columns.T @ self._products

    @cached_property
    def _pull(self) -> np.ndarray:
        return self._products - self.columns @ self.true_covariance / 2

    def residual_covariances(self, lag: int) -> np.ndarray:
        """Of each residual with the one `lag` later."""
        early, late = slice(len(self.columns) - lag), slice(lag, None)
        taken = np.einsum("tp,tp->t", self.columns[early], self._pull[late])
        taken += np.einsum("tp,tp->t", self._pull[early], self.columns[late])
        return self.correlations(lag) - taken

    def expected_meat(self, weights: np.ndarray) -> np.ndarray:
        """The mean of Newey and West's estimate of `true_covariance`."""
        columns, meat = self.columns, np.zeros_like(self.true_covariance)
        for lag, weight in enumerate(weights):
            early = columns[: len(columns) - lag].T * self.residual_covariances(lag)
            meat += (weight if lag else 0.5) * early @ columns[lag:]
        return meat + meat.T


class NeweyWest(Sandwich):
    """As R's NeweyWest(prewhite = FALSE, adjust = TRUE). Rows are neighbours in their order."""

    def __post_init__(self) -> None:
        most = min(len(self._order) - 2, MOST_LAGS)
        if self.lags > most:
            raise InputError(
                f"lags={self.lags} is too many: a series of {plural(len(self._order), 'row')} can "
                f"have at most {most:,}. A few, or about the square root of its length, are usual."
            )

    @cached_property
    def lags(self) -> int:
        """By default, Newey and West's (1994) rule for the length of the series."""
        asked, size = self.estimate.design.sampling.lags, len(self._order)
        return min(int(4 * (size / 100) ** (2 / 9)), size - 2) if asked is None else int(asked)

    @property
    def df(self) -> float:
        return np.nan

    @property
    def description(self) -> str:
        return f"Newey–West errors ({plural(self.lags, 'lag')})"

    def cautions(self) -> Iterator[str]:
        if self._noise.share * self._noise.rho >= _DRIFTING:
            yield (
                "The residuals drift so slowly that no standard error can be trusted. Look at them "
                "over time, and add the trend or the season that the model lacks."
            )

    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        std_error, test_error, *_ = super().uncertainty(rows)
        bias, df = self._reference(rows)
        return Uncertainty(std_error, test_error / np.sqrt(bias), df, self._least_error(rows, df))

    def joint_test(self, rows: np.ndarray, estimates: np.ndarray) -> JointTest:
        chi_square = wald_statistic(rows, estimates, self.matrix)
        if self._rests_on_one_unit(rows) or np.isnan(chi_square):
            return JointTest.of(np.nan, len(rows))
        bias, df = self._reference(uncorrelated(rows, self.estimate.bread))
        return self._hotelling(rows, estimates, chi_square * bias.mean(), 1 / np.mean(1 / df))

    @property
    def _factor(self) -> float:
        return len(self._order) / (len(self._order) - self.estimate.coefficient_count)

    def _meat(self, scores: np.ndarray) -> np.ndarray:
        from statsmodels.stats.sandwich_covariance import S_hac_simple  # slow to import

        return S_hac_simple(scores[self._order], self.lags)

    @cached_property
    def _order(self) -> np.ndarray:
        times = self.estimate.design.sampling.times
        assert times is not None
        return np.argsort(times)

    @cached_property
    def _weights(self) -> np.ndarray:
        return 1 - np.arange(self.lags + 1) / (self.lags + 1)

    @cached_property
    def _decomposition(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted columns made orthonormal, and what takes a combination to those."""
        roots, owners = information_roots(self.estimate.solution)
        weighted = add_up(roots, owners, len(self._order))[self._order]
        columns, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
        kept = sizes > 1e-6 * sizes.max()
        return columns[:, kept], directions[kept].T / sizes[kept]

    @property
    def _least_share(self) -> float:
        """How much of the residuals' variance is beyond the counts' own noise, and may wander."""
        estimate, solution = self.estimate, self.estimate.solution
        if not estimate.design.has_counts or solution.changes_zeros:
            return 1.0
        own = np.mean(solution.family.base_kernel.variance(solution.at) / estimate.moments[1])
        return float(max(1 - own / max(self.dispersion.pearson, 1e-12), _LEAST_SHARE))

    @cached_property
    def _noise(self) -> _Autoregression:
        """The longest memory that has the residuals' first autocorrelation and suits the next."""
        mean, variance = self.estimate.moments
        residuals = np.nan_to_num((self.estimate.design.y - mean) / np.sqrt(variance))[self._order]
        size, lags = len(residuals), range(1, min(_LAGS_MATCHED, len(residuals) - 1) + 1)
        first, *later = (
            residuals[lag:] @ residuals[:-lag] / max(residuals @ residuals, 1e-300) for lag in lags
        )
        first *= 1 + 2 / size  # the bias of a ratio (Marriott and Pope 1954)
        most = sum(later) + np.sqrt(len(later) * (1 + 6 * first**2) / size)  # one SE above
        for share in np.unique(np.linspace(self._least_share, 1, 4)):
            noise = _Autoregression.matching(self._decomposition[0], share, first)
            if sum(map(noise.residual_correlation, lags[1:])) <= most:
                break
        return noise

    @cached_property
    def _biases(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The expected and the true covariance, at rho and at one standard error above it."""
        noise = self._noise
        error = np.sqrt((1 - noise.rho**2) / self.dispersion.df / noise.share)
        noises = [noise, replace(noise, rho=min(noise.rho + error, (1 + noise.rho) / 2))]
        return [(self._factor * n.expected_meat(self._weights), n.true_covariance) for n in noises]

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, float]:
        """The information in each stretch of time, and how many independent ones each is worth."""
        columns, weights = self._decomposition[0], np.append(self._weights[:0:-1], self._weights)
        reach = self.lags + 60
        window = np.convolve(weights, self._noise.correlations(np.arange(-reach, reach + 1)))
        independent = len(columns) * window.max() ** 2 / (window @ window)
        count = int(np.clip(round(independent), 1, _MOST_BLOCKS))
        grams = np.array([block.T @ block for block in np.array_split(columns, count)])
        return grams, independent / count

    def _reference(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each estimated variance's mean over its true value, and its df."""
        white = rows @ self._decomposition[1]
        is_empty = ~white.any(axis=1)
        white[is_empty] = 1
        bias, at_higher_rho = (
            np.maximum(variances(white, expected) / variances(white, true), 1e-6)
            for expected, true in self._biases
        )
        grams, worth = self._blocks
        squares = sum(variances(white, gram) ** 2 for gram in grams)
        df = worth * np.square(white).sum(axis=1) ** 2 / squares
        # The correction is itself estimated, and it errs in the same direction as the variance.
        relative_error = np.sqrt(2 / df) + np.abs(np.log(bias / at_higher_rho))
        return bias, np.maximum(2 / relative_error**2, _LEAST_DF)
