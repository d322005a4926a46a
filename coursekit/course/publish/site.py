"""A searchable reading site, built by Sphinx from the notebooks' saved outputs."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat

from coursekit.course.links import page_with_links
from coursekit.course.publish.folders import deliver, read_notebook
from coursekit.course.publish.maths import typeset_html
from coursekit.course.unpack import may_pass_on
from coursekit.errors import InputError
from coursekit.writing import write_file

_THEME = Path(__file__).parent / "theme"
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

    def bring_along(linked: Path) -> bool:
        if not solutions and linked.is_relative_to(course / "solutions"):
            return False
        if may_pass_on(linked, course):
            waiting.append(linked)
        return True  # even if it leads nowhere, which Sphinx then reports

    while waiting:
        path = waiting.pop()
        if not (copy := source / path.relative_to(course)).exists():
            write_file(copy, page_with_links(path, keep=bring_along), make_folders=True)
            if copy.suffix == ".ipynb":
                write_file(copy, _for_sphinx(read_notebook(copy)), overwrite=True)
    front = [(_THEME / "front.md").read_text(encoding="utf-8")]
    for caption, pages in sections.items():
        names = [page.relative_to(course).as_posix() for page in pages]
        front += ["```{toctree}", f":caption: {caption}", ":maxdepth: 1", *names, "```"]
    write_file(source / "index.md", "\n".join(front), make_folders=True)


def _for_sphinx(notebook: Any) -> str:
    notebook.metadata.pop("widgets", None)
    notebook.metadata.setdefault("language_info", {"name": "python"})
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            # With no kernel, an explorer is its picture.
            data.pop("application/vnd.jupyter.widget-view+json", None)
            if "text/html" in data:
                data["text/html"] = typeset_html(data["text/html"])
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return str(nbformat.writes(notebook))
