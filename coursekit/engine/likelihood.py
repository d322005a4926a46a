"""A family's log-likelihood on a design, with its gradient and observed information."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from coursekit.design.predictor import Predictor
from coursekit.engine.families import Family
from coursekit.engine.kernels import Derivatives

_NEGLIGIBLE = 1e-7


class Point(NamedTuple):
    parameters: np.ndarray
    llf: float
    gradient: np.ndarray
    information: np.ndarray
    rows: Derivatives


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Parameters are each part's coordinates on its orthonormal basis, then log alpha."""

    family: Family
    y: np.ndarray
    weights: np.ndarray
    parts: Mapping[str, Predictor]

    @cached_property
    def bases(self) -> dict[str, np.ndarray]:
        bases = {name: part.basis for name, part in self.parts.items()}
        return bases | (
            {"alpha": np.ones((len(self.y), 1))} if self.family.kernel.has_alpha else {}
        )

    @cached_property
    def blocks(self) -> dict[str, slice]:
        ends = np.cumsum([basis.shape[1] for basis in self.bases.values()])
        return dict(zip(self.bases, map(slice, [0, *ends], ends), strict=False))

    @cached_property
    def size(self) -> int:
        return sum(basis.shape[1] for basis in self.bases.values())

    @cached_property
    def log_alpha_range(self) -> tuple[float, float]:
        """Below this the counts are Poisson, and above it logarithmic, to working precision."""
        largest, power = self.y.max(), self.family.kernel.power
        return np.log(1e-5 / largest ** (power - 1)), np.log(1e8 * largest)

    def linear(self, parameters: np.ndarray) -> dict[str, Any]:
        at = {n: p.basis @ parameters[self.blocks[n]] + p.offset for n, p in self.parts.items()}
        return at | ({"alpha": parameters[-1]} if "alpha" in self.blocks else {})

    def __call__(self, parameters: np.ndarray) -> Point:
        at, bases, blocks = self.linear(parameters), self.bases, self.blocks
        gradient, information = np.empty(self.size), np.zeros((self.size, self.size))
        with np.errstate(all="ignore"):  # the search refuses a point that is not finite
            llf = float(self.weights @ self.family.log_pmf(self.y, at))
            rows = self.family.derivatives(self.y, at)
            for name, score in rows.first.items():
                gradient[blocks[name]] = (self.weights * score) @ bases[name]
            for (a, b), curvature in rows.second.items():
                block = -(bases[a].T * (self.weights * curvature)) @ bases[b]
                information[blocks[a], blocks[b]] = block
                information[blocks[b], blocks[a]] = block.T
        return Point(parameters, llf, gradient, information, rows)

    def scores(self, point: Point) -> np.ndarray:
        """Each row's own gradient."""
        return np.hstack([b * point.rows.first[name][:, None] for name, b in self.bases.items()])

    def informative(self, point: Point, part: str) -> np.ndarray:
        """The rows whose likelihood still responds to this part's predictor."""
        response = np.abs(point.rows.first[part]) + np.abs(point.rows.second[part, part])
        return self.weights * response > _NEGLIGIBLE
