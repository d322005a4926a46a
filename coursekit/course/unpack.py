"""Copy the course to a student's folder, and bring it up to date without losing their work."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from coursekit.course.links import page_with_links
from coursekit.course.updating import (
    Update,
    digests,
    is_taken,
    is_unedited,
    read_record,
    share_a_digest,
)
from coursekit.data import catalogue

RECORD = Path(".coursekit", "files.json")
# Keys, questions and flashcards stay in the package, where an upgrade reaches them.
FOLDERS = ("notebooks", "exercises", "docs", "datasets")
# Starts the name of a file's new version, which goes beside an edited one so that its links work.
NEW_VERSION = "new-version"
# These stay with the instructor: the exams, and any folder that holds this record of graded work.
EXAMS = "exams"
ASSIGNMENT = Path("private", "assignment.json")


def unpack(source: Path, target: Path, solutions: bool = True) -> dict[str, list[str]]:
    """Copy what is new, and return the files that were "added" and "updated".

    Those "kept" are edited ones that have a new version, and "offered" says where each of those is.
    """
    hidden = source / "solutions"

    def content(path: Path) -> bytes:
        if solutions:
            return path.read_bytes()
        return page_with_links(path, keep=lambda linked: not linked.is_relative_to(hidden))

    paths = files_in(source, [*FOLDERS, "solutions"] if solutions else FOLDERS)
    files = {
        path.relative_to(source).as_posix(): content(path)
        for path in paths
        if path.parent != hidden / "keys"
    }
    update, record = Update(files, target, RECORD), read_record(target / RECORD)
    places = {name: _place_for_new(name, files[name], target, record) for name in update.kept}
    offers = {name: place for name, place in places.items() if place}
    if offers:
        beside = {place: files[name] for name, place in offers.items()}
        update = Update(files | beside, target, RECORD)
    update.apply(remove_withdrawn=False, adopt_equal=True)
    for name in filter(is_new_version, update.withdrawn):  # unedited, and no longer needed
        (target / name).unlink()
    done = {
        "added": [name for name in update.added if name in files],
        "updated": [name for name in update.updated if name in files],
        "kept": [*offers],
        "offered": [*offers.values()],
    }
    return {what: names for what, names in done.items() if names}


def _place_for_new(name: str, content: bytes, folder: Path, record: dict[str, str]) -> str | None:
    """Where an edited file's new version goes. None if its owner had that, and removed it."""
    for place in names_beside(name, NEW_VERSION):
        path, entry = folder / place, record.get(place, "")
        if share_a_digest(entry, digests(name, content)):
            return place if is_taken(path) else None
        if not is_taken(path) or (path.is_file() and is_unedited(place, path.read_bytes(), entry)):
            break
    return place


def names_beside(name: str, label: str) -> Iterator[str]:
    """For "a/b", the names "a/LABEL_b", "a/LABEL-2_b" and so on without end."""
    path = PurePosixPath(name)
    for number in count(1):
        start = label if number == 1 else f"{label}-{number}"
        yield path.with_name(f"{start}_{path.name}").as_posix()


def is_new_version(path: str | Path) -> bool:
    """Whether an upgrade put this file beside an edited one. It is not itself a lesson or set."""
    return bool(re.match(rf"{NEW_VERSION}(-\d+)?_", Path(path).name))


def lacks_solutions(folder: Path) -> bool:
    """Whether the course was copied to this folder with the solutions left out."""
    copied = read_record(folder / RECORD)
    return bool(copied) and not any(name.startswith("solutions/") for name in copied)


def files_in(course: Path, folders: Iterable[str]) -> list[Path]:
    """The files in these folders of the course that may be passed on."""
    paths = (path for folder in folders for path in sorted((course / folder).rglob("*")))
    return [path for path in paths if may_pass_on(path, course) and not is_new_version(path)]


def may_pass_on(path: Path, course: Path) -> bool:
    """Whether it is a file of the course, and not hidden, graded work or a download of people."""
    if not (path.is_relative_to(course) and path.is_file()):
        return False
    if path.relative_to(course).parts[0].casefold() == EXAMS or any(
        (folder / ASSIGNMENT).is_file() for folder in path.parents if course in folder.parents
    ):
        return False
    downloads = (entry["download"] for entry in catalogue().values() if "download" in entry)
    private = {"__pycache__", *(download["file"] for download in downloads)}
    return not any(part in private or part[0] == "." for part in path.relative_to(course).parts)
