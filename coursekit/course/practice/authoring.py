"""`exercise`, the one call with which a solution defines an exercise."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coursekit.course.practice import keys, models, numbers, reading
from coursekit.course.practice.feedback import Feedback, UnreadableError
from coursekit.course.practice.marking import Key, mark, variants
from coursekit.course.practice.mistakes import USUAL, Working
from coursekit.course.practice.student import check
from coursekit.errors import ConvergenceError, InputError, unknown
from coursekit.model import Model
from coursekit.tables.table import Table

_MOST_ENTRIES = 60  # enough for a summary, too few for a column of people

# A student's table, from the original and that student's random numbers.
Drawer = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


@dataclass(frozen=True)
class Grading:
    """What an author has said of an exercise as graded work. None of it goes into the key."""

    marks: float | None
    vary: Mapping[str, tuple[float, float, float]]
    quotes: Mapping[str, float | str] | None
    holds: bool | None
    draw: Mapping[str, str | Sequence[str] | Drawer]


@dataclass(frozen=True)
class Exercise:
    """A key, with the answers that it was made from: the right ones, and wrong ones by message."""

    key: Key
    answer: object
    also: Sequence[object]
    wrong: Mapping[str, object]
    grading: Grading


defined: dict[str, Exercise] = {}


def exercise(
    exercise_id: str,
    answer: object = ...,
    /,
    *,
    hints: Sequence[str] | None = None,
    meaning: str | None = None,
    also: Sequence[object] = (),
    any_se: bool = False,
    mistakes: Sequence[str | tuple[str, object]] = (),
    options: Mapping[str, str] | None = None,
    tolerance: float | None = None,
    model: Model | None = None,
    read: Callable[[Model], object] | None = None,
    per: float = 1000,
    marks: float | None = None,
    vary: Mapping[str, tuple[float, float, float]] | None = None,
    quotes: Mapping[str, float | str] | None = None,
    holds: bool | None = None,
    draw: Mapping[str, str | Sequence[str] | Drawer] | None = None,
) -> Feedback:
    """Define an exercise in a solution, and check its answer. See docs/exercises.md.

    Args:
        exercise_id: Such as "doctors-3", or "doctors-t1" for a line to finish in the lesson.
        answer: A number, table, fitted model or option's letter. Omit it for a written answer.
        hints: From the gentlest to the plainest. Only a set that is never practised may have none.
        meaning: A line on what the right answer means, shown with "Correct".
        also: A list of other right answers.
        any_se: For a model, accept every kind of standard error.
        mistakes: Usual mistakes' names, or pairs of a name or message and a wrong answer.
        options: For multiple choice, the explanation of each letter.
        tolerance: The distance allowed from the answer, in place of the rules on rounding.
        model: The fit that the answer came from, which some usual mistakes need.
        read: The function that takes the answer from `model`.
        per: The unit of a rate, for the mistake "per_person".

    These matter only to `coursekit assign`. See docs/grading.md.
        marks: By default 1, or for a written answer the total in its marking guide.
        vary: For a number that the question gives, each student's lowest, highest and step.
        quotes: For a figure that the question quotes from the data, its computed value.
        holds: A condition that each student's data must meet for the question to make sense.
        draw: For a data set, the columns of events to thin, or a function that draws a copy.

    >>> ck.exercise("example-1", 6 / 4, hints=["Divide the rates."], mistakes=["upside_down"])
    ✓ Correct...
    >>> ck.check("example-1", 4 / 6)
    ✗ Not yet. The ratio is upside down. ...
    """
    try:
        if not re.fullmatch(r"[a-z]+-t?[1-9]\d*", exercise_id):
            raise InputError('An id is a word and a number, such as "offsets-2" or "offsets-t1".')
        if isinstance(hints, str) or isinstance(mistakes, str) or (hints is not None and not hints):
            raise InputError("hints= and mistakes= are lists, and there must be a hint.")
        key = _key(answer, options, tolerance) | {"hints": list(hints or [])}
        key |= _extras(key, meaning, also, any_se)
        grading = _checked(Grading(marks, vary or {}, quotes, holds, draw or {}))
        if read is not None and not (model and mark(read(model), key)):
            raise InputError("read(model) does not give the answer.")
        if mistakes and "mistakes" not in key:
            raise InputError("Only numbers, tables and models can have mistakes=.")
        pairs = [_work_out(mistake, Working(answer, model, read, per)) for mistake in mistakes]
        pairs = [pair for pair in pairs if not _is_the_right_hurdle(*pair, answer)]
        for message, value in pairs:
            _add_mistake(key, message, value, [answer, *also])
    except (InputError, UnreadableError) as error:
        raise InputError(f"{exercise_id}: {error}") from None
    right = [answer, *also]
    wrong = {text: letter for letter, text in (options or {}).items() if letter not in right}
    defined[exercise_id] = Exercise(key, answer, also, wrong | dict(pairs), grading)
    keys.live.setdefault(keys.prefix_of(exercise_id), {})[exercise_id] = key
    return check(exercise_id, answer)


def _checked(grading: Grading) -> Grading:
    marks = grading.marks
    if marks is not None and not (reading.is_number(marks) and 0 <= marks < np.inf):
        raise InputError("marks= is a number, zero or more.")
    if not isinstance(grading.holds, bool | np.bool_ | None):
        raise InputError("holds= is one condition, which is True or False.")
    for name in ("vary", "quotes", "draw"):
        given = getattr(grading, name) or {}
        if not (isinstance(given, Mapping) and all(isinstance(text, str) for text in given)):
            raise InputError(f"{name}= is a dict whose keys are in quotes.")
    return grading


def _key(
    answer: object, options: Mapping[str, str] | None, tolerance: float | None
) -> dict[str, Any]:
    if options is not None:
        if not isinstance(answer, str) or answer not in options:
            raise InputError("The answer must be the letter of one of the options.")
        if not all(options.values()) or len(set(options.values())) < len(options):
            raise InputError("Each option needs an explanation of its own.")
        return {"kind": "choice", "answer": answer, "options": dict(options)}
    if answer is ...:
        return {"kind": "written"}
    if isinstance(answer, Model):
        return {"kind": "model", "answer": models.signature(answer), "mistakes": []}
    frame = reading.as_frame(answer, "a number, a table, a ck.fit model or a letter with options=")
    if frame.size > _MOST_ENTRIES:
        raise InputError(f"A table may have {_MOST_ENTRIES} numbers at most. Ask for a summary.")
    if not np.isfinite(frame.to_numpy()).all():
        raise InputError("The answer holds NaN or infinity.")
    key: dict[str, Any] = {"kind": "number", "answer": frame.to_numpy().tolist()}
    if frame.size > 1:
        columns = reading.labels(frame.columns) if frame.shape[1] > 1 else []
        key |= {"kind": "table", "rows": reading.labels(frame.index), "columns": columns}
    if tolerance is not None:
        key["tolerance"] = float(tolerance)
    elif not isinstance(answer, Table) and np.asarray(answer).dtype.kind in "iu":
        key["whole"] = True
    return key | {"mistakes": []}


def _extras(key: Key, meaning: str | None, also: Sequence[object], any_se: bool) -> dict[str, Any]:
    if not isinstance(also, list | tuple):
        raise InputError("also= is a list of answers, even if it holds only one.")
    if key["kind"] == "written" and (meaning or also):
        raise InputError("A written answer is not checked, so it has no meaning= or also=.")
    if meaning is not None and not isinstance(meaning, str):
        raise InputError("meaning= is one line of text.")
    if any_se and key["kind"] != "model":
        raise InputError("any_se= is for a model. For a number or a table, use also=.")
    others = [_other_answer(other, key) for other in also]
    extras = {"meaning": meaning, "also": others, "any_se": any_se}
    return {name: value for name, value in extras.items() if value}


def _other_answer(answer: object, key: Key) -> dict[str, Any]:
    """The entries of the key that differ for another right answer."""
    other = _key(answer, key.get("options"), key.get("tolerance"))
    if other["kind"] != key["kind"]:
        raise InputError(f"The answer is a {key['kind']}, and so must each one in also= be.")
    if key["kind"] in ("choice", "model"):
        return {"answer": other["answer"]}
    whole = {"whole": other.get("whole", False)}
    try:
        return {"answer": reading.read(answer, key).tolist()} | whole
    except UnreadableError:  # other labels or another shape, which the mistakes do not have
        return other | whole


def _work_out(mistake: str | tuple[str, object], working: Working) -> tuple[str, object]:
    name = mistake if isinstance(mistake, str) else mistake[0]
    if not isinstance(name, str):
        raise InputError("In a mistake, the message comes first and the wrong answer second.")
    if name not in USUAL and (isinstance(mistake, str) or " " not in name):
        raise unknown("usual mistake", name, USUAL)
    if not isinstance(mistake, str):
        return (USUAL[name][1] if name in USUAL else name), mistake[1]
    make, message = USUAL[name]
    try:
        return message, make(working)
    except (InputError, ConvergenceError) as error:
        raise InputError(
            f'Cannot work out "{name}": {error}. You can give it as ("{name}", wrong_answer).'
        ) from None


def _is_the_right_hurdle(message: str, value: object, answer: object) -> bool:
    """A solution may list a hurdle without `zero=` as a mistake, and must run if it is none."""
    if not all(isinstance(each, Model) and "hurdle" in each.family for each in (value, answer)):
        return False
    if models.differences(models.signature(value), models.signature(answer)):
        return False
    if models.columns_not_in(models.column_totals(value), models.column_totals(answer)):
        return False
    warnings.warn(
        f"The mistake {message!r} is the right model, so it was left out. A hurdle's zero part "
        'has the terms of the count part by default. For a constant one, write zero="~ 1".',
        stacklevel=2,
    )
    return True


def _add_mistake(key: dict[str, Any], message: str, value: object, right: list[object]) -> None:
    try:
        is_model = key["kind"] == "model"
        stored: Any = models.signature(value) if is_model else reading.read(value, key).tolist()
    except UnreadableError as error:
        raise InputError(f"The mistake {message!r} is no possible answer. {error}") from None
    mistake = {"message": message, "value": stored}
    if any(_coincide(stored, variant["answer"], key) for variant in variants(key)):
        mistake |= _fine_difference(mistake, value, key, right)
    for known in key["mistakes"]:
        is_repeat = _coincide(stored, known["value"], key) and known.keys() == mistake.keys()
        if known["message"] == message or (is_repeat and "columns" not in mistake):
            raise InputError(f"The mistake {message!r} repeats {known['message']!r}.")
    key["mistakes"].append(mistake)


def _coincide(first: Any, second: Any, key: Key) -> bool:
    if key["kind"] == "model":
        return not models.differences(first, second, key.get("any_se", False))
    if np.shape(first) != np.shape(second):
        return False
    return np.allclose(first, second, rtol=1e-4, atol=2 * key.get("tolerance", 0))


def _fine_difference(mistake: Key, value: object, key: Key, right: list[object]) -> dict[str, Any]:
    """What still gives away a mistake that the ordinary rules would pass."""
    if key["kind"] == "model":
        fair = [column for model in right for column in models.column_totals(model)]
        if columns := models.columns_not_in(models.column_totals(value), fair):
            return {"columns": columns}
    elif not any(numbers.exactly(mistake["value"], each["answer"]) for each in variants(key)):
        return {"unrounded": True}
    raise InputError(f"The mistake {mistake['message']!r} gives the right answer.")
