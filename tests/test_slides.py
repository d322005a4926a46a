"""Every slide fits 1280 × 720. For one lesson: pytest tests/test_slides.py -k 04_offsets"""

import shutil

import pytest
from browsing import ROOT, chromium, new_page
from slide_measure import faults, lecture_hall, walk

from coursekit.publish.folders import lessons
from coursekit.publish.slides import export

every_lesson = pytest.mark.parametrize("lesson", lessons(ROOT), ids=lambda path: path.stem)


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
@pytest.mark.parametrize("kind", ["static", "live"])
def test_every_slide_fits(kind, lesson, request):
    page = request.getfixturevalue(kind)(lesson)
    found = [fault for slide in walk(page) for fault in faults(slide)]
    if found:
        pytest.fail("\n".join(f"{lesson.stem}, {kind}: {fault}" for fault in found), pytrace=False)
    assert page.refused == []
