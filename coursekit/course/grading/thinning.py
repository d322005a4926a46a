"""A student's data: the original rows, in which each event is kept or lost at random.

Thinning turns a Poisson count into a Poisson count, and a negative binomial into one with the same
θ. It leaves rate ratios, group effects and structural zeros where they were. No row is moved and no
count grows, so groups, time order, exposures, numbers of trials and follow-up all stay valid.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from coursekit.errors import InputError, unknown

_KEPT = (0.72, 0.9)  # the range of a student's share of the events
_MOST_TILT = 0.05
_MOST_LEVELS = 60


class Thinner:
    """Draws copies of one table. What it must keep true is worked out once."""

    def __init__(
        self, table: pd.DataFrame, events: Sequence[str], predictors: Sequence[str]
    ) -> None:
        for name in events:
            if name not in table:
                raise unknown("column", name, table)
            if not holds_events(table[name]):
                raise InputError(
                    f"{name!r} holds neither counts nor two categories, so it cannot be thinned. "
                    "Give draw= a function for this table."
                )
        self._table = table
        self._events = {name: _as_counts(table[name]) for name in events}
        whole = {
            name: _as_counts(column)
            for name, column in table.items()
            if column.dtype.kind in "iuf" and holds_events(column)
        }
        self._whole = whole
        # Deaths among the attacks: the attacks may not be thinned to fewer.
        self._parts = {
            name: [other for other in whole if other != name and (whole[other] <= counts).all()]
            for name, counts in self._events.items()
        }
        # Failures beside successes and trials: they gain what the successes lose.
        self._rests = {
            name: [
                rest
                for rest, total in permutations(whole.keys() - self._events.keys(), 2)
                if whole[rest].any() and np.array_equal(counts + whole[rest], whole[total])
            ]
            for name, counts in self._events.items()
        }
        self._predictors = [_coded(table[name]) for name in predictors if name not in events]

    def __call__(self, rng: np.random.Generator) -> pd.DataFrame:
        table = self._table.copy()
        drawn = {name: self._thinned(counts, rng) for name, counts in self._events.items()}
        for name, counts in drawn.items():
            parts = [drawn.get(part, self._whole[part]) for part in self._parts[name]]
            counts = np.maximum.reduce([counts, *parts])
            table[name] = _like(self._table[name], counts)
            for rest in self._rests[name]:
                gained = self._whole[rest] + self._events[name] - counts
                table[rest] = _like(self._table[rest], gained)
        return table

    def _thinned(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        kept = rng.binomial(counts, self._chances(counts, rng))
        if counts.min() > 0:  # a count that cannot be zero
            kept = np.maximum(kept, 1)
        top = counts.max()
        at_top = counts == top
        if top > 1 and at_top.sum() >= max(5, 2 * (counts == top - 1).sum()):  # "30 or more"
            kept[at_top] = top
        return kept

    def _chances(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row's chance of keeping an event.

        With one chance for all, ratios from large counts would hardly differ between students. So
        it leans a little with each predictor, by about the standard error of the log mean.
        """
        error = counts.std() / max(counts.mean(), 1e-9) / np.sqrt(len(counts))
        lean = np.zeros(len(counts))
        for values in self._predictors:
            if values.dtype.kind == "i":
                lean += rng.normal(size=values.max() + 1)[values]
            else:
                lean += 0.7 * rng.normal() * values
        lean -= np.average(lean, weights=counts + 1e-9)
        return np.clip(rng.uniform(*_KEPT) * np.exp(min(error, _MOST_TILT) * lean), 0.5, 1)


def holds_events(column: pd.Series) -> bool:
    """Whether it is a count, or has two categories of which the second is the event."""
    known = column.dropna()
    if column.dtype.kind in "iuf":
        return len(known) > 0 and bool(((known >= 0) & (known % 1 == 0)).all())
    return column.dtype.kind not in "mM" and len(_levels(known)) == 2


def _levels(column: pd.Series) -> pd.Index:
    return column.astype("category").cat.categories


def _as_counts(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iuf":
        # A missing count stays missing. Until then it must not pass for a zero.
        return column.fillna(column.min()).to_numpy("int64")
    return (column == _levels(column)[1]).fillna(False).to_numpy("int64")


def _like(column: pd.Series, counts: np.ndarray) -> pd.Series:
    values = counts if column.dtype.kind in "iuf" else _levels(column)[counts]
    new = pd.Series(np.asarray(values), column.index).astype(column.dtype)
    return new.where(column.notna()) if column.hasnans else new


def _coded(column: pd.Series) -> np.ndarray:
    """A number in standard deviations from its mean, or a category's integer code."""
    if column.dtype.kind in "iuf":
        scores = ((column - column.mean()) / (column.std() or 1)).astype(float)
        return scores.fillna(0).clip(-3, 3).to_numpy()
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    return codes if len(levels) <= _MOST_LEVELS else np.zeros_like(codes)
