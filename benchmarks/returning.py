"""Time what a student waits for on coming back: an upgrade, progress, and carrying work away.

Run `python benchmarks/returning.py`. Times are CPU seconds.
"""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import process_time
from unittest.mock import patch

import coursekit as ck
from coursekit.course.practice import keys, student
from coursekit.course.practice.lookup import COURSE
from coursekit.course.practice.results import Result, remember
from coursekit.course.unpack import unpack


def report(what: str, work: Callable[[], object]) -> None:
    began = process_time()
    work()
    print(f"{what:<52}{process_time() - began:>8.3f}")


def finish_the_course(course: Path) -> None:
    """Get every exercise wrong and then right, and edit every notebook."""
    for path in (COURSE / "solutions/keys").glob("*.json"):
        for name in keys.read_keys(path):
            for is_correct in (False, True):
                remember(Result.now(name, is_correct), course)
    for path in course.glob("*/*.ipynb"):
        path.write_bytes(path.read_bytes().replace(b"import coursekit", b"import  coursekit"))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(student, "is_run_by_a_person", return_value=True),
    ):
        course, other = Path(scratch, "course"), Path(scratch, "other")
        unpack(COURSE, course)
        unpack(COURSE, other)
        with contextlib.chdir(course):
            for stage in ("first day", "everything done and edited"):
                report(f"{stage}: start", lambda: unpack(COURSE, course))
                report(f"{stage}: check", lambda: ck.check("start-2", "b"))
                report(f"{stage}: progress", ck.progress)
                report(f"{stage}: save_work", ck.save_work)
                finish_the_course(course)
        with contextlib.chdir(other):
            largest = max(course.glob("*.zip"), key=lambda path: path.stat().st_size)
            report(f"{stage}: restore_work", lambda: ck.restore_work(largest))


if __name__ == "__main__":
    main()
