"""How much the counts vary about a fit, and whether that is more than its family allows.

Pearson's statistic divides by each row's variance, so one event on a tiny mean can make it huge,
and without such an event it is too small. The check here is Farrington's (1996), which takes out
what an event adds merely by happening. It also never divides by less than 1, as in Dean and
Lawless's (1989) score test. When every mean is large it is Pearson's test.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from coursekit.design.design import Design
from coursekit.families.parameters import Numbers, on_rows
from coursekit.families.poisson import POISSON
from coursekit.families.zeros import Truncated
from coursekit.fitting.estimate import Estimate

# Pearson's statistic has variance 2 df + sum(1 / mean). Past this, the second term is over 2/3.
_SPARSE = 4.0
_FEW_PAIRS = 2.0


class Check(NamedTuple):
    dispersion: float
    p_over: float  # the chance of this much spread or more, if the family's variance is right
    p_under: float


@dataclass(frozen=True, eq=False)
class Dispersion:
    estimate: Estimate

    @property
    def df(self) -> int:
        return self.estimate.spread_df

    @cached_property
    def pearson(self) -> float:
        """Pearson's statistic over its degrees of freedom."""
        if self.df <= 0:
            return np.nan
        design, (mean, variance) = self.estimate.design, self.estimate.moments
        squares = np.where(self.estimate.can_vary, (design.y - mean) ** 2 / variance, 0)
        return float(design.weights @ squares / self.df)

    @property
    def can_be_checked(self) -> bool:
        """Whether these are counts, whose mean fixes their variance, with some spread left over."""
        design, family = self.estimate.design, self.estimate.solution.family
        if family.kernel.dispersion or (family.changes_zeros and family.kernel != POISSON):
            return False
        can_stray = np.max(family.base_kernel.room_to_vary({**design.known})) > 0
        return bool(can_stray) and design.has_counts and self.df > 0

    @cached_property
    def average_inverse_mean(self) -> float:
        estimate = self.estimate
        inverses = np.where(estimate.can_vary, 1 / estimate.moments[1], 0)
        return float(
            estimate.design.copies @ inverses / (estimate.design.copies @ estimate.can_vary)
        )

    @property
    def is_sparse(self) -> bool:
        """Whether so many means are small that Pearson's statistic is far from chi-square."""
        return self.can_be_checked and self.average_inverse_mean > _SPARSE

    @property
    def pearson_misleads(self) -> bool:
        """Whether small means, and not real overdispersion, explain Pearson's value."""
        return (
            self.is_sparse
            and self.check.dispersion < 2
            and not 0.8 < self.pearson / self.check.dispersion < 1.25
        )

    @property
    def value(self) -> float:
        """The dispersion to report and to use: Pearson's, unless that misleads."""
        return self.check.dispersion if self.pearson_misleads else self.pearson

    @property
    def is_over(self) -> bool:
        return self.check.p_over < 0.05 and min(self.value, self.check.dispersion) > 1.1

    @property
    def is_under(self) -> bool:
        if self.estimate.design.may_be_time_to_event:
            return False
        return self.check.p_under < 0.01 and max(self.value, self.check.dispersion) < 0.9

    @cached_property
    def check(self) -> Check:
        if not self.can_be_checked:
            return Check(np.nan, np.nan, np.nan)
        rows, excess, variance, tail_weight = self._excess()
        design, solution = self.estimate.design, self.estimate.solution
        weights, divisor = design.weights[rows], np.maximum(variance, 1)
        share = variance / divisor
        count_part: float = (
            design.parts["count"].basis.shape[1] - solution.unbounded["count"].shape[1]
        )
        count_part += self.estimate.group_df
        if weights.sum() <= count_part:
            return Check(np.nan, np.nan, np.nan)
        # Each coefficient soaks up about one row's variance, most of it where the mean is large.
        soaked_up = count_part * np.average(share, weights=weights * variance)
        expected = weights @ share
        soaked_up = min(soaked_up, expected * (1 - 0.5 / weights.sum()))
        statistic = weights @ (excess / divisor) + soaked_up
        dispersion = max(1 + statistic / (expected - soaked_up), 1e-6)

        # Refer it to the shifted chi-square with the same first three cumulants.
        kept = 1 - count_part / weights.sum()
        squares = weights * tail_weight * share**2
        second = 2 * squares.sum() * kept
        third = squares @ (4 / divisor + 8 * share) * kept
        df, scale = 8 * second**3 / third**2, third / (4 * second)
        half_step = np.average(1 / divisor, weights=squares)  # the statistic moves in steps
        p_over = special.chdtrc(df, max(df + (statistic - half_step) / scale, 0))
        p_under = special.chdtr(df, max(df + (statistic + half_step) / scale, 0))
        if (units := _independent_units(design)) is not None:
            terms = weights * (excess / divisor + soaked_up / expected * share)
            over, under = _tails_between_units(terms, units[rows])
            p_over, p_under = max(p_over, over), max(p_under, under)
        return Check(float(dispersion), float(p_over), float(p_under))

    @property
    def least_p_value(self) -> float:
        """A floor for any test of extra spread or extra zeros when events are very rare.

        The evidence is then a few pairs of events that share a row, and no smooth curve can make
        those rarer than they are.
        """
        if not self.can_be_checked:
            return 0.0
        rows, _, variance, tail_weight = self._excess()
        design, solution = self.estimate.design, self.estimate.solution
        expected = design.weights[rows] @ (tail_weight * variance**2) / 2
        events = design.y[rows] - 1 if solution.changes_zeros else design.y[rows]
        pairs = design.weights[rows] @ (events * (events - 1)) / 2
        if expected > _FEW_PAIRS:
            return 0.0
        return float(special.pdtrc(pairs - 1, expected)) if pairs else 1.0

    def _excess(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Numbers]:
        """The rows that bear on the check; for each, its excess spread and its variance.

        The excess has mean 0 and is unrelated to the residual. The last value says how much its
        own variance exceeds the Poisson's.
        """
        y, solution = self.estimate.design.y, self.estimate.solution
        kernel = solution.family.base_kernel
        if not solution.changes_zeros:
            rows = self.estimate.can_vary & (kernel.room_to_vary(solution.at) > 0)
            at = on_rows(solution.at, rows)
            variance, residual = kernel.variance(at), y[rows] - kernel.mean(at)
            excess = residual**2 - variance - kernel.skew(at) * residual
            return rows, excess, variance, kernel.room_to_vary(at)
        # Zeros have a part of their own, or cannot occur: only the positive counts can tell.
        rows = (y > 0) & solution.point.informative["count"]
        positive, at = Truncated(kernel), on_rows(solution.at, rows)
        mu, mean = kernel.mean(at), positive.mean(at)
        variance = np.maximum(positive.variance(at), 1e-14)
        third_moment = variance * (1 + mu - mean) + mean * (mu - variance)
        residual = y[rows] - mean
        excess = residual**2 - variance - third_moment / variance * residual
        return rows, excess, variance, np.where(mu < 2, 4 / 3, 1.0)  # 4/3 is the limit at mu = 0


def _independent_units(design: Design) -> np.ndarray | None:
    """Each row's unit, unless the rows are a simple independent sample."""
    times, size = design.sampling.times, len(design.y)
    if design.clusters is not None:
        return design.clusters
    if times is not None:  # long stretches of a series are nearly independent
        return times // int(np.sqrt(size))
    return np.arange(size) if design.is_survey else None


def _tails_between_units(terms: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """A t test on the totals of independent units, which assumes nothing about their insides."""
    totals = np.bincount(np.unique(units, return_inverse=True)[1], terms)
    if len(totals) < 2 or not totals.std():
        return 1.0, 1.0
    t = totals.mean() / totals.std(ddof=1) * np.sqrt(len(totals))
    return float(special.stdtr(len(totals) - 1, -t)), float(special.stdtr(len(totals) - 1, t))
