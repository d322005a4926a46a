"""The folder of one piece of graded work, and the instructor's private records in it."""

import hashlib
import hmac
import json
import re
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from coursekit.course.grading.roster import Student
from coursekit.course.unpack import ASSIGNMENT
from coursekit.errors import InputError
from coursekit.writing import write_file

Record = dict[str, Any]
_VERSION = 1
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


class Folder:
    """`students` is handed out. `private` has the secret seed, the keys and the worked copies."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path, self._secret = path, record["secret"]
        self.students = [Student(**each) for each in record["students"]]
        # For each set, its exercises' kinds, marks, questions and guides.
        self.sets: dict[str, dict[str, Record]] = record["sets"]

    @classmethod
    def open(cls, path: Path) -> "Folder":
        if not (path / ASSIGNMENT).is_file():
            raise InputError(
                f"{path} has no {ASSIGNMENT.as_posix()}. Name the folder that `coursekit assign` "
                "made, and then the submissions."
            )
        return cls(path, read_record(path / ASSIGNMENT))

    @classmethod
    def open_or_start(cls, path: Path) -> "Folder":
        if (path / ASSIGNMENT).is_file():
            return cls.open(path)
        if path.is_file():
            raise InputError(f"{path} is a file. Name a folder.")
        if any(path.glob("students/*")) or any(path.glob("private/keys/*")):
            raise InputError(
                f"{path} has students' files but no {ASSIGNMENT.as_posix()}, without which they "
                "cannot be marked. Put that file back, or name a new folder."
            )
        return cls(path, {"secret": secrets.token_hex(32), "students": [], "sets": {}})

    def save(self) -> None:
        private = self.path / "private"
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (private / ".gitignore").exists():
            write_file(private / ".gitignore", "*\n")
        students = [vars(student) for student in self.students]
        record = {"secret": self._secret, "students": students, "sets": self.sets}
        write_record(self.path / ASSIGNMENT, record)

    def copy_code(self, student: Student, set_name: str) -> str:
        """Names one notebook. It cannot be guessed, and no spreadsheet takes it for a number."""
        return "k" + self._digest("copy", student.id.casefold(), set_name)[:15]

    def rng(self, *purpose: str) -> np.random.Generator:
        return np.random.default_rng(int(self._digest("draw", *purpose), 16))

    def notebook(self, student: Student, set_name: str) -> Path:
        return self.path / "students" / f"{file_name(student)}_{set_name}.ipynb"

    def key(self, student: Student, set_name: str) -> Path:
        return self.path / "private" / "keys" / f"{self.notebook(student, set_name).stem}.json"

    def worked(self, student: Student, set_name: str) -> Path:
        return self.path / "private" / "worked" / self.notebook(student, set_name).name

    def _digest(self, *words: str) -> str:
        return hmac.new(self._secret.encode(), json.dumps(words).encode(), "sha256").hexdigest()


def file_name(student: Student) -> str:
    """The id, if it is safe as a file's name on every system, and otherwise a stand-in for it."""
    safe = re.sub(r"[^A-Za-z0-9@._-]", "-", student.id).strip(".-")[:60]
    if safe == student.id and not _RESERVED_ON_WINDOWS.fullmatch(safe.partition(".")[0]):
        return safe
    digest = hashlib.sha256(student.id.casefold().encode()).hexdigest()[:8]
    return f"{safe.replace('.', '-') or 'student'}-{digest}"


def write_record(path: Path, record: Record) -> None:
    text = json.dumps({"version": _VERSION} | record)
    write_file(path, text + "\n", overwrite=True, make_folders=True)


def read_record(path: Path) -> Record:
    try:
        record = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Restore it from a backup.") from None
    if record.pop("version", None) != _VERSION:
        raise InputError(f"{path} was made by a later coursekit. Upgrade coursekit.")
    return record
