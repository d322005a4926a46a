"""The lines of a descriptive table for one column: of categories, numbers, dates or IDs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.design import bases
from coursekit.design.columns import Column, read_column
from coursekit.design.labels import LARGEST_EXACT, Factor, as_factor, plain_number
from coursekit.design.ordering import shown_levels
from coursekit.errors import InputError
from coursekit.tables.numbers import fixed, rounded

MOST_LEVELS = 50
_TIME_TYPES = ("datetime64", "datetime", "date", "time", "period", "timedelta64", "timedelta")
_DIGITS = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# From a column's levels to the words that stand for them.
LevelNamer = Callable[[Sequence[str]], list[str]]


@dataclass(frozen=True)
class Group:
    """How many `people` each row is, and its weight in an average; 0 outside the group."""

    people: np.ndarray
    weights: np.ndarray
    is_survey: bool

    @property
    def size(self) -> float:
        return float(self.people.sum())

    def among(self, rows: np.ndarray) -> "Group":
        return replace(self, people=self.people * rows, weights=self.weights * rows)


class Cell(NamedTuple):
    label: str
    text: str
    numbers: dict[str, float]


def summarise(
    series: pd.Series, groups: Collection[Group], words_for: LevelNamer, digits: int | None
) -> tuple[list[list[Cell]], list[str]]:
    """The same lines for each group, and any notes on how the column was read."""
    if pd.api.types.infer_dtype(series, skipna=True) in _TIME_TYPES:
        missing, notes, cells = series.isna().to_numpy(), [], partial(_range_cells, series)
    else:
        column = _read(series)
        values, missing, notes = column.values, column.missing, list(column.notes)
        if isinstance(values, Factor) or np.isin(values[~missing], (0, 1)).all():
            cells = partial(_category_cells, shown_categories(column), words_for)
        elif np.isfinite(values[~missing]).all():
            cells = partial(_number_cells, values, digits)
        else:
            raise InputError(f"{series.name!r} has an infinite value. Correct it, or make it NaN.")
    by_group = [list(cells(group.among(~missing))) for group in groups]
    gaps = [group.among(missing).size for group in groups]
    if any(gaps):
        for group_cells, lacking in zip(by_group, gaps, strict=True):
            group_cells.append(Cell("Missing", fixed(lacking, 0), {"missing": lacking}))
    return by_group, notes


def shown_categories(column: Column) -> Factor:
    """A column as categories, with the levels that have rows, in the order to show them."""
    present = as_factor(column.values[~column.missing])
    levels = shown_levels(present)
    codes = np.full(len(column.missing), -1)
    codes[~column.missing] = present.with_levels(levels).codes
    return Factor(codes, levels)


def _read(series: pd.Series) -> Column:
    if not pd.api.types.is_float_dtype(series):
        column = read_column(series, "category")
        found = column.values
        if not isinstance(found, Factor) or found.kind != "numbers" or _are_codes(found.levels):
            return column
    declaration = f'.astype({{{series.name!r}: "category"}})'
    return read_column(series, advice=f"If it holds categories, use {declaration} on the data.")


def _are_codes(labels: tuple[str, ...]) -> bool:
    """Whether they are digits that no number would keep: "007", "250.10" beside "250.1", an ID."""
    if not all(map(_DIGITS.fullmatch, labels)):
        return False
    numbers = set(map(plain_number, labels))
    return len(numbers) < len(labels) or any(n is None or abs(n) >= LARGEST_EXACT for n in numbers)


def _category_cells(factor: Factor, words_for: LevelNamer, group: Group) -> Iterator[Cell]:
    people, weights = (
        np.bincount(factor.codes + 1, each, len(factor.levels) + 1)[1:]
        for each in (group.people, group.weights)
    )
    if len(factor.levels) > MOST_LEVELS:
        different = float(np.count_nonzero(people))
        yield Cell("Different values", fixed(different, 0), {"different": different})
        return
    words = words_for(factor.levels)
    for level, word, count, weight in zip(factor.levels, words, people, weights, strict=True):
        share = 100 * weight / weights.sum() if weights.any() else np.nan
        numbers = {f"n {level}": count} | ({f"% {level}": share} if group.is_survey else {})
        yield Cell(word, fixed(count, 0) + (f" ({share:.1f}%)" if weights.any() else ""), numbers)


def _number_cells(values: np.ndarray, digits: int | None, group: Group) -> Iterator[Cell]:
    counted = group.weights > 0
    x, weights = values[counted], group.weights[counted]
    mean, sd, quartiles = np.nan, np.nan, np.full(3, np.nan)
    if len(x):
        mean, quartiles = np.average(x, weights=weights), _median_and_quartiles(x, weights)
    if group.size > 1:
        # Survey weights are scaled to add up to the people seen, whose number the SD rests on.
        sd = bases.standard_deviation(x, weights * (group.size / weights.sum()))
    median, q1, q3 = (
        fixed(q, 0) if q % 1 == 0 and digits is None else rounded(q, digits) for q in quartiles
    )
    spread = "" if np.isnan(sd) else f" ({rounded(sd, digits)})"
    yield Cell("Mean (SD)", rounded(mean, digits) + spread, {"mean": mean, "sd": sd})
    numbers = dict(zip(("median", "q1", "q3"), quartiles, strict=True))
    yield Cell("Median (Q1, Q3)", median and f"{median} ({q1}, {q3})", numbers)


def _median_and_quartiles(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As SAS and Stata define them: a value of the data, or halfway between two."""
    order = np.argsort(x)
    cumulative = np.cumsum(weights[order])
    shares = np.array([0.5, 0.25, 0.75])
    # Weights with fractions can miss an exact half by a rounding error.
    below, above = (
        x[order[np.searchsorted(cumulative, (shares + slack) * cumulative[-1])]]
        for slack in (-1e-11, 1e-11)
    )
    return (below + above) / 2


def _range_cells(series: pd.Series, group: Group) -> Iterator[Cell]:
    """The first and last of some dates or times."""
    times = series[group.weights > 0]
    if times.empty:
        ends = ["", ""]
    else:
        try:
            ends = [str(end).removesuffix(" 00:00:00") for end in (times.min(), times.max())]
        except TypeError:
            raise InputError(
                f"{series.name!r} mixes kinds of date or time. Convert it with pd.to_datetime."
            ) from None
    is_duration = pd.api.types.infer_dtype(series, skipna=True).startswith("timedelta")
    labels = ("Shortest", "Longest") if is_duration else ("Earliest", "Latest")
    yield from (Cell(label, text, {}) for label, text in zip(labels, ends, strict=True))
