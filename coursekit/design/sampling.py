"""How the rows are related: their clusters, the strata of a survey, and their order in time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from coursekit.design.columns import (
    Column,
    Factor,
    Values,
    as_factor,
    combined_codes,
    read_column,
    select,
)
from coursekit.design.request import Request
from coursekit.errors import InputError, listing
from coursekit.rows import row_name


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata of a survey: one or more. Its units are the clusters, or else the rows."""

    of_units: np.ndarray  # the stratum of each unit that has a row in the fit
    sizes: np.ndarray  # the units sampled in each stratum, with a row in the fit or not

    @cached_property
    def count(self) -> int:
        """Those that have a row in the fit."""
        return len(np.unique(self.of_units))


@dataclass(frozen=True, eq=False)
class Sampling:
    """For the fitted rows. By default they are independent."""

    clusters: np.ndarray | None = None
    strata: Strata | None = None
    times: np.ndarray | None = None  # 0 for the earliest time, 1 for the next, and so on
    correlation: str | None = None  # the working correlation of GEE
    lags: int | None = None  # of Newey–West errors


@dataclass(frozen=True, eq=False)
class SamplingColumns:
    """The columns named by `cluster=`, `strata=` and `time=`, on all the rows."""

    names: dict[str, str]  # by argument
    columns: dict[str, Column]

    @classmethod
    def read(cls, data: pd.DataFrame, **arguments: str | None) -> "SamplingColumns":
        names = {argument: name for argument, name in arguments.items() if name is not None}
        columns = {
            argument: _read_times(select(data, name))
            if argument == "time"
            else read_column(select(data, name), "category")
            for argument, name in names.items()
        }
        return cls(names, columns)

    @property
    def missing(self) -> dict[str, np.ndarray]:
        return {self.names[argument]: column.missing for argument, column in self.columns.items()}

    def on_rows(self, used: np.ndarray, index: pd.Index, request: Request) -> Sampling:
        clusters = self._clusters(used) if "cluster" in self.columns else None
        strata = self._strata(used, clusters) if request.is_survey else None
        times = self._times(used, clusters, index) if "time" in self.columns else None
        return Sampling(clusters, strata, times, request.correlation, request.lags)

    def _codes(self, arguments: list[str], rows: np.ndarray) -> np.ndarray:
        values = [self.columns[a].values[rows] for a in arguments if a in self.columns]
        return combined_codes([v.codes if isinstance(v, Factor) else v for v in values])

    def _clusters(self, used: np.ndarray) -> np.ndarray:
        codes = self._codes(["strata", "cluster"], used)  # surveys number them within strata
        if codes.max() == 0 and "strata" not in self.columns:
            raise InputError(
                f"{self.names['cluster']!r} has one cluster only. "
                "Cluster errors need many clusters."
            )
        return codes

    def _strata(self, used: np.ndarray, clusters: np.ndarray | None) -> Strata:
        # A unit whose rows all lack a value was still sampled, and its total of zero counts.
        sampled = ~np.logical_or.reduce([np.zeros(len(used), bool), *self.missing.values()])
        labels = Factor(np.zeros(sampled.sum(), np.intp), ("",))
        if "strata" in self.columns:
            labels = as_factor(self.columns["strata"].values[sampled])
        strata = labels.codes
        if clusters is not None:
            strata = _one_for_each(self._codes(["strata", "cluster"], sampled), strata)
        sizes = np.bincount(strata, minlength=len(labels.levels))
        of_rows = labels.codes[used[sampled]]
        lonely = np.intersect1d(np.flatnonzero(sizes == 1), of_rows)
        if len(lonely) and "strata" in self.columns:
            unit = "row" if clusters is None else "cluster"
            raise InputError(
                f"In {self.names['strata']!r}, a stratum has one {unit} only: "
                f"{listing(repr(labels.levels[code]) for code in lonely)}. Nothing shows how its "
                f"{unit}s vary. Merge it with a similar stratum. To study a part of a survey, keep "
                "all the rows, and give the others a weight of zero."
            )
        return Strata(of_rows if clusters is None else _one_for_each(clusters, of_rows), sizes)

    def _times(self, used: np.ndarray, clusters: np.ndarray | None, index: pd.Index) -> np.ndarray:
        values: Values = self.columns["time"].values[used]
        times = np.unique(np.asarray(values), return_inverse=True)[1]
        slots = times if clusters is None else combined_codes([clusters, times])
        is_repeat = pd.Series(slots).duplicated().to_numpy()
        if is_repeat.any():
            second = int(is_repeat.argmax())
            first = int((slots == slots[second]).argmax())
            advice = "Each row of a cluster needs a time of its own."
            if clusters is None:
                advice = (
                    "A series has one row for each time: number the periods, add up the rows of "
                    "each, or, for several series, use cluster=."
                )
            raise InputError(
                f"{self.names['time']!r} has repeated times: {row_name(index, first)} and "
                f"{row_name(index, second)} have the same one. {advice}"
            )
        return times


def _one_for_each(units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value that all the rows of each unit share."""
    shared = np.empty(units.max() + 1, values.dtype)
    shared[units] = values
    return shared


def _read_times(series: pd.Series) -> Column:
    """Numbers in the order of the times, which may be numbers, dates or ordered categories."""
    dtype = series.dtype
    is_ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    if not (is_ordered or dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype)):
        if types.is_numeric_dtype(dtype) or pd.to_numeric(series, errors="coerce").notna().any():
            return read_column(series, "number")
        try:
            series = pd.to_datetime(series.astype(object), format="ISO8601")
        except (ValueError, TypeError):
            raise InputError(
                f"Column {series.name!r} holds text whose order in time is not clear. Make it "
                "numbers, or dates with pd.to_datetime."
            ) from None
    codes = pd.factorize(series, sort=True)[0]
    return Column(codes, codes < 0)
