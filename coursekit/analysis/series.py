"""A model's rows as one series: their order, their autocorrelation and their expected counts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.analysis.averages import read_settings
from coursekit.analysis.dependence import require_free_to_move
from coursekit.analysis.grids import Value, given_values
from coursekit.analysis.prediction import limits_under, uncertainty_of
from coursekit.analysis.rows import Evaluated, Rows
from coursekit.design.columns import Factor, matching_headings, select
from coursekit.design.design import Design, require_frame
from coursekit.design.sampling import SamplingColumns
from coursekit.errors import InputError, unknown
from coursekit.result import Result
from coursekit.rows import row_name


class Timeline(NamedTuple):
    """The fitted rows, from the earliest to the latest."""

    order: np.ndarray  # their positions in the fit
    times: np.ndarray  # numbers or dates; 1, 2, 3 and so on where only the order is known
    name: str | None  # the column that gave the order; None for the order of the rows
    is_rank: bool

    @property
    def gaps(self) -> int:
        """The steps that are much longer than the usual one. Months differ too little to count."""
        steps = np.diff(self.times).astype(float)
        return int((steps > 1.5 * np.median(steps)).sum())


def timeline(model: Result, time: str | None, data: pd.DataFrame | None) -> Timeline:
    """By the column `time`, else by the fit's own `time=`, else in the order of the rows."""
    design = model.design
    if (design.copies != 1).any():
        raise InputError(
            "The model has frequency weights, so a row stands for several counts and has no one "
            "place in time. Fit it to a table with one row for each time."
        )
    if len(design.y) < 3:
        raise InputError(f"A series needs at least 3 rows, and the model has {len(design.y)}.")
    name = design.request.time if time is None else time
    column = None if name is None else _time_column(design, name, data)
    if column is not None:
        read = SamplingColumns.read(column.to_frame(name), time=name).columns["time"]
        keys = np.asarray(read.values)
        if (lacking := read.missing | ~np.isfinite(keys)).any():
            row = row_name(design.index, int(lacking.argmax()))
            raise InputError(f"{name!r} has no time in {row}. Fill it in, or refit without it.")
    elif design.sampling.times is not None:
        keys = design.sampling.times
    else:
        keys = np.arange(len(design.y))
    order = np.argsort(keys, kind="stable")
    if (is_repeat := np.diff(keys[order]) == 0).any():
        first, second = (row_name(design.index, int(r)) for r in order[is_repeat.argmax() :][:2])
        raise InputError(
            f"{name!r} has repeated times: {first} and {second} have the same one. A series has "
            "one row for each time: number the periods, add up the rows of each, or fit one "
            "series at a time."
        )
    places = None if column is None else _places(column, keys)
    if places is None:
        return Timeline(order, np.arange(1.0, len(order) + 1), name, True)
    return Timeline(order, places[order], name, False)


def autocorrelations(values: np.ndarray, lags: int) -> np.ndarray:
    """At lags 1 to `lags`, as R's acf: every sum of products is divided by the sum of squares.

    >>> autocorrelations(np.array([1.0, 2, 3, 4]), 2).tolist()
    [0.25, -0.3]
    """
    centred = values - values.mean()
    products = [centred[:-lag] @ centred[lag:] for lag in range(1, lags + 1)]
    return np.array(products) / (centred @ centred)


def read_counterfactual(design: Design, given: object) -> dict[str, Value]:
    """One checked value for each predictor that is to be set."""
    if not isinstance(given, Mapping) or not given:
        raise InputError('counterfactual= takes a dictionary, such as {"law": 0}.')
    predictors, settings = design.needed_columns(with_denominator=False), {}
    for name, value in given.items():
        if name not in predictors:
            raise unknown("predictor", name, predictors)
        settings[name], *others = given_values(design, name, value, "counterfactual=")
        if others:
            raise InputError(f"counterfactual= takes one value for {name}.")
    held = [name for name in predictors if name not in settings]
    require_free_to_move(design, settings, held, "set it too, in counterfactual=")
    return settings


def rows_under(model: Result, settings: Mapping[str, Value]) -> tuple[Rows, np.ndarray]:
    """The fitted rows with some predictors set, each in its own groups, and which that changes."""
    design = model.design
    given = read_settings(design, pd.DataFrame([settings]))
    changes = {name: column[np.zeros(len(design.y), int)] for name, column in given.items()}
    differs = [_plain(column) != _plain(design.frame[name]) for name, column in changes.items()]
    is_changed = np.logical_or.reduce(differs)
    if not is_changed.any():
        raise InputError("counterfactual= changes nothing: every row already has those values.")
    rows = Rows.new(model, {**design.frame, **changes}, design.index)
    return rows.for_groups("own", {g: g.codes for g in design.groups}), is_changed


def expected_totals(
    rows: Rows, order: np.ndarray, starts: np.ndarray, level: float | None
) -> np.ndarray:
    """Expected totals, lower limits and upper limits, for runs of rows that begin at `starts`."""
    logs, gradient, group_variance = rows.log_means()
    means = np.exp(logs[order])
    totals = np.add.reduceat(means, starts)
    numbers = np.full((3, len(starts)), np.nan)
    numbers[0] = np.where(totals < 1e40, totals, np.nan)  # beyond this stands for infinity
    if level is None:
        return numbers
    slopes = np.add.reduceat(means[:, None] * gradient[order], starts) / totals[:, None]
    # Neighbours mostly share their groups, so the doubts about those add up in full.
    group_sd = np.sqrt(np.broadcast_to(group_variance, logs.shape))[order]
    spread = np.add.reduceat(means * group_sd, starts) / totals
    ceilings = np.add.reduceat(
        np.exp(np.broadcast_to(rows.log_ceilings, logs.shape))[order], starts
    )
    pooled = Evaluated(np.log(totals), slopes, spread**2 if rows.own else 0.0)
    margins = uncertainty_of(rows.result, pooled).margin(level)
    with np.errstate(over="ignore"):
        numbers[1:] = np.exp(limits_under(pooled.value, margins, np.log(ceilings)))
    return numbers


def _plain(column: np.ndarray | Factor) -> np.ndarray:
    return np.array(column.levels)[column.codes] if isinstance(column, Factor) else column


def _time_column(design: Design, name: str, data: pd.DataFrame | None) -> pd.Series | None:
    """On the fitted rows. None for the fit's own `time=`, of which it keeps only the order."""
    if not isinstance(name, str):
        raise InputError(f"time= takes a column's name in quotes, not a {type(name).__name__}.")
    if data is None:
        if found := matching_headings(list(design.frame), name):
            return pd.Series(_plain(design.frame[found[0]]))
        if name == design.request.time:
            return None
        raise InputError(
            f"The model does not hold a column {name!r}. Give the table that does, with data=."
        )
    require_frame(data, "data")
    column = select(data, name)
    if data.index.equals(design.index):
        return column
    if not (data.index.is_unique and design.index.isin(data.index).all()):
        raise InputError(
            "The fitted rows cannot be found in data= by their labels. Give the table that the "
            "model was fitted to. If its labels repeat, use reset_index() and fit again."
        )
    return column.loc[design.index]


def _places(column: pd.Series, keys: np.ndarray) -> np.ndarray | None:
    """Numbers or dates for an axis, if the times are either."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp().to_numpy()
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None).to_numpy()
    if keys.dtype.kind == "f":
        return keys
    if column.dtype.kind == "m" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    return _places(pd.to_datetime(column.astype(object), format="ISO8601"), keys)
