"""A family's log-likelihood on a design, with its gradient and observed information."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from coursekit import working
from coursekit.design.predictor import ROWS_IN_CACHE, Predictor
from coursekit.fitting.families import Family

NEGLIGIBLE = 1e-7
_SMALLEST_SHARE = 1e-7  # of the total; times NEGLIGIBLE, this is lost in its rounding error


@dataclass(frozen=True, eq=False)
class Point:
    likelihood: "Likelihood"
    parameters: np.ndarray
    gradient: np.ndarray
    information: np.ndarray
    # For each part, the rows whose likelihood still responds to its predictor.
    informative: Mapping[str, np.ndarray]

    @cached_property
    def llf(self) -> float:
        """Worked out only on demand: it costs as much as the derivatives, which often suffice."""
        return self.likelihood.value(self.parameters)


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
    def unit(self) -> float:
        """What counts as small is in proportion to this. It is 1 for ordinary counts.

        A Poisson's information grows with its outcome, which may be an amount in any unit.
        """
        if self.family.kernel.has_alpha or self.family.zeros != "plain":
            return 1.0
        typical, total = self.y[self.y > 0].mean(), self.weights @ self.y
        return float(max(min(typical, 1), _SMALLEST_SHARE * total))

    @cached_property
    def log_alpha_range(self) -> tuple[float, float]:
        """Below this the counts are Poisson, and above it logarithmic, to working precision."""
        largest, power = self.y.max(), self.family.kernel.power
        return np.log(1e-5 / largest ** (power - 1)), np.log(1e8 * largest)

    def linear(self, parameters: np.ndarray, rows: slice = slice(None)) -> dict[str, Any]:
        at = {
            name: part.basis[rows] @ parameters[self.blocks[name]] + part.offset[rows]
            for name, part in self.parts.items()
        }
        return at | ({"alpha": parameters[-1]} if "alpha" in self.blocks else {})

    def value(self, parameters: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            terms = (
                self.weights[rows]
                @ self.family.log_pmf(self.y[rows], self.linear(parameters, rows))
                for rows in self._row_blocks()
            )
            return float(sum(terms))

    def _row_blocks(self) -> Iterator[slice]:
        return (slice(i, i + ROWS_IN_CACHE) for i in range(0, len(self.y), ROWS_IN_CACHE))

    def __call__(self, parameters: np.ndarray) -> Point:
        working.step()
        gradient, information = np.zeros(self.size), np.zeros((self.size, self.size))
        informative = {name: np.empty(len(self.y), bool) for name in self.parts}
        for rows in self._row_blocks():
            y, weights, at = self.y[rows], self.weights[rows], self.linear(parameters, rows)
            with np.errstate(all="ignore"):  # the search refuses a point that is not finite
                first, second = self.family.derivatives(y, at)
                for name, score in first.items():
                    gradient[self.blocks[name]] += (weights * score) @ self.bases[name][rows]
                for (a, b), curvature in second.items():
                    weighted = self.bases[b][rows].T * (weights * curvature)
                    information[self.blocks[b], self.blocks[a]] -= weighted @ self.bases[a][rows]
                for name, mask in informative.items():
                    response = np.abs(first[name]) + np.abs(second[name, name])
                    mask[rows] = weights * response > NEGLIGIBLE * self.unit
        for a, b in combinations(sorted(self.blocks), 2):
            block = information[self.blocks[b], self.blocks[a]]
            information[self.blocks[a], self.blocks[b]] = block.T
        return Point(self, parameters, gradient, information, informative)

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """Each row's own gradient."""
        first = self.family.derivatives(self.y, self.linear(parameters)).first
        return np.hstack([basis * first[name][:, None] for name, basis in self.bases.items()])
