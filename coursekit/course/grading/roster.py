"""The class list, and the spreadsheets that grading reads and writes."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from coursekit.errors import InputError, listing
from coursekit.reading import read
from coursekit.tables.formats.text import spreadsheet_cell

MOST_STUDENTS = 5000
# Headings as `plain` writes them, the best first. After "id" come the learning systems' own.
_ID_HEADINGS = ["id", "studentid", "idnumber", "studentnumber", "sisuserid", "username"]
_NAME_HEADINGS = [
    ["name"],
    ["fullname"],
    ["studentname"],
    ["student"],
    ["firstname", "lastname"],
    ["firstname", "surname"],
    ["givenname", "familyname"],
]
_CANVAS_EXTRA_ROW = "pointspossible"
_LONGEST_ID = 100
_LAST_LINE_FOR_HEADINGS = 20
_MOST_LINES = 10**6


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""


def plain(text: str) -> str:
    """Only its letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def read_text_table(path: Path, wanted: Sequence[str]) -> list[dict[str, str]]:
    """The rows below the line that has a wanted heading, with every cell as it was typed.

    Left to itself, the reader would make the id 007 a number, and a last student with no name a
    footnote.
    """
    seen: list[str] = []
    for line in range(1, _LAST_LINE_FOR_HEADINGS + 1):
        try:
            found = read(path, header=0, rows=(line, line), missing=[]).iloc[0].dropna()
        except InputError:  # an empty line, or one past the end
            if not path.is_file():
                raise
            continue
        headings = {column: " ".join(str(cell).split()) for column, cell in found.items()}
        if set(wanted) & set(map(plain, headings.values())):
            return _rows_below(path, line, headings)
        seen = max(seen, [*headings.values()], key=len)
    if not seen:
        _rows_below(path, 0, {})  # for the reader's own account of what is wrong
    has = f" It starts with {listing(map(repr, seen), most=6)}." if seen else ""
    raise InputError(f"{path.name} needs a column headed {wanted[0]}.{has}")


def _rows_below(path: Path, line: int, headings: dict[str, str]) -> list[dict[str, str]]:
    columns = list(headings)
    try:
        # From the headings' own line, so that every column has something in it.
        rows = (max(line, 1), _MOST_LINES)
        table = read(path, header=0, rows=rows, columns=columns, text=columns, missing=[])
    except InputError as error:
        # The reader's advice names its options, which a command does not have.
        cause = re.split(r"(?<=[.:]) (?=[^.]*\w=)", str(error))[0]
        raise InputError(f"{path.name} cannot be used. {cause}") from None
    cells = table.iloc[1:].fillna("").to_dict("records")
    # Of two columns with one heading, the first is read.
    names = {heading: column for column, heading in reversed(headings.items())}
    kept = [column for column in columns if names[headings[column]] == column]
    rows_read = [{headings[column]: row[column].strip() for column in kept} for row in cells]
    return [row for row in rows_read if any(row.values())]


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """For a spreadsheet, which must neither run a cell as a formula nor garble its letters."""
    text = io.StringIO()
    cells = ([spreadsheet_cell(_shown(cell)) for cell in row] for row in rows)
    csv.writer(text).writerows(cells)
    # Excel reads UTF-8 only after a byte-order mark, which some learning systems cannot read.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _shown(cell: object) -> str:
    if cell is None:
        return ""
    return f"{cell:g}" if isinstance(cell, float) else str(cell)


def read_roster(path: Path) -> list[Student]:
    rows = read_text_table(path, _ID_HEADINGS)
    if not rows:
        raise InputError(f"{path.name} has no students below its headings.")
    headings = {plain(heading): heading for heading in reversed(rows[0])}
    id_heading = next(headings[name] for name in _ID_HEADINGS if name in headings)
    if len(rows) > MOST_STUDENTS:
        raise InputError(f"{path.name} has {len(rows):,} rows. The limit is {MOST_STUDENTS:,}.")
    parts = next((each for each in _NAME_HEADINGS if set(each) <= headings.keys()), [])
    students: dict[str, Student] = {}
    for row in rows:
        name = " ".join(" ".join(row[headings[part]] for part in parts).split())
        student = Student(" ".join(row[id_heading].split()), name)
        if not student.id and plain(name) == _CANVAS_EXTRA_ROW:
            continue
        _require_usable(student, row, path)
        if plain((first := students.setdefault(student.id.casefold(), student)).name) != plain(
            name
        ):
            raise InputError(
                f"In {path.name}, {first.name!r} and {name!r} both have the id {student.id!r}."
            )
    ids = [student.id for student in students.values()]
    is_wordy = " " in ids[-1] and len(ids) > 1 and not any(" " in each for each in ids[:-1])
    if is_wordy or plain(ids[-1]) in ("total", "sum", "count"):
        raise InputError(f"{path.name} ends with {ids[-1]!r}, which is no id. Delete that row.")
    return list(students.values())


def _require_usable(student: Student, row: dict[str, str], path: Path) -> None:
    if not plain(student.id):
        cells = listing(map(repr, filter(None, row.values())), most=3)
        raise InputError(f"In {path.name}, the row with {cells} has no id. Add one, or delete it.")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", student.id, re.IGNORECASE):
        raise InputError(
            f"In {path.name}, a spreadsheet has rounded an id to {student.id}. Export the list "
            "again, and format its ids as text before you save it."
        )
    if len(student.id) > _LONGEST_ID:
        raise InputError(f"In {path.name}, the id {student.id[:20]!r}... is too long to be one.")
