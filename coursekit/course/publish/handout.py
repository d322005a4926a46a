"""A copy of the course for students: as its instructor made it, less the worked solutions."""

import json
from pathlib import Path

from coursekit.course.links import page_with_links
from coursekit.course.practice.lookup import COURSE
from coursekit.course.unpack import FOLDERS, files_in, may_pass_on
from coursekit.course.updating import Update
from coursekit.errors import InputError
from coursekit.writing import write_file

# Not hidden, so that it survives being dragged, zipped or committed with the rest.
MARK = "coursekit-handout.json"
_MARK_CONTENT = {"version": 1, "about": "`coursekit start` opens this folder and changes nothing."}
_RECORD = Path(".coursekit", "handout-files.json")
# What `ck.check`, `ck.ask` and `ck.flashcards` read.
_PRACTICE = ("solutions/keys", "questions", "flashcards")


def is_handout(folder: Path) -> bool:
    """Whether `coursekit handout` made this folder."""
    return (folder / MARK).is_file()


def make_handout(course: Path, folder: Path) -> Update:
    """Write the handout, or bring it up to date. What has been edited in it is kept."""
    _require_a_place_of_its_own(course, folder)
    update = Update(_contents(course), folder, _RECORD)
    if not is_handout(folder):  # first, so that an unfinished handout gains no solutions either
        write_file(folder / MARK, json.dumps(_MARK_CONTENT, indent=1) + "\n", make_folders=True)
    update.apply(remove_withdrawn=True, adopt_equal=True)
    return update


def sets_with_outputs(course: Path) -> list[str]:
    """The problem sets that were run and saved, and so may hold their instructor's answers."""
    sets = sorted((course / "exercises").glob("[!.]*.ipynb"))
    return [path.name for path in sets if b'"output_type"' in path.read_bytes()]


def _require_a_place_of_its_own(course: Path, folder: Path) -> None:
    copied = [course / name for name in (*FOLDERS, *_PRACTICE, "solutions")]
    if course.is_relative_to(folder) or any(map(folder.is_relative_to, copied)):
        raise InputError(f"{folder} overlaps the course in {course}. Name a new folder.")
    if any(folder.glob("solutions/*.ipynb")):
        raise InputError(f"{folder} holds solutions, which students would get. Name a new folder.")


def _contents(course: Path) -> dict[str, bytes]:
    # The installed keys go too, so that marking does not change with a student's version.
    files = {
        path.relative_to(origin).as_posix(): path.read_bytes()
        for origin in (COURSE, course)
        for path in files_in(origin, _PRACTICE)
    }
    waiting = files_in(course, FOLDERS)

    def bring_along(linked: Path) -> bool:
        if linked.is_dir():
            return any(linked.is_relative_to(course / name) for name in FOLDERS)
        if not may_pass_on(linked, course) or _is_a_solution(linked, course):
            return False
        waiting.append(linked)
        return True

    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(course).as_posix()) not in files:
            files[name] = page_with_links(path, keep=bring_along)
    return dict(sorted(files.items()))


def _is_a_solution(path: Path, course: Path) -> bool:
    # On Windows and macOS, a link to Solutions/ works too.
    return path.relative_to(course).parts[0].casefold() == "solutions"
