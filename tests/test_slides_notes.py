"""The speaker's window and the printed pages, of live and exported decks."""

import base64
import datetime
import io
import re

import pytest
from browsing import ROOT, chromium
from playwright.sync_api import expect
from pypdf import PdfReader
from slide_measure import cell, exported_decks, lecture_hall, lesson_of, slide_number

from coursekit.course.practice.questions import Option, Question


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["static", "live"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def present(kind, browser, tmp_path_factory):
    if kind == "static":
        yield exported_decks(browser, tmp_path_factory.mktemp("decks"))
    else:
        with lecture_hall(browser, tmp_path_factory.mktemp("hall")) as present:
            yield present


@pytest.fixture
def page(present, tmp_path):
    figure = base64.b64encode((ROOT / "docs" / "sharks.png").read_bytes()).decode()
    options = (Option("a", "Up", "It rises."), Option("b", "Down", "It does not fall."))
    cells = [
        cell("notes", "Welcome them."),
        cell("slide", "## Alpha\n\nThe opening."),
        cell("notes", "Say that $e^{b}$ is a ratio."),
        cell("skip", "helper = 1", {"text/plain": "never seen"}),
        cell("notes", "aside = 2", {"text/plain": "computed aside"}),
        cell("subslide", "Beta goes on."),
        cell("-", "draw()", {"image/png": figure}),
        cell("slide", "## Gamma"),
        cell("-", "ck.ask('q')", {"text/html": Question("Which way?", options, "a")._repr_html_()}),
        cell("slide", "## Delta\n\n" + "\n".join(f"- line {n}" for n in range(30))),
        cell("notes", "\n\n".join(f"Remark {n}." for n in range(22))),
    ]
    page = present(lesson_of(cells, tmp_path))
    page.unroute_all()  # Playwright would hold up for ever the requests of a blank window
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    for other in page.context.pages[1:]:
        other.close()
    assert errors == []


def open_speaker(page):
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    opened.value.set_viewport_size({"width": 1200, "height": 760})
    return opened.value


def shows(window, part, words):
    found = window.locator(f"[data-part={part}]")
    expect(found).to_contain_text(words, use_inner_text=True)
    expect(found).to_be_visible()
    return found


def test_the_speaker_sees_the_notes_and_the_next_slide_and_the_hall_does_not(page):
    speaker = open_speaker(page)
    shows(speaker, "current", "The opening.")
    coming = shows(speaker, "next", "Beta goes on.")
    assert coming.locator(".ck-slide").get_attribute("data-heading") == "Alpha"
    expect(coming.locator("img")).to_be_in_viewport(ratio=0.99)
    notes = shows(speaker, "notes", re.compile("Welcome them.*Say that.*computed aside", re.S))
    expect(notes.locator("mjx-container, math").first).to_be_visible()
    assert "never seen" not in speaker.inner_text("body")
    assert page.inner_text(".ck-slide").split() == ["Alpha", "The", "opening."]

    # The clicker works in either window, and so do the buttons.
    page.keyboard.press("PageDown")
    shows(speaker, "current", "Beta goes on.")
    expect(notes).to_have_text("")
    speaker.keyboard.press("PageDown")
    assert slide_number(page) == "3"
    shows(speaker, "notes", "Correct. It rises.")
    assert "Correct" not in page.inner_text(".ck-slide")
    page.locator(".ck-shown summary").last.click()
    shows(speaker, "current", "It does not fall.")
    speaker.get_by_label("Next slide").click()
    shows(speaker, "coming", "This is the last slide")
    assert slide_number(page) == "4"

    speaker.keyboard.press("b")
    expect(page.locator(".ck-blank")).to_be_visible()
    shows(speaker, "status", "The screen is blank")
    page.keyboard.press("b")
    shows(speaker, "status", "On the screen")


def test_the_clock_runs_pauses_and_resets(page):
    start = datetime.datetime(2030, 1, 1, 9, 0)

    def minutes_pass(minutes):
        page.clock.set_fixed_time(start + datetime.timedelta(minutes=minutes))

    minutes_pass(0)
    speaker = open_speaker(page)
    minutes_pass(61.5)
    shows(speaker, "elapsed", "1:01:30")
    shows(speaker, "now", "10:01")
    speaker.get_by_role("button", name="Pause").click()
    minutes_pass(75)
    shows(speaker, "now", "10:15")
    speaker.get_by_role("button", name="Resume").click()
    minutes_pass(76)
    shows(speaker, "elapsed", "1:02:30")
    speaker.get_by_role("button", name="Reset").click()
    shows(speaker, "elapsed", "0:00:00")
    page.clock.set_system_time(datetime.datetime.now())


def test_the_window_outlasts_being_reloaded_closed_and_left(kind, page):
    speaker = open_speaker(page)
    speaker.reload()
    if kind == "static":  # a deck that was opened as a file cannot take its window back
        speaker = open_speaker(page)
    shows(speaker, "notes", "Welcome them.")
    with speaker.expect_event("close"):  # from inside, so that the deck knows of it at once
        speaker.evaluate("setTimeout(() => close())")
    speaker = open_speaker(page)
    speaker.get_by_role("button", name="Pause").click()
    if kind == "live":
        page.keyboard.press("Escape")
        shows(speaker, "status", "No deck is showing")
        page.evaluate("jupyterapp.commands.execute('deck:start')")
    else:
        page.reload()
        expect(speaker.locator("body")).to_contain_text("Press S")
        speaker = open_speaker(page)
    shows(speaker, "notes", "Welcome them.")
    shows(speaker, "pause", "Resume")


def printed(page, key):
    """The PDF that the print dialogue would save, had it opened."""
    page.evaluate("() => { window.dialogues = 0; window.print = () => dialogues++; }")
    if key:
        page.keyboard.press(key)
        assert page.evaluate("dialogues") == 1
    sheets = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    return sheets, [" ".join(sheet.extract_text().split()) for sheet in sheets]


def test_a_deck_prints_one_slide_a_page_with_or_without_notes(page):
    page.keyboard.press("PageDown")
    sheets, texts = printed(page, "Shift+P")
    assert [sheet.mediabox.height > sheet.mediabox.width for sheet in sheets] == [True] * 4
    assert re.search("The opening.*Welcome them.*computed aside", texts[0])
    assert "It rises." in texts[2]
    assert re.search("line 29.*Remark 21", texts[3])

    for key in [None, "p"]:  # None is the browser's own Print
        sheets, texts = printed(page, key)
        assert [sheet.mediabox.width / sheet.mediabox.height for sheet in sheets] == [16 / 9] * 4
        assert [len(sheet.images) for sheet in sheets] == [0, 1, 0, 0]
        assert texts[:2] == ["Alpha The opening. 1 / 4", "Alpha Beta goes on. 2 / 4"]
        assert "It rises." not in texts[2]
        assert texts[3].endswith("line 29 4 / 4")  # on the screen, this slide scrolls

    assert page.locator(".ck-slide").count() == 1
    assert slide_number(page) == "2"
