"""`coursekit grade`: from submissions to grades, feedback and a report. No student's code runs."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from coursekit.course.grading import marks, pages
from coursekit.course.grading.collecting import files_in
from coursekit.course.grading.folder import Folder, Record, file_name, read_record, write_record
from coursekit.course.grading.matching import Copy, match
from coursekit.course.grading.results import (
    Result,
    Results,
    copies_of,
    mark_all,
    out_of,
    score,
    to_mark,
)
from coursekit.course.grading.roster import csv_bytes
from coursekit.errors import InputError, listing, plural
from coursekit.writing import write_file

_MOST_NOTES_PRINTED = 30


def grade(path: Path, sources: Sequence[Path], report: Callable[[str], None]) -> None:
    folder = Folder.open(path)
    if any(path.is_relative_to(source) for source in sources):
        raise InputError(f"The submissions cannot be a folder that holds {path} itself.")
    copies = {copy.code: copy for copy in _copies(folder)}
    entered = marks.Marks(folder, copies)
    strays = match(folder, copies, chain.from_iterable(map(files_in, sources)))
    last_run = path / "private" / "last-grading.json"
    before = read_record(last_run) if last_run.exists() else {"handed_in": [], "written": {}}
    handed_in = [code for code, copy in copies.items() if copy.submission]
    if before["handed_in"] and not handed_in:
        names = listing(map(str, sources))
        raise InputError(f"There is no notebook of this work in {names}. The grades are unchanged.")
    results = mark_all(folder, list(copies.values()), entered.entries)
    written = _note_changed_answers(results, before["written"])
    for code in set(before["handed_in"]).intersection(copies).difference(handed_in):
        copies[code].remarks.append(
            "Their notebook was marked last time. Name the earlier submissions too."
        )
    notes = [*_notes(results, list(folder.sets)), *strays]

    entered.add_missing_rows()
    grades, table = path / "grades.csv", csv_bytes(_grade_rows(folder, results))
    if grades.is_file() and _digest(grades.read_bytes()) != before.get("grades"):
        kept = marks.keep_a_copy(grades, folder)
        report(f"grades.csv had been edited, and is kept as {kept}. Enter marks in marks.csv.")
    write_file(grades, table, overwrite=True)
    write_record(last_run, {"handed_in": handed_in, "written": written, "grades": _digest(table)})
    for name, page in _pages(results, notes):
        write_file(path / name, page.encode(errors="replace"), overwrite=True, make_folders=True)

    report(f"Marked {len(handed_in)} of {plural(len(copies), 'notebook')}.")
    for note in notes[:_MOST_NOTES_PRINTED]:
        report("  " + "".join(letter if letter.isprintable() else "?" for letter in note))
    if len(notes) > _MOST_NOTES_PRINTED:
        report(f"  ... and {len(notes) - _MOST_NOTES_PRINTED} more, in the report.")
    report(f"The grades are in {grades}, with report.html and feedback beside them.")
    if waiting := sum(map(to_mark, results.values())):
        report(
            f"Still to mark: {plural(waiting, 'written answer')}. Read them in the folder written, "
            f"enter the marks in {marks.NAME}, and run this again."
        )


def _copies(folder: Folder) -> Iterator[Copy]:
    for student in folder.students:
        for name in folder.sets:
            if (key := folder.key(student, name)).exists():
                yield Copy(student, name, folder.copy_code(student, name), read_record(key))
            elif (notebook := folder.notebook(student, name)).exists():
                raise InputError(f"{notebook.name} has lost its key. Restore {key} from a backup.")


def _note_changed_answers(results: Results, before: Record) -> Record:
    """Remember which text each mark was given for, and say when another has taken its place."""
    now = {}
    for result in chain.from_iterable(results.values()):
        if result.verdict is None:
            place, mark = f"{result.copy.code} {result.name}", result.entry.mark
            text = [piece.content for piece in result.pieces if piece.kind == "text"]
            shown = judged = _digest(json.dumps(text).encode())
            if mark is not None and place in before and before[place]["mark"] in (None, mark):
                judged = before[place]["answer"]
            if judged != shown and result.copy.submission:
                remark = f"{result.name} is not the answer that was marked. Its mark was kept."
                result.copy.remarks.append(remark)
            now[place] = {"mark": mark, "answer": judged}
    return now


def _notes(results: Results, sets: list[str]) -> Iterator[str]:
    for student, own in results.items():
        given = {result.copy.set_name for result in own}
        if lacking := [name for name in sets if name not in given]:
            yield f"{student.id} was not assigned {listing(lacking)}, which out_of leaves out."
        for copy in copies_of(own):
            missing = [] if copy.submission else ["Missing: no notebook was marked."]
            if sentences := [*missing, *copy.problems, *copy.remarks]:
                who = f"{student.id}, {copy.set_name}" if len(sets) > 1 else student.id
                yield f"{who}: {' '.join(sentences)}"


def _grade_rows(folder: Folder, results: Results) -> Iterator[list[object]]:
    names = [name for exercises in folder.sets.values() for name in exercises]
    sets = list(folder.sets) if len(folder.sets) > 1 else []
    yield ["id", "name", "score", "out_of", "to_mark", "status", *sets, *names]
    for student, own in results.items():
        by_name = {result.name: result.mark for result in own}
        of_sets = ([r for r in own if r.copy.set_name == name] for name in sets)
        by_set = [score(each) if each else None for each in of_sets]
        totals = [score(own), out_of(own), to_mark(own), _status(own)]
        yield [student.id, student.name, *totals, *by_set, *map(by_name.get, names)]


def _status(results: list[Result]) -> str:
    copies = copies_of(results)
    if not any(copy.submission for copy in copies):
        return "unreadable" if any(copy.problems for copy in copies) else "missing"
    if not all(copy.submission for copy in copies):
        return "partly missing"
    return "see report" if any(copy.problems or copy.remarks for copy in copies) else "marked"


def _pages(results: Results, notes: list[str]) -> Iterator[tuple[str, str]]:
    yield "report.html", pages.report_page(results, notes)
    for student, own in results.items():
        yield f"feedback/{file_name(student)}.html", pages.feedback_page(student, own)
    for name, of_exercise in pages.by_exercise(results).items():
        if of_exercise[0].verdict is None:
            yield f"written/{name}.html", pages.written_page(of_exercise)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
