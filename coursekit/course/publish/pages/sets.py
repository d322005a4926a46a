"""Problem sets as a student first meets them: the given cells' outputs, and nobody's answers."""

import ast
import re
import tempfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from coursekit.course.practice import generate
from coursekit.course.practice.lookup import COURSE
from coursekit.course.publish.folders import read_notebook
from coursekit.course.publish.pages.calls import calls, only_call, statements
from coursekit.course.publish.refresh import rerun
from coursekit.errors import InputError
from coursekit.writing import write_file

_ID_IN_A_BLANK = re.compile(r"""ck\.(?:check|hint)\(\s*["']([\w-]+)""")
# One kernel runs every set, which saves a few seconds on each.
_FRESH_START = """%reset -f
import matplotlib, os, pandas
matplotlib.rcdefaults()
pandas.reset_option("^display\\\\.(max|min|prec|float|width)")
os.chdir({folder!r})
%matplotlib inline
%reset -f"""


def exercise_in(cell: NotebookNode) -> str | None:
    """The id of the exercise, if this is the cell in which it is answered."""
    found = _ID_IN_A_BLANK.search(cell.source) if cell.cell_type == "code" else None
    return found[1] if found else None


def is_blank(cell: NotebookNode) -> bool:
    """Whether a cell for an answer still waits for one."""
    nodes = [node for statement in statements(cell) for node in ast.walk(statement)]
    has_dots = any(isinstance(node, ast.Constant) and node.value is ... for node in nodes)
    replies = (output.get("data", {}).get("text/plain", "") for output in cell.outputs)
    is_marked = any(reply.startswith(("✓", "✗", "≈", "?")) for reply in replies)
    return (has_dots or not re.sub(r"#.*|\s", "", cell.source)) and not is_marked


def unworked(path: Path, course: Path) -> NotebookNode | None:
    """The set as it was before anyone worked in it. None if it is as it was.

    An answer can be typed into any cell, so a worked set is not cleaned, but made again.
    """
    saved, solution = read_notebook(path), course / "solutions" / path.name
    mark = _mark_of(saved)
    if mark and solution.is_file():
        if not generate._is_edited(path):
            return None
        fresh = generate.student_copy(read_notebook(solution), generate.run(solution)[0])
        return nbformat.from_dict(fresh)
    if not _shows_work(saved):  # an instructor's own, or a handout, whose links were changed
        return None
    if mark and (installed := COURSE / "exercises" / path.name).is_file():
        original = read_notebook(installed)
        if _mark_of(original) == mark and not _shows_work(original):
            return original
    raise InputError("It has been worked in, and there is no solution to make it again from.")


def _mark_of(notebook: NotebookNode) -> str | None:
    """What `coursekit exercises` stamps on a set, to know its edition."""
    return notebook.metadata.get("coursekit", {}).get("generated")


def _shows_work(notebook: NotebookNode) -> bool:
    for cell, following in zip(notebook.cells, [*notebook.cells[1:], None], strict=False):
        if cell.get("outputs") or cell.get("execution_count"):
            return True
        if exercise_in(cell) and not is_blank(cell):
            return True
        is_written = exercise_in(cell) and not calls(cell, "check")
        if is_written and following and following.source.strip() != generate.WRITE_HERE:
            return True
    return False


def run_given_cells(sets: dict[Path, NotebookNode]) -> dict[Path, str]:
    """Give the sets' own cells their outputs. Returns the error of each set in which one failed.

    The outputs saved in a solution will not do: its working may have added the answer to a table.
    """
    given = {path: [*filter(_is_given, notebook.cells)] for path, notebook in sets.items()}
    sources = []
    for path, cells in given.items():
        if cells:
            sources += [_FRESH_START.format(folder=str(path.parent)), *(c.source for c in cells)]
    outputs = iter(_outputs_of(sources) if sources else [])
    errors: dict[Path, str] = {}
    for path, cells in given.items():
        if cells:
            next(outputs)
        for cell in cells:
            shown = next(outputs)
            cell.outputs = [output for output in shown if output.output_type != "error"]
            for error in (output for output in shown if output.output_type == "error"):
                errors.setdefault(path, f"{error.ename}: {error.evalue}")
    return errors


def borrow_opening_outputs(notebook: NotebookNode, solution: Path) -> None:
    """For a set that cannot run here: the solution's outputs, up to its first line of working."""
    worked = read_notebook(solution).cells if solution.is_file() else []
    code = (
        [cell for cell in cells if cell.cell_type == "code"] for cells in (notebook.cells, worked)
    )
    for cell, same in zip(*code, strict=False):
        if cell.source != same.source:
            break
        cell.outputs = same.outputs


def _is_given(cell: NotebookNode) -> bool:
    is_about_the_student = exercise_in(cell) or calls(cell, "progress")
    return cell.cell_type == "code" and not (is_about_the_student or only_call(cell, "flashcards"))


def _outputs_of(sources: list[str]) -> list[list[NotebookNode]]:
    cells = [new_code_cell(source, metadata={"tags": ["raises-exception"]}) for source in sources]
    with tempfile.TemporaryDirectory() as scratch:
        path = write_file(Path(scratch, "sets.ipynb"), nbformat.writes(new_notebook(cells=cells)))
        rerun(path)
        return [cell.outputs for cell in read_notebook(path).cells]
