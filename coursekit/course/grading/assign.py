"""`coursekit assign`: a notebook for each student who has none yet, and its key."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from coursekit.course.grading import notebooks, summary, versions, wording
from coursekit.course.grading.folder import Folder, Record, read_record, write_record
from coursekit.course.grading.roster import Student
from coursekit.course.grading.template import Template
from coursekit.course.practice.lookup import COURSE, choose_lesson
from coursekit.course.publish.handout import is_handout
from coursekit.course.unpack import EXAMS, FOLDERS
from coursekit.errors import InputError, plural
from coursekit.writing import write_file

_STUDENTS_FOR_A_PROCESS = 25  # with fewer, starting it takes longer than it saves
_MOST_PROCESSES = 8


@dataclass(frozen=True)
class _Job:
    folder: Folder
    solution: Path
    plan: versions.Plan
    student: Student
    neighbours: list[Student]


def find_set(name: str, course: Path) -> Path:
    """The solution for a set given as 4, "offsets", "04_offsets", "midterm" or a file's path."""
    given = Path(name).expanduser()
    if given.suffix == ".ipynb" and given.is_file() and b"ck.exercise" in given.read_bytes():
        return given.resolve()
    paths = [
        path
        for origin in dict.fromkeys([course, COURSE])
        for part in ("solutions", EXAMS)
        for path in sorted((origin / part).glob("[!.]*.ipynb"))
    ]
    try:
        return choose_lesson(name, paths)
    except InputError as error:
        advice = "" if any(path.parent.name == EXAMS for path in paths) else _NO_EXAMS
        raise InputError(str(error).replace("no lesson", "no problem set", 1) + advice) from None


_NO_EXAMS = "\nThe exams and the project are not installed. Use a copy of the repository for them."


def assign(
    solutions: Sequence[Path], roster: Sequence[Student], path: Path, report: Callable[[str], None]
) -> None:
    """Make what is missing. No notebook or key that is there already is changed."""
    _require_a_private_place(path)
    folder = Folder.open_or_start(path)
    if len({solution.stem for solution in solutions}) < len(solutions):
        raise InputError("Two of these sets have the same file name. Rename one.")
    _template.cache_clear()
    with threadpool_limits(1):  # the fits are too small to share among threads
        plans = {solution: _prepare(folder, solution) for solution in solutions}
        known = {student.id.casefold() for student in folder.students}
        names = {student.id.casefold(): student.name for student in roster}
        absent = [student for student in folder.students if student.id.casefold() not in names]
        folder.students = [
            *(Student(s.id, names.get(s.id.casefold()) or s.name) for s in folder.students),
            *(student for student in roster if student.id.casefold() not in known),
        ]
        folder.save()
        for solution, plan in plans.items():
            made = _assign_set(folder, solution, plan)
            kept = len(folder.students) - made
            report(f"{solution.stem}: {plural(made, 'new notebook')}, {kept} left as they were.")
            for line in summary.lines(folder, _template(solution)):
                report(f"  {line}")
    if absent:
        report(f"No longer on the roster, but kept: {', '.join(s.id for s in absent)}.")
    for name in folder.sets.keys() - {solution.stem for solution in solutions}:
        if not all(folder.key(student, name).exists() for student in folder.students):
            report(f"Some students have no copy of {name}. Name that set too, and run this again.")


def _require_a_private_place(path: Path) -> None:
    for parent in (path, *path.parents):
        is_course = (parent / "notebooks").is_dir() and (parent / "exercises").is_dir()
        if is_handout(parent) or (
            is_course and any(path.is_relative_to(parent / name) for name in FOLDERS)
        ):
            raise InputError(f"Students get the files in {path}, so the keys cannot go there.")


@cache
def _template(solution: Path) -> Template:
    return Template(solution)


def _prepare(folder: Folder, solution: Path) -> versions.Plan:
    """See that a set can be assigned, before anything is written."""
    template = _template(solution)
    scheme = {name: _scheme(template, name) for name in template.questions}
    if solution.stem in folder.sets and _outline(folder.sets[solution.stem]) != _outline(scheme):
        raise InputError(
            f"The exercises in {solution.name} are no longer those that were assigned in "
            f"{folder.path}. Undo the change, or assign it in a new folder."
        )
    for other, exercises in folder.sets.items():
        if other != solution.stem and exercises.keys() & scheme.keys():
            raise InputError(f"{other} and {solution.stem} use the same ids for their exercises.")
    folder.sets[solution.stem] = scheme
    return versions.make_plan(template, folder.rng("trials", solution.stem))


def _scheme(template: Template, name: str) -> Record:
    question = template.text(name, "markdown", is_kept=True)
    key = template.exercises[name].key
    return {
        "kind": key["kind"],
        "marks": template.marks(name),
        "question": question,
        "guide": template.text(name, "markdown", is_kept=False),
        "options": wording.option_texts(question),
        "public": key,
    }


def _outline(scheme: dict[str, Record]) -> list[tuple[str, str]]:
    return [(name, each["kind"]) for name, each in scheme.items()]


def _assign_set(folder: Folder, solution: Path, plan: versions.Plan) -> int:
    students, name = folder.students, solution.stem
    waiting = [n for n, student in enumerate(students) if not folder.key(student, name).exists()]
    jobs = {
        n: _Job(folder, solution, plan, students[n], students[max(n - 1, 0) : n + 2])
        for n in waiting
    }
    with _workers(len(waiting) // _STUDENTS_FOR_A_PROCESS) as run_all:
        # Every other student first, so that the rest can be kept apart from both neighbours.
        for parity in (0, 1):
            list(run_all(_make_key, [job for n, job in jobs.items() if n % 2 == parity]))
    for student in students:
        # From the key, so that a notebook that was deleted comes back just as it was.
        if not (path := folder.notebook(student, name)).exists():
            notebook = read_record(folder.key(student, name))["notebook"]
            write_file(path, notebooks.to_json(notebook), make_folders=True)
    return len(waiting)


@contextlib.contextmanager
def _workers(wanted: int) -> Iterator[Callable[..., Iterable[None]]]:
    count = min(wanted, os.cpu_count() or 1, _MOST_PROCESSES)
    if count < 2:
        yield map
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command itself stops, and says so once
    threadpool_limits(1)


def _make_key(job: _Job) -> None:
    folder, student, name = job.folder, job.student, job.solution.stem
    template = _template(job.solution)
    paths = (folder.key(neighbour, name) for neighbour in job.neighbours)
    neighbours = [read_record(path)["keys"] for path in paths if path.exists()]
    rng = folder.rng(student.id.casefold(), name)
    version = versions.make_version(template, job.plan, neighbours, rng)
    made = notebooks.personal_notebooks(template, version, student, folder.copy_code(student, name))
    worked = notebooks.to_json(made.worked)
    write_file(folder.worked(student, name), worked, overwrite=True, make_folders=True)
    write_record(folder.key(student, name), {"keys": version.keys, "notebook": made.student})
