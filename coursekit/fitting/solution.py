"""A peak of the likelihood: what is finite there, and the covariance of that."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from coursekit.errors import ConvergenceError
from coursekit.families.family import Family
from coursekit.families.parameters import Numbers
from coursekit.families.zeros import Inflated
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.newton import bounded_step

_FAR = 10.0  # a predictor this large on a row that has stopped responding is diverging


@dataclass(frozen=True, eq=False)
class Solution:
    """A maximum. Some directions may be `unbounded`: no informative row depends on them.

    The parameters then stand so far along them that the likelihood equals its limit.
    """

    point: Point
    free: np.ndarray  # orthonormal columns: the directions that the data determine
    unbounded: Mapping[str, np.ndarray]  # the others, by part
    has_infinite_spread: bool  # whether the dispersion is at the top of its range

    @property
    def likelihood(self) -> Likelihood:
        return self.point.likelihood

    @property
    def family(self) -> Family:
        """The one fitted. On a boundary it is simpler than the one asked for."""
        return self.likelihood.family

    @cached_property
    def at(self) -> dict[str, Numbers]:
        return self.point.at

    @property
    def is_logarithmic(self) -> bool:
        """Whether a truncated negative binomial is at its limit, where mu is 0."""
        return self.has_infinite_spread and self.family.kernel.has_logarithmic_limit

    @cached_property
    def has_no_inflation(self) -> bool:
        """Whether a zero-inflated fit is on its boundary, where no zero is structural."""
        return isinstance(self.family, Inflated) and bool(np.max(self.at["zero"]) < -15)

    @property
    def changes_zeros(self) -> bool:
        return self.family.changes_zeros and not self.has_no_inflation

    @property
    def unbounded_count(self) -> int:
        return sum(directions.shape[1] for directions in self.unbounded.values())

    def inverse(self, information: np.ndarray) -> np.ndarray:
        within = self.free.T @ information @ self.free
        return self.free @ np.linalg.inv(within) @ self.free.T

    def limits(self, part: str, rows: np.ndarray) -> np.ndarray:
        """For combinations of a part's parameters: 0 if finite, else ±inf, or NaN if either."""
        limits, affected = np.zeros(len(rows)), self._is_unbounded(part, rows)
        if affected.any():
            distinct, which = _distinct_directions(rows[affected] @ self.unbounded[part])
            cone = self._diverging_rows(part)
            limits[affected] = np.array([_limit(row, cone) for row in distinct])[which]
        return limits

    def logarithmic_limits(self, rows: np.ndarray) -> np.ndarray:
        """For combinations of the count part: -inf for those that fall with mu, and otherwise 0."""
        if not self.is_logarithmic:
            return np.zeros(len(rows))
        level = rows @ self.likelihood.parts["count"].coordinates(np.ones(len(self.likelihood.y)))
        moves = np.abs(level) > 1e-7 * np.linalg.norm(rows, axis=1)
        return np.where(moves, np.copysign(np.inf, -level), 0.0)

    def row_limits(self, part: str, rows: np.ndarray, linear: Numbers) -> np.ndarray:
        """`limits` for many rows of a design, given their predictor at the parameters."""
        if not self.unbounded[part].size:
            return np.zeros(len(rows))
        linear = linear - np.log(self.likelihood.unit)
        gone = self._is_unbounded(part, rows) & (np.abs(linear) > _FAR)
        # Rows that a hurdle's count part never saw can stand anywhere without having diverged.
        gone &= bool(np.all(self._reaches(part)))
        limits = np.where(gone, np.copysign(np.inf, linear), 0.0)
        limits[~gone] = self.limits(part, rows[~gone])
        return limits

    def _reaches(self, part: str) -> np.ndarray | bool:
        """Which rows say anything about a part."""
        return part == "zero" or self.family.reaches_count_part(self.likelihood.y)

    def _is_unbounded(self, part: str, rows: np.ndarray) -> np.ndarray:
        if not self.unbounded[part].size:
            return np.zeros(len(rows), bool)
        loose = np.linalg.norm(rows @ self.unbounded[part], axis=1)
        return loose > 1e-7 * np.linalg.norm(rows, axis=1)

    def _diverging_rows(self, part: str) -> np.ndarray:
        """Rows of the design in the unbounded directions, signed so that each goes to +inf."""
        linear = self.at[part] - np.log(self.likelihood.unit)
        diverging = ~self.point.informative[part] & (np.abs(linear) > _FAR)
        diverging &= self._reaches(part)
        basis = self.likelihood.bases[part]
        diverging &= self._is_unbounded(part, basis)
        signed = basis[diverging] * np.sign(linear[diverging, None])
        return _distinct_directions(signed @ self.unbounded[part])[0]


def examine(point: Point) -> Solution:
    """Sort the directions into determined and unbounded, and confirm that this is a peak."""
    likelihood = point.likelihood
    free, is_determined, unbounded = np.eye(likelihood.size), np.ones(likelihood.size, bool), {}
    for name, part in likelihood.parts.items():
        informative, block = point.informative[name], likelihood.blocks[name]
        if not informative.all():
            sizes, vectors = np.linalg.eigh(part.weighted_gram(informative) / len(informative))
            if (sizes < 1e-13).any():
                free[block, block], is_determined[block] = vectors, sizes >= 1e-13
        unbounded[name] = free[block, block][:, ~is_determined[block]]
    at_top = [
        place for place, (_, top) in likelihood.bounds.items() if point.parameters[place] >= top
    ]
    is_determined[at_top] = False
    free = free[:, is_determined]
    try:
        np.linalg.cholesky(free.T @ point.information @ free)
    except np.linalg.LinAlgError:
        advice = "Try fewer terms, or a simpler family."
        if "zero" in likelihood.blocks:
            advice = "Try fewer terms, above all in a zero part, or a simpler family."
        elif "groups" in likelihood.blocks:
            advice = "Try fewer random effects, or cluster= in their place."
        raise ConvergenceError(
            "The likelihood is flat where the search ended, so the data cannot tell this model's "
            f"parameters apart. {advice}"
        ) from None
    # The last step is too small to change the log-likelihood, but doubles the correct digits.
    return Solution(point.moved(bounded_step(point, free)), free, unbounded, bool(at_top))


def _distinct_directions(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.unique(unit.round(9), axis=0, return_inverse=True)


def _limit(row: np.ndarray, cone: np.ndarray) -> float:
    """A combination must go to +inf exactly when it is a positive mix of rows that do."""
    for sign in (1, -1):
        if len(cone) and optimize.nnls(cone.T, sign * row)[1] < 1e-6:
            return sign * np.inf
    return np.nan
