"""The notebook that a student gets, and its worked twin, which stays with the instructor."""

import base64
import copy
import json
import mimetypes
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from coursekit.course import links
from coursekit.course.grading import answers, packing, wording
from coursekit.course.grading.roster import Student
from coursekit.course.grading.template import Template
from coursekit.course.grading.versions import Version
from coursekit.course.practice import generate, keys
from coursekit.errors import InputError, listing, plural

Cell = dict[str, Any]
ROOM_FOR_CODE = "# Room for any code that you need."
_IMPORT = re.compile(r"^import coursekit as ck$\n*", re.MULTILINE)
_HOW_IT_WORKS = """\
- **Run the next cell first**, and again whenever you restart the kernel.
- Running a cell with `ck.check` records your answer in its output. It does not say whether you \
are right, and there are no hints. Your last answer is the one that counts.
- Give numbers unrounded, or to at least three significant figures unless a question says otherwise.
- Write each written answer under its question. You may add cells.
- At the end, **save the notebook with its outputs** and hand in this one file."""
_ABOUT_THE_DATA = """\
**Your data are your own, and partly simulated.** In {tables}, events have been removed at random, \
so do not quote these data as real. Results that the text or a lesson quotes are from the original \
data, and yours will differ. A multiple-choice question that quotes or shows results is about the \
original data, unless it says otherwise."""
_OWN_DATA = "*This question is about your own data.*"
_ALREADY_RUN = "*The question is about this output, from the original data. You need not run it.*"
_OWN_FIGURES = "*Any total or result quoted here is from the original data. Work from your own.*"


@dataclass(frozen=True)
class Notebooks:
    student: generate.Notebook
    worked: generate.Notebook


def personal_notebooks(
    template: Template, version: Version, student: Student, copy_code: str
) -> Notebooks:
    tables = {name: template.tables[name] for name in template.files} | dict(version.draw.tables)
    packed = {
        name: packing.pack_table(table, None if name in template.files else template.tables[name])
        for name, table in tables.items()
    }
    forms = {name: answers.form_of(key) for name, key in version.keys.items()}
    content = {"copy": copy_code, "tables": packed}
    body = _questions(template, version)
    title = body[:1] if body[0]["source"].startswith("# ") and not question_of(body[0]) else []
    prefix = keys.prefix_of(next(iter(forms)))
    cells = [
        *title,
        _cell("about", "markdown", _about(template, student)),
        _first_cell(content | {"forms": forms}),
        *body[len(title) :],
        _cell("ending", "markdown", "## Before you hand in"),
        _cell("progress", "code", f'ck.progress("{prefix}")'),
    ]
    worked = [_first_cell(content | {"forms": {}})] + [
        _cell(f"cell-{number}", cell.kind, _true_text(template, version, number))
        for number, cell in enumerate(template.cells)
    ]
    for cell in worked[1:]:
        # A model answer's code may expect a value that only the original has. The rest can run.
        cell["metadata"]["tags"] = ["raises-exception"] if cell["cell_type"] == "code" else []
    about = {"version": 1, "copy": copy_code, "student": student.id, "set": template.path.stem}
    return Notebooks(generate.new_notebook(cells, about), generate.new_notebook(worked, {}))


def to_json(notebook: generate.Notebook) -> str:
    # Not by nbformat, whose check against the schema takes longer than all a student's fits.
    cells = [cell | {"source": cell["source"].splitlines(True)} for cell in notebook["cells"]]
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False) + "\n"


@cache
def quoted_figures(template: Template, name: str) -> list[str]:
    """Figures in a personal question that may be the original's, unless its author has said."""
    grading = template.exercises[name].grading
    if grading.quotes is not None or grading.vary or template.kind(name) == "choice":
        return []
    if not any(map(template.depends_on_the_draw, template.questions[name].cells)):
        return []
    code = "\n".join(
        cell.source for cell in template.cells if cell.kind == "code" and not cell.call
    )
    # The numbers of rows, and of patients or years, are the same for everyone.
    rows = [n for table in template.tables.values() for n in (len(table), *table.nunique())]
    figures = wording.unexplained_figures(template.text(name, "markdown", is_kept=True), code, rows)
    return figures if template.thinned else []


def _about(template: Template, student: Student) -> str:
    who = f"{student.name} ({student.id})" if student.name else student.id
    total = sum(map(template.marks, template.questions))
    marks = plural(total, "mark") if total % 1 == 0 else f"{total:g} marks"
    # In a code span, a name can be neither HTML nor maths nor a link.
    parts = [f"**Graded work for** `{who.replace('`', chr(39))}`, with {marks} in all."]
    parts[0] += " These rules replace any that the text gives for practice."
    parts.append(_HOW_IT_WORKS)
    if template.thinned:
        text = _ABOUT_THE_DATA.format(tables=_loads(template.thinned))
        if not all(template.thinned.values()):  # an author's own way of drawing
            text = text.replace("events have been removed", "values have been drawn")
        parts.append(text)
    if template.files:
        parts.append(f"You need no data file: use {_loads(template.files)}.")
    return "\n\n".join(parts)


def _loads(tables: Mapping[str, object]) -> str:
    return listing(f'`ck.load("{name}")`' for name in tables)


def _first_cell(content: packing.Packed) -> Cell:
    lines = ["# Run this cell first. It holds your data: do not change it."]
    lines += ["import coursekit as ck", "", f'ck.assignment("{packing.to_text(content)}")']
    cell = _cell("your-data", "code", "\n".join(lines))
    cell["metadata"] |= {"deletable": False, "editable": False, "jupyter": {"source_hidden": True}}
    return cell


def _questions(template: Template, version: Version) -> list[Cell]:
    cells = []
    last = max(number for each in template.questions.values() for number in each.cells)
    for number, cell in enumerate(template.cells[: last + 1]):
        name = cell.question
        if name and cell.call is template.questions[name].call:
            cells += _answer_cells(template, name)
        elif cell.is_kept:
            cells += _given_cells(template, version, number)
    return cells


def _given_cells(template: Template, version: Version, number: int) -> list[Cell]:
    cell, name = template.cells[number], template.cells[number].question
    source, cell_id = _true_text(template, version, number), f"cell-{number}"
    if cell.kind != "code":
        if name and name in version.letters:
            source = wording.with_options_moved(source, version.letters[name])
        text = _cell(cell_id, cell.kind, source, name)
        return [_standing_alone(text, cell.original.get("attachments", {}), template.path.parent)]
    # With this the only import, nothing runs on the public data if the first cell is skipped.
    source = _IMPORT.sub("", source).strip()
    code = [_cell(cell_id, "code", source, name)] if source else []
    is_fixed_choice = name and template.kind(name) == "choice" and template.is_fixed(name)
    if is_fixed_choice and template.depends_on_the_draw(number) and _outputs(template, number):
        # With the student's data, another option might be the right one.
        shown = _as_text(_cell(f"shown-{number}", "markdown", "", name), _outputs(template, number))
        return [*code, shown] if template.is_needed_later(number) else [shown]
    return code


def _true_text(template: Template, version: Version, number: int) -> str:
    cell = template.cells[number]
    if cell.kind == "code" or not cell.is_kept:
        return template.source(number, version.draw) if cell.kind == "code" else cell.source
    name = cell.question or ""
    figures = {**version.draw.figures.get(name, {}), **version.quotes.get(name, {})}
    return wording.replaced(cell.source, figures)


def _answer_cells(template: Template, name: str) -> list[Cell]:
    kind, marks = template.kind(name), template.marks(name)
    worth = f"{marks:g} mark{'' if marks == 1 else 's'}"
    notes = [_OWN_FIGURES] if quoted_figures(template, name) else []
    if kind == "choice" and name in template.recomputed and template.thinned:
        notes = [_OWN_DATA]
    cells = [_cell(f"note-{name}", "markdown", note, name) for note in notes]
    if kind == "written":
        return [
            *cells,
            _cell(f"code-{name}", "code", f"{ROOM_FOR_CODE} ({worth})", name, is_answer=True),
            _cell(f"text-{name}", "markdown", generate.WRITE_HERE, name, is_answer=True),
        ]
    source = generate.answer_cell(template.questions[name].call, kind, f"({worth})")
    return [*cells, _cell(f"code-{name}", "code", source, name, is_answer=True)]


def _cell(
    cell_id: str, kind: str, source: str, question: str | None = None, *, is_answer: bool = False
) -> Cell:
    cell = generate.new_cell(cell_id[:64], kind, source)
    if question:
        cell["metadata"]["coursekit"] = {"question": question, "is_answer": is_answer}
    return cell


def question_of(cell: Cell) -> str | None:
    return cell["metadata"].get("coursekit", {}).get("question")


def _standing_alone(cell: Cell, attachments: Mapping[str, Any], folder: Path) -> Cell:
    """With its pictures inside it and no links to files, since it may be opened anywhere."""
    attached = dict(attachments)

    def attach(match: re.Match[str]) -> str:
        picture = links.link_target(match[2], folder)
        if picture is None or not picture.is_file():
            return match[0]
        name = f"picture-{len(attached) + 1}{picture.suffix}"
        media_type = mimetypes.guess_type(picture)[0] or "image/png"
        attached[name] = {media_type: base64.b64encode(picture.read_bytes()).decode()}
        return f"{match[1]}(attachment:{name})"

    source = re.sub(r"(!\[[^]]*\])\(([^)\s]+)\)", attach, cell["source"])
    cell["source"] = links.text_with_links(source, folder, keep=lambda _: False)
    return cell | {"attachments": attached} if attached else cell


@cache
def _outputs(template: Template, number: int) -> Sequence[Mapping[str, Any]]:
    """What a cell shows with the original data."""
    saved = template.cells[number].original
    return (saved if saved["execution_count"] else _run_in_a_kernel(template)[number])["outputs"]


@cache
def _run_in_a_kernel(template: Template) -> Sequence[Mapping[str, Any]]:
    """For a solution that was saved without its outputs."""
    import nbclient
    import nbformat

    cells = [copy.deepcopy(dict(cell.original)) for cell in template.cells]
    notebook = nbformat.from_dict(generate.new_notebook(cells, {}))
    try:
        client = nbclient.NotebookClient(notebook, extra_arguments=["--log-level=ERROR"])
        client.execute(cwd=template.path.parent)
    except (nbclient.exceptions.CellExecutionError, RuntimeError, KeyError) as error:
        raise InputError(f"Run {template.path.name} and save it with its outputs.") from error
    return notebook.cells


def _as_text(cell: Cell, outputs: Sequence[Mapping[str, Any]]) -> Cell:
    parts = [_ALREADY_RUN]
    for output in outputs:
        forms = output.get("data", {"text/plain": output.get("text", "")})
        if "image/png" in forms:
            name = f"figure-{len(parts)}.png"
            cell.setdefault("attachments", {})[name] = {"image/png": forms["image/png"].strip()}
            description = output.get("metadata", {}).get("image/png", {}).get("alt", "A figure")
            parts.append(f"![{re.sub(r'[][]', '', description)}](attachment:{name})")
        elif "text/markdown" in forms:
            parts.append(forms["text/markdown"])
        else:
            parts.append(f"```text\n{forms.get('text/plain', '').rstrip()}\n```")
    return cell | {"source": "\n\n".join(parts)}
