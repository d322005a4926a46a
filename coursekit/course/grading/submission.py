"""What one handed-in notebook holds. It is read as data, and none of it is trusted or run."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from coursekit.course.grading import answers
from coursekit.course.grading.collecting import File
from coursekit.course.practice.generate import Notebook

Json = dict[str, Any]
_MOST_CELLS = 5000
_LONGEST_TEXT = 20_000
_LONGEST_OUTPUT = 3_000
_LARGEST_PICTURE = 4 * 2**20  # in base64, which is a photograph of a page
_MOST_PIECES = 60
_MOST_PICTURES = 6


class UnusableError(Exception):
    """A file that cannot be marked. The message finishes a sentence that starts with its name."""


@dataclass(frozen=True)
class Piece:
    """A part of a written answer: "text", "code", "output", or a picture's media type."""

    kind: str
    content: str


@dataclass
class Submission:
    file: str
    copy: str
    records: dict[str, Json] = field(default_factory=dict)  # by exercise: the one that counts
    written: dict[str, list[Piece]] = field(default_factory=dict)
    unrun: list[str] = field(default_factory=list)  # typed in, with no answer recorded
    edited: list[str] = field(default_factory=list)  # changed after the answer was recorded
    other_copies: set[str] = field(default_factory=set)  # whose recorded answers are in it
    has_outputs: bool = False

    @property
    def last_recorded(self) -> float:
        return max((record["time"] for record in self.records.values()), default=0.0)


@dataclass(frozen=True)
class Opened:
    """A notebook's cells, and the code of the personal copy that it says it is."""

    cells: list[Json]
    copy: str


def open_notebook(file: File, first_cells: Mapping[str, str]) -> Opened:
    """`first_cells` has each copy's code by the digest of its first cell."""
    if file.problem:
        raise UnusableError(file.problem)
    if not file.content.strip():
        raise UnusableError("is empty")
    try:
        notebook = json.loads(file.content)
    except (ValueError, RecursionError):
        is_named_so = ".ipynb" in file.name.rpartition("/")[2].lower()
        problem = "is damaged, and cannot be read as a notebook"
        raise UnusableError(problem if is_named_so else "is not a notebook") from None
    cells = _part(notebook, "cells", list)
    if not cells:
        raise UnusableError("is not a notebook, or has no cells")
    if len(cells) > _MOST_CELLS:
        raise UnusableError(f"has {len(cells):,} cells, and the limit is {_MOST_CELLS:,}")
    cells = [cell for cell in cells if isinstance(cell, dict)]
    # Some editors drop a notebook's metadata, so its first cell and its answers can name it too.
    stated = _part(_part(_part(notebook, "metadata", dict), "coursekit", dict), "copy", str)
    by_data = (first_cells.get(answers.source_digest(_text(cell, "source"))) for cell in cells)
    by_answers = Counter(record["copy"] for cell in cells for record in _records(cell))
    codes = set(first_cells.values())
    for claims in ([stated], by_data, (code for code, _ in by_answers.most_common())):
        if copy := next((code for code in claims if code in codes), None):
            return Opened(cells, copy)
    if stated or by_answers:
        raise UnusableError("is a personal notebook of another assignment")
    raise UnusableError("is not one of the personal notebooks; it may be the practice copy")


def read_submission(name: str, opened: Opened, given: Notebook, written: set[str]) -> Submission:
    """`given` is the notebook as it was handed out, and `written` its written exercises."""
    submission = Submission(name, opened.copy)
    by_id = {cell["id"]: cell for cell in given["cells"]}
    given_sources = Counter(cell["source"] for cell in given["cells"])
    # For an editor that gives the cells new ids. Code is no landmark: a student may type the same.
    by_source = {
        cell["source"]: cell
        for cell in given["cells"]
        if cell["cell_type"] == "markdown" and given_sources[cell["source"]] == 1
    }
    pieces: dict[str, list[Piece]] = defaultdict(list)
    typed, sources, question = set(), {}, None
    for cell in opened.cells:
        source = _text(cell, "source")
        # A cell that the student added belongs to the question above it.
        if known := by_id.get(_part(cell, "id", str)) or by_source.get(source):
            question = _about(known).get("question", question)
        is_own = source not in given_sources
        submission.has_outputs |= bool(_part(cell, "outputs", list))
        if is_own and question in written and cell.get("id") != "progress":
            pieces[question] += _pieces(cell, source)
        if is_own and cell.get("cell_type") == "code":
            typed.update(re.findall(r"""ck\.check\(\s*["']([\w-]+)""", source))
        for record in _records(cell):
            if record["copy"] != opened.copy:
                submission.other_copies.add(record["copy"])
            elif _counts_over(record, submission.records.get(record["exercise"])):
                submission.records[record["exercise"]] = record
                sources[record["exercise"]] = answers.source_digest(source)
    asked = dict.fromkeys(_about(cell).get("question", "") for cell in given["cells"])
    submission.records = {n: record for n, record in submission.records.items() if n in asked}
    submission.written = {name: _within_limits(found) for name, found in pieces.items() if found}
    submission.unrun = [n for n in asked if n in typed - written - submission.records.keys()]
    submission.edited = [
        name
        for name, record in submission.records.items()
        if record.get("source", sources[name]) != sources[name]
    ]
    return submission


def _about(given_cell: Json) -> Json:
    return dict(given_cell["metadata"].get("coursekit", {}))


def _counts_over(record: Json, other: Json | None) -> bool:
    """The last answer counts, and one of the wrong form does not displace one of the right form."""
    if other is None:
        return True
    return ("answer" in record, record["time"]) >= ("answer" in other, other["time"])


def _records(cell: Json) -> Iterator[Json]:
    for output in _part(cell, "outputs", list):
        record = _part(_part(output, "data", dict), answers.MEDIA_TYPE, dict)
        if _part(record, "copy", str) and _part(record, "exercise", str):
            time = record.get("time")
            is_a_time = isinstance(time, int | float) and abs(time) < math.inf
            yield record | {"time": time if is_a_time else 0}


def _pieces(cell: Json, source: str) -> Iterator[Piece]:
    is_code = cell.get("cell_type") == "code"
    if source.strip():
        yield Piece("code" if is_code else "text", _shortened(source, _LONGEST_TEXT))
    for attachment in _part(cell, "attachments", dict).values():
        yield _picture(attachment) or Piece("output", "[An attachment: see the notebook.]")
    for output in _part(cell, "outputs", list):
        forms = _part(output, "data", dict)
        text = _text(forms, "text/plain") or _text(output, "text") or _text(output, "evalue")
        if picture := _picture(forms):
            yield picture
        elif text.strip():
            yield Piece("output", _shortened(text, _LONGEST_OUTPUT))


def _picture(forms: object) -> Piece | None:
    for media_type in ("image/png", "image/jpeg"):
        encoded = "".join(_text(forms, media_type).split())
        if len(encoded) > _LARGEST_PICTURE:
            return Piece("output", "[A very large picture: see the notebook.]")
        if re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", encoded):
            return Piece(media_type, encoded)
    return None


def _within_limits(pieces: list[Piece]) -> list[Piece]:
    """The text is what is marked, so it is the last to be left out."""
    pictures = [n for n, piece in enumerate(pieces) if piece.kind.startswith("image/")]
    allowed = set(range(len(pieces))).difference(pictures[_MOST_PICTURES:])
    kept = sorted(sorted(allowed, key=lambda n: (pieces[n].kind != "text", n))[:_MOST_PIECES])
    more = (
        [Piece("output", "[There is more: see the notebook.]")] if len(kept) < len(pieces) else []
    )
    return [pieces[n] for n in kept] + more


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}\n[Cut short: see the notebook.]"


def _part(holder: object, name: str, kind: type) -> Any:
    """A field, or an empty value of its kind if it is missing or is something else."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else kind()


def _text(holder: object, name: str) -> str:
    """Text, which a notebook may store whole or as a list of lines."""
    lines = _part(holder, name, list)
    text = _part(holder, name, str) or "".join(line for line in lines if isinstance(line, str))
    return text.encode(errors="replace").decode()  # JSON allows half of a surrogate pair
