"""The course as a searchable site, which works from a folder with no kernel and no network."""

import contextlib
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from coursekit.course.links import page_with_links
from coursekit.course.practice import cards
from coursekit.course.publish.folders import deliver, lessons, read_notebook
from coursekit.course.publish.pages import flashcards, formulas, sets
from coursekit.course.publish.pages.explorers import Gallery
from coursekit.course.publish.pages.notebooks import Page, Site
from coursekit.course.publish.pages.solutions import exercises_in, is_private
from coursekit.course.unpack import may_pass_on
from coursekit.errors import InputError
from coursekit.writing import write_file

_THEME = Path(__file__).parent / "theme"
_NUMBERED = "[0-9][0-9]_*.ipynb"
_AS_SAVED = "To publish it as it is saved, add --saved-answers."
_FOR_EVERYONE = ("notebooks/", "docs/", "datasets/")
# In any other path, these words mark what is for the instructor alone.
_CONFIDENTIAL = re.compile(r"(?<![a-z])(exams?|midterms?|private|keys|grades)(?![a-z])")


def build(course: Path, folder: Path, solutions: bool = True, saved_answers: bool = False) -> Path:
    """Write the site, and return its front page. Whatever is amiss in a page goes to stderr."""
    if not all(map(find_spec, ["myst_nb", "sphinx_book_theme"])):
        raise InputError(
            "The site needs two more packages. Run: pip install myst-nb sphinx-book-theme"
        )
    course, folder = course.resolve(), folder.resolve()
    site = Site(course, Gallery(earlier=folder), saved_answers)
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        with contextlib.chdir(course):  # where keys, questions and cards are looked for
            _Sources(site, source, solutions).write()
        options = ["--quiet", "--conf-dir", _THEME, "--doctree-dir", Path(scratch, "doctrees")]
        command = [sys.executable, "-P", "-m", "sphinx", *map(str, [*options, source, built])]
        if subprocess.call(command):
            raise InputError("The site could not be built; Sphinx's reason is above.")
        files = {
            path.relative_to(built).as_posix(): _finished(path)
            for path in built.rglob("*")
            if path.is_file() and path.suffix != ".map"
        }
        deliver(files | site.gallery.files, folder)
    for frames in folder.glob("_frames/*/"):
        if not any(frames.iterdir()):  # drawn by an earlier version
            frames.rmdir()
    return folder / "index.html"


def _finished(path: Path) -> bytes:
    if path.suffix != ".html" or "_downloads" in path.parts:
        return path.read_bytes()
    return formulas.unpack(path.read_text(encoding="utf-8")).encode()


class _Sources:
    """What Sphinx reads: the pages, whatever they link to, and a front page that lists them."""

    def __init__(self, site: Site, folder: Path, solutions: bool) -> None:
        self._site, self._course, self._folder = site, site.course, folder
        self._lessons = lessons(self._course)
        listed = self._public(f"exercises/{_NUMBERED}")
        self._has_solutions = solutions
        self._solutions = [*filter(self._may_solve, self._public(f"solutions/{_NUMBERED}"))]
        self._docs = sorted(self._course.glob("docs/*.md"))
        self._left_out: set[Path] = set()
        self._unworked: dict[Path, NotebookNode] = {}
        self._sets = [*filter(self._admits, listed)]
        self._waiting = [*self._lessons, *self._sets, *self._solutions, *self._docs]

    def _public(self, pattern: str) -> list[Path]:
        paths = sorted(self._course.glob(pattern))
        for path in filter(self._is_secret, paths):
            self._site.warn(path, "Left out, since its name suggests an exam or a key.")
        return [path for path in paths if not self._is_secret(path)]

    def _is_secret(self, path: Path) -> bool:
        name = path.relative_to(self._course).as_posix().casefold()
        return not name.startswith(_FOR_EVERYONE) and bool(_CONFIDENTIAL.search(name))

    def _may_solve(self, path: Path) -> bool:
        """Whether this file in solutions/ is published. One with no set may be an exam's."""
        has_set = (self._course / "exercises" / path.name).is_file()
        return self._has_solutions and (has_set or path.suffix != ".ipynb")

    def _admits(self, path: Path) -> bool:
        """Whether a problem set can be published. If it was worked in, a fresh copy is kept."""
        if self._site.saved_answers or path in self._unworked:
            return True
        if path not in self._left_out:
            try:
                if fresh := sets.unworked(path, self._course):
                    self._unworked[path] = fresh
                    self._site.warn(path, f"Its edits and answers were left out. {_AS_SAVED}")
            except InputError as error:
                self._left_out.add(path)
                self._site.warn(path, f"Left out. {error} {_AS_SAVED}")
        return path not in self._left_out

    def _may_link_to(self, linked: Path) -> bool:
        """If so, the file is brought along. A link to nowhere stays, for Sphinx to report."""
        if not linked.is_relative_to(self._course):
            return True
        top = linked.relative_to(self._course).as_posix().casefold().partition("/")[0]
        if self._is_secret(linked) or (top == "solutions" and not self._may_solve(linked)):
            return False
        if not may_pass_on(linked, self._course):
            return True
        if linked.suffix == ".ipynb" and top != "solutions" and linked not in self._lessons:
            if any(map(is_private, read_notebook(linked).cells)):
                return False
            if top == "exercises" and not self._admits(linked):
                return False
        self._waiting.append(linked)
        return True

    def write(self) -> None:
        notebooks = self._copy()
        for path in self._solutions:
            self._site.solved_in |= dict.fromkeys(exercises_in(notebooks[path]), path)
        self._run(
            {p: notebook for p, notebook in notebooks.items() if p.parent.name == "exercises"}
        )
        for path, notebook in sorted(notebooks.items()):
            self._put(path, Page(path, self._site).for_sphinx(notebook))
        sections = {
            "Lessons": self._lessons,
            "Problem sets": self._sets,
            "Review": self._flashcards(),
            "Solutions": self._solutions,
            "Reference": self._docs,
        }
        front = [(_THEME / "front.md").read_text(encoding="utf-8")]
        for caption, pages in sections.items():
            if names := [page.relative_to(self._course).as_posix() for page in pages]:
                front += ["```{toctree}", f":caption: {caption}", ":maxdepth: 1", *names, "```"]
        self._put(self._course / "index.md", "\n".join(front))

    def _copy(self) -> dict[Path, NotebookNode]:
        """Copy every file that is reached, and return the notebooks, which need more work."""
        notebooks, seen = {}, set()
        while self._waiting:
            if (path := self._waiting.pop()) in seen:
                continue
            seen.add(path)
            content = self._with_links(path)
            if path.suffix == ".md":
                with self._site.maths_of(path) as maths:
                    content = maths.pack(content.decode("utf-8-sig").replace("\r\n", "\n")).encode()
            copy = self._put(path, content)
            if path.suffix == ".ipynb":
                notebooks[path] = read_notebook(copy)
        return notebooks

    def _with_links(self, path: Path) -> bytes:
        if path not in self._unworked:
            return page_with_links(path, keep=self._may_link_to)
        # Its links are read from its place among the copies, and judged as the course's.
        copy = self._put(path, nbformat.writes(self._unworked[path]))
        top = self._folder.resolve()
        return page_with_links(
            copy,
            keep=lambda linked: (
                not linked.is_relative_to(top)
                or self._may_link_to(self._course / linked.relative_to(top))
            ),
        )

    def _run(self, problem_sets: dict[Path, NotebookNode]) -> None:
        unrun = {
            path: notebook
            for path, notebook in problem_sets.items()
            if not (self._site.saved_answers and any(c.get("outputs") for c in notebook.cells))
        }
        for path, error in sets.run_given_cells(unrun).items():
            sets.borrow_opening_outputs(unrun[path], self._course / "solutions" / path.name)
            self._site.warn(path, f"A cell failed, so some output may be missing. {error}")

    def _flashcards(self) -> list[Path]:
        """Write their page, if a lesson has cards or a page leads to some."""
        names = {lesson.stem for lesson in self._lessons}
        decks = {deck.lesson: deck for deck in cards.all_decks() if deck.lesson in names}
        if not (decks := decks | self._site.decks):
            return []
        path = self._course / f"{flashcards.PAGE}.md"
        with self._site.maths_of(path) as maths:
            in_order = [decks[name] for name in sorted(decks)]
            self._put(path, flashcards.page(in_order, self._lessons, maths))
        return [path]

    def _put(self, path: Path, content: str | bytes) -> Path:
        copy = self._folder / path.relative_to(self._course)
        return write_file(copy, content, overwrite=True, make_folders=True)
