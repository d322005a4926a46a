"""The course's data sets, and the catalogue that describes them."""

import hashlib
import os
import tomllib
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import NotRequired, TypedDict

import pandas as pd

from coursekit.errors import InputError, unknown
from coursekit.tables.table import Table

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data inside the package; a clone keeps it alongside.
DATA_FOLDER = (_PACKAGE if (_PACKAGE / "datasets").is_dir() else _PACKAGE.parent) / "datasets"
WORDING = "coursekit_wording"  # the key in `DataFrame.attrs` for the words that plots use
_NHANES_COLUMNS = {
    "DaysMentHlthBad": "days",
    "PhysActive": "exercise",
    "SmokeNow": "smoker",
    "Gender": "sex",
    "Age": "age",
    "Poverty": "poverty",
    "WTMEC2YR": "weight",
    "SDMVSTRA": "stratum",
    "SDMVPSU": "psu",
}


class ColumnWording(TypedDict, total=False):
    """What a loaded frame tells a plot about one of its columns."""

    label: str
    words: dict[Hashable, str]  # for its levels
    per: list[str]  # an exposure's unit, in the singular and the plural
    range: list[float]
    is_whole: bool


class _Column(ColumnWording):
    meaning: str
    unit: NotRequired[str]
    levels: NotRequired[list[str | int]]
    is_date: NotRequired[bool]


class _Download(TypedDict):
    file: str
    url: str
    sha256: str


class _Entry(TypedDict):
    """One data set in catalogue.toml."""

    title: str
    description: str
    source: str
    licence: str
    rows: int
    columns: dict[str, _Column]
    download: NotRequired[_Download]


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set, with each categorical column's reference level first.

    `"needles"` and `"nhanes"` are downloaded on first use, unless their files are in the folder
    that the environment variable `COURSEKIT_DATA` names.

    >>> doctors = ck.load("doll_hill")
    >>> doctors.head(2)
         age smoker  deaths  person_years
    0  35-44     no       2         18790
    1  45-54     no      12         10673
    """
    entry = _entry(name)
    columns = entry["columns"]
    path = _fetch(**entry["download"]) if "download" in entry else DATA_FOLDER / f"{name}.csv"
    if name == "nhanes":
        data = _read_nhanes(path).copy()
    else:
        data = pd.read_csv(path, parse_dates=[c for c in columns if columns[c].get("is_date")])
    if name != "needles":  # its lesson starts from the file as it is
        for column, about in columns.items():
            if "levels" in about:
                data[column] = pd.Categorical(data[column], about["levels"])
    data.attrs[WORDING] = {column: _wording(columns[column], data[column]) for column in data}
    return data


def datasets() -> Table:
    """A table of the data sets that `load` knows.

    >>> print(ck.datasets().data.loc["sharks", "title"])
    Shark attacks in Florida
    """
    records = [
        (name, entry["title"], entry["rows"], len(entry["columns"]))
        for name, entry in catalogue().items()
    ]
    return Table(
        "The course's data sets",
        ["Name", "Subject", "Rows", "Columns"],
        [[name, title, f"{rows:,}", str(columns)] for name, title, rows, columns in records],
        ['ck.load("sharks") loads one, and ck.dictionary("sharks") explains its columns.'],
        data=pd.DataFrame(records, columns=["name", "title", "rows", "columns"]).set_index("name"),
        text_columns=2,
    )


def dictionary(name: str) -> Table:
    """A table of what each column of a data set means, with the data's source and licence.

    >>> print(ck.dictionary("ships").data.loc["months", "meaning"])
    Service, summed over the ships
    """
    entry = _entry(name)
    fields = ["column", "meaning", "unit", "levels"]
    rows = [
        [
            column,
            about["meaning"],
            about.get("unit", ""),
            _levels_text(about.get("levels", [])),
        ]
        for column, about in entry["columns"].items()
    ]
    return Table(
        f"{name}: {entry['title']} ({entry['rows']:,} rows)",
        [field.capitalize() for field in fields],
        rows,
        [entry["description"], f"Source: {entry['source']}", f"Licence: {entry['licence']}"],
        data=pd.DataFrame(rows, columns=fields).set_index("column"),
        text_columns=len(fields),
    )


@cache
def catalogue() -> dict[str, _Entry]:
    return tomllib.loads((DATA_FOLDER / "catalogue.toml").read_text(encoding="utf-8"))


def _entry(name: str) -> _Entry:
    if not isinstance(name, str):
        raise InputError(
            f'Give the data set\'s name in quotes, such as "sharks", not a {type(name).__name__}.'
        )
    if name not in catalogue():
        raise unknown("data set", name, catalogue())
    return catalogue()[name]


def _levels_text(levels: list[str | int]) -> str:
    shown = levels if len(levels) <= 20 else [*levels[:3], "…", levels[-1]]
    return ", ".join(map(str, shown))


def _wording(about: _Column, values: pd.Series) -> ColumnWording:
    """With copies, so that a change to one frame's `attrs` does not reach the catalogue."""
    wording = ColumnWording()
    if "label" in about:
        wording["label"] = about["label"]
    if "words" in about:
        wording["words"] = dict(about["words"])
    if "per" in about:
        wording["per"] = list(about["per"])
    if "unit" in about and values.dtype.kind in "if":
        # By this, a plot can tell that a column was rescaled and no longer has its unit.
        wording["range"] = [float(values.min()), float(values.max())]
        wording["is_whole"] = not (values % 1 > 0).any()
    return wording


@cache
def _read_nhanes(path: Path) -> pd.DataFrame:
    """The adults who answered the question on mental health."""
    import rdata  # slow to import, and only this data set needs it

    # Converting all 79 columns would take ten times as long as converting the ones that we keep.
    table = rdata.parser.parse_file(path).object.value[0]
    headings = list(rdata.conversion.convert_attrs(table, rdata.conversion.convert)["names"])
    survey = pd.DataFrame(
        {
            name: pd.Series(rdata.conversion.convert(table.value[headings.index(heading)]))
            for heading, name in _NHANES_COLUMNS.items()
        }
    )
    adults = survey[(survey["age"] >= 20) & survey["days"].notna()].reset_index(drop=True)
    for name in ("exercise", "smoker", "sex"):
        adults[name] = adults[name].str.lower()
    adults = adults.astype(dict.fromkeys(["days", "age", "stratum", "psu"], "int64"))
    # Each weight is for one two-year survey, and two surveys are pooled.
    return adults.assign(weight=adults["weight"] / 2, month=30)


def _fetch(file: str, url: str, sha256: str) -> Path:
    """The checked file: from the folder in COURSEKIT_DATA, else the cache, else the network."""
    folder = os.environ.get("COURSEKIT_DATA")
    if folder and (local := Path(folder).expanduser() / file).is_file():
        # Not left to pooch, which would download over a file that someone put there by hand.
        if hashlib.sha256(local.read_bytes()).hexdigest() != sha256:
            raise InputError(
                f"{local} is not the expected file: its checksum differs.\n"
                f"Replace it with {url} and do not save it again from a spreadsheet."
            )
        return local

    import pooch  # slow to import, and only the downloaded data sets need it

    downloads = pooch.os_cache("coursekit")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=file, path=downloads))
    except (OSError, ValueError) as error:  # pooch's ValueError is a wrong checksum
        problem = "arrived altered" if type(error) is ValueError else "could not be downloaded"
        raise InputError(
            f"{file} {problem}. Get it from {url}\n"
            f"Put it in {folder or downloads}, or set COURSEKIT_DATA to the folder that holds it."
        ) from None
