"""From solutions/NAME.ipynb, make the student's copy and the key."""

import ast
import contextlib
import hashlib
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat

from coursekit.course.practice import authoring, keys, student
from coursekit.course.practice.authoring import Exercise
from coursekit.course.practice.lookup import choose_lesson
from coursekit.course.publish.folders import read_notebook
from coursekit.course.unpack import is_new_version
from coursekit.errors import InputError
from coursekit.writing import write_file

Notebook = dict[str, Any]
WRITE_HERE = "*Double-click here and write your answer.*"
_PROMPTS = {
    "number": "a number",
    "table": "your numbers",
    "model": "a fitted model",
    "choice": "a letter in quotes",
}


def find_lesson(name: object, folder: Path, suffix: str) -> Path:
    """The file for a lesson given as "10_doctors", "doctors" or 10."""
    return choose_lesson(name, sorted(folder.glob(f"*{suffix}")))


def run(path: Path) -> tuple[dict[str, Exercise], dict[str, student.Feedback]]:
    """Run a notebook in this process: the exercises that it defines, and its checks' verdicts."""
    import matplotlib.pyplot as plt

    cells = read_notebook(path)["cells"]
    with running_in(path.parent) as scope:
        for number, cell in enumerate(cells, 1):
            if cell["cell_type"] == "code":
                with failure_named(f"{path.name}, cell {number}") as place:
                    exec(compile(_source(cell), place, "exec"), scope)
                plt.close("all")
        return dict(authoring.defined), dict(student.latest)


@contextlib.contextmanager
def running_in(folder: Path) -> Iterator[dict[str, Any]]:
    """A fresh scope for a notebook's code, whose output is dropped and exercises are forgotten."""
    import matplotlib.pyplot as plt

    plt.switch_backend("Agg")
    states: list[dict[str, Any]] = [authoring.defined, keys.live, student.latest]
    for state in states:
        state.clear()
    try:
        with (
            contextlib.chdir(folder),
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
            yield {"__name__": "__main__", "display": lambda *_, **__: None}
    finally:
        plt.close("all")
        for state in states:
            state.clear()


@contextlib.contextmanager
def failure_named(place: str) -> Iterator[str]:
    """Report any error in a notebook's code as a fault of the notebook, at that place."""
    try:
        yield place
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        is_magic = isinstance(error, SyntaxError) and re.match(r"\s*[%!]", error.text or "")
        advice = "\nUse plain Python, with no % or ! commands." if is_magic else ""
        raise InputError(f"{place} failed. {kind}{error}{advice}") from error


def student_copy(solution: Notebook, exercises: dict[str, Exercise]) -> Notebook:
    prefix = _prefix([*exercises])
    cells: list[tuple[str, str]] = []
    question_start, seen = 0, []
    for cell in solution["cells"]:
        kind, source = cell["cell_type"], _source(cell)
        calls = exercise_calls(source) if kind == "code" else []
        for call in calls:
            seen.append(ast.literal_eval(call.args[0]))
            if not keys.is_in_lesson(seen[-1]):
                cells += _answer_cells(call, exercises[seen[-1]], cells[question_start:])
                question_start = len(cells)
        if not calls and "solution" not in cell["metadata"].get("tags", []):
            cells.append((kind, as_problem_set(source)))
    if seen != [*exercises]:
        raise InputError(f"Each id needs one ck.exercise(...) call of its own. Found: {seen}.")
    if ("code", f'ck.progress("{prefix}")') not in cells[question_start:]:
        raise InputError(f'End the set with a cell that holds only ck.progress("{prefix}").')
    built = [new_cell(f"cell-{number}", *cell) for number, cell in enumerate(cells, 1)]
    return new_notebook(built, {"generated": _digest(built)})


def as_problem_set(source: str) -> str:
    """A cell's text, with the title that a solution has for a student."""
    return re.sub(r"^# Solutions (?=\d+:)", "# Problem set ", source)


def new_notebook(cells: list[dict[str, Any]], about: dict[str, Any]) -> Notebook:
    metadata = {
        "coursekit": about,
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def generate(solution: Path) -> str:
    """Write whichever of a set's two files is out of date, and say what was done."""
    course = solution.resolve().parents[1]
    exercises, _ = run(solution.resolve())
    if unhinted := [name for name, exercise in exercises.items() if not exercise.key["hints"]]:
        raise InputError(f"{unhinted[0]}: a problem set's exercise needs hints=.")
    notebook = student_copy(read_notebook(solution), exercises)
    copy = course / "exercises" / solution.name
    prefix = _prefix([*exercises])
    _require_own_prefix(solution, prefix)
    key_file = keys.key_path(prefix, course)
    fresh = {}
    key_text = keys.to_json({name: exercise.key for name, exercise in exercises.items()})
    if not _holds(key_file, key_text):
        fresh[key_file] = key_text
    if copy.exists() and _is_edited(copy):
        raise InputError(
            f"exercises/{copy.name} has been worked in, so this set was left as it is. "
            "Rename or move that file to get a fresh copy."
        )
    if not copy.exists() or read_notebook(copy) != notebook:
        fresh[copy] = nbformat.writes(nbformat.from_dict(notebook)) + "\n"
    for path, text in fresh.items():
        write_file(path, text, overwrite=True, make_folders=True)
    written = " and ".join(path.relative_to(course).as_posix() for path in fresh)
    return f"wrote {written}" if fresh else "up to date"


def _prefix(ids: list[str]) -> str:
    """The start that a set's ids share, once they are seen to be in order."""
    in_set = [name for name in ids if not keys.is_in_lesson(name)]
    prefix = keys.prefix_of(next(iter(in_set), ""))
    if not in_set or in_set != [f"{prefix}-{n + 1}" for n in range(len(in_set))]:
        raise InputError(f"The ids must run prefix-1, prefix-2, ... and are {in_set}.")
    for name in ids:
        if keys.prefix_of(name) != prefix:
            raise InputError(f"{name} must start with {prefix}-, like the set's other ids.")
    return prefix


def _require_own_prefix(solution: Path, prefix: str) -> None:
    """Two sets would share one key file, and the later would replace the other's answers."""
    # As the notebook's JSON spells it, so that a damaged neighbour is no obstacle.
    ending = json.dumps(f'ck.progress("{prefix}")').encode()
    for other in sorted(solution.parent.glob("[!.]*.ipynb")):
        if (
            other.name != solution.name
            and not is_new_version(other)
            and ending in other.read_bytes()
        ):
            raise InputError(
                f"solutions/{other.name} also has ids that start with {prefix}-. Give one of the "
                "two sets another prefix, or move it out of the solutions folder."
            )


def _holds(key_file: Path, key_text: str) -> bool:
    try:
        return keys.same(json.loads(key_file.read_bytes()), json.loads(key_text))
    except (FileNotFoundError, ValueError):
        return False


def _source(cell: dict[str, Any]) -> str:
    return "".join(cell["source"])


def exercise_calls(source: str) -> list[ast.Call]:
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func) == "ck.exercise"]


def _answer_cells(
    call: ast.Call, exercise: Exercise, question: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    name, kind = ast.literal_eval(call.args[0]), exercise.key["kind"]
    stuck = f'For a hint, run ck.hint("{name}").'
    if kind == "written":
        return [
            ("code", f"# Room for any code that you need. {stuck}"),
            ("markdown", WRITE_HERE),
        ]
    variable = _variable(call, kind)
    for cell_type, source in question:
        if cell_type == "code" and re.search(rf"^{variable}\s*=[^=]", source, re.MULTILINE):
            raise InputError(f'{name}: the cell that sets {variable} needs the tag "solution".')
    if kind == "choice":
        offered = re.findall(
            r"^- \*\*\((\w)\)\*\*", "\n".join(s for _, s in question), re.MULTILINE
        )
        if offered != [*exercise.key["options"]]:
            raise InputError(f'{name}: list each option in the question, as "- **(a)** ...".')
    return [("code", answer_cell(call, kind, stuck))]


def answer_cell(call: ast.Call, kind: str, advice: str) -> str:
    """The code that takes the place of a checked exercise's `ck.exercise` call."""
    name, variable = ast.literal_eval(call.args[0]), _variable(call, kind)
    prompt = f"# Replace ... with {_PROMPTS[kind]}. {advice}"
    return f'{prompt}\n{variable} = ...\n\nck.check("{name}", {variable})'


def _variable(call: ast.Call, kind: str) -> str:
    if isinstance(call.args[1], ast.Name):
        return call.args[1].id
    return "choice" if kind == "choice" else "answer"


def new_cell(cell_id: str, kind: str, source: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "id": cell_id, "metadata": {}}
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return cell | unrun | {"source": source}


def _digest(cells: list[dict[str, Any]]) -> str:
    content = [[cell["cell_type"], _source(cell), cell.get("outputs", [])] for cell in cells]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _is_edited(path: Path) -> bool:
    try:
        notebook = read_notebook(path)
        return bool(notebook["metadata"]["coursekit"]["generated"] != _digest(notebook["cells"]))
    except (ValueError, KeyError, TypeError):
        return True
