"""A family's log-likelihood on independent rows, with its gradient and observed information."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from coursekit import working
from coursekit.design.predictor import ROWS_IN_CACHE, Predictor
from coursekit.families.family import Family
from coursekit.families.parameters import Derivatives, Numbers

NEGLIGIBLE = 1e-7
_NEGLIGIBLE_MOVE = 1e-6  # of any row's predictor; a standard error changes by far less
_SMALLEST_SHARE = 1e-7  # of the total; times NEGLIGIBLE, this is lost in its rounding error


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood's shape at one value of the parameters."""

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

    @property
    def at(self) -> dict[str, Numbers]:
        """Each row's linear predictors."""
        return self.likelihood.linear(self.parameters)

    def moved(self, step: np.ndarray) -> Self:
        """The point after a step that is too small to change the derivatives."""
        return replace(self, parameters=self.parameters + step)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The objective for independent rows. Those for groups and for GEE are subclasses.

    The parameters are each part's coordinates on its orthonormal basis. A parameter of the family
    that has no part is a constant, with one coordinate.
    """

    family: Family
    y: np.ndarray
    weights: np.ndarray
    parts: Mapping[str, Predictor]
    known: Mapping[str, np.ndarray]

    def for_family(self, family: Family) -> Self:
        """The same rows and columns, for a family with these parameters or fewer."""
        parts = {name: part for name, part in self.parts.items() if name in family.parameters}
        return replace(self, family=family, parts=parts)

    @cached_property
    def bases(self) -> dict[str, np.ndarray]:
        """For each of the family's parameters, its predictor's derivatives in its coordinates."""
        return {
            name: self.parts[name].basis if name in self.parts else np.ones((len(self.y), 1))
            for name in self.family.parameters
        }

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each part's coordinates stand among the parameters."""
        blocks, start = {}, 0
        for name, width in self._widths().items():
            blocks[name], start = slice(start, start + width), start + width
        return blocks

    @cached_property
    def size(self) -> int:
        return sum(self._widths().values())

    @cached_property
    def constant_dispersion(self) -> int | None:
        """The place of the dispersion among the parameters, if it is the same for every row."""
        is_constant = "dispersion" in self.blocks and "dispersion" not in self.parts
        return self.blocks["dispersion"].start if is_constant else None

    @cached_property
    def dispersion_range(self) -> tuple[float, float]:
        return self.family.kernel.dispersion_range(self.y, self.known)

    @cached_property
    def bounds(self) -> dict[int, tuple[float, float]]:
        """The range of each parameter that has one, by its place."""
        place = self.constant_dispersion
        return {} if place is None else {place: self.dispersion_range}

    @cached_property
    def unit(self) -> float:
        """What counts as small is in proportion to this. It is 1 for ordinary counts.

        A Poisson's information grows with its outcome, which may be an amount in any unit.
        """
        if not self.family.accepts_amounts:
            return 1.0
        typical, total = self.y.sum() / np.count_nonzero(self.y), self.weights @ self.y
        return float(max(min(typical, 1), _SMALLEST_SHARE * total))

    def linear(self, parameters: np.ndarray, rows: slice = slice(None)) -> dict[str, Numbers]:
        at: dict[str, Numbers] = {name: values[rows] for name, values in self.known.items()}
        for name in self.family.parameters:
            coordinates = parameters[self.blocks[name]]
            if part := self.parts.get(name):
                at[name] = part.basis[rows] @ coordinates + part.offset[rows]
            else:
                at[name] = coordinates[0]
        return at

    def parameters_near(self, linear: Mapping[str, Numbers]) -> np.ndarray:
        """The parameters whose predictors are nearest to these. A part left out gets zeros."""
        parameters = np.zeros(self.size)
        for name in self.family.parameters.keys() & linear.keys():
            if part := self.parts.get(name):
                parameters[self.blocks[name]] = part.coordinates(linear[name] - part.offset)
            else:
                parameters[self.blocks[name]] = np.mean(linear[name])
        return parameters

    def value(self, parameters: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            terms = (
                self.weights[rows]
                @ self.family.log_pmf(self.y[rows], self.linear(parameters, rows))
                for rows in self._row_blocks()
            )
            return float(sum(terms))

    def __call__(self, parameters: np.ndarray) -> Point:
        working.step()
        gradient, information = np.zeros(self.size), np.zeros((self.size, self.size))
        informative = {name: np.empty(len(self.y), bool) for name in self.parts}
        with np.errstate(all="ignore"):  # the search refuses a point that is not finite
            for rows in self._row_blocks():
                derivatives = self.family.derivatives(self.y[rows], self.linear(parameters, rows))
                first, second = derivatives = self.weighted(derivatives, rows)
                bases = {name: basis[rows] for name, basis in self.bases.items()}
                for name, score in first.items():
                    gradient[self.blocks[name]] += score @ bases[name]
                for (a, b), curvature in second.items():
                    narrow, wide = sorted([a, b], key=lambda name: bases[name].shape[1])
                    block = (bases[narrow].T * curvature) @ bases[wide]
                    information[self.blocks[a], self.blocks[b]] -= block if narrow == a else block.T
                for name, mask in self.informative(derivatives).items():
                    informative[name][rows] = mask
        for a, b in combinations(sorted(self.blocks), 2):
            block = information[self.blocks[a], self.blocks[b]]
            information[self.blocks[b], self.blocks[a]] = block.T
        return Point(self, parameters, gradient, information, informative)

    def weighted(self, derivatives: Derivatives, rows: slice = slice(None)) -> Derivatives:
        if not self.has_weights:
            return derivatives
        weights = self.weights[rows]
        return Derivatives(
            {name: weights * score for name, score in derivatives.first.items()},
            {key: weights * curvature for key, curvature in derivatives.second.items()},
        )

    @cached_property
    def has_weights(self) -> bool:
        return bool((self.weights != 1).any())

    def informative(self, weighted: Derivatives) -> dict[str, np.ndarray]:
        first, second = weighted
        return {
            name: np.abs(first[name]) + np.abs(second[name, name]) > NEGLIGIBLE * self.unit
            for name in self.parts
        }

    def is_negligible(self, step: np.ndarray) -> bool:
        """Whether a step can be taken without working out the derivatives again."""
        reach = max(part.longest_row for part in self.parts.values())
        return bool(max(reach, 1) * np.linalg.norm(step) < _NEGLIGIBLE_MOVE)

    def way_off_a_saddle(self, point: Point) -> np.ndarray | None:
        """A step uphill from where the gradient can vanish without there being a peak."""
        return None

    def safe_share(self, point: Point, step: np.ndarray) -> float:
        """How much of a step can be taken without moving any predictor too far."""
        share = 1.0
        for name, parameter in self.family.parameters.items():
            own, longest = step[self.blocks[name]], parameter.longest_step
            part = self.parts.get(name)
            if part is None:
                move = abs(own[0])
            elif part.longest_row * np.linalg.norm(own) <= longest:
                continue
            else:
                move = np.abs(part.basis @ own).max(initial=0, where=point.informative[name])
            share = min(share, longest / max(move, longest))
        return share

    def scores(self, point: Point) -> np.ndarray:
        """Each row's own gradient."""
        first = self.family.derivatives(self.y, point.at).first
        return np.hstack([basis * first[name][:, None] for name, basis in self.bases.items()])

    def information_for_errors(self, point: Point) -> np.ndarray:
        """The observed information, unless R's errors for the family use the expected one."""
        if self.family.changes_zeros or self.constant_dispersion is None:
            return point.information
        curvature = self.family.kernel.expected_curvature(point.at)
        if curvature is None:
            return point.information
        # The dispersion is then unrelated to the other parameters.
        information, count = np.diag(np.diag(point.information)), self.blocks["count"]
        information[count, count] = self.parts["count"].weighted_gram(self.weights * curvature)
        return information

    def _widths(self) -> dict[str, int]:
        parts = self.parts
        return {n: len(parts[n].kept) if n in parts else 1 for n in self.family.parameters}

    def _row_blocks(self) -> Iterator[slice]:
        return (slice(i, i + ROWS_IN_CACHE) for i in range(0, len(self.y), ROWS_IN_CACHE))
