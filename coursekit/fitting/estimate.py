"""A family fitted to a design, before anything is said about its uncertainty."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coursekit.design.design import Design
from coursekit.families.family import Family
from coursekit.fitting.gee import solve_equations
from coursekit.fitting.likelihood import NEGLIGIBLE, Likelihood
from coursekit.fitting.mixed.laplace import LaplaceLikelihood, LaplacePoint
from coursekit.fitting.mixed.layout import Layout
from coursekit.fitting.mixed.search import MixedSearch
from coursekit.fitting.mixed.variation import GroupVariation
from coursekit.fitting.search import Search
from coursekit.fitting.solution import Solution


@dataclass(frozen=True, eq=False)
class Estimate:
    """`family` is the one asked for. On a boundary, the solution's is a simpler one."""

    design: Design
    family: Family
    solution: Solution

    @classmethod
    def of(cls, design: Design, family: Family) -> "Estimate":
        rows = family, design.y, design.weights, design.parts, design.known
        if design.groups:
            solution = MixedSearch.maximise(LaplaceLikelihood(*rows, Layout(design.groups)))
        else:
            solution = Search.maximise(Likelihood(*rows))
        if design.sampling.correlation is not None:
            solution = solve_equations(solution, design.sampling)
        if family.kernel.dispersion:
            solution.family.kernel.require_valid(solution.at, design.weights)
        # The search may have put the same columns on a better basis.
        return cls(replace(design, parts=solution.likelihood.parts), family, solution)

    @property
    def coefficient_count(self) -> int:
        """Of the parts that the mean depends on."""
        parts = self.design.parts
        return sum(len(part.kept) for name, part in parts.items() if name != "dispersion")

    @cached_property
    def groups(self) -> GroupVariation | None:
        point = self.solution.point
        return GroupVariation(point) if isinstance(point, LaplacePoint) else None

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fitted mean and variance; for quasi-Poisson, before scaling by phi."""
        family, at = self.solution.family, self.solution.at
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
        if responds.all():
            return responds
        return responds | (self.moments[1] > NEGLIGIBLE * self.solution.likelihood.unit)

    @cached_property
    def group_df(self) -> float:
        """How many coefficients the groups' effects amount to, shrunk as they are."""
        return self.groups.effective_count(self.bread) if self.groups else 0.0

    @cached_property
    def spread_df(self) -> int:
        """The residual degrees of freedom, without the rows that cannot vary."""
        used = self.coefficient_count + round(self.group_df)
        if self.can_vary.all():
            return self.design.nobs - used
        unbounded = self.solution.unbounded
        used -= sum(unbounded[name].shape[1] for name in unbounded if name != "dispersion")
        return int(self.design.copies @ self.can_vary) - used

    @cached_property
    def bread(self) -> np.ndarray:
        """The inverse information: the parameters' covariance if the family is right."""
        solution = self.solution
        return solution.inverse(solution.likelihood.information_for_errors(solution.point))
