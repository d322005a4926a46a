"""Every slide fits the screen. For one lesson: pytest tests/test_slides.py -k 04_offsets"""

import base64
import io
import re
import string
import time

import nbformat
import pytest
from browsing import PATIENCE, ROOT, SCREEN, chromium, new_page
from matplotlib.image import imread
from playwright.sync_api import expect
from slide_measure import (
    MEASURE,
    SMALLEST_FIGURE,
    cell,
    exported_decks,
    faults,
    lecture_hall,
    lesson_of,
    slide_number,
    walk,
)

import coursekit as ck
from coursekit.course.practice.questions import Option, Question
from coursekit.course.publish.folders import lessons

OLD_PROJECTOR = {"width": 1024, "height": 768}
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
    return exported_decks(browser, tmp_path_factory.mktemp("decks"))


def faults_on_an_old_projector(page):
    page.keyboard.press("Home")
    page.set_viewport_size(OLD_PROJECTOR)
    # Type keeps its size there, but a figure as wide as the screen must narrow with it.
    narrowed = SMALLEST_FIGURE * OLD_PROJECTOR["width"] / SCREEN["width"]
    found = [f"at 1024 × 768, {fault}" for each in walk(page) for fault in faults(each, narrowed)]
    page.set_viewport_size(SCREEN)
    return found


@every_lesson
@both_kinds
def test_every_slide_fits(kind, lesson, request):
    page = request.getfixturevalue(kind)(lesson)
    if kind == "live":
        assert not page.evaluate("lesson.content.widgets.some((cell) => cell.isPlaceholder())")
    slides = list(walk(page))
    found = [fault for slide in slides for fault in faults(slide)]
    if kind == "static":  # which fits as the live deck does, and is much quicker to step through
        found += faults_on_an_old_projector(page)
    if found:
        pytest.fail("\n".join(f"{lesson.stem}, {kind}: {fault}" for fault in found), pytrace=False)
    types = [cell.metadata.slideshow.slide_type for cell in nbformat.read(lesson, 4).cells]
    assert len(slides) == types.count("slide") + types.count("subslide")
    assert page.refused == []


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
    return lesson_of(cells, tmp_path_factory.mktemp("awkward"))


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
    page.set_viewport_size(OLD_PROJECTOR)
    first, long_code, table, *_ = walk(page)
    page.set_viewport_size(SCREEN)
    assert faults(first) + faults(long_code) + faults(table) == []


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
    letters = [letter for letter in string.ascii_lowercase if letter not in "sp"]  # open windows
    keys = ["Enter", *letters, *"16", "Delete", "Backspace", "F5", "Alt+Enter"]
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
    page = request.getfixturevalue(kind)(lesson_of(cells, tmp_path))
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


def seen(page):
    return [" ".join(slide["text"].split()) for slide in walk(page)]


@both_kinds
def test_a_line_to_finish_is_shown_without_no_answer_yet(kind, tmp_path, request):
    def line(source, answer):
        return cell(
            "slide", source, {"text/markdown": ck.check("start-t1", answer)._repr_markdown_()}
        )

    long_code = "\n".join(f"step_{n} = {n}" for n in range(7)) + "\nrate = ..."
    cells = [line("rate = ...", ...), line(long_code, ...), line("rate = -1", -1)]
    short, long, wrong = seen(request.getfixturevalue(kind)(lesson_of(cells, tmp_path)))
    assert (short, long) == ("rate = ...", " ".join(long_code.split()))
    assert wrong.startswith("rate = -1 ✗ Not yet.")


@both_kinds
def test_code_is_folded_if_it_draws_a_figure_or_is_marked(kind, tmp_path, request):
    figure = base64.b64encode((ROOT / "docs" / "sharks.png").read_bytes()).decode()
    cells = [
        cell("slide", "data.plot();", {"image/png": figure}),
        cell("slide", "tagged", {"text/plain": "one"}, tags=["hide-input"]),
        cell("slide", "collapsed", {"text/plain": "two"}, jupyter={"source_hidden": True}),
        cell("slide", "plain", {"text/plain": "three"}),
    ]
    page = request.getfixturevalue(kind)(lesson_of(cells, tmp_path))
    assert seen(page) == ["", "one", "two", "plain three"]
    page.keyboard.press("Home")
    page.keyboard.press("c")
    expect(page.locator(".ck-slide")).to_have_text("data.plot();", use_inner_text=True)


@pytest.fixture
def explorer(live, tmp_path):
    code = cell("-", "ck.explore.rate_ratio()", {"text/plain": "not run yet"})
    return live(lesson_of([cell("slide", "## Move it"), code, cell("slide", "## Next")], tmp_path))


def test_a_sliders_handle_shows_before_it_is_touched(explorer):
    explorer.evaluate(MEASURE)
    handle = explorer.get_by_role("slider")
    brightness = imread(io.BytesIO(handle.screenshot()))[..., :3].mean(axis=2)
    assert (brightness < 0.5).sum() > 300  # pixels: a dark disc 20 across


@pytest.mark.parametrize("key", ["PageDown", "ArrowRight", "Space"])
def test_a_click_on_a_sliders_number_leaves_the_clicker_working(explorer, key):
    number = explorer.locator(".ck-shown .widget-readout")
    number.click(force=True)
    number.focus()  # as a click does on a slider of the instructor's own
    explorer.keyboard.press(key)
    assert slide_number(explorer) == "2"
    explorer.keyboard.press("PageUp")
    expect(number).to_have_text("45-54")


DECK_SETTINGS = "@deathbeds/jupyterlab-deck:plugin"
SAVED = "id => jupyterapp.serviceManager.settings.fetch(id).then(found => found.settings)"


@pytest.mark.parametrize("is_left_by_an_older_version", [False, True])
def test_a_talk_that_was_never_ended_leaves_the_next_start_its_menus(
    browser, live, awkward_lesson, is_left_by_an_older_version
):
    talk = live(awkward_lesson)
    talk.wait_for_function("sessionStorage['coursekit-slides']")
    deadline = time.monotonic() + PATIENCE
    while talk.evaluate(SAVED, DECK_SETTINGS).get("active"):
        assert time.monotonic() < deadline
    if is_left_by_an_older_version:
        save = """id => jupyterapp.serviceManager.settings.save(id, '{"active": true}')"""
        talk.evaluate(save, DECK_SETTINGS)

    # The talk's tab gets no chance to tidy up, as when the server was stopped first.
    server = talk.evaluate("location.origin")
    page = new_page(browser, allowed=server)
    page.context.add_cookies(talk.context.cookies())
    page.goto(f"{server}/lab/tree/{talk.evaluate('lesson.context.path')}")
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => {})")
    while page.evaluate(SAVED, DECK_SETTINGS).get("active"):
        assert time.monotonic() < deadline
    page.get_by_role("menuitem", name="Kernel").click()
    expect(page.get_by_role("heading", name="First")).to_be_visible()
    assert page.locator(".ck-slide").count() == 0
    page.close()
    assert slide_number(talk) == "1"
