"""Where the course is read from, and how generated files are written without harming any other."""

import hashlib
import json
from pathlib import Path

from coursekit.errors import InputError, listing
from coursekit.practice.keys import COURSE

RECORD = ".coursekit-files.json"


def lessons(course: Path) -> list[Path]:
    return sorted((course / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def find_course() -> Path:
    """The copy of the course that we are in, with its owner's edits, or else the installed one."""
    here = Path.cwd()
    return next((folder for folder in [here, *here.parents] if lessons(folder)), COURSE)


def deliver(files: dict[str, bytes], folder: Path) -> None:
    """Write the files. Only what an earlier run wrote, and nobody has edited, is replaced."""
    record = folder / RECORD
    written = json.loads(record.read_bytes()) if record.exists() else {}
    digests = {name: _digest(content) for name, content in files.items()}
    present = {
        name: _digest((folder / name).read_bytes())
        for name in {*files, *written}
        if (folder / name).exists()
    }
    theirs = {
        name for name in present if present[name] not in (written.get(name), digests.get(name))
    }
    if clashes := sorted(theirs & set(files)):
        raise InputError(
            f"{folder} holds your own or edited {listing(clashes, most=3)}, so nothing was written. "
            "Move what you want to keep, or choose another folder with --output."
        )
    for name in set(present) - theirs - set(files):
        (folder / name).unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    record.write_text(json.dumps(digests, indent=0), encoding="ascii")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
