"""A solution as a student reads it: the working, without the calls that define the exercises."""

import ast
from itertools import takewhile

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from coursekit.course.practice import keys
from coursekit.course.publish.pages.calls import calls, first_argument, statements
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
    needed: set[str] = set()  # the names that the cells further down use
    for place, cell in reversed([*enumerate(cells)]):
        if not calls(cell, "exercise"):
            for statement in reversed(statements(cell)):
                needed = _needed_before(statement, needed)
            shown.append(cell)
        else:
            code, needed = _needed_code(cell, needed)
            outputs = [output for output in cell.outputs if not _is_a_verdict(output)]
            for call in reversed(calls(cell, "exercise")):
                shown += _answer_in_words(first_argument(call))
            shown += [new_code_cell(code, outputs=outputs)] if code else []
        for name in _starting_at(place, cells):
            shown.append(new_markdown_cell(f'<div id="{name}"></div>'))
    return shown[::-1]


def _starting_at(place: int, cells: list[NotebookNode]) -> list[str]:
    """The exercises whose working starts in this cell."""

    def is_working(cell: NotebookNode) -> bool:
        return is_private(cell) and not calls(cell, "exercise")

    if place and is_working(cells[place - 1]):
        return []
    end = place + len([*takewhile(is_working, cells[place:])])
    defining = cells[end : end + 1]
    return [first_argument(call) for cell in defining for call in calls(cell, "exercise")]


def _needed_code(cell: NotebookNode, needed: set[str]) -> tuple[str, set[str]]:
    """Much of the code beside a `ck.exercise` call makes wrong answers. This is the rest of it."""
    lines, defining, kept = cell.source.split("\n"), calls(cell, "exercise"), []
    for statement in reversed(statements(cell)):
        first, last = statement.lineno, statement.end_lineno or statement.lineno
        if inside := [call for call in defining if first <= call.lineno <= last]:
            for answer in (call.args[1] for call in inside if len(call.args) > 1):
                needed = needed | _names(answer, ast.Load)
                if not isinstance(answer, ast.Name | ast.Constant):
                    kept.append(ast.get_source_segment(cell.source, answer) or "")
        elif isinstance(statement, ast.Expr) or needed & _changed_by(statement):
            while first > 1 and lines[first - 2].startswith("#"):
                first -= 1
            kept.append("\n".join(lines[first - 1 : last]))
            needed = _needed_before(statement, needed)
    return "\n".join(kept[::-1]), needed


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


def _needed_before(statement: ast.stmt, needed: set[str]) -> set[str]:
    used = _names(statement, ast.Load)
    if isinstance(statement, ast.Assign):
        return needed - _names(statement, ast.Store) | used
    if isinstance(statement, ast.For):
        return (needed | used) - _names(statement.target, ast.Store)
    return needed | used


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that it sets, defines or imports, or of which it sets a part."""
    changed = _names(statement, ast.Store)
    for node in ast.walk(statement):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                changed.add(name)
            case ast.alias(name, asname):
                changed.add(asname or name.partition(".")[0])
            case ast.Subscript(whole, ctx=ast.Store()) | ast.Attribute(whole, ctx=ast.Store()):
                changed |= _names(whole, ast.Load)
    return changed


def _names(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """The variables that it reads or sets, other than a comprehension's or a function's own."""
    if isinstance(code, ast.Name):
        return {code.id} if isinstance(code.ctx, use) else set()
    found = {name for part in ast.iter_child_nodes(code) for name in _names(part, use)}
    for loop in getattr(code, "generators", []):
        found -= _names(loop.target, ast.Store)
    return set() if isinstance(code, ast.FunctionDef) and use is ast.Store else found
