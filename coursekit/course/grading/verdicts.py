"""The verdict on each recorded answer: the practice checks' own, with no second try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit.course.grading import answers
from coursekit.course.grading.folder import Record
from coursekit.course.grading.matching import Copy
from coursekit.course.grading.sitting import FIGURES
from coursekit.course.grading.versions import passes_for
from coursekit.course.practice import models, numbers
from coursekit.course.practice.feedback import Feedback, UnreadableError
from coursekit.course.practice.marking import (
    TRY_AGAIN,
    Key,
    ModelTotals,
    mark,
    mark_in_set,
    variants,
)

ORIGINAL = "That is the answer for the course's original data or figures, and not for yours."
ANOTHERS = "That is the answer for other data or figures than yours."
_TOO_COARSE = "That is rounded too far. Graded work asks for three significant figures."
# No two ways of working agree to so many figures by chance, even in a large class.
_FIGURES_OF_A_COPY = 8
# An output may have been edited by hand, and then marking can meet anything at all.
_MALFORMED = (UnreadableError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Verdict:
    is_right: bool = False
    given: str = ""  # empty if there was no answer
    reason: str = "No answer was recorded."
    is_answer_of: str = ""  # another student's id


class Marker:
    """Marks one checked exercise for a whole class."""

    def __init__(self, name: str, scheme: Record, copies: Sequence[Copy]) -> None:
        self._name, self._public = name, scheme["public"]
        # Everyone's right answer, by a rounding of it under which a copy of it is found.
        self._owners: dict[str, list[tuple[str, Key]]] = {}
        if scheme["kind"] != "choice":
            keys = [(copy.student.id, copy.stored["keys"][name]) for copy in copies]
            for owner, key in [("", self._public), *keys]:
                for variant in variants(key):
                    self._owners.setdefault(_heap(variant["answer"]), []).append((owner, variant))

    def verdict(self, copy: Copy) -> Verdict:
        record = copy.submission.records.get(self._name) if copy.submission else None
        if record is None:
            return Verdict()
        if "answer" not in record:
            return Verdict(False, "not of the form asked for", str(record.get("refused"))[:500])
        if record.get("version") != answers.VERSION:
            return Verdict(False, "unreadable", "It was recorded by a later coursekit.")
        try:
            readings = answers.restore(record["answer"], copy.stored["keys"][self._name])
            given = answers.in_words(record["answer"])[:500]
            judged = (self._judge(each, given, copy.stored["keys"]) for each in readings)
            return max(judged, key=lambda verdict: verdict.is_right)
        except _MALFORMED:
            return Verdict(False, "unreadable", "The saved output is damaged.")

    def _judge(self, answer: object, given: str, keys: Mapping[str, Key]) -> Verdict:
        key = keys[self._name]
        if isinstance(answer, pd.DataFrame) and _is_exact(answer, key):
            return Verdict(True, given, "")  # as most are, and no rule on rounding is needed
        earlier = {name: keys[name] for name in takewhile(lambda n: n != self._name, keys)}
        feedback = mark_in_set(answer, key, earlier)
        if (owner := self._copied_from(answer, key)) is not None:
            return Verdict(False, given, ANOTHERS if owner else ORIGINAL, owner)
        if isinstance(answer, pd.DataFrame) and not passes_for(self._public, key):
            feedback = self._allowing_for_the_public_key(answer, key, feedback)
        reason = _TOO_COARSE if feedback.status == "imprecise" else feedback.message
        return Verdict(bool(feedback), given, reason.replace(TRY_AGAIN, ""))

    def _allowing_for_the_public_key(
        self, answer: pd.DataFrame, key: Key, feedback: Feedback
    ) -> Feedback:
        """Practice accepts two figures, at which the public answer often passes for one's own."""
        values = answer.to_numpy()
        is_coarse = numbers.most_figures(values) < FIGURES and "tolerance" not in key
        if (feedback and not is_coarse) or not mark(answer, self._public):
            return feedback
        if not feedback:
            return feedback if feedback.is_explained else Feedback("wrong", ORIGINAL)
        own = (numbers.rounded(variant["answer"], FIGURES) for variant in variants(key))
        return (
            feedback
            if any(numbers.exactly(values, each) for each in own)
            else Feedback("imprecise")
        )

    def _copied_from(self, answer: object, key: Key) -> str | None:
        """The id of the student whose unrounded answer it is, or "" for the public key's."""
        if isinstance(answer, ModelTotals):
            if any(
                answer.signature["counts"] == each["answer"]["counts"] for each in variants(key)
            ):
                return None
            found = self._owners.get(_heap(answer.signature), [])
            same = [
                o for o, v in found if not models.differences(answer.signature, v["answer"], True)
            ]
            return same[0] if same and not mark(answer, key) else None
        if not isinstance(answer, pd.DataFrame):
            return None
        values = answer.to_numpy()
        # With figures drawn in steps, one student's slip can be another's right answer.
        own = [each["answer"] for each in variants(key)] + [m["value"] for m in key["mistakes"]]
        if numbers.most_figures(values) < _FIGURES_OF_A_COPY or any(
            numbers.exactly(values, each) for each in own
        ):
            return None
        for owner, variant in self._owners.get(_heap(values), []):
            if np.allclose(values, variant["answer"], rtol=10.0**-_FIGURES_OF_A_COPY, atol=0):
                return owner
        return None


def _is_exact(answer: pd.DataFrame, key: Key) -> bool:
    has_one_layout = len(answers.form_of(key)["layouts"]) == 1
    return has_one_layout and numbers.exactly(answer.to_numpy(), key["answer"])


def _heap(answer: models.Signature | ArrayLike) -> str:
    values = answer["counts"] if isinstance(answer, Mapping) else answer
    return f"{np.shape(values)} {np.abs(values).sum():.4g}"
