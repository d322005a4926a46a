"""`coursekit handout` gives students the course as its instructor made it, less the solutions."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from test_links import PATTERNS, broken_links

import coursekit as ck
from coursekit.cli import main
from coursekit.course.links import page_with_links

LESSON = "notebooks/04_offsets.ipynb"
MY_LINKS = (
    "My edit: [worked](../solutions/04_offsets.ipynb), [reading](../readings/week%201.md), "
    "[gone](99_gone.ipynb), [rows](../needle_sharing.csv)."
)
MY_QUESTION = """version = 1
[mine-q1]
question = 'Which is mine?'
answer = "b"
options.a = { text = 'That.', why = 'No.' }
options.b = { text = 'This.', why = 'Yes.' }
"""


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def add_cell(path, cell):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(cell)
    nbformat.write(notebook, path)


def write_set(path, prefix, answer):
    code = ["import coursekit as ck", f'ck.exercise("{prefix}-1", {answer}, hints=["My hint."])']
    cells = map(new_code_cell, [*code, f'ck.progress("{prefix}")'])
    nbformat.write(new_notebook(cells=[*cells]), path)


@pytest.fixture
def course(tmp_path, monkeypatch):
    """An instructor's folder, with an edited lesson. We are in it."""
    course = tmp_path / "Mes cours d'été"
    assert main(["start", "--no-launch", str(course)]) == 0
    add_cell(course / LESSON, new_markdown_cell(MY_LINKS))
    (course / "readings").mkdir()
    (course / "readings/week 1.md").write_text("See [set 10](../solutions/10_doctors.ipynb).")
    (course / "needle_sharing.csv").write_text("people")
    monkeypatch.chdir(course)
    return course


@pytest.fixture
def handout(course):
    assert main(["handout", "../handout"]) == 0
    return course.parent / "handout"


def test_it_has_the_edits_and_what_they_link_to_but_no_solution_or_dead_link(handout):
    assert nbformat.read(handout / LESSON, 4).cells[-1].source == (
        "My edit: worked, [reading](../readings/week%201.md), gone, rows."
    )
    assert (handout / "readings/week 1.md").read_text() == "See set 10."
    assert [path.name for path in (handout / "solutions").iterdir()] == ["keys"]
    assert not (handout / "needle_sharing.csv").exists()
    pages = [page for pattern in PATTERNS for page in handout.glob(pattern)]
    assert len(pages) > 30
    faults = [fault for page in pages for fault in broken_links(page, handout)]
    assert [fault for fault in faults if "heading" not in fault] == []  # test_links has those


@pytest.mark.parametrize(
    ("place", "arguments"),
    [(".", []), ("exercises", []), ("..", ["received"]), (".", [".", "--solutions"])],
)
def test_starting_it_changes_nothing(handout, monkeypatch, place, arguments):
    # As a student may get it: with no hidden files.
    received = handout.parent / "received"
    shutil.copytree(handout, received, ignore=shutil.ignore_patterns(".*"))
    before = files(received)
    monkeypatch.chdir(received / place)
    assert main(["start", "--no-launch", *arguments]) == 0
    assert files(received) == before


def test_the_instructors_own_sets_questions_and_cards_work_in_it(course, monkeypatch):
    write_set(course / "solutions/17_mine.ipynb", "mine", 2.5)
    write_set(course / "solutions/00_start_here.ipynb", "start", 7.5)
    assert main(["exercises", "0", "17"]) == 0
    for name, text in {
        "questions/17_mine.toml": MY_QUESTION,
        "flashcards/17_mine.toml": 'title = "Mine"\n[a]\nfront = "Q"\nback = "A"\n',
    }.items():
        (course / name).parent.mkdir()
        (course / name).write_text(text)
    assert main(["handout", "../handout"]) == 0
    monkeypatch.chdir(course.parent / "handout/exercises")
    shutil.rmtree(course)
    monkeypatch.setattr("coursekit.course.practice.student.latest", {})
    assert ck.check("mine-1", 2.5)
    assert ck.check("start-1", 7.5)
    assert not ck.check("start-1", (136 / 95655) / (14 / 29463))  # right by the package's key
    assert "Which is mine?" in repr(ck.ask("mine-q1"))
    assert (ck.flashcards(17).title, ck.flashcards(0).title) == ("Mine", "Start here")


def test_a_second_run_follows_the_course_and_loses_nothing(course, handout, capsys):
    first = files(handout)
    assert main(["handout", "../handout"]) == 0
    assert files(handout) == first
    mine = {"exercises/10_doctors.ipynb": b"work", "docs/site.md": b"notes", "plan.txt": b"plan"}
    for name, content in mine.items():
        (handout / name).write_bytes(content)
    add_cell(course / LESSON, new_markdown_cell("Later"))
    add_cell(course / "exercises/10_doctors.ipynb", new_markdown_cell("Later"))
    (course / "docs/site.md").unlink()
    (course / "notebooks/09_splines.ipynb").unlink()
    assert main(["handout", "../handout"]) == 0
    assert files(handout).items() >= mine.items()
    assert "Kept your exercises/10_doctors.ipynb" in capsys.readouterr().out
    assert nbformat.read(handout / LESSON, 4).cells[-1].source == "Later"
    assert not (handout / "notebooks/09_splines.ipynb").exists()


@pytest.mark.parametrize("folder", [".", "..", "notebooks/out", "../student", LESSON])
def test_a_folder_that_cannot_be_a_handout_is_refused(course, folder, capsys):
    shutil.copytree(course / "solutions", course.parent / "student/solutions")
    before = files(course.parent)
    assert main(["handout", folder]) == 1
    assert "Name a new folder" in capsys.readouterr().err
    assert files(course.parent) == before


def test_a_set_that_was_run_and_saved_is_pointed_out(course, capsys):
    worked = new_code_cell("answer", outputs=[new_output("stream", text="1.43")])
    add_cell(course / "exercises/10_doctors.ipynb", worked)
    assert main(["handout", "../handout"]) == 0
    assert "saved answers in its exercises folder, in 10_doctors.ipynb." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("markdown", "left"),
    [
        ('[a [b]\n`c`](x.md#part "title") d', "a [b]\n`c` d"),
        ("[a](<x y.md>) ![b](x(1).png)", "a b"),
        ("<a href='x.md'>a</a><img src=\"x.png\" width=5>", "a"),
        ("[a]\n\n[a]: x.md", "[a]\n\n"),
        ("From $5 to [a](x.md) or $6", "From $5 to a or $6"),
        ("`[a](x.md)` $E[Y](1 + a)$ $$E[Y](b)$$\n```\nf[0](x)\n```", None),
        ("[a](https://example.org/x.md) [b](#part) ![c](attachment:c.png) [d](page.md)", None),
    ],
)
def test_only_dead_links_are_reduced_to_their_words(markdown, left, tmp_path):
    page = tmp_path / "page.md"
    page.write_bytes(markdown.encode())
    assert page_with_links(page, keep=lambda path: path.exists()).decode() == (left or markdown)
