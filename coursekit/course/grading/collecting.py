"""The files in a folder or a zip, as a learning system exports them, within limits of size."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from coursekit.errors import InputError

MEGABYTE = 2**20
LARGEST_FILE = 25 * MEGABYTE
_MOST_FILES = 20_000
# A zip among the submissions is one student's, unless it is one of the folder's own files.
_MOST_FILES_OF_A_STUDENT = 500
_MOST_BYTES_OF_A_STUDENT = 4 * LARGEST_FILE
_MOST_EXPANSION = 200  # a notebook shrinks about tenfold, and a zip bomb a thousandfold
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
# What systems add: checkpoints, macOS's and Windows's own files, and Blackboard's receipts.
_NO_SUBMISSION = re.compile(
    r"(?:^|/)(?:\.ipynb_checkpoints/|__MACOSX/|\.git/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$)"
    r"|_attempt_\d{4}(?:-\d\d){5}\.txt$"
)


@dataclass(frozen=True)
class File:
    """Its content, or else what is wrong with it."""

    name: str
    content: bytes = b""
    problem: str = ""


def files_in(source: Path) -> Iterator[File]:
    """One at a time. Nothing is unpacked to the disk, so a name in a zip can lead nowhere."""
    if source.is_dir():
        paths = sorted(path for path in source.rglob("*") if not path.is_dir())
        _require_few_enough(len(paths), source)
        for path in paths:
            yield from _from_disk(path, path.relative_to(source).as_posix())
    elif not source.is_file():
        raise InputError(f"There is no folder or zip file {source}.")
    elif source.suffix.lower() == ".zip":
        try:
            archive = zipfile.ZipFile(source)
        except _ZIP_ERRORS as error:
            raise InputError(f"{source} cannot be opened: {error}. Download it again.") from None
        with archive:
            _require_few_enough(len(archive.infolist()), source)
            yield from _from_zip(archive, "", depth=0)
    elif source.suffix.lower() == ".ipynb":
        yield from _from_disk(source.resolve(), source.name)
    else:
        raise InputError(f"{source.name} is not a folder, a zip file or a notebook.")


def _require_few_enough(count: int, source: Path) -> None:
    if count > _MOST_FILES:
        raise InputError(f"{source} holds {count:,} files. The limit is {_MOST_FILES:,}.")


def _from_disk(path: Path, name: str) -> Iterator[File]:
    if _NO_SUBMISSION.search(name):
        return
    if path.is_symlink() or not path.is_file():
        yield File(name, problem="is a link or a device, and was not followed")
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        try:  # perhaps the whole class's, so it is not read into memory
            with zipfile.ZipFile(path) as archive:
                if len(archive.infolist()) > _MOST_FILES:
                    raise ValueError("it holds too many files")
                yield from _from_zip(archive, f"{name}/", depth=0)
        except _ZIP_ERRORS as error:
            yield File(name, problem=f"cannot be read: {error}")
    else:
        yield from _opened(name, path.stat().st_size, path.read_bytes, depth=0)


def _from_zip(archive: zipfile.ZipFile, prefix: str, depth: int) -> Iterator[File]:
    for member in sorted(archive.infolist(), key=lambda each: each.filename):
        name = prefix + member.filename.replace("\\", "/")
        if member.is_dir() or _NO_SUBMISSION.search(name):
            continue
        if member.flag_bits & 1:
            yield File(name, problem="needs a password")
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python cannot bound the memory that the other methods take.
            yield File(name, problem="is packed by an unusual method: unpack it yourself")
        elif MEGABYTE < member.file_size <= LARGEST_FILE and (
            member.file_size > _MOST_EXPANSION * member.compress_size
        ):
            yield File(name, problem="swells like a zip bomb, and was not opened")
        else:
            yield from _opened(name, member.file_size, partial(_read, archive, member), depth)


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size)  # so that a false size buys no more memory


def _opened(name: str, size: int, read: Callable[[], bytes], depth: int) -> Iterator[File]:
    if size > LARGEST_FILE:
        sizes = f"{size / MEGABYTE:,.0f} MB, and the limit is {LARGEST_FILE // MEGABYTE} MB"
        yield File(name, problem=f"is too large: it has {sizes}")
        return
    try:
        content = read()
        if PurePosixPath(name).suffix.lower() != ".zip":
            yield File(name, content)
            return
        archive = zipfile.ZipFile(io.BytesIO(content))
    except _ZIP_ERRORS as error:
        yield File(name, problem=f"cannot be read: {error}")
        return
    members = archive.infolist()
    if (
        depth > 0  # a zip in a student's zip
        or len(members) > _MOST_FILES_OF_A_STUDENT
        or sum(member.file_size for member in members) > _MOST_BYTES_OF_A_STUDENT
    ):
        yield File(name, problem="holds too much to be one student's work, and was not opened")
    else:
        yield from _from_zip(archive, f"{name}/", depth + 1)
