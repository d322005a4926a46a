"""Weights, and which of their two kinds they are.

A frequency of 500 says that 500 people were seen. A survey weight of 500 says that one was seen,
who stands for 500. The estimates are the same either way, but the intervals are not.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.design.columns import matching_headings, other_columns, read_column, select
from coursekit.design.counts import is_whole, require_amounts, require_whole
from coursekit.errors import InputError, require_choice

KINDS = ("frequency", "survey")
# What pandas, R, dplyr and this course call the column when they count rows.
_NAMES_OF_TALLIES = {"count", "counts", "freq", "frequency", "n", "people", "size"}
_LEAST_SHARE_OF_CELLS = 0.5
_MOST_CATEGORIES = 20


class Weights(NamedTuple):
    """A weight for each row, NaN where it is missing, and their kind."""

    values: np.ndarray
    kind: str


def read_weights(
    data: pd.DataFrame, name: str | None, kind: str | None, columns: Sequence[str]
) -> Weights:
    """The column `name` as weights for an analysis of `columns`; without it, each row once."""
    if kind is not None:
        require_choice("weight_kind", kind, KINDS)
    if name is None:
        if kind is not None:
            raise InputError(f'weight_kind="{kind}" needs the column: add weights="its name".')
        return Weights(np.ones(len(data)), "frequency")
    given, missing, _ = read_column(select(data, name), "number")
    values = require_amounts(np.where(missing, 0, np.asarray(given)), name, data.index)
    if kind == "frequency":
        advice = 'For sampling weights write weight_kind="survey", and do not round them.'
        require_whole(values, name, data.index, advice)
    elif kind is None and not _are_plainly_frequencies(data, name, values, columns):
        raise InputError(
            f"Say what kind of weights {name!r} holds, because the intervals depend on it. If a "
            'row was seen once and stands for many people, add weight_kind="survey". '
            + (
                'If it was really seen that many times, add weight_kind="frequency".'
                if is_whole(values)
                else "They have fractions, so they are not frequencies. If they are times or "
                "populations at risk, they belong in exposure=."
            )
        )
    return Weights(np.where(missing, np.nan, values), kind or "frequency")


def new_weights(data: pd.DataFrame, name: str | None, is_survey: bool) -> np.ndarray:
    """Those of new rows, if they have the model's column of weights; otherwise each row once."""
    if name is None or not matching_headings(data.columns.tolist(), name):
        return np.ones(len(data))
    return read_weights(data, name, "survey" if is_survey else "frequency", []).values


def _are_plainly_frequencies(
    data: pd.DataFrame, name: str, values: np.ndarray, columns: Sequence[str]
) -> bool:
    """Whether the rows are the cells of a table, and so cannot be the people of a survey."""
    if not is_whole(values):
        return False
    if values.max(initial=0) <= 1:
        return True
    # A tally's rare rows were seen once. Hardly anyone in a survey stands only for themselves.
    has_ones = bool((values == 1).any())
    if has_ones and name.strip().casefold() in _NAMES_OF_TALLIES:
        return True
    in_analysis = data.drop(columns=[select(data, name).name])
    in_analysis = in_analysis.set_axis(other_columns(data, [name]), axis="columns")
    unused = other_columns(in_analysis, list(columns))
    for table in (in_analysis.drop(columns=unused), in_analysis):
        # A table lists each combination once, and has most of those that could occur.
        text = table.astype(dict.fromkeys(table.columns[table.dtypes == np.dtype(object)], str))
        if text.empty or text.duplicated().any():
            continue
        sizes = sorted(text.nunique(dropna=False).tolist())
        if len(sizes) == 1 or sizes[-2] == 1:
            is_full = _has_few_gaps(text.iloc[:, text.nunique().argmax()], has_ones)
        else:
            is_full = sizes[-1] < len(text) >= _LEAST_SHARE_OF_CELLS * prod(sizes)
        if is_full:
            return True
    return False


def _has_few_gaps(column: pd.Series, has_ones: bool) -> bool:
    """Whether distinct values head a one-way table. People's measurements are distinct too."""
    if column.dtype.kind not in "iuf":
        return has_ones or len(column) <= _MOST_CATEGORIES
    numbers = np.sort(column.dropna().to_numpy(float))
    steps = np.diff(numbers)
    return is_whole(numbers) and (has_ones or 2 * (steps == 1).sum() >= len(steps))
