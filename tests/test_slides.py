"""Every slide fits 1280 × 720. For one lesson: pytest tests/test_slides.py -k 04_offsets"""

import shutil

import nbformat
import pytest
from browsing import ROOT, SCREEN, chromium, new_page
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect
from slide_measure import faults, lecture_hall, walk

import coursekit as ck
from coursekit.publish.folders import lessons
from coursekit.publish.slides import export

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
