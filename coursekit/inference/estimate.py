"""A family fitted to a design, before anything is said about its uncertainty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coursekit.design.build import Design
from coursekit.fitting.families import Family
from coursekit.fitting.likelihood import NEGLIGIBLE
from coursekit.fitting.solution import Solution


@dataclass(frozen=True, eq=False)
class Estimate:
    """`family` is the one asked for. On a boundary, the solution's is a simpler one."""

    design: Design
    family: Family
    solution: Solution

    @property
    def coefficient_count(self) -> int:
        return sum(len(part.kept) for part in self.design.parts.values())

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fitted mean and variance; for quasi-Poisson, before scaling by phi."""
        family, at = self.solution.likelihood.family, self.solution.at
        mean = family.mean(at)
        if family.zero_event:
            # Where the zero part explains all of a group's rows, their mu can be anything.
            basis = self.design.parts["count"].basis
            limits = self.solution.row_limits("count", basis, at["count"])
            mean = np.where((limits <= 0) | (mean < 1e-6), mean, np.nan)
        return mean, np.maximum(family.variance(at), 1e-14 * self.solution.likelihood.unit)

    @cached_property
    def can_vary(self) -> np.ndarray:
        """False where the fit is certain of the count, as in a group that has only zeros."""
        responds = np.logical_or.reduce(list(self.solution.point.informative.values()))
        return responds | (self.moments[1] > NEGLIGIBLE * self.solution.likelihood.unit)

    @cached_property
    def spread_df(self) -> int:
        """The residual degrees of freedom, without the rows that cannot vary."""
        if self.can_vary.all():
            return self.design.nobs - self.coefficient_count
        rows = int(self.design.copies @ self.can_vary)
        return rows - (self.coefficient_count - self.solution.unbounded_count)

    @cached_property
    def bread(self) -> np.ndarray:
        """The inverse information: the parameters' covariance if the family is right."""
        solution = self.solution
        likelihood, information = solution.likelihood, solution.point.information
        if likelihood.family.name == "negbin":
            # As R's glm.nb: the expected information, in which theta and the rest are unrelated.
            mu, alpha = likelihood.family.kernel_at(solution.at)
            basis = likelihood.bases["count"]
            information = np.diag(np.diag(information))
            information[:-1, :-1] = (basis.T * (likelihood.weights * mu / (1 + alpha * mu))) @ basis
        return solution.inverse(information)
