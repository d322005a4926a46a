"""A solution's cells, divided among its questions."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from coursekit.course.practice import generate, keys
from coursekit.errors import InputError

_READER = re.compile(r"ck\.read|(?:pd|pandas)\.read_\w+")


@dataclass
class Cell:
    kind: str
    source: str
    is_kept: bool  # students see it
    call: ast.Call | None  # its `ck.exercise` call
    original: Mapping[str, Any]
    question: str | None = None  # none for the introduction


@dataclass
class Question:
    name: str
    call: ast.Call
    cells: list[int] = field(default_factory=list)  # by position in the set


def cells_of(notebook: generate.Notebook, file_name: str) -> list[Cell]:
    """The cells as far as `ck.progress`. What follows it belongs to the lesson."""
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        kind, source = cell["cell_type"], generate.as_problem_set(cell["source"])
        if kind == "code" and source.startswith("ck.progress("):
            break
        with generate.failure_named(f"{file_name}, cell {number}"):
            calls = generate.exercise_calls(source) if kind == "code" else []
        if len(calls) > 1:
            raise InputError(f"{file_name}, cell {number}: give each ck.exercise its own cell.")
        is_kept = not calls and "solution" not in cell["metadata"].get("tags", [])
        cells.append(Cell(kind, source, is_kept, calls[0] if calls else None, cell))
    return cells


def divide(cells: list[Cell]) -> dict[str, Question]:
    """Give each cell its question, which runs from its text to the end of its solution."""
    ends = [
        (number, cell.call)
        for number, cell in enumerate(cells)
        if cell.call and not keys.is_in_lesson(ast.literal_eval(cell.call.args[0]))
    ]
    questions = {}
    start = _first_question(cells[: ends[0][0]])
    for end, call in ends:
        # A solution's cells after the call stay with it, unless they are the next one's working.
        following = range(end + 1, len(cells))
        stop = next((n for n in following if cells[n].is_kept or cells[n].call), len(cells))
        name = ast.literal_eval(call.args[0])
        questions[name] = Question(name, call, list(range(start, stop)))
        for number in questions[name].cells:
            cells[number].question = name
        start = stop
    return questions


def _first_question(cells: list[Cell]) -> int:
    """Where the introduction ends: at the last heading, or else at the last text."""
    text = [n for n, cell in enumerate(cells) if cell.kind == "markdown" and cell.is_kept]
    headings = [n for n in text if re.search("^##", cells[n].source, re.MULTILINE)]
    return (headings or text or [len(cells)])[-1]


def load_instead_of_reading(cells: list[Cell]) -> dict[str, str]:
    """Turn each call that reads a file into `ck.load`, since students will not have the file.

    Returns the calls, by the name that now loads each one's table.
    """
    calls: dict[str, str] = {}
    for cell in cells:
        for node in ast.walk(ast.parse(cell.source if cell.kind == "code" else "")):
            if isinstance(node, ast.Call) and _READER.fullmatch(ast.unparse(node.func)):
                text = ast.get_source_segment(cell.source, node) or ""
                if text not in calls.values():
                    calls[_table_name(node, calls)] = text
    for cell in cells:
        for name, text in calls.items():
            cell.source = cell.source.replace(text, f'ck.load("{name}")')
    return calls


def _table_name(call: ast.Call, taken: Mapping[str, str]) -> str:
    constants = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
    files = [text for text in constants if re.fullmatch(r".+\.\w{2,8}", str(text))]
    name = re.sub(r"\W", "_", PurePath(str(files[0])).stem) if files else "table"
    return name if name not in taken else f"{name}_{len(taken) + 1}"
