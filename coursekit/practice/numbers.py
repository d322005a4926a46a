"""Read numbers and tables, and decide whether they are roundings of others."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from coursekit.errors import listing, plural
from coursekit.practice.feedback import UnreadableError, wrong_type
from coursekit.render import Table

_CONTAINERS = (pd.DataFrame, pd.Series, pd.Index, np.ndarray, list, tuple, dict)
_SLACK = 1 + 1e-6  # so that an exact half may be rounded either way


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def as_frame(answer: Any, wanted: str = "a table or a list of numbers") -> pd.DataFrame:
    """The numeric columns, with any text columns moved into the row labels."""
    value = answer.data if isinstance(answer, Table) else answer
    if is_number(value):
        value = [value]
    if not isinstance(value, _CONTAINERS):
        raise wrong_type(wanted, answer)
    try:
        if isinstance(value, list | tuple):
            np.shape(value)  # raises if the rows differ in length, which pandas would pad
        if isinstance(value, Mapping) and all(map(is_number, value.values())):
            value = pd.Series(value)
        frame = pd.DataFrame(np.atleast_1d(value) if isinstance(value, np.ndarray) else value)
        text = [name for name, column in frame.items() if not all(map(is_number, column))]
        frame = (frame.set_index(text) if text else frame).astype(float)
    except (ValueError, TypeError, KeyError, OverflowError):
        raise wrong_type(wanted, answer) from None
    if frame.empty:
        raise UnreadableError(f"This exercise asks for {wanted}, and I find no numbers in yours.")
    return frame


def labels(index: pd.Index) -> list[str]:
    """As text, whatever the order of a MultiIndex's levels. Default numbering is no label."""
    if isinstance(index, pd.RangeIndex) and index.start == 0:
        return []
    return [", ".join(sorted(map(str, x))) if isinstance(x, tuple) else str(x) for x in index]


def read(answer: Any, key: Mapping[str, Any]) -> np.ndarray:
    """The answer's numbers, laid out like the key's: by label if possible, else by position."""
    single, (height, width) = key["kind"] == "number", np.shape(key["answer"])
    frame = as_frame(answer, "one number") if single else as_frame(answer)
    if single and len(frame) == 1 and "estimate" in frame:  # a contrast or a prediction, whole
        frame = frame[["estimate"]]
    layouts = [frame, frame.T]
    if frame.shape[1] == 1 and frame.index.nlevels == 2 and frame.index.is_unique:
        wide = frame.iloc[:, 0].unstack()
        layouts += [wide, wide.T]
    if width == 1 and frame.shape[1] > 1 and frame.index.nlevels == frame.columns.nlevels == 1:
        layouts += [frame.stack().to_frame()] if frame.columns.is_unique else []
    fitting = []
    for layout in layouts:
        rows = _positions(layout.index, key.get("rows", []))
        columns = _positions(layout.columns, key.get("columns", []))
        values = layout.to_numpy()[rows or slice(None)][:, columns or slice(None)]
        if values.shape == (height, width):
            fitting.append((bool(rows) + bool(columns), values))
    if not fitting:
        raise UnreadableError(_wrong_shape(frame, key))
    values = max(fitting, key=lambda pair: pair[0])[1]
    if not np.isfinite(values).all():
        raise UnreadableError(
            "Your answer holds NaN or infinity. Look for a division by zero, the log of zero, "
            "or arithmetic on two Series whose labels do not line up."
        )
    return values


def exactly(given: np.ndarray, target: np.ndarray) -> bool:
    return bool(np.allclose(given, target, rtol=1e-6, atol=0))


def agreeing(given: np.ndarray, target: np.ndarray, key: Mapping[str, Any]) -> np.ndarray:
    """Which entries are the target's, give or take rounding on the way or at the end."""
    gap, size = np.abs(given - target), np.abs(target)
    if "tolerance" in key:
        return gap <= key["tolerance"] * _SLACK
    if key.get("whole"):
        return gap <= 1e-7 * np.maximum(size, 1)
    # Less leeway for a ratio near 1, and for a large AIC or log-likelihood, whose units matter.
    leeway = np.minimum.reduce([0.002 * size, 0.05 * np.abs(target - 1), 0.4 + 1e-5 * size])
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


def _places(value: float) -> tuple[int, int]:
    """The powers of ten of the last and first significant digits."""
    digits = Decimal(f"{value:.12g}").normalize()
    return int(digits.as_tuple().exponent), digits.adjusted()


def _positions(index: pd.Index, wanted: list[str]) -> list[int]:
    found = labels(index) or [str(position) for position in range(len(index))]
    if all(found.count(label) == 1 for label in wanted):
        return [found.index(label) for label in wanted]
    return []


def _wrong_shape(frame: pd.DataFrame, key: Mapping[str, Any]) -> str:
    if key["kind"] == "number":
        return (
            f"This exercise asks for one number, and you gave {frame.size}. "
            "Pick out the one that it asks for, with `.loc[...]` or `.iloc[...]`."
        )

    def shape(rows: int, columns: int) -> str:
        grid = f"{plural(rows, 'row')} and {plural(columns, 'column')} of numbers"
        return plural(rows, "number") if columns == 1 else grid

    text = f"I expected {shape(*np.shape(key['answer']))}, and you gave {shape(*frame.shape)}."
    for side in ("rows", "columns"):
        if key.get(side):
            text += f" The {side} are {listing(f'`{label}`' for label in key[side])}."
    return text
