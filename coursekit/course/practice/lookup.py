"""Where keys, questions and flashcards are looked for."""

from pathlib import Path

from coursekit.data import _FOLDER

COURSE = _FOLDER.parent


def courses() -> list[Path]:
    """The course folder that the notebook is in, if there is one, and then the package's own."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any((folder / part).is_dir() for part in ("notebooks", "exercises", ".coursekit")):
            return [*dict.fromkeys([folder, COURSE])]
    return [COURSE]


def course_files(pattern: str) -> list[Path]:
    """The files that match, by name. The course folder's hide the package's of the same name."""
    by_name = {path.name: path for course in courses()[::-1] for path in course.glob(pattern)}
    return [by_name[name] for name in sorted(by_name) if not name.startswith(".")]
