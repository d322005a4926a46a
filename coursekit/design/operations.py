"""Arithmetic and logic with R's meanings.

A value is one constant, a list of constants, or something for each row: an array, a `Factor` or
a `Truth`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from coursekit.design.labels import LARGEST_EXACT, Factor, as_factor, level_label

Constant = bool | float | str
Numbers = np.ndarray | float | list[float]


@dataclass(frozen=True)
class Truth:
    """True as 1 and false as 0, with NaN where there is no answer, as for `log(-1) > 0`."""

    numbers: Numbers


Value: TypeAlias = Constant | Sequence["Value"] | np.ndarray | Factor | Truth


def is_per_row(value: Value | None) -> bool:
    value = value.numbers if isinstance(value, Truth) else value
    return isinstance(value, Factor) or (isinstance(value, np.ndarray) and value.ndim > 0)


def as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]


def numbers(value: Value) -> np.ndarray:
    items = value.levels if isinstance(value, Factor) else as_list(value)
    if words := [item for item in items[:100] if isinstance(item, str)]:
        raise ValueError(f"it needs numbers, but was given categories such as {words[0]!r}")
    return np.asarray(value.numbers if isinstance(value, Truth) else value, dtype=float)


def categories(value: Value) -> Factor:
    if not is_per_row(value) or (not isinstance(value, Factor) and numbers(value).ndim > 1):
        raise ValueError("categories are made from a column, with one value in each row")
    if isinstance(value, Truth):
        return Factor(np.nan_to_num(numbers(value), nan=-1).astype(int), ("False", "True"))
    assert isinstance(value, Factor | np.ndarray)
    return as_factor(value)


def calculate(function: Callable[..., ArrayLike], *operands: Value) -> Numbers:
    """Apply a function of numbers, to each row or to constants."""
    arrays = [numbers(operand) for operand in operands]
    if not any(map(is_per_row, operands)):
        return np.asarray(function(*arrays)).tolist()
    if any(isinstance(operand, list) and len(operand) != 1 for operand in operands):
        raise ValueError("a list cannot be paired with the rows; to look in one, use %in%")
    if len({array.ndim for array in arrays if array.ndim}) > 1:
        raise ValueError("a curve has several columns; to multiply it by another, join them with :")
    return np.asarray(function(*arrays))


def compare(function: np.ufunc, left: Value, right: Value) -> Truth:
    def answer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(a) | np.isnan(b), np.nan, function(a, b))

    return Truth(calculate(answer, left, right))


def negate(value: Value) -> Truth:
    return compare(np.equal, value, 0)


def both(left: Value, right: Value) -> Truth:
    def answer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        # One false side settles it, even if the other has no answer.
        is_false, is_unknown = (a == 0) | (b == 0), np.isnan(a) | np.isnan(b)
        return np.where(is_false, 0.0, np.where(is_unknown, np.nan, 1.0))

    return Truth(calculate(answer, left, right))


def either(left: Value, right: Value) -> Truth:
    return negate(both(negate(left), negate(right)))


def require_every_digit(values: np.ndarray) -> np.ndarray:
    """Refuse numbers whose last digits, on which the answer depends, may have been rounded."""
    if (np.isfinite(values) & (np.abs(values) >= LARGEST_EXACT)).any():
        raise ValueError(
            "arithmetic loses the last digits of such long numbers; make this column in pandas"
        )
    return values


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    def choose(condition: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(condition), np.nan, np.where(condition, a, b))

    if any(isinstance(choice, Factor | str) for choice in (yes, no)):
        first, second = map(_as_choice, (yes, no))
        levels = tuple(sorted({*first.levels, *second.levels}))
        codes = calculate(choose, test, *(c.with_levels(levels).codes for c in (first, second)))
        if not is_per_row(codes):
            raise ValueError("its test must use a column")
        return Factor(np.nan_to_num(numbers(codes), nan=-1).astype(int), levels)
    chosen = calculate(choose, test, yes, no)
    return Truth(chosen) if _is_logical(yes) and _is_logical(no) else chosen


def _as_choice(value: Value) -> Factor:
    if isinstance(value, str | int | float):
        return Factor(np.array(0), (level_label(value),))
    return categories(value)


def _is_logical(value: Value) -> bool:
    return isinstance(value, Truth) or np.asarray(value).dtype == bool
