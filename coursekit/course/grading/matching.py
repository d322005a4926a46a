"""Whose work each file is, and which one counts when a student has handed in several."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from coursekit.course.grading import answers
from coursekit.course.grading.collecting import File
from coursekit.course.grading.folder import Folder, Record
from coursekit.course.grading.roster import Student, plain
from coursekit.course.grading.submission import (
    Submission,
    UnusableError,
    open_notebook,
    read_submission,
)
from coursekit.errors import listing

_SHORTEST_ID = 3  # a shorter one turns up in any file's name, as in "final (1).ipynb"


@dataclass
class Copy:
    """One student's copy of one set, and what came back of it."""

    student: Student
    set_name: str
    code: str
    stored: Record
    submission: Submission | None = None
    problems: list[str] = field(default_factory=list)  # which the student is told too
    remarks: list[str] = field(default_factory=list)  # for the instructor alone


def match(folder: Folder, copies: Mapping[str, Copy], files: Iterable[File]) -> list[str]:
    """Give each copy its submission. Returns a line on each file that belongs to nobody."""
    first_cells = {
        answers.source_digest(cell["source"]): code
        for code, copy in copies.items()
        for cell in copy.stored["notebook"]["cells"]
        if cell["id"] == "your-data"
    }
    by_student = defaultdict(list)
    for copy in copies.values():
        by_student[copy.student].append(copy)
    names = _Names(folder.students)
    found: dict[str, list[tuple[bool, Submission]]] = defaultdict(list)
    strays = []
    for file in files:
        try:
            opened = open_notebook(file, first_cells)
        except UnusableError as error:
            senders = names.in_path(file.name)
            for copy in by_student[senders[0]] if len(senders) == 1 else []:
                copy.problems.append(f"{file.name} {error}.")
            if len(senders) != 1:
                strays.append(f"{file.name} {error}.")
            continue
        copy = copies[opened.copy]
        exercises = folder.sets[copy.set_name]
        written = {name for name, each in exercises.items() if each["kind"] == "written"}
        submission = read_submission(file.name, opened, copy.stored["notebook"], written)
        own_name = folder.notebook(copy.student, copy.set_name).stem
        named = names.in_path(file.name.replace(own_name, "/"))
        others = [] if copy.student in named else named
        if own_name not in file.name:
            copy.remarks.append(f"Renamed: {file.name} was known by its content.")
        for other in others:
            remark = f"{file.name} has the name of {other.id}, but is {copy.student.id}'s notebook."
            for each in (copy, *by_student[other]):
                if each.set_name == copy.set_name:
                    each.remarks.append(remark)
        found[copy.code].append((not others, submission))
    for code, candidates in found.items():
        _choose(copies[code], candidates, copies)
    return strays


def _choose(
    copy: Copy, candidates: list[tuple[bool, Submission]], copies: Mapping[str, Copy]
) -> None:
    def rank(candidate: tuple[bool, Submission]) -> tuple[bool, float, int, str]:
        is_from_its_owner, each = candidate
        length = sum(len(piece.content) for pieces in each.written.values() for piece in pieces)
        return is_from_its_owner, each.last_recorded, length, each.file

    *rest, best = sorted(candidates, key=rank)
    chosen = copy.submission = best[1]
    if rest:
        files = listing(each.file for _, each in rest)
        copy.remarks.append(f"Repeated: {chosen.file} was marked, and not {files}.")
        tied = (other[1] for other in rest if rank(other)[:2] == rank(best)[:2])
        if any(each.written != chosen.written for each in tied):
            copy.remarks.append(
                "Their written answers differ, and nothing shows which is later. The longer "
                "version was taken: remove it if the other should count."
            )
    if not chosen.has_outputs:
        copy.problems.append("The notebook was not run, or was saved without its outputs.")
    elif chosen.unrun:
        copy.problems.append(
            f"No answer was recorded for {listing(chosen.unrun, 99)}: the cell was not run, or "
            "failed, or ran without the notebook's first cell."
        )
    if chosen.edited:
        copy.problems.append(
            f"The cell of {listing(chosen.edited, 99)} was changed after it last ran. The answer "
            "that it had recorded was marked."
        )
    if chosen.other_copies:
        owners = {copies[c].student.id if c in copies else "?" for c in chosen.other_copies}
        copy.remarks.append(
            f"It holds answers recorded in another notebook ({listing(sorted(owners))}), which "
            "were not marked."
        )


class _Names:
    """Finds students in a path. Blackboard puts their id there; Moodle and Canvas, their name."""

    def __init__(self, students: list[Student]) -> None:
        self._students = defaultdict(list)
        for student in students:
            words = list(filter(None, map(plain, re.split(r"[\s,]+", student.name))))
            turned = ("".join(words[n:] + words[:n]) for n in range(len(words)))
            for spelling in {plain(student.id), *(turned if len(words) > 1 else [])}:
                if len(spelling) >= _SHORTEST_ID:
                    self._students[spelling].append(student)

    def in_path(self, path: str) -> list[Student]:
        words = list(filter(None, map(plain, re.split(r"[\s/_.,()@-]+", path))))[:100]
        runs = ("".join(words[n : n + size]) for n in range(len(words)) for size in range(1, 7))
        return list(dict.fromkeys(s for run in runs for s in self._students.get(run, [])))
