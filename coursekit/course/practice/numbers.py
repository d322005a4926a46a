"""Decide whether numbers are roundings of others."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SLACK = 1 + 1e-6  # so that an exact half may be rounded either way


def exactly(given: ArrayLike, target: ArrayLike) -> bool:
    if np.shape(given) != np.shape(target):
        return False
    return bool(np.allclose(given, target, rtol=1e-6, atol=0))


def agreeing(given: np.ndarray, target: np.ndarray, key: Mapping[str, Any]) -> np.ndarray:
    """Which entries are the target's, give or take rounding on the way or at the end."""
    gap, size = np.abs(given - target), np.abs(target)
    if "tolerance" in key:
        return gap <= key["tolerance"] * _SLACK
    if key.get("whole"):
        return gap <= 1e-7 * np.maximum(size, 1)
    # Rounding to three figures may move the answer this far, so no nearer one may be refused.
    third_figure = 0.005 * 10.0 ** np.vectorize(_places)(target)[1]
    on_the_way = np.maximum(0.002 * size, third_figure)
    # Less leeway for a ratio near 1, and for a large AIC or log-likelihood, whose units matter.
    leeway = np.minimum.reduce([on_the_way, 0.05 * np.abs(target - 1), 0.4 + 1e-5 * size])
    leeway = np.maximum(leeway, np.where(size == 0, 1e-8, 1e-6 * size))
    last, first = np.vectorize(_places)(given)
    # Two significant figures are enough, and so is one in the third decimal place or beyond.
    place = np.where(last <= -3, last, np.minimum(last, first - 1))
    agrees = (gap <= leeway) | ((given != 0) & (gap <= 0.5 * 10.0**place * _SLACK))
    # Rounding a whole table leaves its small entries with fewer figures than its large ones.
    if (agrees & (given != 0)).any() and last.min() <= -2:
        agrees |= gap <= 0.5 * 10.0 ** last.min(axis=0).clip(max=-2) * _SLACK
    return agrees


def is_guess(given: np.ndarray, key: Mapping[str, Any]) -> bool:
    """Whether it says only "no difference" or "a ratio of 1" where the truth is more precise."""
    if "tolerance" in key or np.allclose(given, key["answer"], rtol=1e-6, atol=1e-8 * given.any()):
        return False
    return bool(np.isin(given, [0, 1]).all())


def roughly(given: np.ndarray, target: np.ndarray) -> bool:
    """Whether it is the target rounded, however coarsely."""
    last, _ = np.vectorize(_places)(given)
    return bool((np.abs(given - target) <= 0.5 * 10.0 ** last.clip(max=0) * _SLACK).all())


def finest_place(given: np.ndarray) -> float:
    """The unit of the last digit that any entry shows: 0.001 for 1.5 and 2.125."""
    return float(10.0 ** np.vectorize(_places)(given)[0].min())


def most_figures(given: np.ndarray) -> int:
    """The significant figures of the entry that shows most: 4 for 1.5 and 2.125."""
    last, first = np.vectorize(_places)(given)
    return int((first - last).max()) + 1


def rounded(values: ArrayLike, figures: int) -> np.ndarray:
    return np.vectorize(lambda value: float(f"{value:.{figures}g}"))(values)


def _places(value: float) -> tuple[int, int]:
    """The powers of ten of the last and first significant digits."""
    digits = Decimal(f"{value:.12g}").normalize()
    return int(digits.as_tuple().exponent), digits.adjusted()
