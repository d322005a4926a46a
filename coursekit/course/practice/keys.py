"""Where a set's key is kept: one generated file, named after the prefix of its ids."""

import json
import math
import re
from itertools import takewhile
from pathlib import Path

from coursekit.course.practice.lookup import COURSE, course_files, courses
from coursekit.course.practice.marking import Key
from coursekit.course.practice.older_keys import brought_up_to_date
from coursekit.course.unpack import is_new_version
from coursekit.errors import InputError, unknown

_VERSION = 2  # a file that names no version is version 1

# The keys made by a solution that is running here. They come before the stored ones.
live: dict[str, dict[str, Key]] = {}


def prefix_of(exercise_id: str) -> str:
    return str(exercise_id).rpartition("-")[0] or str(exercise_id)


def is_in_lesson(exercise_id: str) -> bool:
    """Whether it is a line to finish in a lesson, such as "offsets-t1", and no part of the set."""
    return bool(re.search(r"-t\d+$", exercise_id))


def key_path(prefix: str, course: Path = COURSE) -> Path:
    return course / "solutions" / "keys" / f"{prefix}.json"


def read_keys(path: Path) -> dict[str, Key]:
    """The keys in one file, by id, as they were written."""
    return _read(path)[1]


def set_keys(prefix: str) -> dict[str, Key]:
    """A set's keys: the course folder's if it has them, or else the package's."""
    if prefix in live:
        return live[prefix]
    stored = {path.stem: path for path in course_files("solutions/keys/*.json")}
    if prefix not in stored:
        raise unknown("problem set", prefix, stored)
    version, keys = _read(stored[prefix])
    if version == _VERSION:
        return keys
    packaged = _packaged(prefix)
    return {name: brought_up_to_date(key, packaged.get(name)) for name, key in keys.items()}


def find_key(exercise_id: str) -> Key:
    """One exercise's key. A new lesson in an old course folder finds its own in the package."""
    prefix = prefix_of(exercise_id)
    keys = set_keys(prefix)
    if exercise_id not in keys:
        keys = _packaged(prefix) | keys
    if exercise_id not in keys:
        raise unknown("exercise", exercise_id, keys)
    return keys[exercise_id]


def keys_in_students_copy(prefix: str) -> dict[str, Key]:
    """The set's keys, as far as the folder's copy goes: after an upgrade, either may be older."""
    keys = set_keys(prefix)
    if prefix not in live and (last := _last_exercise(prefix)):
        names = (f"{prefix}-{number}" for number in range(1, last + 1))
        known = _packaged(prefix) | keys
        return {name: known[name] for name in names if name in known}
    return {name: key for name, key in keys.items() if not is_in_lesson(name)}


def _last_exercise(prefix: str) -> int:
    """The highest number that the course folder's problem sets check or hint at; 0 if none."""
    call = re.compile(rf"""ck\.(?:check|hint)\(\\?["']{re.escape(prefix)}-(\d+)""".encode())
    paths = courses()[0].glob("exercises/[!.]*.ipynb")
    copies = (path for path in paths if path.is_file() and not is_new_version(path))
    return max((int(n) for path in copies for n in call.findall(path.read_bytes())), default=0)


def earlier_keys(exercise_id: str) -> dict[str, Key]:
    """The keys of the exercises that a student meets before this one, in the same notebook."""
    keys = set_keys(prefix_of(exercise_id))
    before = takewhile(lambda name: name != exercise_id, keys)
    return {name: keys[name] for name in before if is_in_lesson(name) == is_in_lesson(exercise_id)}


def _packaged(prefix: str) -> dict[str, Key]:
    """The package's keys, unless they are old: in a clone, an instructor's own are among them."""
    version, keys = _read(key_path(prefix)) if key_path(prefix).is_file() else (_VERSION, {})
    return keys if version == _VERSION else {}


def _read(path: Path) -> tuple[int, dict[str, Key]]:
    try:
        keys = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(
            f"The key {path} is damaged. `coursekit exercises` makes it again from the solution."
        ) from None
    version = keys.pop("version", 1)
    if version not in range(1, _VERSION + 1):
        raise InputError(f"The key {path} was made by a later coursekit. Upgrade coursekit.")
    return version, keys


def to_json(keys: dict[str, Key]) -> str:
    tidy = json.loads(json.dumps(keys), parse_float=lambda text: float(f"{float(text):.10g}"))
    entries = (
        f' "{name}": {{\n'
        + ",\n".join(f'  "{k}": {json.dumps(v, ensure_ascii=False)}' for k, v in key.items())
        + "\n }"
        for name, key in tidy.items()
    )
    return f'{{\n "version": {_VERSION},\n' + ",\n".join(entries) + "\n}\n"


def same(first: object, second: object) -> bool:
    """Whether two keys are equal but for the last digits, which differ between machines."""
    if isinstance(first, dict) and isinstance(second, dict):
        return list(first) == list(second) and same([*first.values()], [*second.values()])
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-5, abs_tol=1e-9)
    return bool(first == second)
