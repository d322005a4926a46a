"""Take a student's work away in one file, and bring it back without losing anything."""

import html
import io
import json
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import count
from pathlib import Path, PurePosixPath

from coursekit.course.practice.feedback import Note
from coursekit.course.practice.kernel import always_shown
from coursekit.course.practice.lookup import course_folder
from coursekit.course.practice.overview import address
from coursekit.course.practice.results import RESULTS, result_files
from coursekit.course.unpack import NEW_VERSION, RECORD, may_pass_on, names_beside
from coursekit.course.updating import digests, is_taken, is_unedited, read_record, share_a_digest
from coursekit.errors import InputError, listing, plural
from coursekit.writing import write_file

_MANIFEST = "coursekit-work.json"
_VERSION = 1
_ARCHIVES = "my-work*.zip"
_MOST_FILES, _MOST_MEGABYTES = 5000, 500
_OUTCOMES = {
    "back": "Back in place",
    "beside": "Put beside a different file of the same name, which is unchanged",
    "newer": "The course's own version, which may be newer than yours, is now",
    "same": "Already here",
}


def save_work() -> Note:
    """Put your results, and each file that you changed or added, into one zip file to download.

    Save your open notebooks first. `ck.restore_work` brings the file back.

    >>> from pathlib import Path
    >>> Path("exercises").mkdir(exist_ok=True)  # a course folder has this already
    >>> ck.load("sharks").to_csv("exercises/my sharks.csv")
    >>> "my sharks.csv" in repr(ck.save_work())
    True
    """
    course = _require_course()
    record = read_record(course / RECORD)
    names = _own_files(course, record)
    results = [path.relative_to(course).as_posix() for path in result_files(course)]
    sizes = [(course / name).stat().st_size for name in [*names, *results]]
    _require_small(sizes, f"The work in {course}", "Move large files out of that folder.")
    manifest = {"version": _VERSION, "started_from": {name: record.get(name, "") for name in names}}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
        for name in [*names, *results]:
            archive.write(course / name, name)
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    paths = (course / f"my-work-{date.today()}{ending}.zip" for ending in endings)
    path = write_file(next(path for path in paths if not is_taken(path)), content.getvalue())
    link = f'<a href="{html.escape(address(path))}" download="{path.name}">Download it</a>'
    lines = [
        f"**Saved your progress and {plural(len(names), 'file')} in {path.name}.** {link}, or "
        "right-click it in the course's top folder and choose Download.",
        *([f"It has {_listed(names)}, as last saved."] if names else []),
        "To bring it back, upload it to the course's folder and run `ck.restore_work()`.",
    ]
    return always_shown(f"save {path}", Note("\n\n".join(lines)))


def restore_work(file: str | os.PathLike[str] | None = None) -> Note:
    """Bring back a file from `ck.save_work`: by default, the last one put in the course's folder.

    Your files take the place of the course's unedited ones. Nothing else is replaced: a file that
    would clash is put beside the other, and results are added to those that are here.

    >>> from pathlib import Path
    >>> Path("exercises").mkdir(exist_ok=True)  # a course folder has this already
    >>> saved = ck.save_work()
    >>> "Brought back" in repr(ck.restore_work())
    True
    """
    course = _require_course()
    path = _find_archive(file, course)
    files, started_from = _read_archive(path, course)
    record = read_record(course / RECORD)
    outcomes = defaultdict(list)
    for name, content in files.items():
        for outcome, place in _put_back(name, content, course, record, started_from.get(name, "")):
            if not Path(name).is_relative_to(RESULTS):
                outcomes[outcome].append(place)
    lines = [f"**Brought back** `{path.name}`. `ck.progress()` shows what to do next."]
    lines += [
        f"{words}: {_listed(outcomes[key])}." for key, words in _OUTCOMES.items() if key in outcomes
    ]
    if "back" in outcomes:
        lines.append("If one of these is open, close it without saving, and open it again.")
    return always_shown(f"restore {path}", Note("\n\n".join(lines)))


def _put_back(
    name: str, content: bytes, course: Path, record: dict[str, str], started_from: str
) -> Iterator[tuple[str, str]]:
    """Write one file, and yield what was done and where."""
    path, entry = course / name, record.get(name, "")
    if not is_taken(path):
        write_file(path, content, make_folders=True)
        yield "back", name
    elif _holds(path, content):
        yield "same", name
    elif path.is_file() and is_unedited(name, original := path.read_bytes(), entry):
        if not share_a_digest(started_from, entry):
            yield "newer", _put_beside(name, original, course, NEW_VERSION)
        write_file(path, content, overwrite=True)
        yield "back", name
    else:
        yield "beside", _put_beside(name, content, course, "restored")


def _put_beside(name: str, content: bytes, course: Path, label: str) -> str:
    for place in names_beside(name, label):
        if not is_taken(course / place):
            write_file(course / place, content)
            break
        if _holds(course / place, content):
            break
    return place


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and is_unedited(path.name, path.read_bytes(), digests(path.name, content))


def _require_course() -> Path:
    if course := course_folder():
        return course
    raise InputError(f"{Path.cwd()} is not in a course folder. Run this in one of its notebooks.")


def _own_files(course: Path, record: dict[str, str]) -> list[str]:
    """What differs from the record. With no record to go by, all that a student works in."""
    if record:
        paths = [*_walk(course)]
    else:
        paths = [
            *course.glob("*.ipynb"),
            *_walk(course / "notebooks"),
            *_walk(course / "exercises"),
        ]
    by_name = {
        path.relative_to(course).as_posix(): path
        for path in paths
        if may_pass_on(path, course) and not path.match(_ARCHIVES)
    }
    return sorted(
        name
        for name, path in by_name.items()
        if name not in record or not is_unedited(name, path.read_bytes(), record[name])
    )


def _walk(folder: Path) -> Iterator[Path]:
    """The files below a folder, without entering hidden folders or Python environments."""
    for path in folder.glob("[!.]*"):
        if path.is_file():
            yield path
        elif not (path.is_symlink() or (path / "pyvenv.cfg").exists()):
            yield from _walk(path)


def record_everything(course: Path) -> None:
    """Note every file of a fresh clone as the course's own, for `save_work` to leave out."""
    paths = {path.relative_to(course).as_posix(): path for path in _walk(course)}
    record = {name: digests(name, path.read_bytes()) for name, path in paths.items()}
    write_file(course / RECORD, json.dumps(record, indent=1), make_folders=True)


def _find_archive(file: str | os.PathLike[str] | None, course: Path) -> Path:
    # An upload lands in whichever folder the file browser is showing.
    if file is None:
        found = [path for path in _walk(course) if path.match(_ARCHIVES)]
    elif not isinstance(file, str | os.PathLike):
        raise InputError(f'Give the name of a file, such as "my-work.zip", not {file!r}.')
    elif (named := Path(file).expanduser()).is_file():
        return named
    else:
        found = [path for path in _walk(course) if path.name == named.name]
    if not found:
        raise InputError(
            f"There is no {file or _ARCHIVES} in {course}. Upload the file that ck.save_work() "
            "made: in JupyterLab, drag it onto the list of files."
        )
    return max(found, key=lambda path: path.stat().st_mtime_ns)


def _read_archive(path: Path, course: Path) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files by name, and what each started from. All is read before anything is written."""
    try:
        with zipfile.ZipFile(path) as archive:
            _require_small([entry.file_size for entry in archive.infolist()], path.name)
            # Safari unpacks a download, and packing it again puts it all inside a folder.
            manifests = (name for name in archive.namelist() if Path(name).name == _MANIFEST)
            if not (top := min(manifests, key=len, default="")):
                raise InputError(f"{path.name} was not made by ck.save_work().")
            manifest, top = json.loads(archive.read(top)), top.removesuffix(_MANIFEST)
            if manifest["version"] != _VERSION:
                raise InputError(f"{path.name} was made by a later coursekit. Upgrade coursekit.")
            started_from = {name: str(entry) for name, entry in manifest["started_from"].items()}
            inside = [name.removeprefix(top) for name in archive.namelist() if name.startswith(top)]
            results = [name for name in inside if PurePosixPath(name).match("progress/[!.]*.json")]
            for name in [*started_from, *results]:
                _require_a_place(name, course, path)
            return {
                name: archive.read(top + name) for name in [*started_from, *results]
            }, started_from
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
    ):
        raise InputError(
            f"{path.name} is damaged or is not a zip file, and nothing was changed. "
            "If it is still uploading, wait. Otherwise upload it again."
        ) from None


def _require_a_place(name: str, course: Path, archive: Path) -> None:
    """Refuse a name that leads out of the course, or to a hidden file such as a setting."""
    path = Path(name)
    parts = [path.name] if path.parent == RESULTS else path.parts
    if not parts or path.anchor or any(part.startswith(".") for part in parts):
        raise InputError(f"{archive.name} has {name!r}, which has no place in {course}.")


def _require_small(sizes: list[int], what: str, advice: str = "") -> None:
    if len(sizes) > _MOST_FILES or sum(sizes) > _MOST_MEGABYTES * 10**6:
        raise InputError(
            f"{what} is {plural(len(sizes), 'file')} and {sum(sizes) / 10**6:,.0f} MB. The most "
            f"is {_MOST_FILES:,} files and {_MOST_MEGABYTES} MB. {advice}".rstrip()
        )


def _listed(names: list[str]) -> str:
    return listing(f"`` {name} ``" if "`" in name else f"`{name}`" for name in names)
