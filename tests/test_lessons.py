"""What every committed lesson must be, beyond running: nbval checks that."""

import re
import statistics
from pathlib import Path

import nbformat
import pytest

from coursekit.course.practice import cards, keys
from coursekit.course.publish.refresh import rerun

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=[path.stem for path in LESSONS])


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def outputs(path):
    return [output for cell in code_cells(path) for output in cell.outputs]


def figures(path):
    return [output for output in outputs(path) if "image/png" in output.get("data", {})]


@every_lesson
def test_it_was_saved_after_one_clean_run_from_the_top(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output in outputs(path):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        # A saved widget shows as an error until its cell is run.
        assert "application/vnd.jupyter.widget-view+json" not in output.get("data", {})


@every_lesson
def test_no_cell_is_hidden_from_nbval_and_no_warning_is_silenced(path):
    for cell in code_cells(path):
        assert not re.search("NBVAL_|filterwarnings|simplefilter", cell.source)
        assert not any(tag.startswith("nbval") for tag in cell.metadata.get("tags", []))


@every_lesson
def test_cells_are_short(path):
    lengths = [len(cell.source.splitlines()) for cell in code_cells(path)]
    assert statistics.median(lengths) <= 4


@every_lesson
def test_every_figure_has_a_description(path):
    assert figures(path)
    assert all(figure.metadata["image/png"]["alt"] for figure in figures(path))


def test_the_course_is_whole():
    assert [path.name[:2] for path in LESSONS] == [f"{number:02}" for number in range(17)]
    assert sum(len(figures(path)) for path in LESSONS) >= 60
    assert sum(len(deck.cards) for deck in cards.all_decks()) >= 100
    sets = [keys.set_keys(path.stem) for path in keys.key_path("any").parent.glob("*.json")]
    exercises = [key for found in sets for key in found.values()]
    assert len(sets) == 16
    assert len(exercises) >= 110
    assert sum(key["kind"] != "written" for key in exercises) >= 80
    assert sum(len(key.get("mistakes", [])) for key in exercises) >= 80


def test_refresh_saves_outputs_but_not_a_failed_run(tmp_path):
    path = tmp_path / "lesson.ipynb"
    cells = [nbformat.v4.new_code_cell("import ipywidgets\nipywidgets.IntSlider(7)")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    rerun(path)
    assert outputs(path)[0].data == {"text/plain": "IntSlider(value=7)"}
    path.write_text(broken := path.read_text().replace("IntSlider(7)", "Missing"))
    with pytest.raises(ValueError, match="left as it is"):
        rerun(path)
    assert path.read_text() == broken
