"""Design-based errors for a survey, with its weights, clusters and strata (Binder 1983)."""

from functools import cached_property

import numpy as np

from coursekit.design.sampling import Strata
from coursekit.errors import plural
from coursekit.inference.covariance import JointTest, Uncertainty, wald_statistic
from coursekit.inference.sandwich import CorrectedSandwich
from coursekit.inference.satterthwaite import Reference
from coursekit.inference.units import add_up

# R's interval stands unless the corrected one is this much wider. That keeps its rate under 8%.
_TOLERATED = 1.08


class SurveySandwich(CorrectedSandwich):
    """The errors and df of R's svyglm. Where a few units dominate, intervals are wider than R's."""

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._sandwich(self._scores[0])

    @property
    def residual_df(self) -> int:
        """The units, less the strata, less the coefficients other than the intercept."""
        return self._unit_count - self._strata.count - self.estimate.coefficient_count + 1

    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        corrected = super().uncertainty(rows)
        corrected = corrected._replace(test_error=corrected.test_error / _TOLERATED)
        if self.residual_df < 1:
            return corrected
        by_design = Uncertainty(corrected.std_error, corrected.std_error, self.residual_df)
        stands = by_design.margin(0.95) >= corrected.margin(0.95)
        return Uncertainty(
            *(np.where(stands, *both) for both in zip(by_design, corrected, strict=True))
        )

    def joint_test(self, rows: np.ndarray, estimates: np.ndarray) -> JointTest:
        corrected = super().joint_test(rows, estimates * _TOLERATED)
        if self.residual_df < 1:
            return corrected
        statistic = wald_statistic(rows, estimates, self.matrix)
        by_design = JointTest.of(statistic, len(rows), self.residual_df)
        return by_design if by_design.p_value >= corrected.p_value else corrected

    @property
    def description(self) -> str:
        design, facts = self.estimate.design, []
        if design.request.weights is not None:
            facts.append("survey weights")
        if self._is_clustered:
            facts.append(plural(self._unit_count, "cluster"))
        if design.request.strata is not None:
            facts.append(
                "1 stratum" if self._strata.count == 1 else f"{self._strata.count:,} strata"
            )
        return f"design-based errors ({', '.join(facts)})"

    @property
    def _strata(self) -> Strata:
        strata = self.estimate.design.sampling.strata
        assert strata is not None
        return strata

    def _meat(self, scores: np.ndarray) -> np.ndarray:
        """Only the spread of the units within each stratum counts."""
        strata = self._strata
        sizes = np.maximum(strata.sizes, 2)
        totals = add_up(scores, strata.of_units, len(sizes))
        squares = (scores.T * (sizes / (sizes - 1))[strata.of_units]) @ scores
        return squares - (totals.T / (sizes - 1)) @ totals

    def _reference(self, tests: np.ndarray) -> Reference:
        df, bias = super()._reference(tests)
        strata = self._strata
        # Each stratum's mean uses up a unit, and its factor already restores that unit's share.
        sampled = strata.sizes[np.unique(strata.of_units)].sum()
        share = (sampled - self._strata.count) / (sampled - 1)
        return Reference(np.maximum(df * share, 1), bias * sampled / (sampled - 1))
