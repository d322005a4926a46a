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
    here = Path.cwd()
    return next((folder for folder in [here, *here.parents] if lessons(folder)), COURSE)


def read_notebook(path: Path) -> Any:
    try:
        return nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError) as error:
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
