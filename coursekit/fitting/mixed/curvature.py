"""H = I + Λ'Z'WZΛ, the curvature of the log density in the standardised effects.

The Laplace approximation needs its determinant, and some entries of its inverse. The largest
factor's block A is block diagonal. Any other factors are eliminated through the Schur complement S,
so that H⁻¹ = A⁻¹ + R S⁻¹ R', where R stacks -A⁻¹C on the identity.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from coursekit.fitting.mixed import iterative
from coursekit.fitting.mixed.layout import Entries, Layout

_MOST_DIRECT = 500  # linked effects in S; past this, factorising it at each step is too slow
_PROBE_CELLS = 3e7
_FEWEST_PROBES = 32
_MOST_ERROR = 0.005  # of the log determinant, which is twice that of the log-likelihood
_CELLS_AT_ONCE = 500_000


class Curvature:
    """With one factor, H is A. Using it raises LinAlgError unless H is positive definite."""

    def __init__(self, layout: Layout, entries: Entries) -> None:
        """`entries` are those of H - I."""
        self.layout, self._main = layout, layout.factors[0]
        width = self._main.width
        self._blocks = entries[0].reshape(-1, width, width) + np.eye(width)
        if width > 1:
            np.linalg.cholesky(self._blocks)
            self._inverses = np.linalg.inv(self._blocks)
        elif self._blocks.min() > 0:
            self._inverses = 1 / self._blocks
        else:
            raise np.linalg.LinAlgError

    @staticmethod
    def of(layout: Layout, entries: Entries) -> "Curvature":
        return (Curvature if len(layout.factors) == 1 else _SchurCurvature)(layout, entries)

    def solve(self, targets: np.ndarray) -> np.ndarray:
        return self._solve_main(targets)

    @cached_property
    def log_determinant(self) -> float:
        return self._main_log_determinant()

    def inverse_entries(self) -> Entries:
        """Those of H⁻¹ in the cells where H has any."""
        return [self._inverses.reshape(self._main.count, -1)]

    def covariances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The entries of H⁻¹ for these pairs of effects."""
        width, end = self._main.width, self._main.places.stop
        is_within = (first < end) & (first // width == second // width)
        places = np.where(is_within, first * width + second % width, 0)
        return np.where(is_within, self._inverses.ravel()[places], 0.0)

    def traces(self, changes: Entries) -> np.ndarray:
        """tr(H⁻¹ X H⁻¹ Y) for all pairs of some changes in H, which the entries' last axis has."""
        count, width, size = self._main.count, self._main.width, changes[0].shape[-1]
        products = self._solve_main(changes[0].reshape(count * width, width * size))
        products = products.reshape(count, width, width, size)
        return products.reshape(-1, size).T @ products.swapaxes(1, 2).reshape(-1, size)

    def _solve_main(self, targets: np.ndarray) -> np.ndarray:
        by_group = targets.reshape(self._main.count, self._main.width, -1)
        solved = self._inverses * by_group if self._main.width == 1 else self._inverses @ by_group
        return solved.reshape(targets.shape)

    def _main_log_determinant(self) -> float:
        if self._main.width == 1:
            return float(np.log(self._blocks).sum())
        return float(np.linalg.slogdet(self._blocks).logabsdet.sum())


class _SchurCurvature(Curvature):
    """Nested or crossed factors.

    S⁻¹ is known through its products with probes of signs, in which each effect has one column.
    That is exact if linked effects all have different columns. Where too many are linked, the
    entries have a small, seeded error (Bekas, Kokiopoulou and Saad 2007).
    """

    def __init__(self, layout: Layout, entries: Entries) -> None:
        super().__init__(layout, entries)
        self._end = end = self._main.places.stop
        below = layout.matrix(entries)[end:]
        self._link_t = below[:, :end]  # C', where C is the block of H beside A
        self._link = self._link_t.T.tocsr()
        self._rest = below[:, end:] + sparse.eye_array(layout.size - end)
        groups = np.arange(self._main.count + 1)
        inverse = sparse.bsr_array((self._inverses, groups[:-1], groups)).tocsr()
        self._reduced = inverse @ self._link  # A⁻¹C
        self._is_direct = layout.most_crossed <= _MOST_DIRECT

    def __getstate__(self) -> dict[str, object]:
        """SciPy's factors cannot be pickled, and are soon found again."""
        return {name: value for name, value in vars(self).items() if name != "_factors"}

    def solve(self, targets: np.ndarray) -> np.ndarray:
        main = self._solve_main(targets[: self._end])
        rest = self._solve_rest(targets[self._end :] - self._link_t @ main)
        return np.concatenate([main - self._reduced @ rest, rest])

    @cached_property
    def log_determinant(self) -> float:
        of_rest = self._factors[1] if self._is_direct else self._large_log_determinant()
        return self._main_log_determinant() + of_rest

    def inverse_entries(self) -> Entries:
        return [self.covariances(pairing.rows, pairing.columns) for pairing in self.layout.pairings]

    def covariances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        left, right = self._many_probes
        i, j, linked = first.ravel(), second.ravel(), np.empty(first.size)
        step = max(_CELLS_AT_ONCE // left.shape[1], 1)
        for start in range(0, len(i), step):
            some = slice(start, start + step)
            linked[some] = np.einsum("er,er->e", left[i[some]], right[j[some]])
            if left.shape[1] < self.layout.most_crossed:  # the two halves' errors then differ
                linked[some] += np.einsum("er,er->e", right[i[some]], left[j[some]])
                linked[some] /= 2
        is_linked = self.layout.components[first] == self.layout.components[second]
        return super().covariances(first, second) + is_linked * linked.reshape(first.shape)

    def traces(self, changes: Entries) -> np.ndarray:
        # Many linked effects average their errors out, so they need fewer probes.
        count = self.layout.most_crossed
        left, right = self._probes(count if count <= 64 else int(np.clip(8000 / count, 4, 32)))
        matrices = [
            self.layout.matrix([entries[..., which] for entries in changes])
            for which in range(changes[0].shape[-1])
        ]
        from_right = np.array([(matrix @ right).ravel() for matrix in matrices])
        linked = np.empty((len(matrices), len(matrices)))
        for which, matrix in enumerate(matrices):
            from_left = matrix @ left
            solved = self.solve(from_left)
            solved[: self._end] += self._solve_main(from_left[: self._end])
            linked[which] = from_right @ solved.ravel()
        return super().traces(changes) + (linked + linked.T) / 2

    @cached_property
    def _many_probes(self) -> tuple[np.ndarray, np.ndarray]:
        count = self.layout.most_crossed
        if count > _MOST_DIRECT:
            return self._probes(_FEWEST_PROBES)
        affordable = _PROBE_CELLS / max(pairing.rows.size for pairing in self.layout.pairings)
        return self._probes(min(count, max(int(affordable), _FEWEST_PROBES)))

    def _probes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """R S⁻¹ P and R P, for that many probes P. Their product stands for R S⁻¹ R'."""
        components = self.layout.components[self._end :]
        columns = pd.Series(components).groupby(components).cumcount().to_numpy() % count
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(columns))
        probes = np.zeros((len(columns), count))
        # On the scale of each effect's own curvature, no effect's error swamps another's entry.
        scale = np.sqrt(self._diagonal)[:, None]
        probes[np.arange(len(columns)), columns] = signs
        solved, probes = self._solve_rest(probes * scale), probes / scale
        return np.vstack([-(self._reduced @ solved), solved]), np.vstack(
            [-(self._reduced @ probes), probes]
        )

    @cached_property
    def _diagonal(self) -> np.ndarray:
        diagonal = self._rest.diagonal() - self._link.multiply(self._reduced).sum(axis=0)
        if diagonal.min() <= 0:
            raise np.linalg.LinAlgError
        return diagonal

    def _solve_rest(self, targets: np.ndarray) -> np.ndarray:
        if self._is_direct:
            return self._factors[0](targets)
        return iterative.conjugate_gradients(self._times_rest, self._diagonal, targets)

    def _times_rest(self, columns: np.ndarray) -> np.ndarray:
        return self._rest @ columns - self._link_t @ (self._reduced @ columns)

    def _rows_of_rest(self) -> Iterator[tuple[slice, sparse.csr_array]]:
        """S, a few rows at a time."""
        size = self._rest.shape[0]
        step = max(_CELLS_AT_ONCE // size, 1)
        for start in range(0, size, step):
            some = slice(start, start + step)
            yield some, self._rest[some] - self._link_t[some] @ self._reduced

    def _large_log_determinant(self) -> float:
        """Without storing S, unless the groups are so tied in clumps that this is too rough."""
        inverses = 1 / self._diagonal
        scale = np.sqrt(inverses)[:, None]
        squares = sum(
            inverses[some] @ (rows.power(2) @ inverses) for some, rows in self._rows_of_rest()
        )
        found = iterative.log_determinant(
            lambda columns: scale * self._times_rest(scale * columns),
            len(scale),
            squares - len(scale),
        )
        if found.std_error > _MOST_ERROR:
            return self._dense()[1]
        return found.value - float(np.log(inverses).sum())

    @cached_property
    def _factors(self) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
        """A solver for S, and the log of its determinant."""
        if self._rest.shape[0] <= _MOST_DIRECT:
            return self._dense()
        # Many small blocks, as nested groups give.
        complement = (self._rest - self._link_t @ self._reduced).tocsc()
        try:
            factors = splu(complement, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        except RuntimeError:
            raise np.linalg.LinAlgError from None
        pivots = factors.U.diagonal()
        if pivots.min() <= 0:
            raise np.linalg.LinAlgError
        return factors.solve, float(np.log(pivots).sum())

    def _dense(self) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
        complement = np.empty(self._rest.shape)
        for some, rows in self._rows_of_rest():
            complement[some] = rows.toarray()
        factor = linalg.cho_factor(complement.T, overwrite_a=True, check_finite=False)
        log_determinant = 2 * float(np.log(factor[0].diagonal()).sum())
        return lambda t: linalg.cho_solve(factor, t, check_finite=False), log_determinant
