"""Questions inside a lesson, which a reader answers with no kernel and no script."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coursekit.course.practice.lookup import courses
from coursekit.course.practice.markup import folded, to_html
from coursekit.errors import InputError, listing, unknown

_VERSION = 1
_HEADER = re.compile(r"""^\s*\[\s*["']?([\w-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Option:
    """One answer on offer, and why it is right or wrong."""

    letter: str
    text: str
    why: str


@dataclass(frozen=True, repr=False)
class Question:
    """A multiple-choice question. Choosing an option opens its verdict and its explanation."""

    text: str
    options: tuple[Option, ...]
    answer: str

    def __repr__(self) -> str:
        return "\n".join([self.text, *(f"({each.letter}) {each.text}" for each in self.options)])

    def _repr_html_(self) -> str:
        question = f"<p>{to_html(self.text)} <em>Decide first, then open your choice.</em></p>"
        boxes = "\n".join(map(self._box, self.options))
        return f'<div class="coursekit-question">\n{question}\n{boxes}\n</div>'

    def _box(self, option: Option) -> str:
        verdict = "✓ Correct." if option.letter == self.answer else "✗ Not this one."
        return folded(
            f"<strong>({option.letter})</strong> {to_html(option.text)}",
            f"<strong>{verdict}</strong> {to_html(option.why)}",
        )


def ask(question_id: str) -> Question:
    """A question from the course's `questions` folder, such as "offsets-q1".

    Make it the last line of a cell. The answer stays hidden until the reader opens an option.

    >>> ck.ask("start-q1").options[0].letter
    'a'
    """
    known: list[str] = []
    for course in courses():
        # Only the file that holds the question is parsed, so a slip in another breaks nothing.
        ids = {path: _HEADER.findall(_text(path)) for path in _files(course)}
        holders = [path for path in ids if question_id in ids[path]]
        if len(holders) > 1:
            files = listing(path.name for path in holders)
            raise InputError(f"The question {question_id!r} is in {files}. Give each its own id.")
        if holders and question_id in (questions := read_questions(holders[0])):
            return questions[question_id]
        known += [name for names in ids.values() for name in names if name != question_id]
    raise unknown("question", question_id, dict.fromkeys(known))


def read_questions(path: Path) -> dict[str, Question]:
    """Every question in one file, by id."""
    try:
        content = tomllib.loads(_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. "
            "Put text in single quotes, and type ’ for an apostrophe inside them."
        ) from None
    if content.pop("version", None) != _VERSION:
        raise InputError(
            f"{path.name} must start with the line `version = {_VERSION}`. "
            "If it names a later version, upgrade coursekit."
        )
    return {name: _question(entry, f"{path.name}, [{name}]") for name, entry in content.items()}


def _files(course: Path) -> list[Path]:
    return sorted((course / "questions").glob("[!.]*.toml"))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not saved as UTF-8. Save it again as that.") from None


def _question(entry: Any, where: str) -> Question:
    _require_fields(entry, {"question": str, "answer": str, "options": dict}, where)
    options = []
    for letter, option in entry["options"].items():
        if not re.fullmatch("[a-z]", letter):
            raise InputError(f"{where}: name each option by one small letter, not {letter!r}.")
        _require_fields(option, {"text": str, "why": str}, f"{where}, option {letter}")
        options.append(Option(letter, **option))
    if len(options) < 2:
        raise InputError(f"{where} needs at least two options.")
    if entry["answer"] not in entry["options"]:
        letters = listing(entry["options"], last="or")
        raise InputError(f"{where}: the answer is {entry['answer']!r}, and must be {letters}.")
    return Question(entry["question"], tuple(options), entry["answer"])


def _require_fields(entry: object, fields: dict[str, type], where: str) -> None:
    given = entry if isinstance(entry, dict) else {}
    for name in given:
        if name not in fields:
            raise InputError(f"{where}: {unknown('field', name, fields)}")
    for name, kind in fields.items():
        if not isinstance(given.get(name), kind) or not given[name]:
            form = "'...'" if kind is str else "{ text = '...', why = '...' }"
            field = name if kind is str else f"{name}.a"
            raise InputError(f"{where} needs {field} = {form}.")
