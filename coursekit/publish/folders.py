"""Where the course is read from, and how generated files are written without harming any other."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import nbformat

from coursekit.errors import InputError, listing
from coursekit.practice.keys import COURSE
from coursekit.unpack import _digest, _read_record, _write

RECORD = ".coursekit-files.json"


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


def linked_file(url: str, folder: Path, course: Path) -> Path | None:
    """The file of the course that a link on a page in `folder` leads to, if it leads to one."""
    parts = urlsplit(url)
    target = Path(os.path.normpath(folder / unquote(parts.path)))
    is_ours = not parts.scheme and target.is_relative_to(course) and target.is_file()
    return target if is_ours else None


def deliver(files: dict[str, bytes], folder: Path) -> None:
    """Write the files. Only what an earlier run wrote, and nobody has edited, is replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with --output.")
    written = _read_record(folder / RECORD)
    new = {name: _digest(content) for name, content in files.items()}
    present = {
        name: _digest((folder / name).read_bytes())
        for name in {*files, *written}
        if (folder / name).exists()
    }
    ours = {name for name in present if present[name] == written.get(name)}
    differing = {name for name in files if present.get(name) != new[name]}
    if clashes := sorted(differing & set(present) - ours):
        raise InputError(
            f"Nothing was written: it would replace your own {listing(clashes, most=3)} in "
            f"{folder}. Move what you want to keep, or choose another folder with --output."
        )
    for name in ours - set(files):
        (folder / name).unlink()
    for name in differing:
        _write(folder / name, files[name])
    # A file that was there already stays its owner's, even though it is what we would write.
    record = {name: new[name] for name in files if name in ours | differing}
    _write(folder / RECORD, json.dumps(record, indent=0).encode())
