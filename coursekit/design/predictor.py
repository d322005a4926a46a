"""A linear predictor on orthonormal columns, where no fit depends on a column's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from coursekit.design.coding import Regressor

ROWS_IN_CACHE = 8192
_WELL_CONDITIONED = 1e5  # Cholesky then loses under five digits of orthogonality
_ALIAS_TOLERANCE = 1e-11  # that of R's glm


@dataclass(frozen=True, eq=False)
class Predictor:
    """`matrix[:, kept] @ transform` is `basis`, whose columns are orthogonal with mean square 1.

    Parameters are found for `basis`; `transform` maps them to the formula's coefficients.
    """

    regressors: Sequence[Regressor]
    matrix: np.ndarray
    offset: np.ndarray
    kept: list[int]
    transform: np.ndarray
    basis: np.ndarray
    near: np.ndarray | None = None  # if given, the only rows on which `basis` is orthogonal

    @classmethod
    def of(
        cls, regressors: Sequence[Regressor], matrix: np.ndarray, offset: np.ndarray
    ) -> "Predictor":
        rows, width = matrix.shape
        kept, triangle = _independent_columns(matrix)
        transform = np.linalg.inv(triangle) * np.sqrt(rows)
        independent = matrix if len(kept) == width else matrix[:, kept]
        return cls(regressors, matrix, offset, kept, transform, (transform.T @ independent.T).T)

    @classmethod
    def constant(cls, offset: np.ndarray) -> "Predictor":
        return cls.of([Regressor((), ())], np.ones((len(offset), 1)), offset)

    def only(self, columns: Sequence[int]) -> "Predictor":
        regressors = [self.regressors[column] for column in columns]
        return Predictor.of(regressors, self.matrix[:, list(columns)], self.offset)

    def scaled_to(self, near: np.ndarray) -> "Predictor":
        """The same columns, on a basis that takes no notice of the other rows."""
        independent = self.matrix[:, self.kept]
        kept, triangle = _independent_columns(independent[near])
        if len(kept) < len(self.kept):
            return self
        transform = np.linalg.inv(triangle) * np.sqrt(len(near))
        return replace(self, transform=transform, basis=independent @ transform, near=near)

    @cached_property
    def is_arbitrary(self) -> np.ndarray:
        """For each estimated column, whether its coefficient depends on which one was dropped.

        Dropping a whole term leaves a smaller model, whose coefficients mean what they say.
        But if each patient has one treatment, `treatment + patient` loses the last patient's
        column, and the treatment's coefficient then compares that patient with the first.
        """
        terms = [regressor.term for regressor in self.estimated]
        is_arbitrary = np.zeros(len(terms), bool)
        for column, regressor in enumerate(self.regressors):
            if column in self.kept:
                continue
            dropped = self.matrix[:, column]
            mix = self.transform @ self.coordinates(dropped)
            is_involved = np.abs(mix) * self._lengths > 1e-7 * np.linalg.norm(dropped)
            involved = {term for term, used in zip(terms, is_involved, strict=True) if used}
            if regressor.term in terms:
                is_arbitrary |= is_involved & bool(involved - {(), regressor.term})
            elif len(involved - {()}) > 2 and self._has_nested_indicators(is_involved):
                is_arbitrary |= is_involved
        return is_arbitrary

    def _has_nested_indicators(self, is_involved: np.ndarray) -> bool:
        """Whether these columns are indicators, and one covers several others of the design.

        Indicators made by hand are each a term, so one for each patient looks like this.
        """
        columns = self.matrix[:, self.kept]
        is_indicator = ((columns == 0) | (columns == 1)).all(axis=0)
        if not is_indicator[is_involved].all():
            return False
        is_plain = is_indicator & [len(regressor.term) == 1 for regressor in self.estimated]
        shared = columns[:, is_involved & is_plain].T @ columns[:, is_plain]
        covered = shared == columns[:, is_plain].sum(axis=0)  # each covers itself
        return bool((covered.sum(axis=1) > 2).any())

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.linalg.norm(self.matrix, axis=0)[self.kept]

    @cached_property
    def longest_row(self) -> float:
        """No row's predictor moves by more than this times the length of a step."""
        return float(np.sqrt(np.einsum("ij,ij->i", self.basis, self.basis).max()))

    def weighted_gram(self, weights: np.ndarray) -> np.ndarray:
        """B'WB for the basis B, a block of rows at a time."""
        blocks = (slice(i, i + ROWS_IN_CACHE) for i in range(0, len(weights), ROWS_IN_CACHE))
        return np.sum([(self.basis[b].T * weights[b]) @ self.basis[b] for b in blocks], axis=0)

    @property
    def has_intercept(self) -> bool:
        return bool(self.regressors) and self.regressors[0].term == ()

    @property
    def estimated(self) -> list[Regressor]:
        return [self.regressors[column] for column in self.kept]

    @property
    def aliased(self) -> list[Regressor]:
        return [r for column, r in enumerate(self.regressors) if column not in self.kept]

    def coordinates(self, values: np.ndarray) -> np.ndarray:
        """The parameters whose predictor, without its offset, is nearest to `values`."""
        if self.near is not None:
            return self.basis[self.near].T @ values[self.near] / len(values)
        return self.basis.T @ values / len(values)

    def spans(self, columns: np.ndarray) -> bool:
        left_over = columns - self.basis @ self.coordinates(columns)
        return bool(np.all(np.abs(left_over) <= 1e-6 * (1 + np.abs(columns).max(initial=0))))

    def to_basis(self, matrix: np.ndarray) -> np.ndarray:
        """New rows of the design on the basis; NaN for a row that the data say nothing about."""
        rows = matrix[:, self.kept] @ self.transform
        dropped = [column for column in range(matrix.shape[1]) if column not in self.kept]
        if dropped:
            fitted = self.matrix[:, dropped]
            gap = np.abs(matrix[:, dropped] - rows @ self.coordinates(fitted))
            rows[(gap > 1e-6 * np.abs(fitted).max(axis=0)).any(axis=1)] = np.nan
        return rows


def _triangle(matrix: np.ndarray) -> np.ndarray:
    """R of the QR decomposition. The triangles of blocks of rows, stacked, have the same one."""
    blocks = np.split(matrix, range(ROWS_IN_CACHE, len(matrix), ROWS_IN_CACHE))
    triangles = [linalg.qr(block, mode="raw", check_finite=False)[1] for block in blocks]
    return triangles[0] if len(blocks) == 1 else _triangle(np.vstack(triangles))


def _cholesky_triangle(matrix: np.ndarray) -> np.ndarray | None:
    """The same triangle in a fraction of the time, if the columns are far from collinear."""
    with np.errstate(all="ignore"):
        gram = matrix.T @ matrix
        lengths = np.sqrt(gram.diagonal())
        cosines = gram / lengths / lengths[:, None]
    if not np.isfinite(cosines).all() or lengths.min() < 1e-100:
        return None
    sizes = np.linalg.eigvalsh(cosines)
    if sizes[0] * _WELL_CONDITIONED < sizes[-1]:
        return None
    return np.linalg.cholesky(cosines).T * lengths


def _independent_columns(matrix: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Keep each column that the earlier ones do not span, as R does; and their QR triangle."""
    kept = list(range(matrix.shape[1]))
    if not kept:
        return kept, np.empty((0, 0))
    if (triangle := _cholesky_triangle(matrix)) is not None:
        return kept, triangle
    triangle = _triangle(matrix)
    lengths = np.linalg.norm(triangle, axis=0)
    while True:
        new_share = np.abs(np.diag(triangle))
        spanned = np.flatnonzero(new_share <= _ALIAS_TOLERANCE * lengths[kept[: len(new_share)]])
        if not len(spanned):
            return kept[: len(new_share)], triangle[:, : len(new_share)]
        del kept[spanned[0]]
        triangle = _triangle(np.delete(triangle, spanned[0], axis=1))
