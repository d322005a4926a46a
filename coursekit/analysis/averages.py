"""The expected count, averaged over a population of rows, with some predictors set for everyone.

A curve needs hundreds of settings, so predicting every row at each would be slow. Instead, rows
whose means change by the same factor from one setting to another are pooled, and one row stands
for each pool. Under a log link without interactions, all rows form one pool.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from coursekit.analysis.rows import Rows
from coursekit.design.columns import Factor, Values, combined_codes
from coursekit.design.design import Design
from coursekit.design.formula import Side
from coursekit.errors import InputError
from coursekit.result import Result
from coursekit.working import step, working

_MOST_EXACT = 500_000  # predictions, one for each pool and setting
_FEW_SETTINGS = 10  # are exact however many pools there are
_SLICES = 20  # in each of two directions, where pools are approximate
_CELLS_AT_ONCE = 2_000_000  # of a design matrix
_LIMIT = 100  # a log mean beyond this stands for minus or plus infinity
Given = Mapping[str, Values]


@dataclass(frozen=True, eq=False)
class Population:
    """The rows to average over. With random effects, `groups` is "average" or "typical"."""

    model: Result
    frame: Given
    index: pd.Index
    weights: np.ndarray
    groups: str = "average"

    @classmethod
    def fitted(cls, model: Result, groups: str = "average") -> "Population":
        return cls(model, model.design.frame, model.design.index, model.design.weights, groups)

    def only(self, rows: np.ndarray) -> "Population":
        frame = {name: column[rows] for name, column in self.frame.items()}
        return Population(self.model, frame, self.index[rows], self.weights[rows], self.groups)

    def rows(self, changed: Given) -> Rows:
        """Everyone, with some columns replaced."""
        return Rows.new(self.model, {**self.frame, **changed}, self.index).for_groups(self.groups)

    def under(self, rows: np.ndarray, given: Given, settings: np.ndarray) -> Rows:
        """The chosen rows under the first setting, then under the second, and so on."""
        is_everyone = len(settings) == 1 and np.array_equal(rows, np.arange(len(self.index)))
        repeated = self if is_everyone else self.only(np.tile(rows, len(settings)))
        which = np.repeat(settings, len(rows))
        return repeated.rows({name: column[which] for name, column in given.items()})


class _Pools(NamedTuple):
    """For each pool, the row that stands for it and what turns that row's mean into its total."""

    rows: np.ndarray
    log_factors: np.ndarray
    gradients: np.ndarray  # of the log factors


@working("Averaging predictions")
def log_averages(
    population: Population, settings: pd.DataFrame, exact: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `settings`, the log of the average count, and its gradient as one row.

    `model.infer(gradients, logs, ...)` then gives delta-method intervals. A log is NaN where the
    data leave it open. Results are exact for up to ten settings, or up to half a million pairs of
    a pool and a setting. Past both, unless `exact`, rows whose means change alike are pooled.
    """
    given = read_settings(population.model.design, settings)
    pools = _pool(population, given, len(settings), exact)
    logs, gradients = [], []
    for log_means, slopes in _in_batches(population, pools.rows, given, len(settings)):
        # A mean that has vanished adds nothing, and has no gradient.
        vanished = log_means < -_LIMIT
        totals = np.where(vanished, 0, np.exp(log_means + pools.log_factors))
        slopes[vanished] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = totals / totals.sum(axis=1, keepdims=True)
            log = np.log(totals.sum(axis=1) / population.weights.sum())
        logs.append(np.where((log_means > _LIMIT).any(axis=1), np.inf, log))
        gradient = (shares[:, None] @ slopes)[:, 0]
        gradients.append(gradient + shares @ pools.gradients if pools.gradients.size else gradient)
    return np.concatenate(logs), np.vstack(gradients)


def log_average_denominators(population: Population, settings: pd.DataFrame) -> np.ndarray:
    """What to subtract from `log_averages` for total events over total exposure, or trials."""
    design, size = population.model.design, len(population.index)
    given = read_settings(design, settings)

    def at(setting: int) -> float:
        frame = {**population.frame, **{n: c[np.full(size, setting)] for n, c in given.items()}}
        sizes = np.exp(design.codings["count"].offset(frame, size))
        if design.request.trials is not None:
            sizes = np.asarray(frame[design.request.trials])
        return float(np.log(np.average(sizes, weights=population.weights)))

    if any(name in given for name in design.denominator_columns):
        return np.array([at(setting) for setting in range(len(settings))])
    return np.full(len(settings), at(0))


def read_settings(design: Design, settings: pd.DataFrame) -> Given:
    given, complete = design.read_new(settings, settings.columns)
    if not complete.all():
        values = settings[~complete].iloc[0].to_dict()
        raise InputError(f"A value is missing in {values}. Give each predictor a value.")
    return given


def _in_batches(
    population: Population, rows: np.ndarray, given: Given, settings: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Log means by setting and row, and their gradients, for a few settings at a time."""
    size = max(_CELLS_AT_ONCE // (len(rows) * population.model.solution.likelihood.size), 1)
    for batch in np.split(np.arange(settings), range(size, settings, size)):
        step()
        logs, slopes, _ = population.under(rows, given, batch).log_means()
        yield logs.reshape(len(batch), -1), slopes.reshape(len(batch), len(rows), -1)


def _pool(population: Population, given: Given, settings: int, exact: bool) -> _Pools:
    everyone, weights = np.arange(len(population.index)), population.weights
    linked = [population.frame[n] for n in sorted(_linked_columns(population.model, set(given)))]
    pool = combined_codes(
        [np.zeros(len(everyone), int), *(c.codes if isinstance(c, Factor) else c for c in linked)]
    )
    is_exact = exact or settings <= _FEW_SETTINGS or (pool.max() + 1) * settings <= _MOST_EXACT
    if settings == 1 or (is_exact and pool.max() >= len(pool) / 2):  # pooling would save little
        return _Pools(everyone, np.log(weights), np.empty(0))

    reference = np.array([_reference_setting(population, given, settings)])
    logs, slopes, _ = population.under(everyone, given, reference).log_means()
    # A row with no finite mean here has no factor to share with others, so it stands alone.
    alone = ~(np.abs(logs) < _LIMIT) | np.isnan(slopes.sum(axis=1))
    logs[alone], slopes[alone] = 0, 0
    totals = weights * np.exp(logs)
    ends = None if is_exact else _at_both_ends(population, given, settings)
    if ends is not None:
        pool = _similar_rows(weights, logs, ends)
    pool = combined_codes([np.where(alone, pool.max() + 1 + everyone, pool)])
    rows = np.empty(pool.max() + 1, np.intp)
    rows[pool] = everyone
    members = sparse.csc_array((totals, pool, np.arange(len(pool) + 1)))
    pool_totals = np.bincount(pool, totals)
    if ends is not None:
        # Take the row whose mean changes most like its pool's total, towards either end.
        changes = ends - logs
        pool_changes = np.log(members @ np.exp(changes.T) / pool_totals[:, None]).T
        distance = ((changes - pool_changes[:, pool]) ** 2).sum(axis=0)
        rows = pd.Series(distance).groupby(pool).idxmin().to_numpy()
    pool_slopes = np.column_stack([members @ column for column in slopes.T])
    gradients = pool_slopes / pool_totals[:, None] - slopes[rows]
    return _Pools(rows, np.log(pool_totals) - logs[rows], gradients)


def _linked_columns(model: Result, moved: set[str]) -> set[str]:
    """The other columns on which it depends by what factor the moved ones change a mean.

    The log mean is a sum of pieces, and only those that have a moved column matter.
    """
    design = model.design
    terms = {name: _terms_columns(coding.side) for name, coding in design.codings.items()}
    of_groups = set().union(*(t for g in design.groups for t in _terms_columns(g.coding.side)))
    pieces = [set().union(*terms.get("zero", []))]
    if model.distribution.is_proportional:
        pieces += [*terms["count"], of_groups]
    else:
        of_size = [*terms["count"], *terms.get("dispersion", []), design.denominator_columns]
        pieces.append(of_groups.union(*of_size))
    return set().union(*(piece for piece in pieces if piece & moved)) - moved


def _terms_columns(side: Side) -> list[set[str]]:
    terms = [*side.terms, *((offset,) for offset in side.offsets)]
    return [{column for variable in term for column in variable.columns} for term in terms]


def _reference_setting(population: Population, given: Given, settings: int) -> int:
    """A setting under which most rows have a finite mean; of those, the middle one."""
    sample = np.linspace(0, len(population.index) - 1, 20).astype(int)
    batches = _in_batches(population, sample, given, settings)
    finite = np.concatenate([np.isfinite(slopes).all(axis=2).sum(axis=1) for _, slopes in batches])
    best = np.flatnonzero(finite == finite.max())
    return int(best[len(best) // 2])


def _at_both_ends(population: Population, given: Given, settings: int) -> np.ndarray:
    """Every row's log mean under the first setting, and under the last."""
    rows = population.under(np.arange(len(population.index)), given, np.array([0, settings - 1]))
    with np.errstate(all="ignore"):
        logs = rows.distribution().log_mean(rows.linear())
    return np.clip(np.nan_to_num(logs), -_LIMIT, _LIMIT).reshape(2, -1)


def _similar_rows(weights: np.ndarray, logs: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Pools of rows whose means change alike from `logs` towards both ends.

    No pool holds much of the total under any of those three settings.
    """
    masses = weights * np.exp([logs, *ends])
    share = (masses / masses.sum(axis=1, keepdims=True)).mean(axis=0)

    def position(order: np.ndarray) -> np.ndarray:
        before = np.empty(len(share))
        before[order] = np.cumsum(share[order]) - share[order] / 2
        return before

    # Cut into slices by the change towards one end, then each slice by that towards the other.
    first, last = ends - logs
    slices = np.floor(position(np.argsort(first)) * _SLICES)
    within = (last - last.min()) / (np.ptp(last) + 1)
    return (position(np.argsort(slices + within)) * _SLICES**2).astype(int)
