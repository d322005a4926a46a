"""Every slide fits 1280 × 720. For one lesson: pytest tests/test_slides.py -k 04_offsets"""

import io
import re
import shutil
import string

import nbformat
import pytest
from browsing import PATIENCE, ROOT, SCREEN, chromium, new_page
from matplotlib.image import imread
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect
from slide_measure import MEASURE, faults, lecture_hall, walk

import coursekit as ck
from coursekit.course.practice.questions import Option, Question
from coursekit.course.publish.folders import lessons
from coursekit.course.publish.slides import export

every_lesson = pytest.mark.parametrize("lesson", lessons(ROOT), ids=lambda path: path.stem)
both_kinds = pytest.mark.parametrize("kind", ["static", "live"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def live(browser, tmp_path_factory):
    with lecture_hall(browser, tmp_path_factory.mktemp("hall")) as present:
        yield present


@pytest.fixture(scope="module")
def static(browser, tmp_path_factory):
    page = new_page(browser, allowed="file:")

    def present(lesson):
        course = tmp_path_factory.mktemp("course")
        (course / "notebooks").mkdir()
        shutil.copy(lesson, course / "notebooks")
        page.goto(export(course, course / "decks").with_stem(lesson.stem).as_uri())
        return page

    return present


@every_lesson
@both_kinds
def test_every_slide_fits(kind, lesson, request):
    page = request.getfixturevalue(kind)(lesson)
    slides = list(walk(page))
    if found := [fault for slide in slides for fault in faults(slide)]:
        pytest.fail("\n".join(f"{lesson.stem}, {kind}: {fault}" for fault in found), pytrace=False)
    types = [cell.metadata.slideshow.slide_type for cell in nbformat.read(lesson, 4).cells]
    assert len(slides) == types.count("slide") + types.count("subslide")
    assert page.refused == []


def cell(slide_type, source, output=None):
    metadata = {"slideshow": {"slide_type": slide_type}}
    if output is None:
        return new_markdown_cell(source, metadata=metadata)
    return new_code_cell(source, metadata=metadata, outputs=[new_output("display_data", output)])


@pytest.fixture(scope="module")
def awkward_lesson(tmp_path_factory):
    model = ck.fit("attacks ~ ns(year, 11)", ck.load("sharks"), exposure="population")
    assert len(model.params) == 12
    assert model.notes
    cells = [
        cell("slide", "## First\n\nThe point."),
        cell("notes", "A private note"),
        cell("skip", "helper = 1", {"text/plain": "helper's output"}),
        cell("-", "shown = 2", {"text/plain": "its output"}),
        cell("subslide", "\n".join(f"step_{n} = {n}" for n in range(7)), {"text/plain": "done"}),
        cell("slide", "## Twelve rows\n\nOne point about the model."),
        cell("-", "model", {"text/html": model._repr_html_()}),
        cell("slide", "## Tall\n\n" + "\n".join(f"- line {n}" for n in range(30))),
        cell("slide", "## Wide\n\n$$" + "+".join(["x"] * 70) + "$$"),
    ]
    path = tmp_path_factory.mktemp("awkward") / "99_awkward.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    return path


@both_kinds
def test_what_a_deck_shows_folds_and_reports(kind, awkward_lesson, request):
    page = request.getfixturevalue(kind)(awkward_lesson)
    first, long_code, table, tall, wide = walk(page)
    assert " ".join(first["text"].split()) == "First The point. shown = 2 its output"
    assert (long_code["heading"], long_code["text"].strip()) == ("First", "done")
    assert faults(first) + faults(long_code) + faults(table) == []
    assert "Rows used" in table["text"]
    # Thirty lines of 24 px type need at least 720 px, before the heading.
    assert tall["tall"] > 38
    assert faults(tall) == [f"slide 4 / 5 (Tall) is {tall['tall']} px too tall"]
    assert faults(wide) == [f"slide 5 / 5 (Wide) is {wide['wide']} px too wide"]

    page.keyboard.press("ArrowLeft")
    page.mouse.move(600, 400)
    page.mouse.wheel(0, 2000)
    expect(page.locator(".ck-slide").get_by_role("listitem").last).to_be_in_viewport(ratio=1)

    for key in ["Home", "Space", "c"]:
        page.keyboard.press(key)
    expect(page.locator(".ck-slide")).to_contain_text("step_6 = 6", use_inner_text=True)


def test_type_grows_with_the_screen(static, awkward_lesson):
    page = static(awkward_lesson)
    small = next(walk(page))["type"]
    page.set_viewport_size({"width": 1920, "height": 1080})
    large = next(walk(page))["type"]
    page.set_viewport_size(SCREEN)
    assert large == pytest.approx(1.5 * small)


@both_kinds
def test_an_old_projector_keeps_type_of_20_px(kind, awkward_lesson, request):
    page = request.getfixturevalue(kind)(awkward_lesson)
    page.set_viewport_size({"width": 1024, "height": 768})
    first, long_code, table, *_ = walk(page)
    page.set_viewport_size(SCREEN)
    assert faults(first) + faults(long_code) + faults(table) == []


def slide_number(page):
    return page.get_attribute(".ck-slide", "data-number").partition(" ")[0]


@both_kinds
def test_b_blanks_the_screen_and_any_key_brings_the_slide_back(kind, awkward_lesson, request):
    page = request.getfixturevalue(kind)(awkward_lesson)

    def is_black():
        return not imread(io.BytesIO(page.screenshot()))[..., :3].any()

    page.keyboard.press("PageDown")
    for key, way_back in [("b", "b"), ("B", "PageDown"), (".", "Escape")]:
        page.keyboard.press(key)
        assert is_black()
        page.keyboard.press(way_back)
        assert (is_black(), slide_number(page)) == (False, "2")


CELLS = """() => jupyterapp.shell.currentWidget.model.toJSON().cells.map(
  ({ cell_type, source, metadata }) => [cell_type, source, metadata.slideshow])"""


def test_no_key_edits_the_notebook_unless_a_cell_is_being_edited(live, awkward_lesson):
    page = live(awkward_lesson)
    before = page.evaluate(CELLS)
    keys = ["Enter", *string.ascii_lowercase, *"16", "Delete", "Backspace", "F5", "Alt+Enter"]
    keys += ["Shift+M", "Shift+Z", "Control+Shift+ArrowUp", "Control+Shift+Minus", "Shift+Enter"]
    for place in ["PageDown", "End"]:  # on code, then on text in the last cell
        page.keyboard.press(place)
        for key in keys:
            page.keyboard.press(key)
            page.keyboard.press(key)  # some shortcuts are a key pressed twice
            assert page.evaluate(CELLS) == before, key

    page.keyboard.press("Home")
    page.locator(".ck-shown .cm-content", has_text="shown = 2").click()
    page.keyboard.type(" # box.")
    page.keyboard.press("Escape")
    expect(page.locator(".ck-slide .cm-focused")).to_have_count(0)
    page.keyboard.press("x")
    before[3][1] = "shown = 2 # box."
    assert page.evaluate(CELLS) == before
    page.keyboard.press("Control+Enter")
    expect(page.locator(".ck-slide")).not_to_contain_text("its output", use_inner_text=True)


@both_kinds
def test_f5_keeps_the_slide(kind, awkward_lesson, request):
    page = request.getfixturevalue(kind)(awkward_lesson)
    for key in ["PageDown", "PageDown", "F5"]:
        page.keyboard.press(key)
    assert slide_number(page) == "3"
    if kind == "live":  # JupyterLab saves its layout a moment after it changes
        page.evaluate("lesson.context.save()")
        saved = "jupyterapp.serviceManager.workspaces.fetch('default').then(JSON.stringify)"
        for _ in range(PATIENCE * 10):
            if page.evaluate("lesson.context.path") in page.evaluate(saved):
                break
            page.wait_for_timeout(100)
    page.reload()  # a test's F5 does not reach the browser's own reload button
    expect(page.locator(".ck-slide")).to_have_attribute("data-number", re.compile("^3 / "))


@both_kinds
def test_a_question_keeps_its_answer_until_an_option_is_opened(kind, tmp_path, request):
    options = (Option("a", "It is $e^{b}$.", r"That costs \$5."), Option("b", "`$x$`", "Yes."))
    shown = {"text/html": Question("Is $a < b$?", options, "b")._repr_html_()}
    cells = [cell("slide", "## Ask"), cell("-", "ck.ask('a-q1')", shown), cell("slide", "## Next")]
    nbformat.write(new_notebook(cells=cells), tmp_path / "98_question.ipynb")
    page = request.getfixturevalue(kind)(tmp_path / "98_question.ipynb")
    stage = page.locator(".ck-slide")
    expect(stage.locator("mjx-container" if kind == "live" else "math")).to_have_count(2)
    assert "Correct" not in stage.inner_text()
    for option in stage.locator("summary").all():
        option.click()
    slide = page.evaluate(MEASURE)
    assert faults(slide) == []
    assert all(words in slide["text"] for words in ["costs $5.", "$x$", "Correct. Yes."])
    page.keyboard.press("Space")
    assert slide_number(page) == "2"
