"""Fewer degrees of freedom for a sandwich when a few huge counts make up most of it.

Satterthwaite's df assume scores that are about normal. Counts whose standard deviation is well
above their mean are far from that: a small sample usually misses their tail, and then both its
mean and its spread are too low. The df are then held to the number of units that really count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coursekit.fitting.estimate import Estimate
from coursekit.inference.satterthwaite import chunks
from coursekit.inference.units import add_up

# From simulation: with these, negative binomial counts keep their error rate down to theta = 0.1.
_DF_PER_UNIT = 1.3
_HEAVY = 2.0  # squared coefficient of variation; the limit fades away below this
_LIGHT = 0.5
_MOST_SHARES = 2e7  # of a unit in a combination; past it, the smaller shares are bounded


@dataclass(frozen=True, eq=False)
class Tails:
    """`moves` holds how far each unit moves each parameter, and `copies` how often it occurs."""

    estimate: Estimate
    moves: np.ndarray
    copies: np.ndarray

    def most_df(self, tests: np.ndarray) -> np.ndarray:
        """For each of n tests of q combinations of the parameters, given as n by q by p."""
        count, size, _ = tests.shape
        most = np.full(count, np.inf)
        if self._squared_variation <= _LIGHT:
            return most
        largest, rest = np.split(self._largest, [max(int(_MOST_SHARES / count / size), 50)])
        moves, copies = self.moves[largest], self.copies[largest]
        # Shares add up to `size`, so the squares of the rest add up to no more than this.
        bound = size * self._reach[rest].max(initial=0)
        for some in chunks(count, size * len(moves)):
            along = tests[some] @ moves.T
            spread = tests[some] @ self._covariance @ tests[some].mT
            shares = (along * (np.linalg.pinv(spread, hermitian=True) @ along)).sum(axis=1)
            most[some] = size * (size + 2) / 3 / np.maximum(shares**2 @ copies + bound, 1e-300)
        return most * _DF_PER_UNIT * max(_HEAVY / self._squared_variation, 1) ** 2

    @cached_property
    def _squared_variation(self) -> float:
        """How much the units' totals vary about their means, beyond Poisson noise."""
        design = self.estimate.design
        mean = np.nan_to_num(self.estimate.moments[0])
        # One event's worth of the outcome, so that its unit makes no difference.
        step = np.diff(np.union1d(design.y, 0)).min()
        rows = np.column_stack([design.y - mean, mean, mean * step])
        if design.clusters is not None:
            rows *= design.weights[:, None]
            rows = add_up(rows, design.clusters, len(self.copies))
        residual, expected, noise = rows.T
        return float(self.copies @ (residual**2 - noise) / (self.copies @ expected**2))

    @cached_property
    def _covariance(self) -> np.ndarray:
        return (self.moves.T * self.copies) @ self.moves

    @cached_property
    def _reach(self) -> np.ndarray:
        """The largest share that each unit can have of any variance."""
        inverse = np.linalg.pinv(self._covariance, hermitian=True)
        return np.einsum("gp,gp->g", self.moves @ inverse, self.moves)

    @cached_property
    def _largest(self) -> np.ndarray:
        """The units that can have a large share, in falling order. The rest add almost nothing."""
        units = np.flatnonzero(self._reach > 1e-3)
        return units[np.argsort(-self._reach[units])]
