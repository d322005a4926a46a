"""The inverse and determinant of a large positive definite matrix, from products with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]  # the matrix times some columns
_PROBES = 32
_LEADING = 8  # directions that are worked out apart, such as the one that all groups share
_POWER_STEPS = 8
_LANCZOS_STEPS = 15


class Estimated(NamedTuple):
    value: float
    std_error: float


def conjugate_gradients(times: Product, diagonal: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The inverse times each column. SciPy's solver takes only one column at a time."""
    residual = targets.reshape(len(targets), -1).copy()
    solution, direction = np.zeros(residual.shape), residual / diagonal[:, None]
    size = _dots(residual, direction)
    goal = 1e-16 * size
    for _ in range(10 * len(targets)):
        if (size <= goal).all():
            return solution.reshape(targets.shape)
        product = times(direction)
        bend = _dots(direction, product)
        if not (bend >= 0).all():
            break
        length = size / np.maximum(bend, 1e-300)
        solution += length * direction
        residual -= length * product
        scaled = residual / diagonal[:, None]
        size, last_size = _dots(residual, scaled), size
        direction = scaled + size / np.maximum(last_size, 1e-300) * direction
    raise np.linalg.LinAlgError


def log_determinant(times: Product, size: int, off_diagonal_squares: float) -> Estimated:
    """For I + M, where M has a zero diagonal and entries with this sum of squares.

    It is tr(M) - tr(M²) / 2 and a small remainder. That is exact along M's leading directions, and
    estimated from seeded probes along the others (Meyer et al. 2021; Ubaru, Chen and Saad 2017).
    """
    random = np.random.default_rng(0)
    leading = random.normal(size=(size, min(_LEADING, size)))
    for _ in range(_POWER_STEPS):
        leading = np.linalg.qr(times(leading) - leading).Q
    probes = random.choice([-1.0, 1.0], (size, _PROBES))
    probes -= leading @ (leading.T @ probes)
    exact, sampled = np.split(_remainders(times, np.hstack([leading, probes])), [leading.shape[1]])
    value = exact.sum() + sampled.mean() - off_diagonal_squares / 2
    return Estimated(float(value), float(sampled.std(ddof=1) / np.sqrt(_PROBES)))


def _remainders(times: Product, columns: np.ndarray) -> np.ndarray:
    """z'(log(I + M) - M + M² / 2)z for each column z, by Lanczos quadrature."""
    squares = _dots(columns, columns)
    current, last, link = (
        columns / np.sqrt(squares),
        np.zeros(columns.shape),
        np.zeros(len(squares)),
    )
    tridiagonal = np.zeros((len(squares), _LANCZOS_STEPS, _LANCZOS_STEPS))
    for step in range(_LANCZOS_STEPS):
        product = times(current) - link * last
        tridiagonal[:, step, step] = level = _dots(current, product)
        if step:
            tridiagonal[:, step, step - 1] = link
        product -= level * current
        link = np.sqrt(_dots(product, product))
        current, last = product / np.maximum(link, 1e-150), current
    values, vectors = np.linalg.eigh(tridiagonal)
    values = np.maximum(values, 1e-300)
    remainders = np.log(values) - (values - 1) + (values - 1) ** 2 / 2
    return squares * (vectors[:, 0] ** 2 * remainders).sum(axis=1)


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ec,ec->c", first, second)
