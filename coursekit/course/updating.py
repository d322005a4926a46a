"""Bring a folder up to date, replacing only the files that we wrote and that nobody has edited."""

import hashlib
import json
from pathlib import Path

from coursekit.errors import InputError
from coursekit.writing import write_file


class Update:
    """What it takes to put `files`, by their relative paths, into `folder`.

    The record, a file in the folder, has the SHA-256 of each file as we wrote it. A file that
    still has that digest is unedited.
    """

    def __init__(self, files: dict[str, bytes], folder: Path, record: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder.")
        self._files, self._folder, self._record = files, folder, folder / record
        self._written = read_record(self._record)
        self._new = {name: _digest(content) for name, content in files.items()}
        self._present = {
            name: _digest(path.read_bytes()) if path.is_file() else "not a file"
            for name in {*files, *self._written}
            if (path := folder / name).exists() or path.is_symlink()
        }
        self._ours = {
            name: digest
            for name, digest in self._present.items()
            if digest in self._written.get(name, "").split()
        }
        differing = [name for name in files if self._present.get(name) != self._new[name]]
        self.added = [name for name in differing if name not in self._present]
        self.updated = [name for name in differing if name in self._ours]
        self.edited = [name for name in differing if name in self._present.keys() - self._ours]
        # Edited, and we have a version that their owner has not seen.
        self.kept = [name for name in self.edited if self._written.get(name) != self._new[name]]
        self.withdrawn = sorted(self._ours.keys() - files.keys())

    def apply(self, *, remove_withdrawn: bool, adopt_equal: bool) -> None:
        """Write the files. With `adopt_equal`, one that is as we would write it becomes ours."""
        record = self._written | self._ours
        if adopt_equal:
            record |= dict(self._new.items() & self._present.items())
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
        return {name: str(digest) for name, digest in json.loads(path.read_bytes()).items()}
    except (FileNotFoundError, NotADirectoryError, ValueError, AttributeError):
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
