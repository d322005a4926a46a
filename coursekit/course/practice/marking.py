"""Mark one answer against one exercise's key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coursekit.course.practice import models, numbers, reading
from coursekit.course.practice.feedback import Feedback, UnreadableError
from coursekit.errors import listing
from coursekit.tables.table import Table

Key = Mapping[str, Any]
_BEST_FIRST = ["correct", "imprecise", "wrong", "unreadable"]
UNRECOGNISED = "That is not the answer, nor a slip that I recognise."
TRY_AGAIN = " Check each step, or take a hint."


@dataclass(frozen=True)
class ModelTotals:
    """All that marking needs of a fitted model, which can stand in its place."""

    signature: models.Signature
    columns: list[list[float]]


def mark(answer: object, key: Key) -> Feedback:
    if key["kind"] == "written":
        return Feedback("written", "Write yours first, then compare it with the solution's.")
    if is_blank(answer):
        return Feedback("unanswered", "Replace `...` with your answer and run the cell again.")
    verdicts = [_mark_against(answer, variant) for variant in variants(key)]
    # A wrong model is told how it differs from the nearest right one.
    best = min(verdicts, key=lambda verdict: (_BEST_FIRST.index(verdict.status), verdict.faults))
    if best and "meaning" in key:
        return Feedback("correct", f"{best.message} {key['meaning']}".lstrip())
    return best


def mark_in_set(answer: object, key: Key, earlier: Mapping[str, Key]) -> Feedback:
    """As `mark`, but noticing an answer that was only carried over from an earlier exercise."""
    feedback = mark(answer, key)
    is_unexplained = feedback.status == "wrong" and not feedback.is_explained
    if not (is_unexplained or (feedback and "tolerance" in key)):
        return feedback
    for name, other in earlier.items():
        if is_unexplained and _is_answer_to(answer, other):
            return Feedback("wrong", f"That is the answer to {name}. {feedback.message}")
        if feedback and _is_copied(answer, key, other):
            if _is_answer_to(answer, other):
                return Feedback("wrong", f"That is the answer to {name}. Work this one out afresh.")
            advice = "If you worked it out afresh, pass it unrounded."
            return Feedback("imprecise", f"That looks like the answer to {name}. {advice}")
    return feedback


def variants(key: Key) -> list[Key]:
    """A key for each right answer, the main one first."""
    return [key, *({**key, **other} for other in key.get("also", []))]


def _is_answer_to(answer: object, key: Key) -> bool:
    """Whether it is that key's model, or its numbers to the last digit and not by chance."""
    if key["kind"] == "model":
        return bool(mark(answer, key))
    given = _numbers_or_none(answer, key)
    return given is not None and not key.get("whole") and numbers.exactly(given, key["answer"])


def _is_copied(answer: object, key: Key, other: Key) -> bool:
    """Whether an answer inside the tolerance has more of another's digits than chance allows."""
    given = _numbers_or_none(answer, other)
    if given is None or any(_is_answer_to(answer, variant) for variant in variants(key)):
        return False
    theirs = np.array(other["answer"])
    is_theirs = numbers.exactly(given, theirs) or numbers.roughly(given, theirs)
    return is_theirs and numbers.finest_place(given) <= key["tolerance"] / 100


def _numbers_or_none(answer: object, key: Key) -> np.ndarray | None:
    try:
        return reading.read(answer, key) if key["kind"] in ("number", "table") else None
    except UnreadableError:
        return None


def _mark_against(answer: object, key: Key) -> Feedback:
    marker = {"choice": _mark_choice, "model": _mark_model}.get(key["kind"], _mark_numbers)
    try:
        return marker(answer, key)
    except UnreadableError as error:
        return Feedback("unreadable", str(error))


def is_blank(answer: object) -> bool:
    if isinstance(answer, str):
        return answer.strip() in ("", "...")
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple):
        return any(item is ... for item in answer)
    return answer is ... or answer is None


def read_letter(answer: object, key: Key) -> str:
    letter = answer.strip(" ().").lower() if isinstance(answer, str) else None
    if letter is None or letter not in key["options"]:
        letters = listing(f'`"{option}"`' for option in key["options"])
        raise UnreadableError(f"Answer with one letter, in quotes. The options are {letters}.")
    return letter


def _mark_choice(answer: object, key: Key) -> Feedback:
    letter = read_letter(answer, key)
    return Feedback("correct" if letter == key["answer"] else "wrong", key["options"][letter])


def _mark_model(answer: object, key: Key) -> Feedback:
    stored = answer if isinstance(answer, ModelTotals) else None
    given = stored.signature if stored else models.signature(answer)
    any_se = key.get("any_se", False)
    found = models.differences(given, key["answer"], any_se)
    for mistake in key["mistakes"]:
        # A mistake that only rescales or shifts a predictor is known by that predictor's column.
        if "columns" in mistake:
            columns = stored.columns if stored else models.column_totals(answer)
            is_made = not models.columns_not_in(mistake["columns"], columns)
        else:
            is_made = bool(found)
        if is_made and not models.differences(given, mistake["value"], any_se):
            return Feedback("wrong", mistake["message"])
    if not found:
        return Feedback("correct")
    # On other rows nothing more is compared, so few differences do not mean a near miss.
    faults = len(found) if given["rows"] == key["answer"]["rows"] else np.inf
    return Feedback("wrong", " ".join(found), is_explained=False, faults=faults)


def _mark_numbers(answer: object, key: Key) -> Feedback:
    given, right = reading.read(answer, key), np.array(key["answer"])
    if numbers.exactly(given, right):
        return Feedback("correct")
    for mistake in key["mistakes"]:
        if numbers.exactly(given, mistake["value"]):
            return Feedback("wrong", mistake["message"])

    agrees = numbers.agreeing(given, right, key)
    suspects = _suspects(given, key)
    if agrees.all() and suspects and "tolerance" not in key:
        # It is near both. If it is a true rounding of only one, that one is meant.
        rounded = [each for each in suspects if numbers.roughly(given, np.array(each["value"]))]
        if numbers.roughly(given, right):
            suspects = rounded
        elif rounded:
            return Feedback("wrong", rounded[0]["message"])
    guess = numbers.is_guess(given, key)
    if agrees.all() and not suspects and not guess:
        return Feedback("correct")
    if suspects and not agrees.all() and not guess:
        return Feedback("wrong", suspects[0]["message"])
    if agrees.all() or (numbers.roughly(given, right) and given.any() and not key.get("whole")):
        return Feedback(
            "imprecise",
            "That is rounded too far to tell a right answer from a wrong one. "
            "Give more digits, or pass the unrounded value.",
        )
    sentences = [_unrecognised(given, right, agrees, key), key.get("advice")]
    table = answer.data if isinstance(answer, Table) else answer
    if isinstance(table, pd.DataFrame) and "estimate" in table and right.shape[1] == 1:
        sentences.insert(0, "From your table I took the `estimate`.")
    return Feedback("wrong", " ".join(filter(None, sentences)), is_explained=False)


def _suspects(given: np.ndarray, key: Key) -> list[Key]:
    """The known mistakes that the answer could be, once rounded."""
    loose = {**key, "whole": False}  # a mistake need not be whole even where the answer is
    return [
        mistake
        for mistake in key["mistakes"]
        if not mistake.get("unrounded")
        and numbers.agreeing(given, np.array(mistake["value"]), loose).all()
    ]


def _unrecognised(given: np.ndarray, right: np.ndarray, agrees: np.ndarray, key: Key) -> str:
    if agrees.any():
        row = int(np.argmin(agrees.all(axis=1)))
        name = f"row `{key['rows'][row]}`" if key.get("rows") else f"position {row + 1}"
        return f"Right so far: {agrees.sum()} of {agrees.size} entries. Look again at {name}."
    if not key.get("whole") and np.allclose(given, right, rtol=0.01, atol=0):
        return (
            "That is close, but so are some wrong methods. If you copied a rounded number, keep "
            "every digit until the last step. If not, check your model against the question."
        )
    return UNRECOGNISED + TRY_AGAIN
