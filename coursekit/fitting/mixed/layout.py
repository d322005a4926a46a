"""Where each group's effects stand in one long vector, and which pairs of them share rows.

The effects are b = Λu, where u is standard normal and Λ is block diagonal, with the same lower
triangular block for all the groups of a factor (Bates et al. 2015). The entries of those blocks are
the parameters. A variance of zero is then an ordinary point, and not an edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from coursekit.design.columns import combined_codes
from coursekit.design.groups import Grouping
from coursekit.errors import InputError

MOST_CROSSED = 8_000  # effects that are linked to each other, outside the largest factor
# A symmetric matrix over the effects, as its entries in each `Pairing`: cells by entries.
Entries = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class GroupFactor:
    """The groupings that sort the rows in the same way. Group g's effects stand together."""

    groupings: tuple[Grouping, ...]
    start: int  # of its effects in the long vector
    first_effect: int  # of its block in Λ

    @property
    def codes(self) -> np.ndarray:
        return self.groupings[0].codes

    @cached_property
    def count(self) -> int:
        return self.groupings[0].count

    @cached_property
    def width(self) -> int:
        return sum(grouping.width for grouping in self.groupings)

    @cached_property
    def places(self) -> slice:
        return slice(self.start, self.start + self.count * self.width)

    @cached_property
    def block(self) -> slice:
        return slice(self.first_effect, self.first_effect + self.width)

    @cached_property
    def basis(self) -> np.ndarray:
        return np.hstack([grouping.predictor.basis for grouping in self.groupings])

    def effects_of(self, groups: np.ndarray) -> np.ndarray:
        """The places of these groups' effects, a row for each."""
        return self.start + groups[:, None] * self.width + np.arange(self.width)


@dataclass(frozen=True, eq=False)
class Pairing:
    """The cells in which a group of one factor shares rows with a group of another, or the same."""

    left: GroupFactor
    right: GroupFactor
    rows: np.ndarray  # the two effects of each entry, cells by entries
    columns: np.ndarray
    sums: sparse.csc_array  # takes a weight for each row to the entries of Z'WZ

    @property
    def times(self) -> int:
        """How often each entry occurs in the symmetric matrix."""
        return 1 if self.left is self.right else 2

    def congruence(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The matrix that takes a cell's entries X to left' X right, for stacks of Λs."""
        a = left[..., self.left.block, self.left.block]
        b = right[..., self.right.block, self.right.block]
        product = a[..., :, None, :, None] * b[..., None, :, None, :]
        size = self.rows.shape[1]
        return product.reshape(*product.shape[:-4], size, size)


class Layout:
    """The factors, with the largest first, since its block of the curvature is diagonal."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings = tuple(groupings)
        self.factors = _factors(groupings)
        self.size = self.factors[-1].places.stop
        self.width = self.factors[-1].block.stop
        pairs = combinations_with_replacement(self.factors, 2)
        self.pairings = [_pairing(left, right) for left, right in pairs]
        self.design = self.rows_matrix(
            [factor.codes for factor in self.factors], [factor.basis for factor in self.factors]
        )
        self.transposed = self.design.T
        if len(self.factors) > 1:
            self._require_few_crossed()

    @cached_property
    def blocks(self) -> dict[Grouping, slice]:
        """Each grouping's block of Λ."""
        blocks, start = {}, 0
        for grouping in (g for factor in self.factors for g in factor.groupings):
            blocks[grouping], start = slice(start, start + grouping.width), start + grouping.width
        return blocks

    @cached_property
    def units(self) -> np.ndarray:
        """The derivative of Λ's blocks with respect to each parameter, stacked."""
        places = [
            (row, column)
            for block in self.blocks.values()
            for row in range(block.start, block.stop)
            for column in range(block.start, row + 1)
        ]
        units = np.zeros((len(places), self.width, self.width))
        for unit, place in zip(units, places, strict=True):
            unit[place] = 1
        return units

    def root(self, parameters: np.ndarray) -> np.ndarray:
        """One of each of Λ's blocks, along a diagonal."""
        return self.units.T.dot(parameters).T

    def scale(self, root: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Λ times a vector, or the columns of a matrix, over all the effects."""
        scaled = np.empty(vectors.shape)
        for factor in self.factors:
            own, block = vectors[factor.places], root[factor.block, factor.block]
            if factor.width == 1:
                scaled[factor.places] = block[0, 0] * own
            else:
                by_group = own.reshape(factor.count, factor.width, -1)
                scaled[factor.places] = (block @ by_group).reshape(own.shape)
        return scaled

    def scale_by_each(self, roots: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """A column for each of a stack of Λs."""
        return np.stack([self.scale(root, vector) for root in roots], axis=1)

    def rows_matrix(
        self, codes: Sequence[np.ndarray], bases: Sequence[np.ndarray]
    ) -> sparse.csr_array:
        """Z, for rows with these groups and columns in each factor."""
        places = np.hstack([f.effects_of(c) for f, c in zip(self.factors, codes, strict=True)])
        return _one_run_a_row(np.hstack(bases), places, self.size)

    def weighted_entries(self, weights: np.ndarray) -> Entries:
        """Z'WZ. If `weights` has columns, the entries get a last axis for them."""
        return [
            (pairing.sums @ weights).reshape(pairing.rows.shape + weights.shape[1:])
            for pairing in self.pairings
        ]

    def row_forms(self, entries: Entries) -> np.ndarray:
        """z'Xz for each row z of Z."""
        terms = [
            pairing_rows @ (pairing.times * values.ravel())
            for pairing, pairing_rows, values in zip(
                self.pairings, self._transposed_sums, entries, strict=True
            )
        ]
        return sum(terms[1:], terms[0])

    def matrix(self, entries: Entries) -> sparse.csr_array:
        order, columns, starts = self._pattern
        values = np.concatenate([values.ravel() for values in entries])
        return sparse.csr_array((values[order], columns, starts), shape=(self.size, self.size))

    @cached_property
    def components(self) -> np.ndarray:
        """A number for each effect, shared by all those that rows link it to."""
        links = self.matrix([np.ones(pairing.rows.shape) for pairing in self.pairings])
        return csgraph.connected_components(links, directed=False)[1]

    @cached_property
    def most_crossed(self) -> int:
        """The most effects outside the largest factor that are linked to each other."""
        return int(np.bincount(self.components[self.factors[0].places.stop :]).max())

    @cached_property
    def _transposed_sums(self) -> list[sparse.csr_array]:
        return [pairing.sums.T for pairing in self.pairings]

    @cached_property
    def _pattern(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which entry fills each place of the sparse matrix, and that matrix's structure."""
        rows = np.concatenate([pairing.rows.ravel() for pairing in self.pairings])
        columns = np.concatenate([pairing.columns.ravel() for pairing in self.pairings])
        is_mirrored = np.concatenate([np.full(p.rows.size, p.times == 2) for p in self.pairings])
        source = np.concatenate([np.arange(len(rows)), np.flatnonzero(is_mirrored)])
        rows, columns = np.append(rows, columns[is_mirrored]), np.append(columns, rows[is_mirrored])
        order = np.argsort(rows * self.size + columns)
        starts = np.searchsorted(rows[order], np.arange(self.size + 1))
        return source[order], columns[order].astype(np.int32), starts.astype(np.int32)

    def _require_few_crossed(self) -> None:
        if self.most_crossed > MOST_CROSSED:
            largest, second = (factor.groupings[0].name for factor in self.factors[:2])
            raise InputError(
                f"{second} is crossed with {largest}, and has {self.most_crossed:,} effects. The "
                f"limit for crossed groups, outside the largest set, is {MOST_CROSSED:,}. Use "
                "fewer groups, or allow for one of the two with an ordinary term."
            )


def _factors(groupings: Sequence[Grouping]) -> list[GroupFactor]:
    by_columns: dict[tuple[str, ...], list[Grouping]] = {}
    for grouping in groupings:
        by_columns.setdefault(grouping.term.columns, []).append(grouping)
    ordered = sorted(by_columns.values(), key=lambda same: -sum(g.count * g.width for g in same))
    factors, start, first_effect = [], 0, 0
    for same in ordered:
        factors.append(factor := GroupFactor(tuple(same), start, first_effect))
        start, first_effect = factor.places.stop, factor.block.stop
    return factors


def _pairing(left: GroupFactor, right: GroupFactor) -> Pairing:
    if left is right:
        cells = left.codes
        left_groups = right_groups = np.arange(left.count)
    else:
        cells = combined_codes([left.codes, right.codes])
        left_groups, right_groups = np.empty((2, cells.max() + 1), np.intp)
        left_groups[cells], right_groups[cells] = left.codes, right.codes
    size = left.width * right.width
    products = (left.basis[:, :, None] * right.basis[:, None, :]).reshape(len(cells), size)
    places = cells[:, None] * size + np.arange(size)
    return Pairing(
        left,
        right,
        rows=np.repeat(left.effects_of(left_groups), right.width, axis=1),
        columns=np.tile(right.effects_of(right_groups), left.width),
        sums=_one_run_a_row(products, places, len(left_groups) * size).T,
    )


def _one_run_a_row(values: np.ndarray, places: np.ndarray, width: int) -> sparse.csr_array:
    """A sparse matrix in which every row has the same number of entries."""
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    columns = places.ravel().astype(np.int32)
    return sparse.csr_array((values.ravel(), columns, starts), shape=(len(values), width))
