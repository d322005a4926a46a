"""How notebooks become the site's pages, checked on the real course too, and without Sphinx."""

import math
import re
import shutil
from importlib.util import find_spec

import nbformat
import pytest
from browsing import ROOT, require
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name
from pygments.token import Error
from small_course import code, printed, save, text, work_in, write_course

import coursekit as ck
from coursekit.course.practice.cards import all_decks
from coursekit.course.publish.pages import explorers, formulas, sets, solutions
from coursekit.course.publish.pages.notebooks import Page, Site
from coursekit.errors import InputError
from coursekit.explore import frames
from coursekit.explore.explorer import slider

NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("solutions/*.ipynb")])


@pytest.fixture
def maths():
    require(find_spec("myst_nb"), "Sphinx, which `python course.py site` installs")
    return formulas.PageMaths()


def test_the_code_in_the_docs_is_in_the_language_that_it_names():
    """Otherwise every build of the site ends with a warning."""
    for page in ROOT.glob("docs/*.md"):
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8")):
            tokens = get_lexer_by_name(language).get_tokens(block)
            assert [word for kind, word in tokens if kind is Error] == [], (page.name, block)


def outline(markdown):
    """With each formula as its symbols: «inline» or [displayed]."""
    page = formulas.unpack(markdown)
    page = re.sub(r'<math display="block">(.*?)</math>', r"[\1]", page)
    page = re.sub(r"<math>(.*?)</math>", r"«\1»", page)
    return re.sub(r"</?(m\w+|span)[^>]*>", "", page)


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("So $a_{1} + {b}_2$ holds", "So «a1+b2» holds"),
        ("So\n$$\na\n=\nb\n$$\nholds", "So\n[a=b]\nholds"),
        ("So \\begin{align}\na &= b\n\\end{align} holds", "So [a=b] holds"),
        ("$\\begin{align} a &= b \\end{align}$", "«a=b»"),
        ("\\\\(a\\\\) and \\\\[b\\\\]", "«a» and [b]"),
        ("> $$a\n> + b$$", "> [a+b]"),
        ("$\\newcommand{\\n}{m}$\n\n$\\n$", "\n\n«m»"),
        ("$\\text{if$y$}$", "«ify»"),
        ("\\$5 or \\\\$6", "&#36;5 or &#36;6"),
    ],
)
def test_maths_is_found_wherever_jupyterlab_finds_it(maths, markdown, shown):
    assert outline(maths.pack(markdown)) == shown
    assert maths.problems == []


@pytest.mark.parametrize(
    "markdown",
    ["$5\n\n$6", "`d$a + d$b`", "```r\nd$a\n\nd$b + d$c\n```", "So\n\n    d$a + d$b", "![$a$](b)"],
)
def test_what_is_not_maths_is_left_alone(maths, markdown):
    assert maths.pack(markdown) == markdown


def test_maths_that_cannot_be_set_is_shown_as_written_and_named(maths):
    assert outline(maths.pack(r"$x^$ $\oops$")) == r"<code>x^</code> «\oops»"
    assert [r"x^" in maths.problems[0], r"\oops" in maths.problems[1]] == [True, True]


def test_all_the_course_s_maths_is_typeset(maths):
    pages = {path: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md")}
    for path in NOTEBOOKS:
        cells = nbformat.read(path, 4).cells
        pages[path] = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for path, markdown in pages.items():
        maths.pack(markdown)
        assert maths.problems == [], path
    for deck in all_decks():
        assert "$" not in maths.in_html(deck._repr_html_()), deck.lesson
        assert maths.problems == [], deck.lesson


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_explorer_is_recognised_and_every_exercise_has_its_place(path):
    notebook, variables = nbformat.read(path, 4), {}
    for cell in notebook.cells:
        shows_one = "move the sliders" in str(cell.get("outputs", ""))
        assert bool(explorers.shown_in(cell, variables)) == shows_one, cell.source
    working = "\n".join(cell.source for cell in solutions.working(notebook.cells))
    assert re.findall(r'<div id="(.*?)">', working) == solutions.exercises_in(notebook)
    assert "ck.exercise(" not in working


class Sliders:
    def __init__(self, lengths):
        self.sliders = {str(n): slider("x", range(size), 0) for n, size in enumerate(lengths)}


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(0, 59))
def test_the_frames_are_bounded_and_keep_each_slider_s_ends_and_start(lengths, start):
    scales = frames.scales(Sliders(lengths), {"0": start % lengths[0]})
    count = len(frames.positions(scales))
    assert count == math.prod(lengths) or count <= frames.MOST_FRAMES < math.prod(lengths)
    assert scales[0].start == start % lengths[0]
    for scale, length in zip(scales, lengths, strict=True):
        assert {0, scale.start, length - 1} <= scale.stops.keys()
        assert all(shown == str(place) for place, shown in scale.stops.items())


def test_only_missing_frames_are_drawn_again_unless_the_code_has_changed(tmp_path, monkeypatch):
    def visit():
        drawn.clear()
        gallery = explorers.Gallery(earlier=tmp_path)
        return gallery.markup(("rate_ratio", {}), ""), gallery.files

    drawn, draw = [], frames.draw
    monkeypatch.setattr(frames, "draw", lambda *given: drawn.append(given[1]) or draw(*given))
    first = visit()
    for name, content in first[1].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    next(tmp_path.rglob("3.webp")).unlink()
    assert (visit(), drawn) == (first, [(3,)])
    monkeypatch.setattr(explorers, "version", lambda library: "another")
    visit()
    assert len(drawn) == len(ck.explore.rate_ratio().sliders["age"].options)


def test_a_worked_set_with_no_solution_comes_from_the_package_or_is_refused(tmp_path):
    own = write_course(tmp_path) / "exercises/50_wards.ipynb"
    shutil.rmtree(tmp_path / "solutions")
    packaged = ROOT / "exercises/00_start_here.ipynb"
    copy = shutil.copy(packaged, tmp_path / "exercises" / packaged.name)
    assert sets.unworked(own, tmp_path) is sets.unworked(copy, tmp_path) is None
    work_in(own)
    work_in(copy)
    assert sets.unworked(copy, tmp_path) == nbformat.read(packaged, 4)
    with pytest.raises(InputError, match="has been worked in"):
        sets.unworked(own, tmp_path)


def test_a_line_finished_in_a_lesson_is_blank_again(tmp_path, maths):
    cells = [code('rate = 71.99\nck.check("start-t1", rate)')]
    path = save(tmp_path / "notebooks/00_start_here.ipynb", cells)
    site = Site(tmp_path, explorers.Gallery(tmp_path), saved_answers=False)
    page = Page(path, site).for_sphinx(nbformat.read(path, 4))
    assert ("71.99" in page, "rate = ..." in page, "Hint 1" in page) == (False, True, True)


def test_a_set_that_cannot_run_spoils_no_other_and_borrows_no_answer(tmp_path):
    failing = [code("x = open('absent')"), text("Question"), code("x")]
    worked = [
        code("x = open('absent')", outputs=[printed("the table")]),
        code("x = 'answer'", "solution"),
        code("x", outputs=[printed("answer")]),
    ]
    paths = [
        save(tmp_path / "exercises/01_a.ipynb", [code("left_over = 1"), *failing]),
        save(tmp_path / "exercises/02_b.ipynb", [code("print('left_over' in dir())")]),
    ]
    first, second = notebooks = [nbformat.read(path, 4) for path in paths]
    errors = sets.run_given_cells(dict(zip(paths, notebooks, strict=True)))
    assert [*errors] == paths[:1]
    assert "absent" in errors[paths[0]]
    assert second.cells[0].outputs[0].text == "False\n"
    solution = save(tmp_path / "solutions/01_a.ipynb", [code("left_over = 1"), *worked])
    sets.borrow_opening_outputs(first, solution)
    assert [out.text for cell in first.cells for out in cell.get("outputs", [])] == ["the table"]
