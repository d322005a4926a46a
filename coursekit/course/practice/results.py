"""A student's results, kept in their course folder.

Each result is a small file with a name of its own, which is never written again. So two kernels
need no lock, a damaged file loses one result, and two folders' results merge by being copied.
"""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from coursekit.writing import write_file

RESULTS = Path(".coursekit", "progress")
_VERSION = 1


@dataclass(frozen=True, order=True)
class Result:
    """One try at an exercise. The greater of two is the right one, or else the later."""

    is_correct: bool
    time: str  # in UTC, so that the order of the text is that of the times
    exercise: str

    @classmethod
    def now(cls, exercise: str, is_correct: bool) -> "Result":
        return cls(is_correct, datetime.now(UTC).isoformat(timespec="microseconds"), exercise)


def remember(result: Result, course: Path) -> None:
    """Store the first try at an exercise and the first right answer. Others add nothing."""
    start = quote(result.exercise, safe="")
    stored = filter(None, map(_read, (course / RESULTS).glob(f"{start}.*.json")))
    if any(earlier.is_correct >= result.is_correct for earlier in stored):
        return
    content = {"exercise": result.exercise, "correct": result.is_correct, "time": result.time}
    path = course / RESULTS / f"{start}.{secrets.token_hex(6)}.json"
    write_file(path, json.dumps({"version": _VERSION} | content) + "\n", make_folders=True)


def recall(course: Path) -> tuple[list[Result], list[str]]:
    """The stored results, and the exercises for which the best one may be unreadable."""
    found = {path: _read(path) for path in result_files(course)}
    results = [result for result in found.values() if result]
    unreadable = {path.name.partition(".")[0] for path, result in found.items() if not result}
    return results, sorted(unreadable - {each.exercise for each in results if each.is_correct})


def result_files(course: Path) -> list[Path]:
    return sorted((course / RESULTS).glob("[!.]*.json"))


def best(results: Iterable[Result]) -> dict[str, Result]:
    return {result.exercise: result for result in sorted(results)}


def _read(path: Path) -> Result | None:
    """None for a file that is damaged, or that a later coursekit wrote. It is left as it is."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    match content:
        case {"correct": bool(correct), "time": str(time), "exercise": str(exercise)}:
            return Result(correct, time, exercise) if content.get("version") == _VERSION else None
    return None
