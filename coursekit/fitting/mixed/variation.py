"""What a fit says of its groups: how much they vary, and where each one lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from coursekit.design.groups import Grouping
from coursekit.fitting.mixed.laplace import LaplacePoint
from coursekit.fitting.mixed.layout import Layout

_NO_VARIATION = 2e-3  # a standard deviation, in its own standard errors


@dataclass(frozen=True, eq=False)
class GroupVariation:
    point: LaplacePoint

    @property
    def layout(self) -> Layout:
        return self.point.effects.curvature.layout

    @property
    def block(self) -> slice:
        """Where Λ's entries stand among the parameters."""
        return self.point.likelihood.blocks["groups"]

    @cached_property
    def root(self) -> np.ndarray:
        """Λ's blocks, with exact zeros for the entries that only rounding keeps from zero."""
        values = self.point.parameters[self.block]
        precision = np.sqrt(np.abs(self.point.information.diagonal()[self.block]))
        return self.layout.root(np.where(np.abs(values) * precision < _NO_VARIATION, 0, values))

    def covariance(self, grouping: Grouping) -> np.ndarray:
        """Of one group's effects, for the columns of the formula."""
        block = self.layout.blocks[grouping]
        root = grouping.predictor.transform @ self.root[block, block]
        return root @ root.T

    def rank(self, grouping: Grouping) -> int:
        """Under the number of effects, the fit is on a boundary."""
        block = self.layout.blocks[grouping]
        return int(np.linalg.matrix_rank(self.root[block, block], tol=1e-12))

    def spread(self, bases: dict[Grouping, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The SD over all groups of these rows' effects, and its gradient in Λ's entries."""
        columns = np.hstack([bases[grouping] for grouping in self.layout.blocks])
        loadings = columns @ self.root
        sd = np.linalg.norm(loadings, axis=1)
        _, rows, others = np.nonzero(self.layout.units)
        return sd, columns[:, rows] * loadings[:, others] / np.maximum(sd, 1e-300)[:, None]

    def rows_matrix(
        self, codes: dict[Grouping, np.ndarray], bases: dict[Grouping, np.ndarray]
    ) -> sparse.csr_array:
        """Z, for rows in these groups."""
        factors = self.layout.factors
        return self.layout.rows_matrix(
            [codes[factor.groupings[0]] for factor in factors],
            [np.hstack([bases[g] for g in factor.groupings]) for factor in factors],
        )

    def own_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's sum of effects, its gradient, and its variance if the parameters are known."""
        effects, width = self.point.effects, self.layout.width
        places, loadings = rows.indices.reshape(-1, width), rows.data.reshape(-1, width) @ self.root
        variances = np.zeros(len(places))
        for first, second in zip(*np.tril_indices(width), strict=True):
            product = loadings[:, first] * loadings[:, second] * (1 if first == second else 2)
            if product.any():
                variances += product * effects.curvature.covariances(
                    places[:, first], places[:, second]
                )
        values = rows @ self.point.group_effects if self.root.any() else np.zeros(len(places))
        return values, rows @ effects.value_slopes, np.maximum(variances, 0)

    def effective_count(self, bread: np.ndarray) -> float:
        """What the groups' effects add to the trace of the hat matrix."""
        effects, count = self.point.effects, self.point.likelihood.blocks["count"]
        weighted = effects.curvature.layout.pairings, effects.weighted
        given_coefficients = sum(
            pairing.times
            * np.vdot(entries @ pairing.congruence(effects.root, effects.root), inverse)
            for pairing, entries, inverse in zip(
                *weighted, effects.curvature.inverse_entries(), strict=True
            )
        )
        # The coefficients and the effects partly do the same work.
        slopes = effects.mode_slopes[:, count]
        return float(max(given_coefficients - np.vdot(slopes @ bread[count, count], slopes), 0))
