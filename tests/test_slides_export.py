"""`coursekit slides`, as far as it can be judged without a browser."""

import re
from xml.etree import ElementTree

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from coursekit.cli import main
from coursekit.course.publish.maths import mathml


def write_lesson(course, name, text):
    nbformat.write(new_notebook(cells=[new_markdown_cell(text)]), course / "notebooks" / name)


@pytest.fixture
def course(tmp_path, monkeypatch):
    course = tmp_path / "Mes cours d'été"
    (course / "notebooks").mkdir(parents=True)
    (course / "exercises").mkdir()
    (course / "exercises" / "01_a.ipynb").write_text("the problem set")
    write_lesson(course, "01_a.ipynb", "# A\n\n[next](02_b.ipynb), [set](../exercises/01_a.ipynb)")
    write_lesson(course, "02_b.ipynb", "# B & co")
    monkeypatch.chdir(course)
    return course


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_links_lead_to_other_decks_and_to_copies_of_files(course):
    assert main(["slides"]) == 0
    decks = course / "build" / "slides"
    links = re.findall(r'<a href="(.*?)"', (decks / "01_a.html").read_text(encoding="utf-8"))
    assert links == ["02_b.html", "exercises/01_a.ipynb", "index.html"]
    assert (decks / links[1]).read_text() == "the problem set"
    assert '<a href="02_b.html">B &amp; co</a>' in (decks / links[2]).read_text(encoding="utf-8")


def test_a_second_export_replaces_and_removes_only_its_own_files(course):
    main(["slides", "-o", "out"])
    (course / "out" / "mine.html").write_text("mine")
    write_lesson(course, "01_a.ipynb", "# Changed")
    (course / "notebooks" / "02_b.ipynb").unlink()
    assert main(["slides", "-o", "out"]) == 0
    pages = {path.name for path in (course / "out").glob("*.html")}
    assert pages == {"01_a.html", "index.html", "mine.html"}
    assert "Changed" in (course / "out" / "01_a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("exported_before", [False, True])
def test_a_users_file_stops_the_export_before_anything_is_written(course, capsys, exported_before):
    (course / "out").mkdir()
    if exported_before:
        main(["slides", "-o", "out"])
    (course / "out" / "02_b.html").write_text("mine")
    write_lesson(course, "01_a.ipynb", "# Changed")
    before = contents(course)
    assert main(["slides", "-o", "out"]) == 1
    assert "your own 02_b.html" in capsys.readouterr().err
    assert contents(course) == before


def test_exporting_into_the_course_does_not_claim_its_files(course):
    assert main(["slides", "-o", "."]) == 0
    write_lesson(course, "01_a.ipynb", "# No link to the problem set now")
    assert main(["slides", "-o", "."]) == 0
    assert (course / "exercises" / "01_a.ipynb").read_text() == "the problem set"


def test_bad_input_is_named(course, capsys):
    assert main(["slides", "-o", "exercises/01_a.ipynb"]) == 1
    assert "01_a.ipynb is a file" in capsys.readouterr().err
    write_lesson(course, "02_b.ipynb", "$x^$")
    assert main(["slides"]) == 1
    assert "cannot be typeset: x^" in capsys.readouterr().err
    (course / "notebooks" / "02_b.ipynb").write_text("{")
    assert main(["slides"]) == 1
    assert "02_b.ipynb cannot be read" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\log \mu = -1{,}000 / t", "log\N{FUNCTION APPLICATION}μ=−1,000/t"),
        (r"\Big(\sum x\Big)^{-1}", "(∑x)−1"),
        (r"\text{a<b} < 2", "a<b<2"),
        (r"\begin{aligned} a &= b \\ c &= d \end{aligned}", "a=bc=d"),
    ],
)
def test_maths_keeps_every_symbol_and_adds_none(latex, shown):
    assert "".join(ElementTree.fromstring(mathml(latex, block=True)).itertext()) == shown


def test_notes_are_in_the_deck_unless_refused_and_bring_no_file_along(course):
    (course / "solutions").mkdir()
    (course / "solutions" / "01_a.ipynb").write_text("the answers")
    note = new_markdown_cell("Dwell on [the solution](../solutions/01_a.ipynb).")
    note.metadata.slideshow = {"slide_type": "notes"}
    cells = [new_markdown_cell("# A"), note]
    nbformat.write(new_notebook(cells=cells), course / "notebooks" / "01_a.ipynb")
    deck = course / "build" / "slides" / "01_a.html"
    assert main(["slides"]) == 0
    assert "Dwell on the solution." in deck.read_text(encoding="utf-8")
    assert not (deck.parent / "solutions").exists()
    assert main(["slides", "--no-notes"]) == 0
    assert "Dwell" not in deck.read_text(encoding="utf-8")


def test_decks_go_to_the_top_of_the_copy_from_any_folder_in_it(course, monkeypatch):
    monkeypatch.chdir(course / "exercises")
    assert main(["slides"]) == 0
    assert main(["slides", "-o", "here"]) == 0
    made = {path.parent.relative_to(course).as_posix() for path in course.rglob("02_b.html")}
    assert made == {"build/slides", "exercises/here"}
