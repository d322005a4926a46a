"""Intervals and tests for a model with random effects, when the groups are few.

Maximum likelihood underestimates the groups' variance, and then treats it as known. The standard
errors stay as they are, but intervals and tests put back the bias, as one step towards REML would,
and use Satterthwaite's degrees of freedom (Giesbrecht and Burns 1985). For G equal groups of normal
data and p coefficients between them, that gives the exact t test on G - p df.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from coursekit.fitting.mixed.variation import GroupVariation
from coursekit.inference.covariance import (
    Covariance,
    JointTest,
    Uncertainty,
    uncorrelated,
    variances,
)

_MANY_GROUPS = 150  # beyond the coefficients; an interval then changes by about 1%
_MOST_DF = 500
_LEAST_DF = 0.5
_PROBES = 32


class _Components(NamedTuple):
    """For the variances and covariances of the groups' effects."""

    slopes: np.ndarray  # of the count part's covariance, in each of them
    bias: np.ndarray  # how far each falls short
    covariance: np.ndarray
    added: np.ndarray  # to the count part's covariance, because its weights are estimated


class GroupCovariance(Covariance):
    def uncertainty(self, rows: np.ndarray) -> Uncertainty:
        variance = variances(rows, self.estimate.bread)
        inflation, df = self._reference(rows, variance)
        return Uncertainty(np.sqrt(variance), np.sqrt(variance * inflation), df)

    def likelihood_test(
        self, change: float, df: int, infinite: int = 0, rows: np.ndarray | None = None
    ) -> JointTest:
        """With normal data, twice the gain is G log(1 + df F / (G - p)), so refer it to that F."""
        test = JointTest.of(change, df)
        inflation, df_error = self._joint_reference(rows)
        if df_error == np.inf:
            return test
        as_chi_square = df_error * np.expm1(min(change / (df_error * inflation), 500))
        return test._replace(p_value=JointTest.of(as_chi_square, df, df_error).p_value)

    def profile_cutoff(self, level: float, row: np.ndarray, is_finite: bool) -> float:
        inflation, df = self._joint_reference(row[None] if is_finite else None)
        if df == np.inf:
            return super().profile_cutoff(level, row, is_finite)
        t = special.stdtrit(df, (1 + level) / 2)
        return float(np.sqrt(df * inflation * np.log1p(t**2 / df)))

    def test_notes(self) -> Iterator[str]:
        if self._components is not None:
            yield "The p-values of terms allow for the limited number of groups."

    def why_withheld(self) -> str:
        return "too few groups bear on it to show how much they vary"

    def _joint_reference(self, rows: np.ndarray | None) -> tuple[float, float]:
        if rows is None or not len(rows := uncorrelated(rows, self.estimate.bread)):
            return 1.0, np.inf
        inflation, df = self._reference(rows, np.ones(len(rows)))
        with np.errstate(divide="ignore"):
            return float(inflation.mean()), float(1 / np.mean(1 / df))

    def _reference(self, rows: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each variance is multiplied by, and its df. NaN if no groups are left for it."""
        if self._components is None:
            return np.ones(len(rows)), np.full(len(rows), np.inf)
        slopes, bias, covariance, added = self._components
        own = rows[:, self.estimate.solution.likelihood.blocks["count"]]
        shares = np.array([np.einsum("np,np->n", own @ slope, own) for slope in slopes]).T
        shares /= np.maximum(variance, 1e-300)[:, None]
        df = 2 / np.maximum(variances(shares, covariance), 1e-12)
        inflation = np.maximum(1 + shares @ bias, 1)
        inflation += variances(own, added) / np.maximum(variance, 1e-300)
        inflation[df < _LEAST_DF] = df[df < _LEAST_DF] = np.nan
        return inflation, np.where(df > _MOST_DF, np.inf, np.maximum(df, 1))

    @cached_property
    def _components(self) -> _Components | None:
        groups, count = self.estimate.groups, self.estimate.solution.likelihood.blocks["count"]
        assert groups is not None
        layout, effects = groups.layout, groups.point.effects
        fewest_groups = min(factor.count for factor in layout.factors)
        if fewest_groups - (count.stop - count.start) > _MANY_GROUPS:
            return None
        # In the notation of linear mixed models, precision(x) is Z'V⁻¹Z x and `scores` is Z'V⁻¹X.
        weighted = layout.matrix(effects.weighted)

        def precision(vectors: np.ndarray) -> np.ndarray:
            raw = weighted @ vectors
            solved = effects.curvature.solve(layout.scale(effects.root.T, raw))
            return raw - weighted @ layout.scale(effects.root, solved)

        scores = (weighted @ effects.value_slopes - effects.fixed_score_slopes)[:, count]
        # With the other parts held still, as they are in `scores`.
        free = self.estimate.solution.free[count]
        free = free[:, free.any(axis=0)]
        information = groups.point.information[count, count]
        bread = free @ np.linalg.solve(free.T @ information @ free, free.T)
        units = np.maximum(layout.units, layout.units.mT)
        moved = np.array([layout.scale(unit, scores) for unit in units])
        shares = bread @ scores.T @ moved
        probes = _probes(groups)
        seen = precision(probes)
        full = np.tensordot(
            [layout.scale(unit, seen) for unit in units],
            [precision(layout.scale(unit, probes)) for unit in units],
            axes=([1, 2], [1, 2]),
        )
        overlaps = moved.mT[:, None] @ np.array([precision(each) for each in moved])
        lost = 2 * np.einsum("jkab,ab->jk", overlaps, bread)
        lost -= np.einsum("jab,kba->jk", shares, shares)
        # REML's information. What it lacks altogether is left with almost none, not with none.
        scale = np.sqrt(np.maximum(np.abs(full.diagonal()), 1e-300))
        sizes, vectors = np.linalg.eigh(
            (full + full.T - lost - lost.T) / 4 / np.outer(scale, scale)
        )
        vectors /= scale[:, None]
        covariance = vectors / np.maximum(sizes, 1e-6) @ vectors.T
        bias = covariance @ np.einsum("jaa->j", shares) / 2
        # How the estimates would move with each component (Kackar and Harville 1984).
        moves = bread @ overlaps @ bread - shares[:, None] @ shares @ bread
        return _Components(shares @ bread, bias, covariance, np.tensordot(covariance, moves))


def _probes(groups: GroupVariation) -> np.ndarray:
    """Signs P for which PP' is the identity between effects that share rows, or nearly so."""
    layout, random, blocks = groups.layout, np.random.default_rng(0), []
    for factor in layout.factors:
        colours = 1 if len(layout.factors) == 1 else min(factor.count, _PROBES)
        block = np.zeros((layout.size, colours * factor.width))
        effects = np.arange(factor.count * factor.width)
        signs = random.choice([-1.0, 1.0], len(effects))
        block[factor.start + effects, effects % block.shape[1]] = signs
        blocks.append(block)
    return np.hstack(blocks)
