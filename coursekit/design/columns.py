"""Turn a column of any dtype into numbers, truth values or categories."""

import re
import unicodedata
from collections import defaultdict
from datetime import date, time, timedelta
from typing import NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd
from pandas.api import types

from coursekit.design.labels import (
    LARGEST_EXACT,
    Factor,
    Kind,
    Values,
    as_factor,
    combined_codes,
    is_number,
    level_label,
    plain_number,
)
from coursekit.design.syntax import quoted
from coursekit.errors import InputError, listing, unknown
from coursekit.rows import row_name

__all__ = [
    "TIMES",
    "Column",
    "Factor",
    "Values",
    "as_factor",
    "combined_codes",
    "level_label",
    "matching_headings",
    "other_columns",
    "read_column",
    "read_like",
    "select",
]

_LIKE_NUMBER = re.compile(r"[-+−$€£]?\s*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%€]?")
TIMES = (date, time, timedelta, pd.Period)
_SURELY_IDS = 100_000
Heading = TypeVar("Heading")


class Column(NamedTuple):
    values: Values
    missing: np.ndarray
    notes: tuple[str, ...] = ()


def matching_headings(headings: list[Heading], name: str) -> list[Heading]:
    exact: list[Heading] = [heading for heading in headings if heading == name]
    if exact:
        return exact
    return [h for h in headings if _folded(h) == _folded(name)]


def other_columns(data: pd.DataFrame, names: list[str | None]) -> list[str]:
    headings = data.columns.tolist()
    taken = {heading for name in names if name for heading in matching_headings(headings, name)}
    return [str(heading) for heading in headings if heading not in taken]


def select(data: pd.DataFrame, name: str, advice: str = "") -> pd.Series:
    """The column of that name or, failing that, of that name but for case and spaces."""
    if not isinstance(name, str):
        raise InputError(f"Expected a column's name in quotes, not a {type(name).__name__}.")
    headings = data.columns.tolist()
    found = matching_headings(headings, name)
    if not found:
        raise unknown("column", name, headings, advice)
    if len(found) > 1:
        raise InputError(f"The data have {len(found)} columns called {name!r}. Rename or drop one.")
    return data[found[0]]


def read_column(series: pd.Series, role: str = "predictor", advice: str | None = None) -> Column:
    """Read a column as a "number", as a "category", or as a "predictor", which may be either.

    A category comes back as floats only if it held numbers that floats hold exactly. `advice` says
    how to declare categories, for a predictor that is neither clearly them nor clearly numbers.
    """
    dtype = series.dtype
    is_categorical = isinstance(dtype, pd.CategoricalDtype)
    if types.is_numeric_dtype(dtype) and not types.is_complex_dtype(dtype):
        return _read_numeric_dtype(series, role)
    codes, distinct = _distinct_values(series)
    is_measure = distinct and isinstance(distinct[0], (*TIMES, complex)) and not is_categorical
    if role != "category" and is_measure:
        raise InputError(
            f"Column {series.name!r} holds {type(distinct[0]).__name__} values. Make a column of "
            "plain numbers from it, such as the year or the days since the start."
        )
    if role == "predictor" and len(distinct) > _SURELY_IDS:
        _refuse_text_ids(series, distinct)
    labels = [level_label(value) for value in distinct]
    if is_categorical and role != "number":
        return _read_categories(str(series.name), codes, distinct, labels, "declared")
    if distinct and role != "number" and all(isinstance(v, bool | np.bool_) for v in distinct):
        return Column(np.array([*distinct, False])[codes], codes < 0)
    if role != "number" and not _is_mostly_numbers(codes, distinct, labels):
        return _read_categories(str(series.name), codes, distinct, labels, "text")
    if role == "category" and not all(is_number(v) and abs(v) < LARGEST_EXACT for v in distinct):
        return _read_numbers_as_labels(str(series.name), codes, distinct, labels)
    if advice is None and role == "predictor":
        advice = f"If it holds categories, write factor({quoted(series.name)})."
    return _read_numbers(series, codes, distinct, labels, role, advice or "")


def read_like(series: pd.Series, fitted: Values) -> Column:
    """Read a column of new rows as the same column was read for the fit."""
    if not isinstance(fitted, Factor):
        column = read_column(series, "number")
        if fitted.dtype != bool:
            return column
        if not np.isin(np.asarray(column.values)[~column.missing], (0, 1)).all():
            raise InputError(f"Column {series.name!r} must hold True or False, as in the fit.")
        return Column(np.asarray(column.values) == 1, column.missing)
    codes, distinct = _distinct_values(series)
    by_folded = {level.casefold(): level for level in fitted.levels}
    labels = [fitted.label_for(value) for value in distinct]
    if len(by_folded) == len(fitted.levels):
        labels = [by_folded.get(label.casefold(), label) for label in labels]
    levels = tuple(filter(None, dict.fromkeys([*fitted.levels, *labels])))
    factor = Factor(codes, tuple(labels), fitted.kind).with_levels(levels)
    return Column(factor, factor.codes < 0)


def _folded(heading: object) -> str:
    return unicodedata.normalize("NFC", str(heading).strip().casefold())


def _distinct_values(series: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's code, -1 if it is missing, and the values that the codes stand for."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.array.codes.astype(np.intp), series.dtype.categories.tolist()
    # Plain text is quicker to code as the objects that pandas holds.
    is_objects = getattr(series.dtype, "storage", None) == "python"
    is_objects |= type(series.array) is pd.arrays.NumpyExtensionArray  # pandas 2 warns of these
    try:
        codes, found = pd.factorize(np.asarray(series.array) if is_objects else series.array)
    except TypeError:
        raise InputError(
            f"Column {series.name!r} has a list or the like in a cell. Each cell needs one value."
        ) from None
    if series.dtype.type is np.float32:
        return codes, _as_typed(np.asarray(found, dtype=float)).tolist()
    return codes, found.tolist()


def _read_numeric_dtype(series: pd.Series, role: str) -> Column:
    numbers = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if series.dtype.type is np.float32:
        numbers = _as_typed(numbers)
    if types.is_bool_dtype(series.dtype) and role != "number":
        return Column(numbers == 1, np.isnan(numbers))
    if role != "category" or not (np.isfinite(numbers) & (abs(numbers) >= LARGEST_EXACT)).any():
        return Column(numbers, np.isnan(numbers))
    if types.is_integer_dtype(series.dtype):
        codes, distinct = series.factorize(sort=True)
        return Column(Factor(codes, tuple(map(str, distinct.tolist())), "numbers"), codes < 0)
    doubt = (
        f"{series.name} holds labels as floats, which keep only about 16 digits, so some may have "
        "run together already. Read the file with ck.read, which keeps every digit."
    )
    long = np.unique(abs(numbers[np.isfinite(numbers) & (abs(numbers) >= LARGEST_EXACT)]))
    # Labels as close as floats can be were rounded from a crowd of whole numbers.
    if (np.diff(long) <= np.spacing(long[:-1])).any():
        raise InputError(doubt)
    return Column(numbers, np.isnan(numbers), (doubt,))


def _as_typed(numbers: np.ndarray) -> np.ndarray:
    """Single-precision values as the decimals they stand for: 0.2, not 0.200000003."""
    codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
    if len(distinct) > 20_000:  # measurements, which nothing compares for equality
        return numbers
    return distinct.astype(np.float32).astype(str).astype(float)[codes]


def _refuse_text_ids(series: pd.Series, distinct: list[object]) -> None:
    """At once, since reading millions of labels one by one would take seconds."""
    if not any(_LIKE_NUMBER.fullmatch(level_label(value)) for value in distinct[:100]):
        raise InputError(
            f"Column {series.name!r} has {len(distinct):,} different values, far too many to be "
            "categories. A column of IDs belongs in cluster=, not in the formula."
        )


def _sizes(codes: np.ndarray, labels: list[str]) -> np.ndarray:
    """The rows that have each label; none for a blank, which is missing."""
    return np.bincount(codes + 1, minlength=len(labels) + 1)[1:] * np.fromiter(
        map(bool, labels), bool
    )


def _is_mostly_numbers(codes: np.ndarray, distinct: list[object], labels: list[str]) -> bool:
    """Whether half of the different values, or half of the rows, look like numbers."""
    looks = map(_LIKE_NUMBER.fullmatch, labels)
    alike = np.array([bool(m) or is_number(v) for m, v in zip(looks, distinct, strict=True)], bool)
    if not alike.any() and all(labels) and codes.max(initial=-1) >= 0:
        return False
    sizes = _sizes(codes, labels)
    present = sizes > 0
    return bool(2 * alike[present].sum() >= present.sum() or 2 * sizes[alike].sum() >= sizes.sum())


def _read_numbers(
    series: pd.Series,
    codes: np.ndarray,
    distinct: list[object],
    labels: list[str],
    role: str,
    advice: str,
) -> Column:
    """The column as numbers, or an error that names the first value that is not one."""
    is_plain = [
        plain_number(label) is not None
        if isinstance(value, str)
        else is_number(value) or isinstance(value, bool | np.bool_)
        for value, label in zip(distinct, labels, strict=True)
    ]
    present = np.flatnonzero(_sizes(codes, labels)).tolist()
    if odd := [i for i in present if not is_plain[i]]:
        if role == "number" and len(odd) == len(present) == 2:
            first, second = (str(distinct[i]) for i in odd)
            raise InputError(
                f"Column {series.name!r} holds the words {first!r} and {second!r}, and numbers are "
                "needed here. For a yes-or-no outcome, make a column of 0 and 1, as in "
                f"data[{series.name!r}].map({{{first!r}: 0, {second!r}: 1}})."
            )
        place = row_name(series.index, int(np.argmax(codes == odd[0])))
        raise InputError(
            f"Column {series.name!r} has {distinct[odd[0]]!r} in {place}, which is not a plain "
            "number. Correct it, or leave it empty if it is missing; ck.read takes missing= and "
            f"decimal=. {advice}".rstrip()
        )
    parsed = [
        float(cast(float | str, v)) if ok else np.nan
        for v, ok in zip(distinct, is_plain, strict=True)
    ]
    numbers = np.array([*parsed, np.nan])[codes]
    was_text = role == "predictor" and any(isinstance(distinct[i], str) for i in present)
    note = f"{series.name} holds numbers as text, and was read as numbers."
    return Column(numbers, np.isnan(numbers), (note,) if was_text else ())


def _read_numbers_as_labels(
    name: str, codes: np.ndarray, distinct: list[object], labels: list[str]
) -> Column:
    """IDs or codes, as they were written. If all are plain numbers, they are in that order."""
    numbers = {label: plain_number(label) for label in labels if label}
    if None in numbers.values():
        return _read_categories(name, codes, distinct, labels, "numbers")
    levels = tuple(sorted(numbers, key=lambda label: (numbers[label], label)))
    factor = Factor(codes, tuple(labels), "numbers").with_levels(levels)
    return Column(factor, factor.codes < 0)


def _read_categories(
    name: str, codes: np.ndarray, values: list[object], labels: list[str], kind: Kind
) -> Column:
    """Merge spellings of one word. Declared categories keep their order; text is sorted."""
    declared = kind == "declared"
    distinct, spellings = dict.fromkeys(labels), defaultdict(list)
    if len(set(map(str.casefold, distinct))) < len(distinct):
        for label in distinct:
            spellings[label.casefold()].append(label)
    notes = []
    if len(distinct) < len(labels) and any(str(v) != " ".join(str(v).split()) for v in values):
        notes.append(f"In {name}, values that differ only in spaces were read as one level.")
    merged: dict[str, str] = {}
    for folded, variants in spellings.items():
        if len(variants) == 1:
            continue
        listed = listing(map(repr, sorted(variants)))
        # Case can be the meaning, as in the genotypes AA, Aa and aa.
        plain = {folded, folded.upper(), folded.title(), folded.capitalize()}
        if plain >= set(variants) and (len(folded) > 2 or folded == "no"):
            merged |= dict.fromkeys(variants, max(variants))
            notes.append(f"In {name}, {listed} were read as one level.")
        elif declared:
            notes.append(f"In {name}, {listed} are separate levels.")
        else:
            raise InputError(
                f"Column {name!r} has {listed}, which differ only in case. If they mean the same, "
                'use .str.lower() on the column; if not, use .astype("category").'
            )
    labels = [merged.get(label, label) for label in labels]
    levels = [level for level in dict.fromkeys(labels) if level]
    if not declared:
        levels.sort(key=str.casefold)
    factor = Factor(codes, tuple(labels), kind).with_levels(tuple(levels))
    return Column(factor, factor.codes < 0, tuple(notes))
