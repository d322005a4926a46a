"""Observed against predicted events, in groups of rows with similar predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from coursekit.analysis.new_counts import rows_with_counts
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
    new, y, weights = rows_with_counts(model, data, groups)
    rows = new.rows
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
