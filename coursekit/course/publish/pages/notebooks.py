"""A notebook as a page: whatever needs a kernel gives way to something that does not."""

import ast
import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit.course.practice import cards, generate, keys, questions
from coursekit.course.practice.lookup import COURSE
from coursekit.course.publish.folders import read_notebook
from coursekit.course.publish.pages import explorers, flashcards, sets, solutions
from coursekit.course.publish.pages.calls import first_argument, only_call, statements
from coursekit.course.publish.pages.formulas import PageMaths
from coursekit.errors import InputError

# What a set says about its cells, which the site's copy does not have.
_FOR_THE_NOTEBOOK = re.compile(
    r"Replace each `\.\.\.` with your answer and run the cell\. ?"
    r'|For a multiple-choice question, give a letter in quotes, such as `"a"`\. ?'
    r"|A wrong answer costs nothing, and the reply often says what went wrong\."
)
_NOT_MARKED = (
    '<p class="ck-notice">Nothing is marked on this page. Work on paper or in Python, and take a '
    "hint if you are stuck. To have your answers checked, open this set in JupyterLab.</p>"
)
_VERDICTS = {"✓ Correct.": "ck-right", "✗ Not this one.": "ck-wrong"}


@dataclass
class Site:
    """What the pages share."""

    course: Path
    gallery: explorers.Gallery
    saved_answers: bool
    solved_in: dict[str, Path] = field(default_factory=dict)  # by id, the published solution
    decks: dict[str, cards.Deck] = field(default_factory=dict)  # those that a page leads to

    def warn(self, path: Path, problem: str) -> None:
        print(f"{path.relative_to(self.course).as_posix()}: {problem}", file=sys.stderr)

    @contextlib.contextmanager
    def maths_of(self, path: Path) -> Iterator[PageMaths]:
        """A page's typesetter. Afterwards, whatever it could not set is named."""
        maths = PageMaths()
        yield maths
        for problem in maths.problems:
            self.warn(path, problem)


class Page:
    """The notebook at `path`, on its way to Sphinx."""

    def __init__(self, path: Path, site: Site) -> None:
        self._path, self._site = path, site
        folders = path.relative_to(site.course).parts[:-1]
        self._kind, self._top = "/".join(folders), "../" * len(folders)
        self._explorers: dict[str, explorers.Opening] = {}

    def for_sphinx(self, notebook: NotebookNode) -> str:
        cells = notebook.cells
        headings = (cell.source for cell in cells if cell.cell_type == "markdown")
        if not any(re.search(r"(?m)^#+ |^=+$", source) for source in headings):
            cells = [new_markdown_cell(f"# {self._path.stem}"), *cells]  # or nothing links to it
        if self._kind == "solutions":
            cells = solutions.working(cells)
        if self._kind in ("exercises", "solutions"):
            cells = self._as_a_set(cells)
        cells = [new for cell in cells for new in self._without_kernel(cell)]
        with self._site.maths_of(self._path) as maths:
            cells = [part for cell in cells for part in _one_figure_each(_typeset(cell, maths))]
        for number, cell in enumerate(cells):
            cell.id = f"cell-{number}"
        metadata = {"language_info": {"name": "python"}}
        return str(nbformat.writes(new_notebook(cells=cells, metadata=metadata)))

    def _as_a_set(self, cells: list[NotebookNode]) -> list[NotebookNode]:
        kept = []
        for cell, following in zip(cells, [*cells[1:], None], strict=False):
            if cell.cell_type == "markdown":
                if cell.source.strip() == generate.WRITE_HERE:
                    continue
                cell.source = _FOR_THE_NOTEBOOK.sub("", cell.source)
                if following and only_call(following, "progress"):
                    cell.source = cell.source.replace("## How you did", "## What next")
            kept.append(cell)
        if self._kind == "exercises":
            kept.insert(1, new_markdown_cell(_NOT_MARKED))
        elif kept and kept[0].cell_type == "markdown":
            # So that the contents and a search tell an instructor's solution from its set.
            kept[0].source = re.sub(r"\A# (?!.*(?i:solution))", "# Solutions: ", kept[0].source)
        return kept

    def _without_kernel(self, cell: NotebookNode) -> list[NotebookNode]:
        if cell.cell_type != "code":
            return [cell] if cell.cell_type == "markdown" else []
        if only_call(cell, "progress") or only_call(cell, "hint"):
            return []
        with contextlib.suppress(InputError):  # the saved output is the next best thing
            if call := only_call(cell, "flashcards"):
                deck = cards.flashcards(first_argument(call))
                self._site.decks[deck.lesson] = deck
                return [new_markdown_cell(flashcards.link(deck, self._top))]
            if call := only_call(cell, "ask"):
                cell.metadata["tags"] = ["remove-input"]
                cell.outputs = [_html(questions.ask(first_argument(call))._repr_html_())]
        if opening := explorers.shown_in(cell, self._explorers):
            printed = [output for output in cell.outputs if output.output_type == "stream"]
            cell.outputs = [*printed, _html(self._site.gallery.markup(opening, self._top))]
        name = sets.exercise_in(cell)
        if name and (self._kind == "exercises" or keys.is_in_lesson(name)):
            return [*self._place_to_answer(cell, name), new_markdown_cell(self._help(name))]
        return [cell]

    def _place_to_answer(self, cell: NotebookNode, name: str) -> list[NotebookNode]:
        if sets.is_blank(cell):
            is_bare = all(map(_is_placeholder, statements(cell))) and self._kind == "exercises"
            return [] if is_bare else [new_code_cell(cell.source)]
        if self._site.saved_answers:
            return [cell]
        installed = COURSE / self._path.relative_to(self._site.course)
        for original in read_notebook(installed).cells if installed.is_file() else []:
            if sets.exercise_in(original) == name and sets.is_blank(original):
                return [new_code_cell(original.source)]
        self._site.warn(self._path, f"The cell for {name} holds an answer, and was left out.")
        return []

    def _help(self, name: str) -> str:
        """The exercise's hints, each folded away, and a link to its solution."""
        try:
            hints = keys.find_key(name)["hints"]
        except InputError:  # a set that was written by hand has no key
            hints = []
        parts = [
            f"<details><summary>Hint {n} of {len(hints)}</summary>\n\n{hint}\n\n</details>"
            for n, hint in enumerate(hints, 1)
        ]
        if solution := self._site.solved_in.get(name):
            address = f"{self._top}solutions/{quote(solution.stem)}.html#{name}"
            what = "" if keys.is_in_lesson(name) else f" to exercise {name.rpartition('-')[2]}"
            parts.append(f'<p><a href="{address}">See the solution{what}</a></p>')
        return "\n\n".join(['<div class="ck-help">', *parts, "</div>"])


def _typeset(cell: NotebookNode, maths: PageMaths) -> NotebookNode:
    if cell.cell_type == "markdown":
        cell.source = _with_attachments(maths.pack(cell.source), cell)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        data.pop("application/vnd.jupyter.widget-view+json", None)
        if "text/html" in data:
            data["text/html"] = _with_verdicts(maths.in_html(data["text/html"]))
        elif text := data.get("text/markdown") or data.get("text/latex"):
            data.pop("text/latex", None)
            data["text/markdown"] = maths.pack(text)
    return cell


def _html(markup: str) -> NotebookNode:
    return new_output("display_data", {"text/html": markup})


def _with_attachments(markdown: str, cell: NotebookNode) -> str:
    """With the pictures that were pasted into the cell written out, where Sphinx finds them."""
    for name, bundle in cell.get("attachments", {}).items():
        for kind, content in bundle.items():
            address = f"data:{kind};base64,{''.join(content.split())}"
            for spelling in (name, quote(name)):
                markdown = markdown.replace(f"attachment:{spelling}", address)
    return markdown


def _with_verdicts(markup: str) -> str:
    for verdict, style in _VERDICTS.items():
        markup = markup.replace(f"<strong>{verdict}", f'<strong class="{style}">{verdict}')
    return markup


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=ast.Constant(value)):
            return value is ...
    return ast.unparse(statement).startswith("ck.check(")


def _one_figure_each(cell: NotebookNode) -> list[NotebookNode]:
    """Sphinx takes a figure's description from its cell, so each figure needs a cell of its own."""
    if cell.cell_type != "code":
        return [cell]
    outputs, cell.outputs, parts = cell.outputs, [], [cell]
    cell.metadata.pop("mystnb", None)
    for output in outputs:
        if any(kind.startswith("image/") for kind in output.get("data", {})):
            if "mystnb" in parts[-1].metadata:
                parts.append(new_code_cell("pass", metadata={"tags": ["remove-input"]}))
            alt = output.metadata.get("image/png", {}).get("alt") or "A figure with no description"
            parts[-1].metadata["mystnb"] = {"image": {"alt": alt, "classes": "dark-light"}}
        parts[-1].outputs.append(output)
    return parts
