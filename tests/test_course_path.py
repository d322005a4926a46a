"""A student can walk the course by its links, and tell from a title which notebook is open."""

import re
from pathlib import Path

import nbformat
import pytest

import coursekit as ck
from coursekit.course.publish.refresh import rerun

ROOT = Path(__file__).parents[1]
LESSONS = sorted(path.name for path in (ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
SETS = sorted(path.name for path in (ROOT / "solutions").glob("[0-9][0-9]_*.ipynb"))
KERNEL = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def cells(folder, name):
    return nbformat.read(ROOT / folder / name, 4).cells


def title(folder, name):
    return cells(folder, name)[0].source.partition("\n")[0]


def links(cell):
    return re.findall(r"\]\(([^)]+)\)", cell.source)


def next_lessons(name):
    """The lesson with the next number, as a list, which is empty at the end of the course."""
    return [other for other in LESSONS if int(other[:2]) == int(name[:2]) + 1]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_ends_with_its_links_and_then_its_cards(name):
    *_, closing, cards = cells("notebooks", name)
    wanted = next_lessons(name) + ([f"../exercises/{name}"] if name in SETS else [])
    assert set(links(closing)) >= set(wanted)
    assert "flashcards below" in closing.source
    # In a cell of the lesson's own: adding one is an edit, which stops the lesson being upgraded.
    assert cards.source == f"ck.flashcards({int(name[:2])})"
    assert cards.metadata.slideshow.slide_type == "skip"
    assert cards.outputs[0].data["text/plain"] == repr(ck.flashcards(name))


@pytest.mark.parametrize("name", SETS)
def test_a_set_links_to_its_lesson_its_solutions_and_the_next_lesson(name):
    opening, *_, closing = cells("exercises", name)
    assert f"../notebooks/{name}" in links(opening)
    onward = [f"../notebooks/{other}" for other in next_lessons(name)]
    assert set(links(closing)) >= {f"../solutions/{name}", *onward}


@pytest.mark.parametrize("name", SETS)
def test_solutions_start_by_pointing_to_the_set(name):
    note = cells("solutions", name)[1]
    assert note.metadata.get("tags") == ["solution"]
    assert note.source.startswith("**This copy has the answers.**")
    assert links(note) == [f"../exercises/{name}"]


@pytest.mark.parametrize("name", LESSONS)
def test_titles_tell_a_lesson_its_set_and_its_solutions_apart(name):
    start, _, subject = title("notebooks", name).partition(". ")
    assert start == f"# {name[:2]}"
    if name in SETS:
        assert title("exercises", name).startswith(f"# Problem set {name[:2]}: {subject}")
        assert title("solutions", name).startswith(f"# Solutions {name[:2]}: {subject}")


@pytest.mark.parametrize("name", LESSONS)
def test_a_notebook_holds_nothing_of_the_machine_that_saved_it(name):
    for folder in ["notebooks", "solutions"] if name in SETS else ["notebooks"]:
        assert nbformat.read(ROOT / folder / name, 4).metadata == KERNEL, "Refresh it."


def test_refresh_takes_out_what_jupyterlab_wrote(tmp_path):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3 (ipykernel)"}}
    nbformat.write(nbformat.v4.new_notebook(metadata=metadata), path := tmp_path / "lesson.ipynb")
    rerun(path)
    assert nbformat.read(path, 4).metadata == KERNEL
