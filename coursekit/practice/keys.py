"""Where a set's key is kept: one generated file, named after the prefix of its ids."""

import json
import math
from pathlib import Path
from typing import Any

from coursekit.data import _FOLDER
from coursekit.errors import unknown
from coursekit.practice.marking import Key

COURSE = _FOLDER.parent

# The keys made by a solution that is running here. They come before the stored ones.
live: dict[str, dict[str, Key]] = {}


def prefix_of(exercise_id: str) -> str:
    return str(exercise_id).rpartition("-")[0] or str(exercise_id)


def key_path(prefix: str, course: Path = COURSE) -> Path:
    return course / "solutions" / "keys" / f"{prefix}.json"


def set_keys(prefix: str) -> dict[str, Key]:
    if prefix in live:
        return live[prefix]
    stored = sorted(path.stem for path in key_path("any").parent.glob("*.json"))
    if prefix not in stored:
        raise unknown("problem set", prefix, stored)
    return json.loads(key_path(prefix).read_text(encoding="utf-8"))


def find_key(exercise_id: str) -> Key:
    keys = set_keys(prefix_of(exercise_id))
    if exercise_id not in keys:
        raise unknown("exercise", exercise_id, keys)
    return keys[exercise_id]


def to_json(keys: dict[str, Key]) -> str:
    tidy = json.loads(json.dumps(keys), parse_float=lambda text: float(f"{float(text):.10g}"))
    entries = (
        f' "{name}": {{\n'
        + ",\n".join(f'  "{k}": {json.dumps(v, ensure_ascii=False)}' for k, v in key.items())
        + "\n }"
        for name, key in tidy.items()
    )
    return "{\n" + ",\n".join(entries) + "\n}\n"


def same(first: Any, second: Any) -> bool:
    """Whether two keys are equal but for the last digits, which differ between machines."""
    if isinstance(first, dict) and isinstance(second, dict):
        return list(first) == list(second) and same([*first.values()], [*second.values()])
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-5, abs_tol=1e-9)
    return bool(first == second)
