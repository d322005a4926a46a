"""What the student is told."""

import re
from dataclasses import dataclass
from typing import Literal

Status = Literal["correct", "wrong", "imprecise", "unreadable", "unanswered", "written"]
_OPENINGS = {
    "correct": "✓ Correct.",
    "wrong": "✗ Not yet.",
    "imprecise": "≈ Nearly.",
    "unreadable": "? I cannot mark this yet.",
    "unanswered": "○ No answer yet.",
    "written": "✎ A written answer.",
}


@dataclass(frozen=True, repr=False)
class Note:
    """Markdown, which takes the notebook's own colours and typesets its maths."""

    text: str

    def __repr__(self) -> str:
        return re.sub(r"(`[^`]*`)|\*\*", r"\1", self.text)  # in code, ** is a power

    def _repr_markdown_(self) -> str:
        return "\n".join(f"> {line}".rstrip() for line in self.text.splitlines())


@dataclass(frozen=True, repr=False)
class Feedback:
    """The verdict on one answer. It is true only if the answer is correct."""

    status: Status
    message: str = ""
    is_explained: bool = True  # false for a wrong answer that is none of the known mistakes
    faults: float = 0  # the ways in which a model differs from the right one

    def __bool__(self) -> bool:
        return self.status == "correct"

    def __repr__(self) -> str:
        return repr(self._note())

    def _repr_markdown_(self) -> str:
        return self._note()._repr_markdown_()

    def _note(self) -> Note:
        return Note(f"**{_OPENINGS[self.status]}** {self.message}".rstrip())


class UnreadableError(Exception):
    """An answer of the wrong type or shape. The message says what to pass."""


def wrong_type(wanted: str, answer: object) -> UnreadableError:
    given = "text" if isinstance(answer, str) else f"a value of type `{type(answer).__name__}`"
    advice = " Did you leave out the brackets of a call?" if callable(answer) else ""
    return UnreadableError(f"This exercise asks for {wanted}, and you gave {given}.{advice}")
