"""What every committed lesson must be, beyond running: nbval checks that."""

import re
import statistics
from collections import Counter
from functools import cache
from pathlib import Path

import nbformat
import pytest

from coursekit.course.practice import cards, keys
from coursekit.course.publish.refresh import rerun

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
LESSONS = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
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
    assert [path.name[:2] for path in LESSONS] == [f"{number:02}" for number in range(25)]
    assert sum(len(figures(path)) for path in LESSONS) >= 60
    assert sum(len(deck.cards) for deck in cards.all_decks()) >= 100
    sets = [keys.set_keys(path.stem) for path in keys.key_path("any").parent.glob("*.json")]
    exercises = [key for found in sets for key in found.values()]
    assert len(sets) == 24
    assert sum(key["kind"] != "written" for key in exercises) >= 180
    assert sum(len(key.get("mistakes", [])) for key in exercises) >= 80


@cache
def prose(lesson):
    cells = nbformat.read(LESSONS[lesson], 4).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def stated(lesson):
    """A lesson's minutes, and the lessons that it needs, from the line near its top."""
    found = re.search(r"(?m)^(?:Allow a|In a|A)bout ([\w ]+?) (minutes|hours)(.*)", prose(lesson))
    amount, unit, rest = found.groups()
    number = float({"ten": 10, "two": 2, "two and a half": 2.5}.get(amount, amount))
    needs = rest.partition("You need")[2].partition("It helps")[0]
    minutes = number * (60 if unit == "hours" else 1)
    return minutes, {int(other) for other in re.findall(r"]\((\d\d)_", needs)}


def numbers_in(text):
    return [int(number) for number in re.findall(r"\b\d\d\b", text)]


def assert_in_a_possible_order(lessons):
    for place, lesson in enumerate(lessons):
        assert stated(lesson)[1] <= set(lessons[:place]), f"lesson {lesson} comes too soon"


def test_every_lesson_from_02_needs_some_earlier_ones():
    assert all(stated(lesson)[1] for lesson in range(2, 25))
    assert_in_a_possible_order(range(25))


def test_each_lesson_leads_on_to_the_next():
    for lesson, following in enumerate(LESSONS[1:]):
        assert f"]({following.name})" in prose(lesson).rpartition("## Further reading")[2]


def test_the_readme_and_lesson_00_have_the_same_routes_and_none_skips_what_it_needs():
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("](notebooks/", "](")
    routes = re.findall(r"(?m)^\| An \w+ \| (.*?) \|", readme)
    assert len(routes) == 4
    for route in routes:
        assert route in prose(0)
        assert_in_a_possible_order([*range(7), *numbers_in(route)])
    for path in LESSONS[1:]:
        assert f"]({path.name})" in readme
        assert f"]({path.name})" in prose(0)


def test_the_guide_has_the_timings_that_the_lessons_state():
    rows = re.findall(r"(?m)^\| (\d\d) [A-Z][^|]*\| (\d+) \|", GUIDE)
    in_guide = {int(lesson): int(minutes) for lesson, minutes in rows}
    assert in_guide == {lesson: stated(lesson)[0] for lesson in range(25)}


def test_twelve_weeks_hold_every_lesson_and_both_exams():
    plan = GUIDE.partition("**Twelve weeks**")[2].partition("\n## ")[0]
    weeks = re.findall(r"(?m)^\| \d+ \| (.*?) \| (\d+) \|(.*?)\|", plan)
    grading = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
    exams = re.findall(r"\| (`\w+`) \| lessons 01 to (\d+) \| (\d) hours", grading)
    exams = {name: (int(last), 60 * int(hours)) for name, last, hours in exams}
    assert len(weeks) == 12
    order = [0, 1]  # 01 is read before the first class
    for in_class, minutes, to_read in weeks:
        if in_class in exams:
            last, needed = exams.pop(in_class)
            assert set(range(last + 1)) <= set(order)
        else:
            needed = sum(stated(lesson)[0] for lesson in numbers_in(in_class))
        assert int(minutes) == needed <= 180
        order += [lesson for lesson in numbers_in(f"{in_class} {to_read}") if lesson > 1]
    assert not exams
    assert sorted(order) == list(range(25))
    assert_in_a_possible_order(order)


def test_no_term_is_defined_in_two_lessons():
    lists = [prose(lesson).partition("## Terms")[2].partition("\n## ")[0] for lesson in range(25)]
    terms = Counter(re.findall(r"(?m)^- \*\*(.+?)(?: \(.*\))?\*\*", "".join(lists).casefold()))
    assert len(terms) > 150
    assert [term for term, times in terms.items() if times > 1] == []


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
