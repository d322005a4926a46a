"""What a student calls: `check`, `hint` and `progress`. They remember until the kernel stops."""

from collections import Counter
from typing import Any

from coursekit.course.practice.feedback import Feedback, Note
from coursekit.course.practice.keys import (
    earlier_keys,
    find_key,
    is_in_lesson,
    keys_in_students_copy,
    prefix_of,
)
from coursekit.course.practice.marking import mark_in_set
from coursekit.errors import listing

latest: dict[str, Feedback] = {}
hints_taken: Counter[str] = Counter()


def check(exercise_id: str, answer: Any = ...) -> Feedback:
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
    return feedback


def hint(exercise_id: str) -> Note:
    """One more hint each time that it is called, below those already given."""
    hints = find_key(exercise_id)["hints"]
    hints_taken[exercise_id] += 1
    shown = hints[: hints_taken[exercise_id]]
    lines = [f"**Hint {n} of {len(hints)}.** {text}" for n, text in enumerate(shown, 1)]
    more = len(shown) < len(hints)
    lines.append("Run this again for another." if more else "That is the last hint.")
    return Note("\n\n".join(lines))


def progress(problem_set: str) -> Note:
    """What is done and what is left in a set, named by the start of its ids: "doctors"."""
    groups: dict[str, list[str]] = {"✓ Done": [], "✗ To try again": [], "○ Not answered": []}
    done, again, blank = groups.values()
    written = []
    for name, key in keys_in_students_copy(prefix_of(problem_set)).items():
        status = latest[name].status if name in latest else "unanswered"
        if key["kind"] == "written":
            written.append(name)
        else:
            {"correct": done, "unanswered": blank}.get(status, again).append(name)
    headline = f"**Checked exercises correct: {len(done)} of {sum(map(len, groups.values()))}.**"
    groups["✎ To compare with the solution yourself"] = written
    lines = [f"- {title}: {listing(names, 99)}" for title, names in groups.items() if names]
    return Note("\n".join([headline, "", *lines]))
