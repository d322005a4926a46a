"""A peak of the likelihood: what is finite there, and the covariance of that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, optimize

from coursekit.errors import ConvergenceError
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.newton import bounded_step

_FAR = 10.0  # a predictor this large on a row that has stopped responding is diverging


@dataclass(frozen=True, eq=False)
class Solution:
    """A maximum. Some directions may be `unbounded`: no informative row depends on them.

    The parameters then stand so far along them that the likelihood equals its limit.
    """

    likelihood: Likelihood
    point: Point
    free: np.ndarray  # orthonormal columns: the directions that the data determine
    unbounded: Mapping[str, np.ndarray]  # the others, by part
    logarithmic: bool  # whether alpha is infinite

    @cached_property
    def at(self) -> dict[str, Any]:
        return self.likelihood.linear(self.point.parameters)

    @cached_property
    def has_no_inflation(self) -> bool:
        """Whether a zero-inflated fit is on its boundary, where no zero is structural."""
        return self.likelihood.family.zeros == "inflated" and bool(self.at["zero"].max() < -15)

    @property
    def unbounded_count(self) -> int:
        return sum(directions.shape[1] for directions in self.unbounded.values())

    def at_rows(self, rows: Any) -> dict[str, Any]:
        return {name: value[rows] if np.ndim(value) else value for name, value in self.at.items()}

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

    def row_limits(self, part: str, rows: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """`limits` for many rows of a design, given their predictor at the parameters."""
        linear = linear - np.log(self.likelihood.unit)
        gone = self._is_unbounded(part, rows) & (np.abs(linear) > _FAR)
        # Rows that a hurdle's count part never saw can stand anywhere without having diverged.
        gone &= not (part == "count" and self.likelihood.family.zeros == "hurdle")
        limits = np.where(gone, np.copysign(np.inf, linear), 0.0)
        if self.unbounded[part].size:
            limits[~gone] = self.limits(part, rows[~gone])
        return limits

    def _is_unbounded(self, part: str, rows: np.ndarray) -> np.ndarray:
        if not self.unbounded[part].size:
            return np.zeros(len(rows), bool)
        loose = np.linalg.norm(rows @ self.unbounded[part], axis=1)
        return loose > 1e-7 * np.linalg.norm(rows, axis=1)

    def _diverging_rows(self, part: str) -> np.ndarray:
        """Rows of the design in the unbounded directions, signed so that each goes to +inf."""
        linear = self.at[part] - np.log(self.likelihood.unit)
        diverging = ~self.point.informative[part] & (np.abs(linear) > _FAR)
        if part == "count" and self.likelihood.family.zeros == "hurdle":
            diverging &= self.likelihood.y > 0
        basis = self.likelihood.bases[part]
        diverging &= self._is_unbounded(part, basis)
        signed = basis[diverging] * np.sign(linear[diverging, None])
        return _distinct_directions(signed @ self.unbounded[part])[0]


def examine(likelihood: Likelihood, point: Point) -> Solution:
    """Sort the directions into determined and unbounded, and confirm that this is a peak."""
    determined, unbounded = [], {}
    for name, part in likelihood.parts.items():
        informative, width = point.informative[name], part.basis.shape[1]
        directions, rank = np.eye(width), width
        if not informative.all():
            spread = (part.basis.T * informative) @ part.basis / len(informative)
            sizes, vectors = np.linalg.eigh(spread)
            if (sizes < 1e-13).any():
                directions, rank = vectors[:, ::-1], int((sizes >= 1e-13).sum())
        determined.append(directions[:, :rank])
        unbounded[name] = directions[:, rank:]
    logarithmic = False
    if "alpha" in likelihood.blocks:
        logarithmic = bool(point.parameters[-1] >= likelihood.log_alpha_range[1])
        determined.append(np.ones((1, int(not logarithmic))))
    free = linalg.block_diag(*determined)
    try:
        np.linalg.cholesky(free.T @ point.information @ free)
    except np.linalg.LinAlgError:
        raise ConvergenceError(
            "The likelihood is flat where the search ended, so the data cannot tell this model's "
            "parameters apart. Try fewer terms, above all in a zero part, or a simpler family."
        ) from None
    # The last step is too small to change the log-likelihood, but doubles the correct digits.
    polished = replace(point, parameters=point.parameters + bounded_step(likelihood, point, free))
    return Solution(likelihood, polished, free, unbounded, logarithmic)


def _distinct_directions(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.unique(unit.round(9), axis=0, return_inverse=True)


def _limit(row: np.ndarray, cone: np.ndarray) -> float:
    """A combination must go to +inf exactly when it is a positive mix of rows that do."""
    for sign in (1, -1):
        if len(cone) and optimize.nnls(cone.T, sign * row)[1] < 1e-6:
            return sign * np.inf
    return np.nan
