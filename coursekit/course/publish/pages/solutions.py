"""A solution as a student reads it: the working, without the calls that define the exercises."""

import ast
import contextlib
from itertools import takewhile

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from coursekit.course.practice import keys
from coursekit.course.practice.steps import Place, Step, dependencies, steps_of
from coursekit.course.publish.pages.calls import calls, first_argument
from coursekit.errors import InputError


def exercises_in(notebook: NotebookNode) -> list[str]:
    """The ids that a solution defines."""
    return [first_argument(call) for cell in notebook.cells for call in calls(cell, "exercise")]


def is_private(cell: NotebookNode) -> bool:
    """Whether it is left out of the student's copy."""
    return "solution" in cell.metadata.get("tags", []) or bool(calls(cell, "exercise"))


def working(cells: list[NotebookNode]) -> list[NotebookNode]:
    """The cells to show. Each exercise's id is an anchor at the start of its working."""
    shown: list[NotebookNode] = []
    needed = _needed_steps(cells)
    for place, cell in enumerate(cells):
        for name in _starting_at(place, cells):
            shown.append(new_markdown_cell(f'<div id="{name}"></div>'))
        if not calls(cell, "exercise"):
            shown.append(cell)
            continue
        outputs = [output for output in cell.outputs if not _is_a_verdict(output)]
        if code := _needed_code(cell, [index for number, index in needed if number == place]):
            shown.append(new_code_cell(code, outputs=outputs))
        for call in calls(cell, "exercise"):
            shown += _answer_in_words(first_argument(call))
    return shown


def _starting_at(place: int, cells: list[NotebookNode]) -> list[str]:
    """The exercises whose working starts in this cell."""

    def is_working(cell: NotebookNode) -> bool:
        return is_private(cell) and not calls(cell, "exercise")

    if place and is_working(cells[place - 1]):
        return []
    end = place + len([*takewhile(is_working, cells[place:])])
    defining = cells[end : end + 1]
    return [first_argument(call) for cell in defining for call in calls(cell, "exercise")]


def _needed_steps(cells: list[NotebookNode]) -> list[Place]:
    """Much of the code beside a `ck.exercise` call makes wrong answers. This is the rest of it."""
    steps: dict[Place, Step] = {}
    wanted = []
    for number, cell in enumerate(cells):
        defining = calls(cell, "exercise")
        for index, step in enumerate(_steps_in(cell)):
            answers = _answers_in(step, defining)
            # Of an exercise's call, only the answer counts as used.
            used = ast.unparse(ast.Tuple(answers or []))
            steps[number, index] = step if answers is None else steps_of(used)[0]
            if not defining or answers is not None or isinstance(step.node, ast.Expr):
                wanted.append((number, index))
    needs = dependencies(steps)
    return sorted({needed for place in wanted for needed in needs[place]})


def _steps_in(cell: NotebookNode) -> list[Step]:
    with contextlib.suppress(SyntaxError):  # a magic
        return steps_of(cell.source if cell.cell_type == "code" else "")
    return []


def _answers_in(step: Step, defining: list[ast.Call]) -> list[ast.expr] | None:
    """The answers of the exercises that a statement defines, or None if it defines none."""
    first, last = step.node.lineno, step.node.end_lineno or step.node.lineno
    inside = [call for call in defining if first <= call.lineno <= last]
    return [call.args[1] for call in inside if len(call.args) > 1] if inside else None


def _needed_code(cell: NotebookNode, indices: list[int]) -> str:
    lines, defining, kept = cell.source.split("\n"), calls(cell, "exercise"), []
    for step in (steps_of(cell.source)[index] for index in indices):
        if (answers := _answers_in(step, defining)) is not None:
            worked = (each for each in answers if not isinstance(each, ast.Name | ast.Constant))
            kept += [ast.get_source_segment(cell.source, each) or "" for each in worked]
            continue
        first = step.node.lineno
        while first > 1 and lines[first - 2].startswith("#"):
            first -= 1
        kept.append("\n".join(lines[first - 1 : step.node.end_lineno]))
    return "\n".join(kept)


def _is_a_verdict(output: NotebookNode) -> bool:
    return output.get("data", {}).get("text/plain", "").startswith(("✓", "✎"))


def _answer_in_words(name: str) -> list[NotebookNode]:
    """A line in a lesson has no written solution, so its key gives the result."""
    try:
        key = keys.find_key(name)
    except InputError:
        return []
    if not keys.is_in_lesson(name) or key["kind"] != "number":
        return []
    number = key["answer"][0][0]
    shown = f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"
    text = f"**Answer: {shown.replace('-', '−')}.** {key.get('meaning', '')}"
    return [new_markdown_cell(text)]
