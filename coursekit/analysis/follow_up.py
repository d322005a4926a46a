"""Cut each person's follow-up into bands of time."""

import re
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from coursekit.analysis.rates import require_exposure_for_events
from coursekit.design.categories import cut
from coursekit.design.columns import read_column, select
from coursekit.design.counts import require_amounts
from coursekit.design.design import require_frame
from coursekit.errors import InputError
from coursekit.rows import row_name

MOST_ROWS = 20_000_000
MOST_BANDS = 20_000
_ORIGIN = "original_row"
# A break this close to the end of a row, for its size, is at the end: 0.1 + 0.2 is 0.3.
_ROUNDING = 1e-12
# Scales that are in years unless their names say otherwise, and values that they cannot reach.
_BEYOND_BELIEF = {"age": 150, "year": 2300}


def split_time(
    data: pd.DataFrame,
    time: str,
    event: str | Sequence[str],
    *,
    breaks: Sequence[float] | None = None,
    every: float | None = None,
    entry: str | None = None,
    band: str | None = None,
) -> pd.DataFrame:
    """One row for each band of time that each person passed through.

    `time` is the length of follow-up, and `event` is 1 if it ended in the event and 0 if not. Cut
    at `breaks`, or at the multiples of `every`. The bands are of time since entry, unless `entry`
    names a column such as age at entry, in the same unit as `time`: then they are of current age.

    In the result, `time` is the time spent in the band, and `event` is 1 only in a last band. Other
    columns are copied. Three are added: the band (`years_band` or `age_band`, or as named by
    `band`), the follow-up before the row starts (`years_so_far`), and `original_row`. Split the
    result again to have bands on two scales.

    >>> people = pd.DataFrame({"age": [58, 64], "years": [3.5, 0.5], "died": [1, 0]})
    >>> ck.split_time(people, "years", "died", every=5, entry="age")
       age  years  died  original_row  years_so_far age_band
    0   58    2.0     0             0           0.0  (55,60]
    1   58    1.5     1             0           2.0  (60,65]
    2   64    0.5     0             1           0.0  (60,65]
    """
    require_frame(data, "data")
    duration = _amounts(data, time)
    time = str(select(data, time).name)
    events = _events(data, event, duration, time)
    so_far = _time_so_far(data, time)
    start = so_far if entry is None else so_far + _entry(data, entry, so_far + duration, time)
    band = _band_name(data, band, entry or time, time)
    is_known = ~np.isnan(start + duration)
    if not is_known.any():
        raise InputError(f"No row has a value for {time}{f' and {entry}' if entry else ''}.")
    end = start + duration
    edges = _edges(breaks, every, start[is_known].min(), end[is_known].max(), entry is None)

    slack = _ROUNDING * np.maximum(abs(start), abs(end))
    first = np.searchsorted(edges, start + slack, side="right") - 1
    last = np.maximum(np.searchsorted(edges, end - slack, side="left") - 1, first)
    # A row with a missing time stays whole and has no band, so that a fit reports it as left out.
    first, last = np.where(is_known, first, 0), np.where(is_known, last, 0)
    pieces = last - first + 1
    if pieces.sum() > MOST_ROWS:
        raise InputError(
            f"These bands would make {pieces.sum():,} rows, and the limit is {MOST_ROWS:,}. "
            f"Use wider bands, and check that they are in the unit of {time}."
        )
    row = np.repeat(np.arange(len(data)), pieces)
    code = first[row] + np.arange(len(row)) - (np.cumsum(pieces) - pieces)[row]
    is_last = code == last[row]
    opens = np.where(code == first[row], 0, edges[code] - start[row])
    closes = np.where(is_last, duration[row], edges[code + 1] - start[row])

    split = data.take(row).reset_index(drop=True)
    split[time] = closes - opens
    for name, values in events.items():
        # Without its outcome, none of a person's time may be counted.
        in_band = values[row] * is_last
        split[name] = in_band if np.isnan(values).any() else in_band.astype(np.int64)
    if _ORIGIN not in data:
        split[_ORIGIN] = data.index.to_flat_index().to_numpy()[row] if data.index.is_unique else row
    split[f"{time}_so_far"] = so_far[row] + opens
    names = cut(np.empty(0), edges.tolist()).levels
    bands = pd.Categorical.from_codes(np.where(is_known[row], code, -1), pd.Index(names))
    split[band] = bands.remove_unused_categories()
    return split


def _amounts(data: pd.DataFrame, name: str) -> np.ndarray:
    """A column of numbers, zero or more, with NaN where one is missing."""
    column = read_column(select(data, name), "number")
    values = np.array(column.values, dtype=float)
    known = ~column.missing
    values[known] = require_amounts(values[known], name, data.index[known])
    return values


def _events(
    data: pd.DataFrame, given: str | Sequence[str], duration: np.ndarray, time: str
) -> dict[str, np.ndarray]:
    events = {}
    if not isinstance(given, Sequence) or not given:
        raise InputError('Name the column of events in quotes, such as "died", or list several.')
    for typed in [given] if isinstance(given, str) else given:
        values, name = _amounts(data, typed), str(select(data, typed).name)
        if name == time:
            raise InputError(f"Column {name!r} cannot be both the time and the event.")
        is_odd = (values > 0) & (values != 1)
        if is_odd.any():
            row = int(is_odd.argmax())
            raise InputError(
                f"{name} is {values[row]:g} in {row_name(data.index, row)}, but must be 1 if "
                "follow-up ended in the event and 0 if not. A count cannot be split, because the "
                "times of its events are not known."
            )
        require_exposure_for_events(values, duration, name, time, data.index)
        events[name] = values
    return events


def _time_so_far(data: pd.DataFrame, time: str) -> np.ndarray:
    """The follow-up before each row starts, which is zero unless the data were split before."""
    name = f"{time}_so_far"
    if _ORIGIN in data and name in data:
        return _amounts(data, name)
    if _ORIGIN in data:
        raise InputError(
            f"The data have {_ORIGIN!r}, so they seem to be split already, but lack {name!r}. Use "
            f"one column of time for every split. If {_ORIGIN!r} is your own column, rename it."
        )
    if name in data:
        raise InputError(
            f"The data have a column {name!r}, which the split would replace. Rename it or, if it "
            f"comes from an earlier split, keep {_ORIGIN!r} too."
        )
    return np.zeros(len(data))


def _entry(data: pd.DataFrame, name: str, followed: np.ndarray, time: str) -> np.ndarray:
    series = select(data, name)
    values = np.asarray(read_column(series, "number").values)
    if series.name == time:
        raise InputError(f"entry= takes a column such as age at entry, not {time!r} again.")
    if np.isinf(values).any():
        place = row_name(data.index, int(np.isinf(values).argmax()))
        raise InputError(f"{name} is infinite in {place}. Correct it, or set it to NaN.")
    words = re.findall(r"[a-z]+", name.casefold())
    if any(word.startswith(("hour", "day", "week", "month")) for word in words):
        return values
    for scale, limit in _BEYOND_BELIEF.items():
        if scale in words and not (values > limit).any() and (values + followed > limit).any():
            raise InputError(
                f"{name} plus {time} reaches {np.nanmax(values + followed):,.0f}, so they seem to "
                "be in different units. Put both in years: divide days by 365.25. If neither is in "
                f"years, say so in the name, as in '{name}_days'."
            )
    return values


def _band_name(data: pd.DataFrame, given: str | None, scale: str, time: str) -> str:
    name = f"{scale}_band" if given is None else given
    if not isinstance(name, str):
        raise InputError('band= takes a name for the new column, in quotes, such as "period".')
    if name in (*data.columns, _ORIGIN, f"{time}_so_far"):
        raise InputError(
            f'There is already a column {name!r}. Give the bands a new name, as in band="period".'
        )
    return name


def _edges(
    breaks: object, every: object, earliest: float, latest: float, starts_at_zero: bool
) -> np.ndarray:
    """The breaks, with an open band at each end so that no time is lost."""
    if (breaks is None) == (every is None):
        raise InputError("Give either breaks=, such as [1, 2, 5], or every=, such as 1.")
    too_many = InputError(
        f"That makes more than the limit of {MOST_BANDS:,} bands. Use wider ones."
    )
    if every is not None:
        if not isinstance(every, Real) or not 0 < float(every) < np.inf:
            raise InputError(f"every={every!r} must be one number above zero: the width of a band.")
        width = float(every)
        if (latest - earliest) / width > MOST_BANDS:
            raise too_many
        multiples = np.arange(np.floor(earliest / width), np.floor(latest / width) + 2)
        points = np.array([float(f"{point:.15g}") for point in multiples * width])
    else:
        listed = list(breaks) if pd.api.types.is_list_like(breaks) else []  # type: ignore[call-overload]
        if not listed or not all(isinstance(b, Real) and not np.isnan(float(b)) for b in listed):
            raise InputError(
                "breaks= takes a list of numbers, such as [1, 2, 5]. For bands of one width, use "
                "every=."
            )
        points = np.array(listed, dtype=float)
        if len(np.unique(points)) > MOST_BANDS:
            raise too_many
    return np.unique([-np.inf, *([0] if starts_at_zero else []), *points, np.inf])
