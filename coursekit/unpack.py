"""Copy the course to a student's folder, and bring it up to date without losing their work."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from coursekit.errors import InputError

# The SHA-256 of each file as it was copied, by its path: a file that still has it is unedited.
RECORD = Path(".coursekit", "files.json")
_FOLDERS = ("notebooks", "exercises", "solutions", "docs", "datasets")


def unpack(source: Path, target: Path, solutions: bool = True) -> dict[str, list[str]]:
    """Copy what is new. Returns the files "added", "updated", and "kept" despite a new version."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file. Name a folder for the course.")
    record = _read_record(target / RECORD)
    done: dict[str, list[str]] = defaultdict(list)
    for name in _course_files(source, solutions):
        path, content = target / name, (source / name).read_bytes()
        new = _digest(content)
        present = _digest(path.read_bytes()) if path.is_file() else None
        is_absent = not (path.exists() or path.is_symlink())
        if present != new:
            if not (is_absent or (present and present == record.get(name))):
                done["kept"] += [name] if record.get(name) != new else []
                continue
            _write(path, content)
            done["added" if is_absent else "updated"].append(name)
        record[name] = new
    _write(target / RECORD, json.dumps(record, indent=1).encode())
    return {what: names for what, names in done.items() if names}


def _course_files(source: Path, solutions: bool) -> Iterator[str]:
    for folder in _FOLDERS:
        if folder == "solutions" and not solutions:
            continue
        for path in sorted((source / folder).rglob("*")):
            parts = path.relative_to(source).parts
            # `check` reads the keys from the package, and the needle file is never passed on.
            private = {"keys", "__pycache__", "needle_sharing.csv"}.intersection(parts)
            if path.is_file() and not private and not any(p.startswith(".") for p in parts):
                yield "/".join(parts)


def _read_record(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}  # then every file that differs counts as edited, and is kept


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: half a file would pass for an edited one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.coursekit")
    partial.write_bytes(content)
    partial.replace(path)
