"""Open a learner's own file as a DataFrame."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from coursekit.errors import InputError, listing, unknown
from coursekit.reading.cells import is_text
from coursekit.reading.delimited import read_delimited
from coursekit.reading.labelled import READSTAT, read_r, read_statistical, suffix
from coursekit.reading.options import Marker, Missing, Options
from coursekit.reading.workbook import read_workbook
from coursekit.rows import Source, traced_index

_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat"], read_delimited),
    **dict.fromkeys([".gz", ".bz2", ".xz", ".zip"], read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys(READSTAT, read_statistical),
    **dict.fromkeys([".rds", ".rdata", ".rda"], read_r),
}
_LAYOUT = ["header", "rows", "names", "separator", "decimal", "text"]
_NOT_FOR = {
    read_delimited: ["sheet", "codes"],
    read_workbook: ["separator", "encoding", "codes"],
    read_statistical: ["sheet", *_LAYOUT],
    read_r: _LAYOUT,
}
_LAST_RESORT = {
    read_statistical: " If it does, try encoding='cp1252'.",
    read_r: " If it does, save the data frame alone, with saveRDS().",
}


def read(
    path: str | PathLike[str],
    *,
    columns: Sequence[str] = (),
    sheet: str | None = None,
    header: int | None = None,
    rows: tuple[int, int] | None = None,
    names: Sequence[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
    missing: Missing = None,
    text: Sequence[str] = (),
    codes: Sequence[str] = (),
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a text file, a workbook, or a file from Stata, SPSS, SAS or R.

    Start with the path alone. If the file can be read in two ways, the error names the option
    that settles it. Variable labels are in `data.attrs["labels"]`.

    columns: the only columns to read.
    sheet: the name of a workbook's sheet, or of a data frame in an RData file.
    header: the line of the headings, counted from 1; 0 if there are none.
    rows: the first and last line of data.
    names: a name for every column, in place of the headings.
    separator, decimal: the marks between cells, and before a fraction.
    missing: values that mean missing, as a list, or as a dict of column to list.
    text: columns of a text file or workbook to keep as text.
    codes: labelled columns to keep as their codes.
    encoding: of text that is not in UTF-8, UTF-16 or Windows-1252, such as "cp1250".

    >>> visits = pd.DataFrame({"clinic": ["North", "South"], "visits": [3, -99]})
    >>> visits.to_csv("visits.csv", sep=";", index=False)
    >>> ck.read("visits.csv", missing=[-99])
      clinic  visits
    0  North     3.0
    1  South     NaN
    """
    file = _locate(path)
    options = Options(
        columns, sheet, header, rows, names, separator, decimal, missing, text, codes, encoding
    )
    reader = _READERS[suffix(file)]
    for option in _NOT_FOR[reader]:
        if getattr(options, option) not in (None, []):
            raise InputError(f"{option}= does not apply to a {suffix(file)} file. Leave it out.")
    try:
        data = reader(file, options)
    except (InputError, ImportError, MemoryError, Warning):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"{file.name} could not be read as a {suffix(file)} file: {str(error).strip()}\n"
            f"Check that it opens in the program that made it.{_LAST_RESORT.get(reader, '')}"
        ) from error
    finished = {name: _finish(data[name], options.missing_in(name)) for name in data}
    place = file.name if sheet is None else f"{sheet!r} in {file.name}"
    unit = "line" if reader in (read_delimited, read_workbook) else "observation"
    index = traced_index(Source(place, unit, data.index))
    result = pd.DataFrame(finished, copy=False).set_axis(index)
    result.attrs = {"labels": {}, "value_labels": {}} | data.attrs
    return result


def _locate(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected a file's name in quotes, not a {type(path).__name__}.")
    if "://" in str(path):
        raise InputError(f"{path} is a web address. Download the file, and give its name.")
    file = Path(path).expanduser()
    if not file.is_file():
        folder = file.absolute().parent
        nearby = sorted(p.name for p in folder.glob("*") if suffix(p) in _READERS)
        if nearby:
            raise unknown("file", file.name, nearby, f"The folder searched was {folder}.")
        raise InputError(f"There is no file {file.name!r} in {folder}.")
    if suffix(file) not in _READERS:
        raise InputError(f"read opens {listing(_READERS, most=30)} files, but not {file.name}.")
    if not file.stat().st_size:
        raise InputError(f"{file.name} is empty.")
    return file


def _finish(column: pd.Series, missing: list[Marker] | None) -> pd.Series:
    """Blank the declared missing values, and hold whole numbers as integers."""
    if missing and column.dtype.kind in "if":
        column = column.mask(column.isin(pd.to_numeric(missing, errors="coerce")))
    elif missing and column.dtype == "category":
        column = column.cat.remove_categories(column.cat.categories.intersection(missing))
    elif missing and is_text(column):
        column = column.mask(column.isin(missing))
    if column.dtype.kind in "if" and not column.hasnans:
        values = column.to_numpy(float)
        if ((np.abs(values) < 2**53) & (values == np.round(values))).all():
            return column.astype("int64")
    return column
