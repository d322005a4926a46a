"""Decide from the whole file what its cells mean: numbers, text or nothing.

The index of every Series here is the line in the file.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.errors import InputError
from coursekit.reading.options import Options

Cell = str | float | date | time | timedelta
ALWAYS_MISSING = {"", ".", "NaN", "nan", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"}
# Missing among numbers, but possible levels among words. "None" and "-" may mean a count of 0.
MAYBE_MISSING = {"NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NULL", "null"}
MARKERS = ALWAYS_MISSING | MAYBE_MISSING
_MOST_LEVELS = 100  # with more, a column is taken for names or free text
_TEXT = pd.Series([""]).dtype  # not "str", which makes the word "nan" of a gap in pandas 2
_GAPS = " \u00a0\u202f\u2009'’"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+)"
    return re.compile(
        rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
# A leading zero, or more digits than a float holds.
IDENTIFIER = re.compile(r"0[0-9]+|-?[0-9]{16,}")
_CODE = re.compile(r"[0-9]+[.eE][0-9]+")


class Clues(NamedTuple):
    """What the parser saw that the cells no longer show."""

    comma_separated: bool = False
    decimal: str | None = None
    markers: frozenset[str] = frozenset()


def tidy(cell: Cell) -> Cell:
    return unicodedata.normalize("NFC", cell).strip() if isinstance(cell, str) else cell


def is_number(cell: Cell) -> bool:
    if isinstance(cell, str):
        return bool(NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell))
    return isinstance(cell, int | float | np.number) and not isinstance(cell, bool)


def is_text(column: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(column) == "string")


def to_numbers(cells: Sequence[Cell], decimal: str) -> np.ndarray:
    thousands = "," if decimal == "." else "."
    plain = str.maketrans(decimal + "−", ".-", thousands + _GAPS)
    return np.array(
        [c.translate(plain) if isinstance(c, str) else c for c in cells], object
    ).astype(float)


def _are_labels(words: list[str]) -> bool:
    """As numbers they would lose digits, or merge as the diagnoses 250.1 and 250.10 would."""
    codes = set(filter(_CODE.fullmatch, words))
    return any(map(IDENTIFIER.fullmatch, words)) or len(set(map(float, codes))) < len(codes)


class _Column:
    """A column that the parser left as text, worked on through its distinct values."""

    def __init__(self, name: str, cells: pd.Series, options: Options) -> None:
        self.name, self.lines = name, cells.index
        self.codes, distinct = pd.factorize(cells.to_numpy())
        self.distinct = [tidy(cell) for cell in distinct]
        self.declared = options.missing_in(name)
        self.absent = {"", *map(str, self.declared or ()), *(self.declared or ())}
        ignored = self.absent | MARKERS
        self.values = [cell for cell in self.distinct if cell not in ignored]
        self.words = [cell for cell in self.values if isinstance(cell, str)]
        self.verbatim = name in options.text
        self.decimals = []
        if not self.verbatim and all(isinstance(c, str) or is_number(c) for c in self.values):
            self.decimals = [m for m in NUMBER if all(map(NUMBER[m].fullmatch, self.words))]
        if self.decimals and _are_labels(self.words):
            self.decimals, self.verbatim = [], True

    def place(self, cell: Cell) -> str:
        line = self.lines[np.argmax(self.codes == self.distinct.index(cell))]
        return f"{cell!r} in column {self.name!r} on line {line}"

    def spread(self, meanings: Mapping[Cell, object], dtype: object) -> pd.Series:
        distinct = pd.array([*(meanings.get(c, np.nan) for c in self.distinct), np.nan], dtype)
        return pd.Series(distinct.take(self.codes), self.lines, copy=False)

    def numbers(self, decimal: str) -> pd.Series:
        parsed = to_numbers(self.values, decimal)
        return self.spread(dict(zip(self.values, parsed.tolist(), strict=True)), float)

    def non_numbers(self, markers_in_use: set[str]) -> pd.Series:
        values = self.values
        if not self.verbatim and values:
            if all(isinstance(cell, date) for cell in values):
                return self.spread({cell: pd.Timestamp(cell) for cell in values}, "datetime64[us]")
            if all(str(cell).lower() in ("true", "false") for cell in values):
                truth = self.spread({c: str(c).lower() == "true" for c in values}, "boolean")
                return truth if truth.hasnans else truth.astype(bool)
        absent = self.absent | ALWAYS_MISSING
        if not self.verbatim and self._is_mostly_numbers():
            absent |= MAYBE_MISSING
        elif self.declared is None:
            for marker in sorted(MAYBE_MISSING.intersection(self.distinct)):
                # Beside EU and AS, NA is North America whatever the other columns do.
                among_codes = all(len(word) == 2 and word.isupper() for word in self.words)
                if among_codes or marker not in markers_in_use:
                    raise InputError(
                        f"{self.place(marker)} may be a category or a missing value. Add "
                        f"missing=[{marker!r}] if it is missing, or missing=[] to keep it."
                    )
                absent.add(marker)
        if not self.verbatim and len(self.words) <= _MOST_LEVELS:
            self._refuse_slips()
        kept = (cell for cell in self.distinct if cell not in absent)
        return self.spread({c: c if isinstance(c, str) else spelling(c) for c in kept}, _TEXT)

    def _refuse_slips(self) -> None:
        """`fit` merges spaces and letter case, but would give "South." a level of its own."""
        seen: dict[str, str] = {}
        for word in self.words:
            other = seen.setdefault(unicodedata.normalize("NFKC", word).rstrip(".,;"), word)
            if other != word:
                raise InputError(
                    f"{self.place(word)} is nearly the same as {self.place(other)}. Correct one, "
                    f"or add text=[{self.name!r}] to keep them apart."
                )

    def _is_mostly_numbers(self) -> bool:
        sample = self.values[:1000]
        if 2 * sum(map(is_number, sample)) <= len(sample):
            return False
        # Left as text, "12,5" would be blamed by `fit` in place of the cell that is at fault.
        if any("," in word and is_number(word) for word in self.words):
            odd = next((c for c in self.values if not is_number(c)), None)
            odd = odd or next(w for w in self.words if not NUMBER[","].fullmatch(w))
            raise InputError(
                f"{self.place(odd)} is not written like the other numbers there. Correct it, or "
                f"add missing=[{str(odd)!r}], or keep the column as text with text=[{self.name!r}]."
            )
        return True


def spelling(cell: Cell) -> str:
    """A workbook's cell as text: it holds the year 2020 as 2020.0."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def interpret(table: pd.DataFrame, options: Options, clues: Clues) -> pd.DataFrame:
    """Give each column its type."""
    parsed = [name for name in table if table[name].dtype != object]
    columns = [_Column(name, table[name], options) for name in table if name not in parsed]
    decimal = options.decimal or clues.decimal or _decimal_mark(columns, clues.comma_separated)
    in_use = {m for c in columns if c.decimals for m in MAYBE_MISSING.intersection(c.distinct)}
    typed = {name: table[name] for name in parsed}
    for column in columns:
        if decimal in column.decimals:
            typed[column.name] = column.numbers(decimal)
        elif column.decimals:
            odd = next(word for word in column.words if not NUMBER[decimal].fullmatch(word))
            raise InputError(
                f"{column.place(odd)} is not a number with the decimal mark {decimal!r}. Correct "
                f"it, change decimal=, or keep the column as text with text=[{column.name!r}]."
            )
        else:
            typed[column.name] = column.non_numbers(in_use | clues.markers)
    return pd.DataFrame({name: typed[name] for name in table}, copy=False)


def _decimal_mark(columns: list[_Column], comma_separated: bool) -> str:
    evidence = {c.decimals[0] for c in columns if len(c.decimals) == 1}
    if evidence:
        return "." if "." in evidence else ","
    marks = "," if comma_separated else ",."
    for column in (c for c in columns if c.decimals):
        for word in column.words:
            if any(mark in word for mark in marks):
                point, comma = (to_numbers([word], mark)[0] for mark in ".,")
                raise InputError(
                    f"{column.place(word)} can be read in two ways. Add decimal='.' if it is "
                    f"{point:.15g}, or decimal=',' if it is {comma:.15g}."
                )
    return "."
