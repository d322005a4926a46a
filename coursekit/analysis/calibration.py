"""Observed against predicted events, in groups of rows with similar predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from coursekit.analysis.rows import NewData, Rows
from coursekit.design.columns import read_column, select
from coursekit.design.counts import require_trials
from coursekit.design.design import read_outcome, require_frame
from coursekit.design.weights import new_weights
from coursekit.errors import InputError
from coursekit.result import Result
from coursekit.rows import row_name


class Calibration(NamedTuple):
    """For each group, events per unit of exposure, per trial or per row."""

    predicted: np.ndarray
    observed: np.ndarray
    low: np.ndarray  # of the observed value
    high: np.ndarray
    left_out: int  # rows with a missing value, no exposure or no prediction


def calibrate(
    model: Result, data: pd.DataFrame | None, bins: int, level: float, groups: str | None
) -> Calibration:
    """Rows are sorted by predicted rate, and cut into groups of about equal exposure."""
    rows, y, weights = _rows_with_counts(model, data, groups)
    sizes = np.broadcast_to(np.exp(rows.log_denominators), y.shape)
    if (is_impossible := (sizes == 0) & (y > 0)).any():
        row = row_name(rows.index, int(is_impossible.argmax()))
        raise InputError(f"There are events but no exposure in {row}. Correct it or drop the row.")
    logs = rows.log_means().value
    used = (sizes > 0) & (logs < 100)  # beyond this stands for infinity
    if not used.any():
        raise InputError("No row has both a count and a prediction, so there is nothing to draw.")
    y, weights, sizes, logs = y[used], weights[used], sizes[used], logs[used]
    group = _groups(logs - np.log(sizes), weights * sizes, bins)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, weights * values)

    means = np.exp(logs)
    events, expected, exposure = total(y), total(means), total(sizes)
    # The sandwich variance of a group's total, around the group's own level.
    pull = weights if model.design.is_survey else np.ones(len(y))
    copies = total(1 / pull)
    squares = total(pull * (y - (events / expected)[group] * means) ** 2)
    variance = squares * copies / np.maximum(copies - 1, 1)
    is_share = bool(rows.known) or model.design.is_yes_or_no
    is_share = is_share and bool((y <= sizes).all())
    low, high = _limits(events, exposure, variance, is_share, level)
    given = len(used) if data is None else len(data)
    return Calibration(expected / exposure, events / exposure, low, high, given - len(y))


def _groups(log_rates: np.ndarray, exposure: np.ndarray, bins: int) -> np.ndarray:
    """Rows with the same prediction stay together, whatever rounding their exposure caused."""
    order = np.argsort(log_rates)
    tie = np.empty(len(order), int)
    tie[order] = np.r_[0, np.cumsum(np.diff(log_rates[order]) > 1e-9)]
    if tie.max() < bins:
        return tie
    sizes = np.bincount(tie, exposure)
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.unique((middles * bins).astype(int), return_inverse=True)[1][tie]


def _limits(
    events: np.ndarray, exposure: np.ndarray, variance: np.ndarray, is_share: bool, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Exact Poisson or binomial limits, on fewer events if the rows vary more than those allow."""
    least = events * (1 - events / exposure) if is_share else events
    excess = np.maximum(np.divide(variance, least, out=np.ones(len(least)), where=least > 1e-9), 1)
    events, exposure, tail = events / excess, exposure / excess, (1 - level) / 2
    if is_share:
        failures = np.maximum(exposure - events, 0)
        low = stats.beta.ppf(tail, events, failures + 1)
        high = np.nan_to_num(stats.beta.isf(tail, events + 1, failures), nan=1)
    else:
        low = stats.gamma.ppf(tail, events) / exposure
        high = stats.gamma.isf(tail, events + 1) / exposure
    return np.nan_to_num(low), high


def _rows_with_counts(
    model: Result, data: pd.DataFrame | None, groups: str | None
) -> tuple[Rows, np.ndarray, np.ndarray]:
    """The complete rows, their counts and their weights. None stands for the fitted rows."""
    design, outcome = model.design, model.design.response
    if data is None:
        return NewData.read(model, None, groups).rows, design.y, design.weights
    require_frame(data, "data")
    advice = "To be compared with the predictions, the rows need their counts."
    columns = {name: read_column(select(data, name, advice), "number") for name in outcome.columns}
    weights = new_weights(data, design.request.weights, design.is_survey)
    has_count = ~np.logical_or.reduce([c.missing for c in columns.values()]) & (weights > 0)
    new = NewData.read(model, data[has_count], groups)
    rows, used = new.rows, np.flatnonzero(has_count)[new.complete]
    if not len(used):
        raise InputError("No row of data= is complete, so there is nothing to draw.")
    frame = {name: column.values[used] for name, column in columns.items()}
    values = design.codings["count"].evaluate(outcome, frame)
    y = read_outcome(outcome, values, rows.index, allow_fractions=not model.has_distribution)
    if rows.known:
        trials = design.request.trials or "the number of trials"
        require_trials(rows.known["trials"], y, trials, outcome.text, rows.index)
    return rows, y, weights[used] / (weights[used].mean() if design.is_survey else 1)
