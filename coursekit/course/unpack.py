"""Copy the course to a student's folder, and bring it up to date without losing their work."""

from collections.abc import Iterable
from pathlib import Path

from coursekit.course.links import page_with_links
from coursekit.course.updating import Update, read_record
from coursekit.data import _catalogue

RECORD = Path(".coursekit", "files.json")
# Keys, questions and flashcards stay in the package, where an upgrade reaches them.
FOLDERS = ("notebooks", "exercises", "docs", "datasets")


def unpack(source: Path, target: Path, solutions: bool = True) -> dict[str, list[str]]:
    """Copy what is new. Returns the files "added", "updated", and "kept" despite a new version."""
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
    update = Update(files, target, RECORD)
    update.apply(remove_withdrawn=False, adopt_equal=True)
    done = {"added": update.added, "updated": update.updated, "kept": update.kept}
    return {what: names for what, names in done.items() if names}


def lacks_solutions(folder: Path) -> bool:
    """Whether the course was copied to this folder with the solutions left out."""
    copied = read_record(folder / RECORD)
    return bool(copied) and not any(name.startswith("solutions/") for name in copied)


def files_in(course: Path, folders: Iterable[str]) -> list[Path]:
    """The files in these folders of the course that may be passed on."""
    paths = (path for folder in folders for path in sorted((course / folder).rglob("*")))
    return [path for path in paths if may_pass_on(path, course)]


def may_pass_on(path: Path, course: Path) -> bool:
    """Whether it is a file of the course, and neither hidden nor a download of people's rows."""
    if not (path.is_relative_to(course) and path.is_file()):
        return False
    downloads = (entry["download"] for entry in _catalogue().values() if "download" in entry)
    private = {"__pycache__", *(download["file"] for download in downloads)}
    return not any(part in private or part[0] == "." for part in path.relative_to(course).parts)
