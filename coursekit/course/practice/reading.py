"""Read an answer's numbers, and lay them out like the key's."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import combinations, product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from coursekit.course.practice.feedback import UnreadableError, wrong_type
from coursekit.errors import listing, plural
from coursekit.tables.table import Table

_CONTAINERS = (pd.DataFrame, pd.Series, pd.Index, np.ndarray, list, tuple, dict)


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def as_frame(
    answer: object, wanted: str = "a table or a list of numbers", keep_index: bool = False
) -> pd.DataFrame:
    """The numeric columns. Text columns replace the row labels, or with `keep_index` join them."""
    value = answer.data if isinstance(answer, Table) else answer
    if is_number(value):
        value = [value]
    if not isinstance(value, _CONTAINERS):
        raise wrong_type(wanted, answer)
    if isinstance(value, list | tuple):
        value = [_unwrapped(item) for item in value]
    elif isinstance(value, dict):
        value = {label: _unwrapped(item) for label, item in value.items()}
    try:
        if isinstance(value, list):
            np.shape(value)  # raises if the rows differ in length, which pandas would pad
        if isinstance(value, dict) and all(map(is_number, value.values())):
            value = pd.Series(value).rename_axis("label")  # labels, even if they are 0 and 1
        frame = pd.DataFrame(np.atleast_1d(value) if isinstance(value, np.ndarray) else value)
        text = [name for name, column in frame.items() if not all(map(is_number, column))]
        if text:
            frame = frame.set_index(text, append=keep_index and bool(labels(frame.index)))
        frame = frame.astype(float)
    except (ValueError, TypeError, KeyError, OverflowError):
        raise wrong_type(wanted, answer) from None
    if frame.empty:
        raise UnreadableError(f"This exercise asks for {wanted}, and I find no numbers in yours.")
    return frame


def labels(index: pd.Index) -> list[str]:
    """As text, whatever the order of a MultiIndex's levels. Default numbering is no label."""
    # pandas also makes a RangeIndex of real labels, such as the counts 0, 1, 2 or 0, 5, 10.
    if isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None):
        return []
    text = _as_text(index)
    # Levels with the same values, as in ("no", "yes") and ("yes", "no"), need their names.
    return _with_level_names(index) if len(set(text)) < len(set(index)) else text


def read(answer: object, key: Mapping[str, Any]) -> np.ndarray:
    """The answer's numbers in the key's order: by label where both have labels."""
    wanted = "one number" if key["kind"] == "number" else "a table or a list of numbers"
    frame = as_frame(answer, wanted, keep_index=True)
    height, width = np.shape(key["answer"])
    if width == 1 and len(frame) == height and "estimate" in frame:  # contrasts or predictions
        frame = frame[["estimate"]]
    fitting = []
    for layout in _layouts(frame, width):
        rows = _positions(layout.index, key.get("rows", []), height)
        columns = _positions(layout.columns, key.get("columns", []), width)
        if rows and columns:
            matched = _matches(layout.index, key.get("rows", []))
            matched_too = _matches(layout.columns, key.get("columns", []))
            fitting.append((bool(matched) + bool(matched_too), layout.iloc[rows, columns]))
    if not fitting:
        raise UnreadableError(_why_it_does_not_fit(answer, frame, key))
    values = max(fitting, key=lambda pair: pair[0])[1].to_numpy()
    if not np.isfinite(values).all():
        raise UnreadableError(
            "Your answer holds NaN or infinity. Look for a division by zero, the log of zero, "
            "or arithmetic on two Series whose labels do not line up."
        )
    return values


def _unwrapped(item: object) -> object:
    """In a list or dict, a contrast stands for its estimate, and an array of one for its value."""
    if isinstance(item, np.ndarray) and item.size == 1:
        return item.item()
    if isinstance(item, Table):
        item = item.data
    if isinstance(item, pd.DataFrame) and len(item) == 1 and "estimate" in item:
        item = item["estimate"]
    return item.iloc[0] if isinstance(item, pd.Series) and len(item) == 1 else item


def _layouts(frame: pd.DataFrame, width: int) -> Iterator[pd.DataFrame]:
    """The table as given, and turned, widened or stacked."""
    yield from (frame, frame.T)
    if frame.shape[1] == 1 and frame.index.nlevels == 2 and frame.index.is_unique:
        wide = frame.iloc[:, 0].unstack()
        yield from (wide, wide.T)
    is_flat = frame.index.nlevels == frame.columns.nlevels == 1
    if width == 1 and frame.shape[1] > 1 and is_flat and frame.columns.is_unique:
        yield frame.stack().to_frame()


def _positions(index: pd.Index, wanted: list[str], size: int) -> list[int]:
    """Where the key's rows or columns are. Position counts only if one side has no labels."""
    is_plain_list = index.name is None and index.equals(pd.RangeIndex(size))
    if is_plain_list or (not wanted and len(index) == size):
        return list(range(size))
    return _matches(index, wanted) if wanted else []


def _matches(index: pd.Index, wanted: list[str]) -> list[int]:
    """The position of each wanted label, or nothing unless every one is there exactly once."""
    levels = range(index.nlevels)
    spare_levels = (spare for count in levels for spare in combinations(levels, count))
    for spare in spare_levels:
        for as_text, spelling in product((_as_text, _with_level_names), (str, _plain)):
            found = [spelling(label) for label in as_text(index.droplevel(list(spare)))]
            sought = [spelling(label) for label in wanted]
            if len(set(sought)) == len(sought) and all(found.count(x) == 1 for x in sought):
                return [found.index(label) for label in sought]
    return []


def _as_text(index: pd.Index) -> list[str]:
    return [", ".join(sorted(map(str, x))) if isinstance(x, tuple) else str(x) for x in index]


def _with_level_names(index: pd.Index) -> list[str]:
    if index.nlevels == 1:
        return _as_text(index)
    names = [f"level {n}" if name is None else name for n, name in enumerate(index.names, 1)]
    return [", ".join(sorted(map("{}={}".format, names, row))) for row in index]


def _plain(label: str) -> str:
    """A label without its letter case, spaces, underscores, hyphens, kind of dash or final ".0"."""
    text = re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", label).casefold())
    text = re.sub("[\u2010-\u2015\u2212]", "-", text)
    parts = re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", "", text).split(",")  # not a minus or a range
    return ",".join(sorted(re.sub(r"^(-?\d+)\.0$", r"\1", part) for part in parts))


def _why_it_does_not_fit(answer: object, frame: pd.DataFrame, key: Mapping[str, Any]) -> str:
    height, width = np.shape(key["answer"])
    wanted = "one number" if key["kind"] == "number" else _shape(height, width)
    if advice := _how_to_pick(answer):
        return f"This exercise asks for {wanted}, and you gave a whole table of results. {advice}"
    if key["kind"] == "number":
        return (
            f"This exercise asks for one number, and you gave {frame.size}. "
            "Pick out the one that it asks for, with `.loc[...]` or `.iloc[...]`."
        )
    has_the_shape = sorted(frame.shape) == sorted((height, width))
    text = f"I expected {wanted}, and you gave {_shape(*frame.shape)}."
    if has_the_shape:
        text = "I cannot tell which number is which, because your labels are not the ones I know."
    for side in ("rows", "columns"):
        if key.get(side):
            text += f" The {side} are {listing((f'`{label}`' for label in key[side]), 60)}."
    if has_the_shape:
        text += " Use those labels, or give a plain list in that order."
    return text


def _how_to_pick(answer: object) -> str:
    """For the result of a test or a contrast, or a list of them, how to take a number out."""
    table = answer[0] if isinstance(answer, list | tuple) and answer else answer
    if not isinstance(table, Table):
        return ""
    if isinstance(table.data, pd.Series):
        names = listing((f'`["{name}"]`' for name in table.data.index), last="or")
        return f"Pick out what it asks for, by adding {names} after the table's name."
    names = listing((f'`["{name}"]`' for name in table.data.select_dtypes("number")), last="or")
    return f"Pick a column by adding {names} after the table's name, and a row with `.iloc[...]`."


def _shape(rows: int, columns: int) -> str:
    grid = f"{plural(rows, 'row')} and {plural(columns, 'column')} of numbers"
    return plural(rows, "number") if columns == 1 else grid
