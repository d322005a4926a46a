"""Sandwich errors, which measure the spread of the data and do not take the family's word."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from coursekit.errors import plural
from coursekit.fitting.gee import EstimatingEquations
from coursekit.inference.covariance import (
    Covariance,
    JointTest,
    Uncertainty,
    variances,
    wald_statistic,
)
from coursekit.inference.satterthwaite import Reference, WorkingModel
from coursekit.inference.tails import Tails
from coursekit.inference.units import Units, find_units, unit_scores

_MOST_SHARE_ALONE = 0.05
_ALIKE = 0.998
_FEW = 30  # units or degrees of freedom


class Sandwich(Covariance):
    """HC0, with the factor G / (G - 1) for G clusters, as R's sandwich package has it."""

    trusts_likelihood = False

    @property
    def label(self) -> str:
        return "HC0"

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._factor * self._sandwich(self._scores[0])

    @property
    def scale(self) -> float:
        return 1.0 if self.estimate.family.has_likelihood else self.dispersion.value

    @property
    def df(self) -> float:
        return np.inf if self.estimate.family.has_likelihood else self.dispersion.df

    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        std_error = np.sqrt(variances(rows, self.matrix))
        is_empty = std_error**2 < 1e-12 * self._typical_variances(rows)
        std_error[is_empty] = np.nan
        is_alone = self._units.share_alone(rows) > _MOST_SHARE_ALONE
        return Uncertainty(std_error, np.where(is_alone, np.nan, std_error), self.df)

    def joint_test(self, rows: np.ndarray, estimates: np.ndarray) -> JointTest:
        if self._rests_on_one_unit(rows):
            return JointTest.of(np.nan, len(rows))
        return JointTest.of(wald_statistic(rows, estimates, self.matrix), len(rows), self.df)

    @property
    def description(self) -> str:
        return f"{self._kind} ({self.label}{self._cluster_count})"

    def cautions(self) -> Iterator[str]:
        if self._unit_count - self.estimate.coefficient_count < _FEW:
            yield (
                f"{self.label} errors are not corrected for small samples, and with so few "
                f'{self._unit}s their intervals are too narrow. se="robust" corrects them.'
            )

    def why_withheld(self) -> str:
        return f"it rests on one {self._unit}, or on too few to show how much they vary"

    @property
    def _is_clustered(self) -> bool:
        return self.estimate.design.clusters is not None

    @property
    def _unit(self) -> str:
        return "cluster" if self._is_clustered else "row"

    @property
    def _kind(self) -> str:
        return "cluster-robust errors" if self._is_clustered else "robust errors"

    @property
    def _cluster_count(self) -> str:
        return f", {plural(self._unit_count, 'cluster')}" if self._is_clustered else ""

    @property
    def _unit_count(self) -> int:
        return int(self._scores[1].sum())

    @property
    def _factor(self) -> float:
        return self._unit_count / (self._unit_count - 1) if self._is_clustered else 1.0

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray]:
        return unit_scores(self.estimate)

    @cached_property
    def _units(self) -> Units:
        return find_units(self.estimate)

    def _sandwich(self, scores: np.ndarray) -> np.ndarray:
        bread = self.estimate.bread
        return bread @ self._meat(scores) @ bread

    def _meat(self, scores: np.ndarray) -> np.ndarray:
        return (scores.T * self._scores[1]) @ scores

    def _rests_on_one_unit(self, rows: np.ndarray) -> bool:
        return self._largest_share_alone(rows) > _MOST_SHARE_ALONE

    @property
    def _least_scale(self) -> float:
        """On few df, no test is surer than with the family's own variance times this.

        A few small counts are often equal by chance, and then show no spread at all.
        """
        design, dispersion = self.estimate.design, self.dispersion
        if not design.has_counts:
            return 0.0
        if design.is_yes_or_no and not self.estimate.family.kernel.has_trials:
            return 1 - float(np.average(design.y, weights=design.weights))
        return dispersion.check.dispersion if dispersion.is_under else 1.0

    def _least_error(self, rows: np.ndarray, df: np.ndarray) -> np.ndarray:
        least = np.zeros(len(rows))
        if (has_few := df < _FEW).any():
            by_family = variances(rows[has_few], self.estimate.bread)
            least[has_few] = np.sqrt(self._least_scale * by_family)
        return least

    def _hotelling(
        self, rows: np.ndarray, estimates: np.ndarray, chi_square: float, df: float
    ) -> JointTest:
        """The F test of a Wald statistic whose covariance has `df` degrees of freedom."""
        size = len(rows)
        df_error = df - size + 1
        if df_error < 1 - 1e-9:
            return JointTest.of(np.nan, size)
        test = JointTest.of(chi_square * df_error / df, size, df_error)
        if df >= _FEW or not self._least_scale:
            return test
        by_family = wald_statistic(rows, estimates, self.estimate.bread) / self._least_scale
        return test._replace(p_value=max(test.p_value, JointTest.of(by_family, size).p_value))

    def _typical_variances(self, rows: np.ndarray) -> np.ndarray:
        return min(self.estimate.solution.likelihood.unit, 1) * variances(rows, self.estimate.bread)

    def _largest_share_alone(self, rows: np.ndarray) -> float:
        """The most that any mix of these combinations rests on units without a residual."""
        alone = rows @ self._units.whiten_alone
        if not alone.size:
            return 0.0
        orthonormal = np.linalg.qr(np.hstack([alone, rows @ self._units.whiten]).T).Q
        return float(np.linalg.norm(orthonormal[: alone.shape[1]], 2) ** 2)


class SandwichHC1(Sandwich):
    """HC0 times a factor for the number of coefficients, as Stata's `regress` has it."""

    @property
    def label(self) -> str:
        return "HC1"

    @property
    def _factor(self) -> float:
        rows, units = self.estimate.design.nobs, self._unit_count
        return units / (units - 1) * (rows - 1) / (rows - self.estimate.coefficient_count)


class CorrectedSandwich(Sandwich):
    """Corrected for leverage, with t and F tests whose df suit each combination."""

    @property
    def label(self) -> str:
        return "CR2" if self._is_clustered else "HC2"

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._corrected_matrix

    @property
    def df(self) -> float:
        return np.nan

    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        std_error = np.sqrt(variances(rows, self.matrix))
        corrected, alone = variances(rows, self._corrected_matrix), self._units.share_alone(rows)
        is_measured = (alone <= _MOST_SHARE_ALONE) & np.isfinite(corrected)
        is_measured &= corrected >= 1e-12 * self._typical_variances(rows)
        df, bias = np.full(len(rows), np.inf), np.ones(len(rows))
        varies = is_measured & (rows @ self._units.whiten).any(axis=1)
        if varies.any():
            df[varies], bias[varies] = self._reference(rows[varies, None, :])
        std_error[~is_measured] = df[~is_measured] = np.nan
        test_error = np.sqrt(corrected / (bias * np.where(is_measured, 1 - alone, np.nan)))
        return Uncertainty(std_error, test_error, df, self._least_error(rows, df))

    def joint_test(self, rows: np.ndarray, estimates: np.ndarray) -> JointTest:
        """Hotelling's T-squared on estimated df: the HTZ test of clubSandwich."""
        size, alone = len(rows), self._largest_share_alone(rows)
        chi_square = wald_statistic(rows, estimates, self._corrected_matrix)
        if alone > _MOST_SHARE_ALONE or np.isnan(chi_square):
            return JointTest.of(np.nan, size)
        (df,), (bias,) = self._reference(rows[None])
        return self._hotelling(rows, estimates, chi_square * bias * (1 - alone), df)

    def cautions(self) -> Iterator[str]:
        yield from ()

    @cached_property
    def _corrected_matrix(self) -> np.ndarray:
        return self._sandwich(self._corrected_scores)

    @cached_property
    def _tails(self) -> Tails:
        return Tails(self.estimate, self._corrected_scores @ self.estimate.bread, self._scores[1])

    @cached_property
    def _corrected_scores(self) -> np.ndarray:
        scores = self._scores[0]
        corrected = self._units.corrected(scores)
        if (place := self.estimate.solution.likelihood.constant_dispersion) is not None:
            factor = np.sqrt(self._unit_count / (self._unit_count - 1))
            corrected[:, place] = factor * scores[:, place]
        return corrected

    @cached_property
    def _working_models(self) -> list[WorkingModel]:
        """Independent rows and, with clusters, rows that rise and fall together."""
        models = [WorkingModel(self._units, 0.0)]
        if self._is_clustered:
            models.append(WorkingModel(self._units, 1 / np.sqrt(self.dispersion.value)))
        return models

    def _reference(self, tests: np.ndarray) -> Reference:
        # A few clusters cannot show how alike their rows are. If they differ in size, taking the
        # rows as independent gives too many df, and the other extreme too few: so go halfway.
        white = tests @ self._units.whiten
        independent, *others = (np.array(m.reference(white)) for m in self._working_models)
        alike = np.minimum(independent, others[0]) if others else independent
        df, bias = np.sqrt(independent * alike)
        return Reference(np.clip(self._tails.most_df(tests), 1, df), bias)


class GEESandwich(CorrectedSandwich):
    """The errors of R's geepack, which are uncorrected. Intervals and tests are corrected."""

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._sandwich(self._scores[0])

    def cautions(self) -> Iterator[str]:
        equations = self.estimate.solution.likelihood
        if isinstance(equations, EstimatingEquations) and equations.correlation.alpha > _ALIKE:
            yield (
                "The working correlation is at its boundary, 1: a cluster's rows say no more than "
                "one of them does. Keep one row for each cluster, or add its rows up."
            )

    @property
    def description(self) -> str:
        return f"robust errors from GEE ({plural(self._unit_count, 'cluster')})"
