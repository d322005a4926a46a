"""What every committed lesson must be, beyond running: nbval checks that."""

import re
import statistics
from pathlib import Path

import nbformat
import pytest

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
