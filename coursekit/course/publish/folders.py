"""Where the course is read from, and how generated files are written without harming any other."""

from pathlib import Path
from typing import Any

import nbformat

from coursekit.course.practice.lookup import COURSE
from coursekit.course.updating import Update
from coursekit.errors import InputError, listing

RECORD = Path(".coursekit-files.json")


def lessons(course: Path) -> list[Path]:
    return sorted((course / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def find_course() -> Path:
    """The copy of the course that we are in, with its owner's edits, or else the installed one."""
    return _copy_around_us() or COURSE


def output_folder(chosen: Path | None, name: str) -> Path:
    """The folder that was chosen, or else build/`name` at the top of the copy that we are in."""
    if chosen:
        return chosen.expanduser().resolve()
    # Not inside notebooks/ or docs/, from where a handout would take it along.
    return (_copy_around_us() or Path.cwd()) / "build" / name


def _copy_around_us() -> Path | None:
    here = Path.cwd()
    return next(filter(lessons, [here, *here.parents]), None)


def read_notebook(path: Path) -> Any:
    try:
        return nbformat.read(path, 4)
    except (ValueError, TypeError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} cannot be read as a notebook: {error}") from error


def deliver(files: dict[str, bytes], folder: Path) -> None:
    """Write the files. Only what an earlier run wrote, and nobody has edited, is replaced."""
    update = Update(files, folder, RECORD)
    if update.edited:
        raise InputError(
            f"Nothing was written: it would replace your own {listing(update.edited, most=3)} in "
            f"{folder}. Move what you want to keep, or choose another folder with --output."
        )
    # A file that was there already stays its owner's, even though it is what we would write.
    update.apply(remove_withdrawn=True, adopt_equal=False)
