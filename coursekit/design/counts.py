"""Check that values are counts, or at least amounts that cannot be negative."""

import numpy as np
import pandas as pd

from coursekit.design.columns import read_column
from coursekit.errors import InputError, plural
from coursekit.families.family import Family
from coursekit.rows import row_name

_LARGEST_EXACT = 2**53


def read_counts(series: pd.Series) -> np.ndarray:
    """The counts in a column, without its missing values."""
    values, missing, _ = read_column(series, "number")
    if missing.all():
        raise InputError(f"Column {series.name!r} has no counts in it.")
    counts, index = np.asarray(values)[~missing], series.index[~missing]
    return require_whole(counts, str(series.name), index, "For measurements, use a histogram.")


def require_amounts(values: np.ndarray, name: str, index: pd.Index) -> np.ndarray:
    """Finite values, zero or more. If all are whole but for rounding error, they are rounded."""
    advice = "Correct it, or set it to NaN if it means missing."
    is_bad = ~((values >= 0) & (values <= _LARGEST_EXACT))
    _refuse(values, is_bad, name, index, "a finite number, zero or more", advice)
    whole = np.round(values)
    if np.array_equal(values, whole):
        return whole
    return values if _is_fraction(values).any() else whole


def require_whole(values: np.ndarray, name: str, index: pd.Index, advice: str) -> np.ndarray:
    """Whole numbers, zero or more. `advice` is for a user whose values are fractions."""
    values = require_amounts(values, name, index)
    if not is_whole(values):
        _refuse(values, _is_fraction(values), name, index, "a whole number", advice)
    return values


def require_trials(
    trials: np.ndarray, y: np.ndarray, name: str, outcome: str, index: pd.Index
) -> np.ndarray:
    """Whole numbers of trials, none of them below its count."""
    trials = require_whole(trials, name, index, "A time at risk belongs in exposure=.")
    if (is_above := y > trials).any():
        row = int(is_above.argmax())
        raise InputError(
            f"{outcome} is {y[row]:.15g} in {row_name(index, row)}, which is above its trials: "
            f"{name} is {trials[row]:.15g} ({plural(is_above.sum(), 'row')} like this). "
            "Correct it or drop the row."
        )
    return trials


def require_possible(y: np.ndarray, family: Family, outcome: str, index: pd.Index) -> None:
    is_impossible, advice = family.why_impossible(y)
    if is_impossible.any():
        row = int(is_impossible.argmax())
        raise InputError(f"{outcome} is {y[row]:.15g} in {row_name(index, row)}, but {advice}")


def is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.round(values))


def _is_fraction(values: np.ndarray) -> np.ndarray:
    # A rate times its exposure can miss the whole number by a rounding error.
    return ~np.isclose(values, np.round(values), rtol=1e-12, atol=0)


def _refuse(
    values: np.ndarray, is_bad: np.ndarray, name: str, index: pd.Index, wanted: str, advice: str
) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(
            f"{name} is {values[row]:.15g} in {row_name(index, row)}, but must be {wanted} "
            f"({plural(is_bad.sum(), 'row')} like this). {advice}"
        )
