"""The functions that a formula may call."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from coursekit.design import bases, categories
from coursekit.design.operations import Value, as_list, ifelse, is_per_row, numbers
from coursekit.errors import InputError, unknown

_LONGEST_SEQUENCE = 100_000


def _log(x: np.ndarray, base: np.ndarray | float = np.e) -> np.ndarray:
    # Dividing by log(10) would put log(1000, 10) just under 3.
    return np.select([base == 10, base == 2], [np.log10(x), np.log2(x)], np.log(x) / np.log(base))


def _round(x: np.ndarray, digits: np.ndarray | int = 0) -> np.ndarray:
    return np.round(x, int(digits))


def _of_one_number(function: np.ufunc) -> Callable[..., np.ndarray]:
    """A ufunc would take a second argument for the place to write its result."""
    return lambda x: function(x)


def _combine(*items: Value) -> list[Value]:
    if any(map(is_per_row, items)):
        raise ValueError("c() lists values, as in c(20, 40), not columns; join terms with +")
    return [value for item in items for value in as_list(item)]


def _sequence(start: Value, to: Value, by: Value | None = None) -> list[float]:
    if any(is_per_row(end) or isinstance(end, list) for end in (start, to, by)):
        raise ValueError("inside a function, : and seq() count from one number to another")
    first, last = numbers(start), numbers(to)
    direction = 1 if last >= first else -1
    step = numbers(direction if by is None else by)
    steps = (last - first) / step
    if not 0 <= steps < _LONGEST_SEQUENCE:
        raise ValueError(f"a sequence must reach its end within {_LONGEST_SEQUENCE:,} steps")
    return (first + step * np.arange(int(steps + 1e-10) + 1)).tolist()


_ONE_NUMBER = ("log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "floor")
# Each of these is given its arguments as arrays of numbers.
ARITHMETIC: dict[str, Callable[..., ArrayLike]] = {
    "log": _log,
    "round": _round,
    **{name: _of_one_number(getattr(np, name)) for name in _ONE_NUMBER},
    "ceiling": _of_one_number(np.ceil),
    **dict.fromkeys(("pmin", "minimum"), lambda x, y, *more: reduce(np.minimum, [x, y, *more])),
    **dict.fromkeys(("pmax", "maximum"), lambda x, y, *more: reduce(np.maximum, [x, y, *more])),
    "offset": lambda x: x,
    "as.numeric": lambda x: x,
}
GENERAL: dict[str, Callable[..., Value]] = {
    "cut": categories.cut,
    "ifelse": ifelse,
    "I": lambda x: x,
    "c": _combine,
    "seq": _sequence,
}
# These, like the summaries, look at the fitted rows and their weights.
BASES: dict[str, Callable[..., bases.Basis]] = {
    name: getattr(bases, name) for name in ("ns", "bs", "lspline", "rcs", "poly", "scale")
}
SUMMARIES: dict[str, Callable[..., float | np.ndarray]] = {
    "mean": lambda x, weights: np.average(x, weights=weights),
    "median": lambda x, weights: bases.quantile(x, weights, 0.5),
    "sd": bases.standard_deviation,
    "min": lambda x, weights: x.min(),
    "max": lambda x, weights: x.max(),
}
_NAMES = [*ARITHMETIC, *GENERAL, *BASES, *SUMMARIES]
_NAMES += ["factor", "as.factor", "C", "relevel", "interaction", "center", "Q"]
_SMOOTHERS = ("s", "cr", "cs", "cc", "te", "ti", "lo", "pspline", "spline")


def require_function(name: str) -> None:
    if name in _SMOOTHERS:
        raise InputError(
            f"There is no formula function {name!r}. For a smooth curve, use a natural spline: "
            "ns(x, 4) gives a column x four degrees of freedom."
        )
    if name not in _NAMES:
        raise unknown("formula function", name, _NAMES)
