"""Static decks, made from the lessons' saved outputs. Each is one file that needs no network."""

import html
import re
from pathlib import Path
from urllib.parse import quote

from nbconvert.filters.ansi import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from coursekit.course.links import linked_file
from coursekit.course.publish.folders import deliver, lessons, read_notebook
from coursekit.course.publish.maths import mathml, typeset_html

ASSETS = Path(__file__).parent / "deck"
_PAGE = """<!doctype html>
<html lang="en-GB">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
{body}
</html>
"""
# In the order in which they depend on one another.
_SCRIPTS = ["fit.js", "copies.js", "print.js", "speaker.js", "slides.js", "static.js"]
_BUTTONS = """<nav><span><button value="speak">Speaker's window</button>
<button value="print">Print</button>
<button value="print-notes">Print with notes</button></span>
<a href="index.html">All lessons</a>
<button value="back" aria-label="Previous slide">←</button>
<button value="on" aria-label="Next slide">→</button></nav>"""


class _Renderer(IPythonRenderer):
    """Markdown whose maths is typeset, and whose links lead to other decks or to copied files."""

    def __init__(self, course: Path) -> None:
        super().__init__(escape=False, exclude_anchor_links=True, embed_images=True)
        self.course, self.path = course, str(course / "notebooks")
        self.linked: dict[str, bytes] = {}
        self.is_in_notes = False

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if target := linked_file(url, Path(self.path), self.course):
            if self.is_in_notes:  # or a solution that they link to would be copied with the decks
                return text
            if target in lessons(self.course):
                url = quote(f"{target.stem}.html")
            else:
                name = target.relative_to(self.course).as_posix()
                self.linked[name], url = target.read_bytes(), quote(name)
        return super().link(text, url, title)

    def inline_math(self, body: str) -> str:
        return mathml(body, block=False)

    def block_math(self, body: str) -> str:
        return mathml(body, block=True)

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")


def export(course: Path, folder: Path, notes: bool = True) -> Path:
    """Write a deck for each lesson, and return the page that lists them."""
    renderer = _Renderer(course)
    markdown = MarkdownWithMath(renderer=renderer)
    left_out = ["skip"] if notes else ["skip", "notes"]
    style = _assets("slides.css", "copies.css", "static.css", "maths.css")
    style += HtmlFormatter().get_style_defs(".ck-code")
    # A page that is opened as a file cannot import, so the modules become one.
    modules = re.sub(r"(?m)^import .*\n", "", _assets(*_SCRIPTS))
    script = f'<script type="module">{modules}</script>'
    pages, contents = {}, []
    for lesson in lessons(course):
        cells = read_notebook(lesson).cells
        headings = (cell.source for cell in cells if cell.cell_type == "markdown")
        title = html.escape(next(headings, lesson.stem).partition("\n")[0].lstrip("# "))
        renderer.attachments = {k: v for c in cells for k, v in c.get("attachments", {}).items()}
        sections = []
        for cell in cells:
            if _slide_type(cell) not in left_out and cell.cell_type != "raw":
                renderer.is_in_notes = _slide_type(cell) == "notes"
                sections.append(_section(cell, markdown))
        body = f"<main>{''.join(sections)}</main>{_BUTTONS}{script}"
        pages[f"{lesson.stem}.html"] = _PAGE.format(title=title, style=style, body=body)
        contents.append(f'<p><a href="{quote(lesson.stem)}.html">{title}</a></p>')
    pages["index.html"] = _PAGE.format(
        title="Slides",
        style="body { margin: 1em 2em; font: 24px sans-serif } p { margin: 0.3em 0 }",
        body="<h1>Slides</h1>" + "".join(contents),
    )
    deliver({name: page.encode() for name, page in pages.items()} | renderer.linked, folder)
    return folder / "index.html"


def _assets(*names: str) -> str:
    return "".join((ASSETS / name).read_text(encoding="utf-8") for name in names)


def _slide_type(cell: NotebookNode) -> str:
    return str(cell.metadata.get("slideshow", {}).get("slide_type", "-"))


def _section(cell: NotebookNode, markdown: MarkdownWithMath) -> str:
    attributes = f'data-type="{html.escape(_slide_type(cell))}"'
    if cell.cell_type == "markdown":
        body = markdown.render(cell.source)
    else:
        body = highlight(cell.source, PythonLexer(), HtmlFormatter(cssclass="ck-code"))
        body += "".join(
            f'<div class="ck-output">{_output(o, markdown)}</div>' for o in cell.outputs
        )
        is_collapsed = cell.metadata.get("jupyter", {}).get("source_hidden")
        if is_collapsed or "hide-input" in cell.metadata.get("tags", []):
            attributes += " data-hides-code"
    return f"<section {attributes}>{body}</section>\n"


def _output(output: NotebookNode, markdown: MarkdownWithMath) -> str:
    data = output.get("data", {})
    text = data.get("text/plain") or output.get("text") or "\n".join(output.get("traceback", []))
    if "image/png" in data:
        alt = html.escape(output.metadata.get("image/png", {}).get("alt", text))
        return f'<img alt="{alt}" src="data:image/png;base64,{data["image/png"]}">'
    if "text/html" in data:
        return typeset_html(data["text/html"])
    if source := data.get("text/markdown") or data.get("text/latex"):
        return markdown.render(source)
    return f"<pre>{html.escape(strip_ansi(text))}</pre>"
