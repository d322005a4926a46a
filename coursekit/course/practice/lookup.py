"""Where keys, questions and flashcards are looked for."""

import re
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
    """The file for 20, "lesson 20", "Time series", "20_time_series" or a path that ends in that."""
    wanted = plain_name(re.sub(r"\.(?:\D\w*|0)$", "", Path(str(name).strip()).name))
    wanted = re.sub(r"^(?:lesson|problem_set|set)_?(?=\d)", "", wanted)
    wanted = wanted.zfill(2) if wanted.isdecimal() else wanted
    # An instructor's file may be called set_1, so the name as it was typed comes first.
    exact = (path for path in paths if path.stem == Path(str(name)).stem)
    names = {path: map(plain_name, [path.stem, *path.stem.split("_", 1)]) for path in paths}
    near = (path for path in paths if wanted in names[path])
    if found := next(exact, None) or next(near, None):
        return found
    raise unknown("lesson", name, [path.stem for path in paths])


def plain_name(name: str) -> str:
    """Without the differences of letter case, spaces and dashes."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())
