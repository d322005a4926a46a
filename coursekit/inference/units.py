"""The independent units of a sandwich (rows or clusters), and the leverage of each.

A fit bends towards its own data, so a unit's residuals understate its noise. In coordinates where
the information is the identity, unit g holds a share L_g of it, and its fitted score has variance
L_g (I - L_g), not L_g. Multiplying the score by (I - L_g)^(-1/2) undoes that. This is HC2 for
rows, and for clusters the CR2 of Bell and McCaffrey (2002) and Kauermann and Carroll (2001).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from coursekit.families.zeros import Inflated, Truncated
from coursekit.fitting.estimate import Estimate
from coursekit.fitting.gee import EstimatingEquations
from coursekit.fitting.solution import Solution

_FULL_LEVERAGE = 1 - 1e-7


@dataclass(frozen=True, eq=False)
class Units:
    """L_g is the sum of `leverages[k]` along `directions[k]`, over the k whose owner is g.

    Directions that one unit alone determines are left out: it has no residual there.
    """

    directions: np.ndarray
    leverages: np.ndarray
    owners: np.ndarray
    copies: np.ndarray  # how many identical, independent units each stands for
    weights: np.ndarray  # each unit's typical survey weight, otherwise 1
    shifts: np.ndarray  # each unit's score if all of its linear predictors were 1 too low
    whiten: np.ndarray  # takes a score, or a combination of the parameters, to these coordinates
    whiten_alone: np.ndarray  # the same, for the directions that are left out
    unwhiten: np.ndarray

    def totals(self, values: np.ndarray) -> np.ndarray:
        """From a value for each direction, their sum for each unit."""
        return add_up(values, self.owners, len(self.copies))

    def corrected(self, scores: np.ndarray) -> np.ndarray:
        """Each unit's score, made as large as it would be if the fit had not seen that unit."""
        white = scores @ self.whiten
        along = np.einsum("kp,kp->k", white[self.owners], self.directions)
        stretched = self.directions * (along / np.sqrt(1 - self.leverages))[:, None]
        return self.totals(stretched) @ self.unwhiten

    def share_alone(self, rows: np.ndarray) -> np.ndarray:
        """How much of each combination's variance comes from units that have no residual."""
        if not self.whiten_alone.size:
            return np.zeros(len(rows))
        alone = np.square(rows @ self.whiten_alone).sum(axis=1)
        total = alone + np.square(rows @ self.whiten).sum(axis=1)
        return np.divide(alone, total, out=np.zeros(len(rows)), where=total > 0)


def unit_scores(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's score, and how many identical units it stands for."""
    design, solution = estimate.design, estimate.solution
    scores = solution.likelihood.scores(solution.point)
    if design.clusters is not None:
        totals = add_up(
            scores * design.weights[:, None], design.clusters, design.clusters.max() + 1
        )
        return totals, np.ones(len(totals))
    return (scores * design.weights[:, None] if design.is_survey else scores), design.copies


def find_units(estimate: Estimate) -> Units:
    design, solution = estimate.design, estimate.solution
    roots, rows = information_roots(solution)
    weights = design.weights[rows]
    free = solution.free
    if (place := solution.likelihood.constant_dispersion) is not None:
        free = free[:, free[place] == 0]  # it draws evenly on all rows
    within = free.T @ ((roots.T * weights) @ roots) @ free
    sizes, vectors = np.linalg.eigh(within)
    sizes = np.maximum(sizes, 1e-14 * sizes.max(initial=0))
    whiten, unwhiten = free @ vectors / np.sqrt(sizes), (free @ vectors * np.sqrt(sizes)).T

    if design.clusters is None:
        owners, copies = rows, design.copies
    else:
        owners, copies = design.clusters[rows], np.ones(design.clusters.max() + 1)
    white = roots @ whiten
    if design.clusters is not None or design.is_survey:
        white *= np.sqrt(weights)[:, None]
    constant = np.zeros(solution.likelihood.size)
    for name in design.parts.keys() - {"dispersion"}:
        ones = design.parts[name].coordinates(np.ones(len(design.y)))
        constant[solution.likelihood.blocks[name]] = ones
    if isinstance(solution.family, Inflated):  # more events mean fewer structural zeros
        constant[solution.likelihood.blocks["zero"]] *= -1
    shifts = add_up(white * (white @ (unwhiten @ constant))[:, None], owners, len(copies))
    typical_weights = np.ones(len(copies))
    if design.is_survey:
        held = np.square(white).sum(axis=1) + 1e-300
        typical_weights = np.bincount(owners, weights * held) / np.bincount(owners, held)

    directions, leverages, owners = _principal_directions(white, owners)
    is_alone = leverages > _FULL_LEVERAGE
    alone = directions[is_alone].T
    if is_alone.any():
        shared = linalg.null_space(alone.T, rcond=1e-3)
        directions, shifts = directions[~is_alone] @ shared, shifts @ shared
        leverages, owners = leverages[~is_alone], owners[~is_alone]
    else:
        shared = np.eye(len(sizes))
    return Units(
        directions=directions,
        leverages=leverages,
        owners=owners,
        copies=copies,
        weights=typical_weights,
        shifts=shifts,
        whiten=whiten @ shared,
        whiten_alone=whiten @ alone,
        unwhiten=shared.T @ unwhiten,
    )


def add_up(values: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows of `values` that each of `count` owners has."""
    each = np.arange(len(owners) + 1)
    if len(owners) == count and np.array_equal(owners, each[:-1]):
        return values
    return sparse.csc_array((np.ones(len(owners)), owners, each), (count, len(owners))) @ values


def information_roots(solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """Vectors whose outer products add up to the information, and the row that each is from.

    A row tells up to three things: how large it is, whether it is zero, and how far it strays.
    """
    likelihood, at, family = solution.likelihood, solution.at, solution.family
    rows, informative = np.arange(len(likelihood.y)), solution.point.informative
    if isinstance(likelihood, EstimatingEquations):
        return likelihood.whitened(solution.point)[0], rows

    def along(slopes: Mapping[str, np.ndarray]) -> np.ndarray:
        roots = np.zeros((len(rows), likelihood.size))
        for name, slope in slopes.items():
            roots[:, likelihood.blocks[name]] = likelihood.bases[name] * slope[:, None]
        return roots

    kernel, has_two_parts = family.kernel, family.zero_event and solution.changes_zeros
    with np.errstate(all="ignore"):
        sizes = Truncated(kernel) if has_two_parts else family
        slope = np.sqrt(sizes.variance(at)) * kernel.mean_slope(at) / kernel.variance(at)
        pieces = [(along({"count": np.where(informative["count"], slope, 0)}), rows)]
        if has_two_parts:
            log_zero = np.minimum(family.log_zero(at), -1e-30)
            root_odds = np.sqrt(np.exp(log_zero) / -np.expm1(log_zero))
            scores = family.derivatives(np.zeros(len(rows)), at).first
            positive = likelihood.y > 0
            pieces = [
                (pieces[0][0][positive], rows[positive]),
                (along({name: scores[name] * root_odds for name in ("count", "zero")}), rows),
            ]
    if "dispersion" in likelihood.parts:
        typical = np.sqrt(np.mean(family.derivatives(likelihood.y, at).first["dispersion"] ** 2))
        pieces.append((along({"dispersion": typical * informative["dispersion"]}), rows))
    if len(pieces) == 1:
        return pieces[0]
    return np.vstack([roots for roots, _ in pieces]), np.concatenate([own for _, own in pieces])


def _principal_directions(
    white: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The eigenvectors and eigenvalues of each unit's information, and whose they are."""
    order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
    starts, width = np.cumsum(sizes) - sizes, white.shape[1]
    found = []
    for size in np.unique(sizes[sizes > 0]):  # units of one size are decomposed in one call
        units = np.flatnonzero(sizes == size)
        block = white[order[starts[units, None] + np.arange(size)]]
        if size > width:
            values, vectors = np.linalg.eigh(block.mT @ block)
            block = vectors.mT * np.sqrt(np.maximum(values, 0))[..., None]
        elif size > 1:
            block = np.linalg.eigh(block @ block.mT).eigenvectors.mT @ block
        count = block.shape[1]
        found.append((block.reshape(len(units) * count, width), units.repeat(count)))
    scaled, owners = (np.concatenate(column) for column in zip(*found, strict=True))
    leverages = np.einsum("kp,kp->k", scaled, scaled)
    held = leverages > 1e-13
    return scaled[held] / np.sqrt(leverages[held, None]), leverages[held], owners[held]
