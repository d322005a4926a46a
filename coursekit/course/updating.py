"""Bring a folder up to date, replacing only the files that we wrote and that nobody has edited."""

import hashlib
import json
from pathlib import Path

from coursekit.course.edits import before_opening, cells_digest
from coursekit.errors import InputError
from coursekit.writing import write_file

# Early records have only a notebook's SHA-256. This gives, for each, the digest of its cells.
_EARLY_NOTEBOOKS = Path(__file__).with_name("early_notebooks.json")


class Update:
    """What it takes to put `files`, by their relative paths, into `folder`.

    The record, a file in the folder, has the digests of each file as we wrote it. A file that
    still has one of them is unedited.
    """

    def __init__(self, files: dict[str, bytes], folder: Path, record: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder.")
        self._files, self._folder, self._record = files, folder, folder / record
        self._written = read_record(self._record)
        self._new = {name: digests(name, content) for name, content in files.items()}
        self._ours: set[str] = set()
        self._equal: set[str] = set()  # as we would write it, though it may have been run
        present = {name for name in {*files, *self._written} if is_taken(folder / name)}
        for name in (name for name in present if (folder / name).is_file()):
            content = (folder / name).read_bytes()
            if is_unedited(name, content, self._written.get(name, "")):
                self._ours.add(name)
            if content == files.get(name) or self._was_only_run(name, content):
                self._equal.add(name)
        differing = [name for name in files if name not in self._equal]
        self.added = [name for name in differing if name not in present]
        self.updated = [name for name in differing if name in self._ours]
        self.edited = [name for name in differing if name in present - self._ours]
        # Edited, and we have a version that their owner has not seen.
        self.kept = [name for name in self.edited if not self._is_seen(name)]
        self.withdrawn = sorted(self._ours - files.keys())

    def _was_only_run(self, name: str, content: bytes) -> bool:
        """Whether it has the cells of our version, and we have no newer outputs to give it."""
        new = self._new.get(name, "")
        if name in self._ours and self._written[name].split()[:1] != new.split()[:1]:
            return False
        return is_unedited(name, content, new)

    def _is_seen(self, name: str) -> bool:
        written, new = self._written.get(name, ""), self._new[name]
        was_interrupted = len(written) > len(new)  # and so has two versions' digests
        return share_a_digest(written, new) and not was_interrupted

    def apply(self, *, remove_withdrawn: bool, adopt_equal: bool) -> None:
        """Write the files. With `adopt_equal`, one that is as we would write it becomes ours."""
        adopted = self._equal if adopt_equal else self._equal & self._ours
        record = self._written | {name: self._new[name] for name in adopted}
        changing = {name: self._new[name] for name in [*self.added, *self.updated]}
        # Until we finish, either version is ours: an interrupted run must not pass for an edit.
        self._save(record | {name: f"{record.get(name, '')} {changing[name]}" for name in changing})
        for name in changing:
            is_ours = name in self._ours
            write_file(self._folder / name, self._files[name], overwrite=is_ours, make_folders=True)
        for name in self.withdrawn if remove_withdrawn else []:
            (self._folder / name).unlink()
            del record[name]
        self._save(record | changing)

    def _save(self, record: dict[str, str]) -> None:
        text = json.dumps(record, indent=1, sort_keys=True)
        write_file(self._record, text, overwrite=True, make_folders=True)


def read_record(path: Path) -> dict[str, str]:
    """Digests by path. Without them, every file that differs counts as edited, and is kept."""
    try:
        record = {name: str(digest) for name, digest in json.loads(path.read_bytes()).items()}
    except (FileNotFoundError, NotADirectoryError, ValueError, AttributeError):
        return {}
    early = json.loads(_EARLY_NOTEBOOKS.read_bytes())
    return {
        name: f"{entry} {early[entry]}" if entry in early else entry
        for name, entry in record.items()
    }


def digests(name: str, content: bytes) -> str:
    """A file's entry in the record: its SHA-256 and, for a notebook, that of its cells."""
    of_cells = cells_digest(content) if name.endswith(".ipynb") else None
    return " ".join(filter(None, [_sha256(content), of_cells]))


def share_a_digest(first: str, second: str) -> bool:
    return not set(first.split()).isdisjoint(second.split())


def is_unedited(name: str, content: bytes, entry: str) -> bool:
    """Whether this is the file that the record's entry describes, at most opened, run and saved."""
    if _sha256(content) in entry.split():
        return True
    if not (entry and name.endswith(".ipynb") and (of_cells := cells_digest(content))):
        return False
    # An older record has no digest of the cells.
    return share_a_digest(f"{of_cells} {_sha256(before_opening(content))}", entry)


def is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
