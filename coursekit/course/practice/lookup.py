"""Where keys, questions and flashcards are looked for."""

from pathlib import Path

from coursekit.data import DATA_FOLDER
from coursekit.errors import unknown

COURSE = DATA_FOLDER.parent


def course_folder() -> Path | None:
    """The course folder that the notebook is in, if there is one."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any((folder / part).is_dir() for part in ("notebooks", "exercises", ".coursekit")):
            return folder
    return None


def courses() -> list[Path]:
    """The course folder that the notebook is in, if there is one, and then the package's own."""
    return [*dict.fromkeys([course_folder() or COURSE, COURSE])]


def course_files(pattern: str) -> list[Path]:
    """The files that match, by name. The course folder's hide the package's of the same name."""
    by_name = {path.name: path for course in courses()[::-1] for path in course.glob(pattern)}
    return [by_name[name] for name in sorted(by_name) if not name.startswith(".")]


def choose_lesson(name: object, paths: list[Path]) -> Path:
    for path in paths:
        if Path(str(name)).stem.zfill(2) in (path.stem, *path.stem.split("_", 1)):
            return path
    raise unknown("lesson", name, [path.stem for path in paths])
