"""marks.csv, in which the instructor enters marks. It is theirs, and is only ever added to."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from coursekit.course.grading.folder import Folder
from coursekit.course.grading.matching import Copy
from coursekit.course.grading.roster import csv_bytes, plain, read_text_table
from coursekit.errors import InputError, unknown
from coursekit.writing import write_file

NAME = "marks.csv"
_HEADINGS = ["id", "name", "exercise", "out_of", "mark", "comment", "copy"]
_ALSO_SAVED_AS = (".xlsx", ".xls", ".ods")
Place = tuple[str, str]  # a copy's code, and an exercise


@dataclass(frozen=True)
class Entry:
    mark: float | None
    comment: str


class Marks:
    """The marks and comments entered so far."""

    def __init__(self, folder: Folder, copies: Mapping[str, Copy]) -> None:
        self._folder, self._copies, self._path = folder, copies, folder.path / NAME
        self.entries: dict[Place, Entry] = {}
        self._rows = _read(self._path) if self._path.exists() else []
        self._listed = {self._enter(row, self._path) for row in self._rows}
        for path in filter(Path.exists, map(self._path.with_suffix, _ALSO_SAVED_AS)):
            for row in _read(path):
                self._enter(row, path)

    def add_missing_rows(self) -> None:
        """A row for each written answer, whether or not it is in, so that few runs add any."""
        missing = [
            {"id": copy.student.id, "name": copy.student.name, "exercise": name}
            | {"out_of": f"{exercise['marks']:g}", "copy": code}
            for set_name, exercises in self._folder.sets.items()
            for name, exercise in exercises.items()
            for code, copy in self._copies.items()
            if copy.set_name == set_name
            and exercise["kind"] == "written"
            and (code, name) not in self._listed
        ]
        if missing or not self._path.exists():
            if self._path.exists():
                keep_a_copy(self._path, self._folder)
            headings = list(dict.fromkeys([*(self._rows[0] if self._rows else []), *_HEADINGS]))
            rows = ([row.get(name, "") for name in headings] for row in [*self._rows, *missing])
            write_file(self._path, csv_bytes([headings, *rows]), overwrite=True)

    def _enter(self, row: dict[str, str], path: Path) -> Place | None:
        if not (row["exercise"] or row["mark"]):
            return None  # the instructor's own note
        copy, name = self._find(row, path)
        where = f"In {path.name}, {copy.student.id}'s {name}"
        out_of = self._folder.sets[copy.set_name][name]["marks"]
        mark = None
        if text := row["mark"]:
            is_number = re.fullmatch(r"\d+(?:[.,]\d*)?|[.,]\d+", text)
            if not is_number or (mark := float(text.replace(",", "."))) > out_of:
                raise InputError(
                    f"{where} has the mark {text!r}. Enter a number from 0 to {out_of:g}, or "
                    "leave it empty. Nothing was changed."
                )
        # The apostrophe that keeps a spreadsheet from running a comment is no part of it.
        comment = re.sub(r"^'(?=[=+@-])", "", row.get("comment", ""))
        other = self.entries.get((copy.code, name), Entry(None, ""))
        if None not in (mark, other.mark) and mark != other.mark:
            raise InputError(
                f"{where} has the mark {text}, but another row or file of marks gives it "
                f"{other.mark:g}. Keep one of them. Nothing was changed."
            )
        mark = other.mark if mark is None else mark
        self.entries[copy.code, name] = Entry(mark, comment or other.comment)
        return copy.code, name

    def _find(self, row: dict[str, str], path: Path) -> tuple[Copy, str]:
        """By the copy's code, since a spreadsheet may have made the id a number or a date."""
        name = row["exercise"].lower()
        sets = {each: set_name for set_name, names in self._folder.sets.items() for each in names}
        if name not in sets:
            raise unknown("exercise", row["exercise"], sets, f"It is named in {path.name}.")
        students = self._folder.students
        coded = self._copies.get(row.get("copy", ""))
        typed = row.get("id", "").removeprefix("'").casefold()
        named = [student for student in students if student.id.casefold() == typed]
        # A spreadsheet drops leading zeros.
        padded = [s for s in students if typed.isdigit() and s.id.lstrip("0") == typed]
        if coded and (named or padded) and coded.student not in named + padded:
            raise InputError(
                f"In {path.name}, a row of {(named or padded)[0].id} has the copy of "
                f"{coded.student.id}. If you added the row, empty its cell under copy. If you "
                "sorted only some of the columns, undo that."
            )
        students_meant = [coded.student] if coded else named or padded
        if len(students_meant) == 1:
            code = self._folder.copy_code(students_meant[0], sets[name])
            if code in self._copies:
                return self._copies[code], name
        raise InputError(f"{path.name} has a row for {row.get('id')!r}, who was not given {name}.")


def _read(path: Path) -> list[dict[str, str]]:
    usual = {plain(heading): heading for heading in _HEADINGS}
    table = read_text_table(path, ["mark"])
    rows = [{usual.get(plain(name), name): cell for name, cell in row.items()} for row in table]
    if rows and "exercise" not in rows[0]:
        raise InputError(f"{path.name} needs a column headed exercise.")
    return rows


def keep_a_copy(path: Path, folder: Folder) -> Path:
    content = path.read_bytes()
    name = f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}{path.suffix}"
    return write_file(folder.path / "private" / "earlier" / name, content, make_folders=True)
