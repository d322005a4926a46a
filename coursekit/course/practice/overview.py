"""The wording of `ck.progress`: one problem set, or the whole course and what to do next."""

import html
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from coursekit.course.practice import keys
from coursekit.course.practice.lookup import (
    COURSE,
    course_files,
    course_folder,
    courses,
    plain_name,
)
from coursekit.course.practice.results import Result
from coursekit.course.unpack import NEW_VERSION
from coursekit.errors import InputError, listing

Results = dict[str, Result]
_NUMBERED = "[0-9][0-9]_*.ipynb"
# As a notebook's JSON spells it, so that a damaged notebook is no obstacle.
_CHECK = re.compile(rb"""ck\.check\(\\?["']([a-z]+)-\d""")


@dataclass(frozen=True)
class Standing:
    """A set's exercises, by how far a student has got with each."""

    done: list[str]
    again: list[str]
    blank: list[str]
    written: list[str]

    @property
    def left(self) -> list[str]:
        return sorted([*self.again, *self.blank], key=_number)

    @property
    def score(self) -> str:
        return f"{len(self.done)} of {len(self.done) + len(self.left)}"


def standing(prefix: str, results: Results) -> Standing:
    found = Standing([], [], [], [])
    in_copy = keys.keys_in_students_copy(prefix)
    # An exercise that only the set's new version has counts once it is tried.
    tried = {name: key for name, key in keys.set_keys(prefix).items() if name in results}
    for name, key in (in_copy | tried).items():
        if keys.is_in_lesson(name):
            continue
        if key["kind"] == "written":
            found.written.append(name)
        elif name not in results:
            found.blank.append(name)
        else:
            (found.done if results[name].is_correct else found.again).append(name)
    return found


def set_report(prefix: str, results: Results) -> str:
    found = standing(prefix, results)
    groups = {
        "✓ Done": found.done,
        "✗ To try again": found.again,
        "○ Not answered": found.blank,
        "✎ To compare with the solution yourself": found.written,
    }
    lines = [f"- {title}: {listing(names, 99)}" for title, names in groups.items() if names]
    return "\n".join([f"**Checked exercises correct: {found.score}.**", "", *lines])


def lessons_and_sets() -> dict[Path, str | None]:
    """The file name of each lesson, in order, and the start of the ids in its set if it has one."""
    paths = [*course_files(f"notebooks/{_NUMBERED}"), *course_files(f"exercises/{_NUMBERED}")]
    names = {Path(path.name) for path in paths}
    found: dict[Path, str | None] = {}
    # A student's copy, such as 04_offsets-Copy1 or 16_birds, is no further lesson.
    for name in sorted(names, key=lambda name: (_is_added(name), len(name.name), name)):
        prefix = _prefix_in(name)
        is_new_number = all(other.name[:2] != name.name[:2] for other in found)
        if prefix not in found.values() if prefix else is_new_number:
            found[name] = prefix
    return dict(sorted(found.items()))


def lesson_called(name: object) -> Path | None:
    """The lesson with this title, or whose ids start with this name, as 07's do with "zeros"."""
    wanted, start = plain_name(str(name)), keys.prefix_of(str(name).strip().casefold())
    for lesson, prefix in lessons_and_sets().items():
        title = html.unescape(_title(lesson))
        if start == prefix or wanted in (plain_name(title), plain_name(title[3:])):
            return lesson
    return None


def _is_added(lesson: Path) -> bool:
    # Told by its cards, since in a clone a student's copies are among the package's notebooks.
    return not (COURSE / "flashcards" / f"{lesson.stem}.toml").exists()


def _prefix_in(lesson: Path) -> str | None:
    for course in courses():
        with suppress(OSError):
            if prefixes := _CHECK.findall((course / "exercises" / lesson).read_bytes()):
                return Counter(prefixes).most_common(1)[0][0].decode()
    return None


def course_report(results: Results) -> str:
    prefixes = lessons_and_sets()
    sets: dict[Path, Standing] = {}
    rows = ["| Lesson | Problem set | Correct |", "|:--|:--|--:|"]
    for lesson, prefix in prefixes.items():
        state, score = "none", ""
        try:
            if prefix:
                sets[lesson] = found = standing(prefix, results)
                state, score = _link(_state(found), "exercises", lesson), found.score
        except InputError:
            state = "its key cannot be read"
        rows.append(f"| {_link(_title(lesson), 'notebooks', lesson)} | {state} | {score} |")
    done = sum(len(found.done) for found in sets.values())
    total = done + sum(len(found.left) for found in sets.values())
    headline = f"**Checked exercises correct in the whole course: {done} of {total}.**"
    advice = _what_next(_from_the_last_worked_on(prefixes, results), sets)
    return "\n\n".join([f"{headline} {advice}", "\n".join(rows), *_new_versions()])


def _state(found: Standing) -> str:
    if not found.left:
        return "✓ done"
    return "◐ started" if found.done or found.again else "○ not started"


def _from_the_last_worked_on(prefixes: dict[Path, str | None], results: Results) -> list[Path]:
    """The lessons from there to the end, and then the earlier ones that have a problem set."""
    lessons = [*prefixes]
    places = {prefix: place for place, prefix in enumerate(prefixes.values())}
    in_order = sorted(results.values(), key=lambda result: result.time)
    worked_on = [keys.prefix_of(result.exercise) for result in in_order]
    last = next((places[prefix] for prefix in reversed(worked_on) if prefix in places), 0)
    return lessons[last:] + [lesson for lesson in lessons[:last] if prefixes[lesson]]


def _what_next(lessons: list[Path], sets: dict[Path, Standing]) -> str:
    """Nothing shows that a lesson with no set was read, so the step after it is given too."""
    unmarked: list[str] = []
    for lesson in lessons:
        number, found = lesson.name[:2], sets.get(lesson)
        read = _link(f"lesson {number}", "notebooks", lesson)
        practise = _link(f"problem set {number}", "exercises", lesson)
        if found is None:
            unmarked.append(read)
        elif found.left:
            step = f"work through {read}, and then {practise}"
            if found.done or found.again:
                step = f"go on with {practise}, at exercise {_number(found.left[0])}"
            first = f"work through {listing(unmarked)}. After that, " if unmarked else ""
            return f"Next: {first}{step}."
    return "You have finished them all."


def _new_versions() -> list[str]:
    paths = sorted(courses()[0].glob(f"*/{NEW_VERSION}*_{_NUMBERED}"))
    links = [_link(f"`{path.parent.name}/{path.name}`", path.parent.name, path) for path in paths]
    about = "An upgrade kept what you had edited, and put the new version beside it"
    return [f"{about}: {listing(links)}."] if links else []


def _number(exercise: str) -> int:
    return int(exercise.rpartition("-")[2])


def _title(lesson: Path) -> str:
    """The lesson's heading, or failing that its file's name, as Markdown that stays text."""
    title = lesson.stem
    for course in reversed(courses()):
        with suppress(OSError), (course / "notebooks" / lesson).open("rb") as file:
            if heading := re.search(
                r'"# (\d\d\. [^"\\]+)', file.read(4096).decode(errors="ignore")
            ):
                title = heading[1]
    return re.sub(r"[][|*`<>$&]", lambda sign: f"&#{ord(sign[0])};", title)


def _link(words: str, part: str, file: Path) -> str:
    """A link from this notebook to a file of the student's course folder, if the file is there."""
    course = course_folder()
    if course is None or not (target := course / part / file.name).is_file():
        return words
    return f"[{words}]({address(target)})"


def address(target: Path) -> str:
    """The URL of a file, from the notebook that is running."""
    return quote(Path(os.path.relpath(target)).as_posix())
