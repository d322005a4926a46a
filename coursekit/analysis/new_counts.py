"""New counts: simulating them, an interval for one, and scoring held-out ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from coursekit.analysis.frequencies import copies, require_whole_distribution
from coursekit.analysis.prediction import COLUMNS, uncertainty_of, warn_if_open
from coursekit.analysis.rows import GROUP_CHOICES, NewData, Rows
from coursekit.design.columns import Factor, combined_codes, matching_headings, read_column, select
from coursekit.design.counts import require_possible, require_trials
from coursekit.design.design import read_outcome, require_frame
from coursekit.design.weights import new_weights
from coursekit.errors import InputError, require_choice, require_count, require_level
from coursekit.families.mixture import Mixture
from coursekit.families.parameters import Linear, on_rows
from coursekit.result import Result
from coursekit.working import working

_ROWS_AT_ONCE = 5_000
# Past these, an interval spans many powers of ten, and is not worked out.
_MOST_NOISE = 3.0
_LARGEST_LOG_MEAN = 30.0


class Score(NamedTuple):
    """How well a model predicts some rows. For each measure, lower is better."""

    nobs: int
    deviance: float
    mean_deviance: float
    log_score: float
    observed: float
    predicted: float
    dropped: int
    groups: str | None


@working("Finding intervals for new counts")
def prediction_interval(
    result: Result, newdata: pd.DataFrame | None, level: float | None, groups: str | None
) -> pd.DataFrame:
    """The family's quantiles, with the doubt about the count predictor as further noise."""
    require_level(level)
    assert level is not None
    result.require_distribution("interval for a new count")
    new = NewData.read(result, newdata, groups)
    rows, tail = new.rows, (1 - level) / 2
    means, at = rows.log_means().value, rows.linear()
    predictor = rows.evaluate(lambda at: at["count"])
    if result.solution.is_logarithmic:  # its level then has no bearing on the counts
        predictor.gradient[:] -= predictor.gradient.mean(axis=0)
    doubt = uncertainty_of(result, predictor).margin(level) / special.ndtri(1 - tail)
    at["noise"] = np.hypot(doubt, at.get("noise", 0.0))

    limits = np.full((len(means), 2), np.nan)
    # Rows with alike noise go together, since the sharpest sets how finely it is summed.
    usable = np.flatnonzero((at["noise"] <= _MOST_NOISE) & (means < _LARGEST_LOG_MEAN))
    usable = usable[np.argsort(np.asarray(at["noise"])[usable])]
    mixture = Mixture(result.solution.family)
    for some in np.split(usable, range(_ROWS_AT_ONCE, len(usable), _ROWS_AT_ONCE)):
        for side, chance in enumerate((1 - tail, tail) if len(some) else ()):
            limits[some, side] = mixture.upper_quantile(chance, on_rows(at, some))
    limits[np.isneginf(rows.log_denominators)] = 0
    warn_if_open(np.isnan(means), rows.index)
    labels = ["new count", *([GROUP_CHOICES[new.groups]] if new.groups else [])]
    if result.is_overdispersed:
        labels.append("too narrow")
    estimates = np.where(means < -100, 0, np.exp(means))
    table = pd.DataFrame(new.spread_out(np.column_stack([estimates, limits])), new.index, COLUMNS)
    return table.rename_axis(columns=", ".join(labels))


@working("Simulating")
def simulate(
    result: Result, seed: int, newdata: pd.DataFrame | None, groups: str | None
) -> pd.Series:
    """With random effects, `groups` is "new" (the default), "own" or "typical"."""
    if isinstance(seed, pd.DataFrame):
        raise InputError("Give the new rows by name, as in simulate(newdata=new, seed=1).")
    result.require_distribution("way to simulate counts")
    random = np.random.default_rng(require_count(seed, "seed"))
    if result.design.groups:
        require_choice("choice of groups", groups := groups or "new", ["new", "own", "typical"])
    new = NewData.read(result, newdata, "typical" if groups == "new" else groups)
    at, name = new.rows.linear(), result.design.response.text
    if groups == "new":
        at["count"] = at["count"] + _new_effects(new, newdata, random)
    if newdata is None:
        require_whole_distribution(result, "way to simulate counts")
        rows = copies(result)
        counts = result.solution.family.sample(on_rows(at, rows), random)
        return pd.Series(_whole(counts), result.design.index[rows], name=name)
    counts = result.solution.family.sample(at, random)
    is_open = np.isnan(new.rows.log_means().value)
    warn_if_open(is_open, new.rows.index)
    return pd.Series(
        _whole(new.spread_out(np.where(is_open, np.nan, counts))), new.index, name=name
    )


@working("Scoring")
def score(result: Result, data: pd.DataFrame, groups: str | None) -> Score:
    """The deviance is the Poisson's, or the binomial's, so that families can be compared."""
    require_frame(data, "The new data")
    new, y, weights = rows_with_counts(result, data, groups)
    rows = new.rows
    require_possible(y, result.distribution, result.design.response.text, rows.index)
    log_means = rows.log_means().value
    warn_if_open(np.isnan(log_means), rows.index)
    means = np.where(log_means < -100, 0, np.exp(log_means))
    deviance = weights @ result.distribution.base_kernel.unit_deviance(y, means, rows.known)
    log_score = np.nan
    if result.has_distribution:
        log_chances = np.where((means == 0) & (y > 0), -np.inf, _log_chances(rows, y))
        log_score = -np.average(np.where(np.isnan(means), np.nan, log_chances), weights=weights)
    return Score(
        nobs=round(weights.sum()),
        deviance=float(deviance),
        mean_deviance=float(deviance / weights.sum()),
        log_score=float(log_score),
        observed=float(weights @ y),
        predicted=float(weights @ means),
        dropped=len(data) - len(y),
        groups=new.groups,
    )


def rows_with_counts(
    result: Result, data: pd.DataFrame | None, groups: str | None
) -> tuple[NewData, np.ndarray, np.ndarray]:
    """The complete rows, their counts and their weights. None stands for the fitted rows."""
    design, outcome = result.design, result.design.response
    if data is None:
        return NewData.read(result, None, groups), design.y, design.weights
    require_frame(data, "data")
    advice = "To be compared with the predictions, the new rows need their counts."
    columns = {name: read_column(select(data, name, advice), "number") for name in outcome.columns}
    weights = new_weights(data, design.request.weights, design.is_survey)
    has_count = ~np.logical_or.reduce([c.missing for c in columns.values()]) & (weights > 0)
    new = NewData.read(result, data[has_count], groups)
    rows, used = new.rows, np.flatnonzero(has_count)[new.complete]
    if not len(used):
        raise InputError("No row is complete, so there is nothing to compare with the predictions.")
    frame = {name: column.values[used] for name, column in columns.items()}
    values = design.codings["count"].evaluate(outcome, frame)
    y = read_outcome(outcome, values, rows.index, allow_fractions=not result.has_distribution)
    if rows.known:
        trials = design.request.trials or "the number of trials"
        require_trials(rows.known["trials"], y, trials, outcome.text, rows.index)
    weights = weights[used]
    return new, y, weights / weights.mean() if design.is_survey else weights


def _log_chances(rows: Rows, y: np.ndarray) -> np.ndarray:
    at: Linear = rows.linear()
    if rows.own:  # a group's effect is known only roughly
        at = {**at, "noise": np.sqrt(rows.own.variances)}
    elif not rows.noise:
        return rows.distribution().log_pmf(y, at)
    mixture, order = Mixture(rows.result.solution.family), np.argsort(y)
    log_chances = np.empty(len(y))
    for some in np.split(order, range(_ROWS_AT_ONCE, len(y), _ROWS_AT_ONCE)):
        log_chances[some] = mixture.log_pmf(y[some], on_rows(at, some))
    return log_chances


def _new_effects(
    new: NewData, data: pd.DataFrame | None, random: np.random.Generator
) -> np.ndarray:
    """A fresh effect for each group. A row that names no group is a group of its own."""
    rows, variation = new.rows, new.rows.result.estimate.groups
    assert variation is not None
    total = np.zeros(len(rows.index))
    for grouping, block in variation.layout.blocks.items():
        codes = grouping.codes
        if data is not None:
            codes = np.arange(len(total))
            if all(matching_headings(list(data), name) for name in grouping.keys):
                keys = (column.values[new.complete] for column in grouping.read_keys(data).values())
                codes = combined_codes([k.codes if isinstance(k, Factor) else k for k in keys])
        standard = random.normal(size=(codes.max(initial=0) + 1, grouping.width))
        effects = standard @ variation.root[block, block].T
        total += np.einsum("nk,nk->n", rows.group_bases[grouping], effects[codes])
    return total


def _whole(counts: np.ndarray) -> np.ndarray:
    return counts.astype(int) if np.isfinite(counts).all() else counts
