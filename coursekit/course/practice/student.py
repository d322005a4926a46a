"""What a student calls: `check`, `hint` and `progress`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from coursekit.course.practice import overview
from coursekit.course.practice.feedback import Feedback, Note
from coursekit.course.practice.kernel import always_shown, is_run_by_a_person
from coursekit.course.practice.keys import earlier_keys, find_key, is_in_lesson, live, prefix_of
from coursekit.course.practice.lookup import choose_lesson, course_files, course_folder
from coursekit.course.practice.marking import mark_in_set
from coursekit.course.practice.results import Result, best, recall, remember
from coursekit.errors import InputError, listing, unknown
from coursekit.writing import WriteError

# These last until the kernel stops.
latest: dict[str, Feedback] = {}
hints_taken: Counter[str] = Counter()


def check(exercise_id: str, answer: object = ...) -> Feedback:
    """Mark a number, a table, a fitted model or the letter of an option.

    >>> ck.check("start-1", (136 / 95655) / (14 / 29463))
    ✓ Correct...
    >>> ck.check("start-1", 0.33)
    ✗ Not yet. The ratio is upside down. ...
    """
    feedback = mark_in_set(answer, find_key(exercise_id), earlier_keys(exercise_id))
    if feedback.status == "unanswered" and is_in_lesson(exercise_id):
        advice = f'Replace `...` and run the cell. For a hint, run `ck.hint("{exercise_id}")`.'
        feedback = Feedback("unanswered", advice)
    # Trying a wrong answer afterwards, to read its reply, does not undo a right one.
    if not latest.get(exercise_id):
        latest[exercise_id] = feedback
    if prefix_of(exercise_id) in live:  # running the solutions earns nothing
        return feedback
    if _is_a_try(feedback) and (course := _remembering_folder()):
        try:
            remember(Result.now(exercise_id, bool(feedback)), course)
        except WriteError as error:
            warning = f"This result will be forgotten when the kernel stops. `{error}`"
            feedback = replace(feedback, message=f"{feedback.message}\n\n{warning}")
    return always_shown(f"check {exercise_id}", feedback)


def hint(exercise_id: str) -> Note:
    """One more hint each time that it is called, below those already given.

    >>> ck.hint("start-1")
    Hint 1 of ...
    """
    hints = find_key(exercise_id)["hints"]
    hints_taken[exercise_id] += 1
    shown = hints[: hints_taken[exercise_id]]
    lines = [f"**Hint {n} of {len(hints)}.** {text}" for n, text in enumerate(shown, 1)]
    more = len(shown) < len(hints)
    lines.append("Run this again for another." if more else "That is the last hint.")
    return always_shown(f"hint {exercise_id}", Note("\n\n".join(lines)))


def progress(problem_set: str | int | None = None) -> Note:
    """What is done and what to do next, in the whole course or in one lesson's problem set.

    Name the set as 10, "doctors" or "10_doctors". Results are kept in your course folder.

    >>> ck.progress(10)
    Checked exercises correct: ...
    >>> ck.progress()
    Checked exercises correct in the whole course: ...
    """
    prefix = None if problem_set is None else _prefix_named(problem_set)
    course = None if prefix in live else _remembering_folder()
    stored, unreadable = recall(course) if course else ([], [])
    tried = [Result(bool(reply), "", name) for name, reply in latest.items() if _is_a_try(reply)]
    results = best([*tried, *stored])
    parts = [overview.set_report(prefix, results) if prefix else overview.course_report(results)]
    if lost := [name for name in unreadable if prefix in (None, prefix_of(name))]:
        parts.append(
            f"A saved result for {listing(lost)} is damaged, or is from a later coursekit. "
            "Check your answer again to restore it."
        )
    if course and prefix:
        parts.append("`ck.progress()` shows the whole course.")
    if not course and prefix not in live and (is_run_by_a_person() or not prefix):
        parts.append(
            "This counts only the answers since Python started. Results are remembered when you "
            "work in a notebook in the course's folder."
        )
    return always_shown(f"progress {prefix}", Note("\n\n".join(parts)))


def _is_a_try(feedback: Feedback) -> bool:
    return feedback.status not in ("unanswered", "written")


def _remembering_folder() -> Path | None:
    """Where results are kept. A test or a build neither writes them nor sees them."""
    return course_folder() if is_run_by_a_person() else None


def _prefix_named(name: str | int) -> str:
    """The start of a set's ids, from that or from its lesson's number or name."""
    prefixes = [*live, *(path.stem for path in course_files("solutions/keys/*.json"))]
    wanted = str(name).strip().casefold()
    if prefix_of(wanted) in prefixes:
        return prefix_of(wanted)
    lessons = overview.lessons_and_sets()
    try:
        lesson = overview.lesson_called(name) or choose_lesson(name, [*lessons])
    except InputError:
        raise unknown("problem set", name, [*(path.stem for path in lessons), *prefixes]) from None
    if prefix := lessons[lesson]:
        return prefix
    raise InputError(f"{lesson.stem} has no problem set. ck.progress() shows the whole course.")
