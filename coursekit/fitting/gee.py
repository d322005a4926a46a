"""Generalised estimating equations (Liang and Zeger 1986), solved by statsmodels.

The working correlation is ours, for two reasons: it is estimated as R's geepack does, and it works
on all the clusters at once, where statsmodels would visit each in turn.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, sparse

from coursekit.design.sampling import Sampling
from coursekit.errors import ConvergenceError
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.solution import Solution

_MOST_LAG = 200
_LARGEST = 0.999  # correlation


@dataclass(frozen=True, eq=False)
class Correlation:
    """Rows that are independent. The subclasses relate those of one cluster by `alpha`."""

    clusters: np.ndarray
    times: np.ndarray | None
    alpha: float = 0.0

    def estimated(self, residuals: np.ndarray) -> float:
        """Alpha, from Pearson residuals whose mean square is 1."""
        return 0.0

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """Columns with this correlation, made uncorrelated."""
        return columns

    def solve(self, columns: np.ndarray) -> np.ndarray:
        """The inverse of the correlation matrix times these columns."""
        return self.whiten(self.whiten(columns))  # for a symmetric root


class Exchangeable(Correlation):
    """Any two rows of a cluster have correlation alpha."""

    def estimated(self, residuals: np.ndarray) -> float:
        sizes, totals = np.bincount(self.clusters), np.bincount(self.clusters, residuals)
        if sizes.max() == 1:
            return 0.0
        alpha = (totals @ totals - residuals @ residuals) / (sizes @ (sizes - 1))
        return float(np.clip(alpha, -_LARGEST / (sizes.max() - 1), _LARGEST))

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        sizes = np.maximum(np.bincount(self.clusters), 1)
        means = np.column_stack([np.bincount(self.clusters, c) / sizes for c in columns.T])
        within, between = (1 - self.alpha) ** -0.5, (1 + (sizes - 1) * self.alpha) ** -0.5
        return within * columns + ((between - within)[:, None] * means)[self.clusters]


class Autoregressive(Correlation):
    """Rows of a cluster that are d times apart have correlation alpha to the power d."""

    @cached_property
    def _in_order(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows by cluster and time, and their clusters and times in that order."""
        if self.times is None:
            order = np.argsort(self.clusters, kind="stable")
            return order, self.clusters[order], np.arange(len(order))
        order = np.lexsort([self.times, self.clusters])
        return order, self.clusters[order], self.times[order]

    def estimated(self, residuals: np.ndarray) -> float:
        """By least squares, on the products of all pairs of a cluster's residuals."""
        order, clusters, times = self._in_order
        residuals, totals, pairs = (
            residuals[order],
            np.zeros(_MOST_LAG + 1),
            np.zeros(_MOST_LAG + 1),
        )
        for gap in range(1, min(np.bincount(clusters).max(), _MOST_LAG)):
            lags = times[gap:] - times[:-gap]
            is_pair = (clusters[gap:] == clusters[:-gap]) & (lags <= _MOST_LAG)
            products = (residuals[gap:] * residuals[:-gap])[is_pair]
            totals += np.bincount(lags[is_pair], products, _MOST_LAG + 1)
            pairs += np.bincount(lags[is_pair], minlength=_MOST_LAG + 1)
        if not pairs.any():
            return 0.0

        def misfit(alpha: float) -> float:
            powers = alpha ** np.arange(_MOST_LAG + 1)
            return float(powers @ (pairs * powers - 2 * totals))

        grid = np.linspace(-_LARGEST, _LARGEST, 41)
        best = int(np.argmin([misfit(alpha) for alpha in grid]))
        ends = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        return float(optimize.minimize_scalar(misfit, bounds=ends, options={"xatol": 1e-9}).x)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        return self._innovations @ columns

    def solve(self, columns: np.ndarray) -> np.ndarray:
        return self._innovations.T @ self.whiten(columns)

    @cached_property
    def _innovations(self) -> sparse.csr_array:
        """Takes from each row what the one before predicts, and scales the rest to variance 1."""
        order, clusters, times = self._in_order
        links = np.where(np.diff(clusters) == 0, self.alpha ** np.abs(np.diff(times)), 0)
        scales = 1 / np.sqrt(1 - links**2)
        places = np.append(order, order[1:]), np.append(order, order[:-1])
        return sparse.csr_array((np.concatenate([[1], scales, -links * scales]), places))


_CORRELATIONS = {"independence": Correlation, "exchangeable": Exchangeable, "ar1": Autoregressive}


@dataclass(frozen=True, eq=False)
class EstimatingEquations(Likelihood):
    """Stands in for a likelihood: after whitening, a cluster's rows look independent."""

    correlation: Correlation
    can_vary: np.ndarray  # false in a group that has only zeros, which says nothing of the rest

    def whitened(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the residuals of the weighted least-squares step."""
        at, kernel, rows = point.at, self.family.kernel, self.can_vary
        sd = np.sqrt(kernel.variance(at))
        columns = np.column_stack(
            [self.bases["count"] * kernel.mean_slope(at)[:, None], self.y - kernel.mean(at)]
        )
        white = np.zeros(columns.shape)
        white[rows] = self.correlation.whiten(columns[rows] / sd[rows, None])
        return white[:, :-1], white[:, -1]

    def scores(self, point: Point) -> np.ndarray:
        columns, residuals = self.whitened(point)
        return columns * residuals[:, None]


def solve_equations(independent: Solution, sampling: Sampling) -> Solution:
    """Go on from the fit that takes the rows to be independent."""
    assert sampling.clusters is not None
    assert sampling.correlation is not None
    likelihood, point, free = independent.likelihood, independent.point, independent.free
    rows = (
        point.informative["count"]
        if independent.unbounded_count
        else np.ones(len(likelihood.y), bool)
    )
    times = None if sampling.times is None else sampling.times[rows]
    correlation = _CORRELATIONS[sampling.correlation](sampling.clusters[rows], times)
    step, correlation = _statsmodels_step(independent, rows, correlation)
    equations = EstimatingEquations(
        likelihood.family,
        likelihood.y,
        likelihood.weights,
        likelihood.parts,
        likelihood.known,
        correlation,
        rows,
    )
    point = replace(point, likelihood=equations, parameters=point.parameters + free @ step)
    columns = equations.whitened(point)[0]
    return replace(independent, point=replace(point, information=columns.T @ columns))


def _statsmodels_step(
    independent: Solution, rows: np.ndarray, correlation: Correlation
) -> tuple[np.ndarray, Correlation]:
    """How far the equations' solution lies from the independent one, along its free directions."""
    # Slow to import, and only GEE needs it.
    from statsmodels.genmod import cov_struct, families, generalized_estimating_equations

    likelihood = independent.likelihood
    trials = likelihood.known["trials"][rows] if likelihood.known else 1.0
    # On this scale the score is in standard errors, so that one tolerance suits any data.
    scale = np.sqrt(likelihood.weights @ likelihood.family.variance(independent.at))
    columns = likelihood.bases["count"][rows] @ independent.free / scale

    class AllClusters(cov_struct.CovStruct):
        """To statsmodels the data are one group, whose correlation has a block for each cluster."""

        found = correlation

        def update(self, params: np.ndarray) -> None:
            mean = self.model.cached_means[0][0]
            residuals = (self.model.endog - mean) / np.sqrt(
                self.model.family.variance(mean) / trials
            )
            residuals /= max(np.sqrt(np.mean(residuals**2)), 1e-150)
            self.found = replace(self.found, alpha=self.found.estimated(residuals))

        def covariance_matrix_solve(
            self, expval: np.ndarray, index: int, stdev: np.ndarray, rhs: list[np.ndarray]
        ) -> list[np.ndarray]:
            sd = (stdev / np.sqrt(trials))[:, None]
            solved = (self.found.solve(side.reshape(len(sd), -1) / sd) / sd for side in rhs)
            return [result.reshape(side.shape) for result, side in zip(solved, rhs, strict=True)]

    structure = AllClusters()
    model = generalized_estimating_equations.GEE(
        likelihood.y[rows] / trials,
        columns,
        np.zeros(len(columns), int),
        family=getattr(families, likelihood.family.base_kernel.statsmodels_name)(),
        cov_struct=structure,
        offset=np.asarray(independent.at["count"])[rows],
    )
    with warnings.catch_warnings(action="ignore"):  # its verdict is checked below
        result = model.fit(maxiter=200, ctol=1e-7, start_params=np.zeros(columns.shape[1]))
    if result is None or not result.converged or not np.isfinite(result.params).all():
        raise ConvergenceError(
            "GEE did not converge with this working correlation. Leave out correlation=, and keep "
            "cluster=: the errors still allow for the clusters."
        )
    return result.params / scale, structure.found
