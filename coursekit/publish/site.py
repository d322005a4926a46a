"""A searchable reading site, built by Sphinx from the notebooks' saved outputs."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import nbformat

from coursekit.errors import InputError
from coursekit.publish.folders import deliver, linked_file, read_notebook

_THEME = Path(__file__).parent / "theme"
_LINK_TO_SOLUTION = r"\[([^][]*)\]\((?:\.\./)?solutions/[^)]*\)"
_SECTIONS = {
    "Lessons": "notebooks/[0-9][0-9]_*.ipynb",
    "Problem sets": "exercises/[0-9][0-9]_*.ipynb",
    "Solutions": "solutions/[0-9][0-9]_*.ipynb",
    "Reference": "docs/*.md",
}


def build(course: Path, folder: Path, solutions: bool = True) -> Path:
    """Write the site, and return its front page. Sphinx reports broken links on stderr."""
    if not all(map(find_spec, ["myst_nb", "sphinx_book_theme"])):
        raise InputError(
            "The site needs two more packages. Run: pip install myst-nb sphinx-book-theme"
        )
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        _gather(course, source, solutions)
        options = ["--quiet", "--conf-dir", _THEME, "--doctree-dir", Path(scratch, "doctrees")]
        if subprocess.call([sys.executable, "-m", "sphinx", *map(str, options), source, built]):
            raise InputError("The site could not be built; Sphinx's reason is above.")
        paths = filter(Path.is_file, built.rglob("*"))
        deliver({path.relative_to(built).as_posix(): path.read_bytes() for path in paths}, folder)
    return folder / "index.html"


def _gather(course: Path, source: Path, solutions: bool) -> None:
    """Copy the pages, and whatever they link to, and write a front page that lists them."""
    sections = {
        caption: pages
        for caption, pattern in _SECTIONS.items()
        if (pages := sorted(course.glob(pattern))) and (solutions or caption != "Solutions")
    }
    waiting = [page for pages in sections.values() for page in pages]
    while waiting:
        path = waiting.pop()
        copy = source / path.relative_to(course)
        if not copy.exists() and (solutions or not path.is_relative_to(course / "solutions")):
            copy.parent.mkdir(parents=True, exist_ok=True)
            for url in _links(_copy(path, copy, solutions)):
                waiting += filter(None, [linked_file(url, path.parent, course)])
    front = [(_THEME / "front.md").read_text(encoding="utf-8")]
    for caption, pages in sections.items():
        names = [page.relative_to(course).as_posix() for page in pages]
        front += ["```{toctree}", f":caption: {caption}", ":maxdepth: 1", *names, "```"]
    (source / "index.md").write_text("\n".join(front), encoding="utf-8")


def _copy(path: Path, copy: Path, solutions: bool) -> str:
    """Copy a file in the form that Sphinx needs, and return the Markdown in it."""

    def edited(markdown: str) -> str:
        return markdown if solutions else re.sub(_LINK_TO_SOLUTION, r"\1", markdown)

    if path.suffix == ".md":
        markdown = edited(path.read_text(encoding="utf-8"))
        copy.write_text(markdown, encoding="utf-8")
        return markdown
    if path.suffix != ".ipynb":
        shutil.copyfile(path, copy)
        return ""
    notebook = read_notebook(path)
    notebook.metadata.pop("widgets", None)
    notebook.metadata.setdefault("language_info", {"name": "python"})
    for cell in notebook.cells:
        cell.source = edited(cell.source)
        for output in cell.get("outputs", []):
            # With no kernel, an explorer is its picture.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
    nbformat.write(notebook, copy)
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def _links(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt  # comes with myst-nb

    for block in MarkdownIt().parse(markdown):
        for token in block.children or []:
            if url := token.attrs.get("href") or token.attrs.get("src"):
                yield str(url)
