"""Events over exposure in groups, crude or directly standardised, with their limits."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from coursekit.design.columns import Column, read_column, read_like, select
from coursekit.design.counts import require_amounts, require_whole
from coursekit.design.labels import Factor, Values, as_factor
from coursekit.design.ordering import shown_levels
from coursekit.errors import InputError, listing, plural
from coursekit.rows import row_name

# The size of each stratum in a standard population. Keys are tuples for several columns.
Standard: TypeAlias = Mapping[object, float] | pd.Series
_RESULT_COLUMNS = ("events", "exposure", "estimate", "conf_low", "conf_high", "crude")


@dataclass(frozen=True, eq=False)
class Rates:
    """One rate for each group, with what was asked for."""

    numbers: pd.DataFrame
    groups: list[tuple[str, ...]]  # the labels of each row's levels
    events: str
    exposure: str | None
    by: list[str]
    standardize: list[str]
    has_own_standard: bool
    per: float
    level: float
    notes: list[str]
    # For the words in a plot: the data's own labels, and the values that they are checked against.
    attrs: Mapping[str, object]
    columns: Mapping[str, Values]

    @property
    def is_against_expected(self) -> bool:
        """Whether the exposure is called "expected". That changes words, and never a number."""
        return "expected" in (self.exposure or "").casefold() and not self.standardize


@dataclass(frozen=True)
class _Cells:
    """The combinations of some columns' levels that occur, in the order of a table."""

    codes: np.ndarray  # each row's combination
    first_rows: np.ndarray
    labels: list[tuple[str, ...]]

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, values, minlength=len(self.labels))


def estimate_rates(
    data: pd.DataFrame,
    events: str,
    exposure: str | None,
    by: list[str],
    standardize: list[str],
    standard: Standard | None,
    per: float,
    level: float,
) -> Rates:
    series = _select_once(data, [events, *filter(None, [exposure]), *by, *standardize], by)
    columns = {
        name: read_column(values, "category" if name in (*by, *standardize) else "number")
        for name, values in series.items()
    }
    used, notes = _complete_rows(columns)
    counts, amounts = _events_and_exposure(columns, events, exposure, used, data.index[used])
    factors = {name: _in_order(columns[name], used) for name in (*by, *standardize)}
    groups = _cross([factors[name] for name in by], len(counts))
    total_events, total_exposure = groups.totals(counts), groups.totals(amounts)
    crude = exact_rates(total_events, total_exposure, level)
    estimates = crude
    if standardize:
        stratifiers = {name: factors[name] for name in standardize}
        strata = _cross(list(stratifiers.values()), len(counts))
        shares = _standard_shares(standard, stratifiers, strata, amounts)
        estimates = _standardised_rates(counts, amounts, groups, strata, shares, level)
        notes += _gap_notes(estimates[0], amounts, groups, strata, shares, standardize)

    numbers = pd.DataFrame(index=range(len(groups.labels)))
    for place, name in enumerate(by):
        if columns[name].notes:  # spellings were merged, so no one row's value names the group
            numbers[name] = [labels[place] for labels in groups.labels]
        else:
            numbers[name] = series[name].array[np.flatnonzero(used)[groups.first_rows]]
    numbers["events"], numbers["exposure"] = total_events.astype(np.int64), total_exposure
    numbers[["estimate", "conf_low", "conf_high"]] = per * estimates.T
    if standardize:
        numbers["crude"] = per * crude[0]
    return Rates(
        numbers=numbers,
        groups=groups.labels,
        events=events,
        exposure=exposure,
        by=by,
        standardize=standardize,
        has_own_standard=standard is not None,
        per=per,
        level=level,
        notes=notes,
        attrs=deepcopy(data.attrs),
        columns={name: column.values for name, column in columns.items()},
    )


def exact_rates(events: np.ndarray, exposure: np.ndarray, level: float) -> np.ndarray:
    """Rows of rates, lower limits and upper limits (Garwood 1936); NaN without exposure."""
    tail = (1 - level) / 2
    distinct, place = np.unique(events, return_inverse=True)
    low = np.where(distinct > 0, special.gammaincinv(distinct, tail), 0)
    high = special.gammainccinv(distinct + 1, tail)
    return np.array([events, low[place], high[place]]) / np.where(exposure > 0, exposure, np.nan)


def _standardised_rates(
    counts: np.ndarray,
    amounts: np.ndarray,
    groups: _Cells,
    strata: _Cells,
    shares: np.ndarray,
    level: float,
) -> np.ndarray:
    """As `exact_rates`, with the gamma limits of Fay and Feuer (1997).

    A group has no rate if it lacks exposure in a stratum that has a share of the standard.
    """
    counted = (amounts > 0) & (shares[strata.codes] > 0)
    cell, keys = pd.factorize((groups.codes * len(shares) + strata.codes)[counted])
    group, stratum = np.divmod(keys, len(shares))
    events = np.bincount(cell, counts[counted])
    weights = shares[stratum] / np.bincount(cell, amounts[counted])  # what one event adds

    size = len(groups.labels)
    is_complete = np.bincount(group, minlength=size) == np.count_nonzero(shares)
    rate = np.where(is_complete, np.bincount(group, weights * events, minlength=size), np.nan)
    variance = np.bincount(group, weights**2 * events, minlength=size)
    largest = np.zeros(size)
    np.maximum.at(largest, group, weights)

    tail = (1 - level) / 2
    with np.errstate(invalid="ignore", divide="ignore"):  # a group with no events
        low = np.where(rate == 0, 0, _gamma_quantile(tail, rate, variance))
    # The upper limit allows for one more event, in the stratum where it would count most.
    high = _gamma_quantile(1 - tail, rate + largest, variance + largest**2)
    return np.array([rate, low, high])


def _gamma_quantile(probability: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return special.gammaincinv(mean**2 / variance, probability) * variance / mean


def _select_once(data: pd.DataFrame, names: list[str], by: list[str]) -> dict[str, pd.Series]:
    series: dict[str, pd.Series] = {}
    for name in names:
        column = select(data, name)
        if any(column.name == earlier.name for earlier in series.values()):
            raise InputError(
                f"Column {name!r} is named twice. It can be the events, the exposure, in by= or in "
                "standardize=, but only one of them."
            )
        if name in by and name in _RESULT_COLUMNS:
            raise InputError(
                f"The table of rates has its own column called {name!r}. Rename yours, as in "
                f'data.rename(columns={{"{name}": "{name}_group"}}).'
            )
        series[name] = column
    return series


def _complete_rows(columns: Mapping[str, Column]) -> tuple[np.ndarray, list[str]]:
    used = ~np.logical_or.reduce([column.missing for column in columns.values()])
    lacking = listing((name for name, column in columns.items() if column.missing.any()), last="or")
    if not used.any():
        cause = f"Every row lacks {lacking}" if lacking else "The data have no rows"
        raise InputError(f"{cause}, so there is no rate.")
    notes = [note for column in columns.values() for note in column.notes]
    if lacking:
        notes.append(f"Left out: {plural((~used).sum(), 'row')} with no value for {lacking}.")
    return used, notes


def _events_and_exposure(
    columns: Mapping[str, Column],
    events: str,
    exposure: str | None,
    used: np.ndarray,
    index: pd.Index,
) -> tuple[np.ndarray, np.ndarray]:
    advice = "Exact limits need the events themselves, not rates or weighted counts."
    counts = require_whole(np.asarray(columns[events].values)[used], events, index, advice)
    if exposure is None:
        return counts, np.ones(len(counts))
    amounts = require_amounts(np.asarray(columns[exposure].values)[used], exposure, index)
    require_exposure_for_events(counts, amounts, events, exposure, index)
    if not amounts.any():
        raise InputError(f"{exposure} is zero in every row, so there is no rate.")
    return counts, amounts


def require_exposure_for_events(
    counts: np.ndarray, amounts: np.ndarray, events: str, exposure: str, index: pd.Index
) -> None:
    impossible = (counts > 0) & (amounts == 0)
    if impossible.any():
        row = int(impossible.argmax())
        raise InputError(
            f"{events} is {counts[row]:.0f} in {row_name(index, row)}, where {exposure} is 0 "
            f"({plural(impossible.sum(), 'row')} like this). An event needs some exposure. Correct "
            f"it, or leave such rows out with data[data[{exposure!r}] > 0]."
        )


def _in_order(column: Column, used: np.ndarray) -> Factor:
    factor = as_factor(column.values[used])
    return factor.with_levels(shown_levels(factor))


def _cross(factors: Sequence[Factor], rows: int) -> _Cells:
    codes, first_rows = np.zeros(rows, np.int64), np.zeros(1, np.int64)
    for factor in factors:  # renumbered at each step, so that the codes cannot overflow
        crossed = codes * len(factor.levels) + factor.codes
        _, first_rows, codes = np.unique(crossed, return_index=True, return_inverse=True)
    levels = [[f.levels[code] for code in f.codes[first_rows].tolist()] for f in factors]
    return _Cells(codes, first_rows, list(zip(*levels, strict=True)) if factors else [()])


def _standard_shares(
    standard: Standard | None, factors: Mapping[str, Factor], strata: _Cells, amounts: np.ndarray
) -> np.ndarray:
    """Each stratum's share of the standard population."""
    pooled = strata.totals(amounts)
    if standard is None:
        return pooled / pooled.sum()
    sizes = _read_standard(standard, factors)
    exposed = dict.fromkeys(label for label, t in zip(strata.labels, pooled, strict=True) if t > 0)
    names = listing(factors)
    if unlisted := [label for label in exposed if label not in sizes]:
        raise InputError(
            f"standard= has no size for {names} {_quoted(unlisted)}. "
            f"It has {_quoted(list(sizes))}. Use the same levels in both, or give a size of 0 to "
            "leave a level out."
        )
    if absent := [label for label, size in sizes.items() if size > 0 and label not in exposed]:
        raise InputError(
            f"standard= has {names} {_quoted(absent)}, where the data have no exposure and so no "
            "rate. Take that out of the standard, and say so when you report the rates."
        )
    shares = np.array([sizes.get(label, 0.0) for label in strata.labels])
    return shares / shares.sum()


def _read_standard(standard: object, factors: Mapping[str, Factor]) -> dict[tuple[str, ...], float]:
    """The sizes, by levels spelled as the data spell them."""
    first = next(product(*(factor.levels for factor in factors.values())))
    example = f"{{{first if len(first) > 1 else first[0]!r}: 14000, ...}}"
    wanted = f"standard= takes a size for each level of {listing(factors)}, as in {example}"
    if not isinstance(standard, Mapping | pd.Series) or len(standard) == 0:
        raise InputError(f"{wanted}, or a Series with the levels as its index.")
    keys = [key if isinstance(key, tuple) else (key,) for key, _ in standard.items()]
    if any(len(key) != len(factors) for key in keys):
        raise InputError(f"{wanted}.")
    spelled = []
    for factor, values in zip(factors.values(), zip(*keys, strict=True), strict=True):
        found = as_factor(read_like(pd.Series(values, dtype=object), factor).values)
        spelled.append([found.levels[code] if code >= 0 else "" for code in found.codes])
    labels = list(zip(*spelled, strict=True))
    index = pd.Index([", ".join(label) for label in labels])
    if len(set(labels)) < len(labels):
        raise InputError(
            f"standard= has {index[index.duplicated()][0]!r} more than once. Give one total for "
            "each level."
        )
    given = pd.Series([size for _, size in standard.items()], index, name="standard")
    sizes = np.asarray(read_column(given, "number").values)
    if not (np.isfinite(sizes) & (sizes >= 0)).all() or not sizes.any():
        raise InputError("Each size in standard= must be a number, zero or more, and not all zero.")
    return dict(zip(labels, sizes.tolist(), strict=True))


def _gap_notes(
    rates: np.ndarray,
    amounts: np.ndarray,
    groups: _Cells,
    strata: _Cells,
    shares: np.ndarray,
    standardize: list[str],
) -> list[str]:
    lacking = np.flatnonzero(np.isnan(rates))
    if not lacking.size:
        return []
    exposure = strata.totals(amounts * (groups.codes == lacking[0]))
    gaps = [strata.labels[place] for place in np.flatnonzero((exposure == 0) & (shares > 0))]
    others = f" The same holds for {plural(len(lacking) - 1, 'other group')}, in some level."
    return [
        f"{_quoted([groups.labels[lacking[0]]])} has no exposure in {listing(standardize)} "
        f"{_quoted(gaps)}, so it has no standardised rate.{others if len(lacking) > 1 else ''} "
        "Use wider bands, or compare observed with expected counts."
    ]


def _quoted(labels: list[tuple[str, ...]]) -> str:
    return listing((repr(label if len(label) > 1 else label[0]) for label in labels), most=6)
