"""The site, built by `coursekit site` from a small course in which a student has worked."""

import contextlib
import functools
import http.server
import io
import re
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import chromium, new_page, require
from bs4 import BeautifulSoup
from matplotlib.image import imread
from playwright.sync_api import expect
from small_course import work_in, write_course

import coursekit as ck

LESSON, SET, SOLUTION = (
    f"{part}/50_wards.html" for part in ("notebooks", "exercises", "solutions")
)
PHONE = {"width": 360, "height": 720}
# The theme shows some of its parts only to a reader who scrolls up.
SCROLL_DOWN_AND_BACK = """async () => {
  for (const top of [900, 600, 300]) {
    scrollTo({ top, behavior: "instant" });
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  }
}"""


def build(course, folder, *options):
    """Returns the warnings."""
    require(find_spec("myst_nb"), "Sphinx, which `python course.py site` installs")
    command = [sys.executable, "-m", "coursekit.cli", "site", "--output", folder, *options]
    result = subprocess.run(command, cwd=course, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stderr.splitlines()


def article(page):
    return BeautifulSoup(page.read_bytes(), "html.parser").article


def holding(word, site):
    """The course's pages and files, and the search index, in which the word occurs."""
    files = (path for path in site.rglob("*") if path.is_file() and "_static" not in path.parts)
    pattern = re.compile(rf"\b{word}\b".encode(), re.IGNORECASE)
    return {
        path.relative_to(site).as_posix() for path in files if pattern.search(path.read_bytes())
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = write_course(tmp_path_factory.mktemp("course"))
    work_in(course / "exercises/50_wards.ipynb")
    work_in(course / "notebooks/50_wards.ipynb")
    return course


@pytest.fixture(scope="module")
def built(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return folder, build(course, folder)


@pytest.fixture
def site(built):
    return built[0]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def served(folder):
    """A plain static host on loopback, with the site below its top."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        finally:
            server.shutdown()


@contextlib.contextmanager
def visiting(browser, top, name):
    """A page of the site. It must ask for nothing from elsewhere, and no script may fail."""
    page, errors = new_page(browser, allowed=top), []
    page.asked = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(top + name)
    yield page
    page.close()
    assert (page.refused, errors) == ([], [])


def test_the_only_warnings_are_of_the_answers_that_were_left_out(built):
    assert [line.partition(":")[0] for line in built[1]] == [
        "exercises/50_wards.ipynb",
        "notebooks/50_wards.ipynb",
    ]
    assert "--saved-answers" in built[1][0]


def test_every_link_leads_to_a_file_and_a_place_in_it(site):
    for page in [*site.glob("*.html"), *site.glob("[!_]*/*.html")]:
        for url in re.findall(
            r'<(?:a|img) [^>]*(?:href|src)="(?!data:)(.*?)"', page.read_text("utf-8")
        ):
            parts = urlsplit(url)
            target = page.parent / unquote(parts.path) if parts.path else page
            assert target.is_file(), (page, url)
            assert not parts.fragment or f'id="{parts.fragment}"' in target.read_text("utf-8")
    listed = [link["href"] for link in article(site / "index.html").select("li a")]
    assert listed == [LESSON, SET, "flashcards.html", SOLUTION, "docs/notes.html"]


def test_no_exam_and_no_saved_answer_is_published(site):
    assert holding("hush", site) == holding("mine", site) == set()
    assert holding("giveaway", site) == {SOLUTION, "searchindex.js"}
    assert "an exam, its key and a draft" in article(site / LESSON).text


def test_a_set_shows_its_table_as_a_student_first_sees_it(site):
    shown = article(site / SET)
    assert [cell.text for cell in shown.select("table td")] == ["7", "1313", "9", "800"]
    assert [hint.p.text for hint in shown.select("details")] == ["Divide y.", "Be brief."]
    assert shown.find("a", string="See the solution to exercise 1")["href"].endswith("#wards-1")
    assert not re.search(r"Double-click|Replace|ck\.(check|progress)|0\.0053", shown.text)


def test_a_solution_shows_its_working_and_not_its_marking(site):
    shown = article(site / SOLUTION).text
    for working in ['rate = wards["rate"][0]', "half = rate / 2", "total = 7 + 9", "Answer: 16."]:
        assert working in shown
    assert not re.search(r"ck\.exercise|decoy|Too big|Correct|ck\.progress", shown)


def test_maths_is_typeset_in_text_tables_outputs_and_cards(site):
    shown = article(site / LESSON)
    assert [len(each.select("mtr")) for each in shown.select("math[display=block]")] == [2, 2]
    assert [cell.text for cell in shown.select("td")] == ["P(Y|x)", "It costs $5, says a$b$c"]
    assert "A rate is λ." in shown.text
    assert "for μ." in article(site / "docs/notes.html").text
    assert "Wards & <days>" in article(site / "flashcards.html").h2.text
    assert article(site / "flashcards.html").details.text == "What is λt?The mean, μ."


def test_each_figure_has_its_own_description(site):
    described = [image["alt"] for image in article(site / LESSON).select("img")]
    assert described[1:] == ["First plot", "Second plot", "Pasted"]


@pytest.mark.parametrize("host", ["a folder", "a server"])
def test_a_slider_moves_and_a_question_responds_with_no_network(site, browser, host):
    place = served(site) if host == "a server" else contextlib.nullcontext(site.as_uri() + "/")
    with place as top, visiting(browser, top, LESSON) as page:
        phi, model = page.get_by_role("slider").all()
        labels, picture = page.locator(".ck-sliders label"), page.locator(".ck-frame img")
        expect(labels).to_have_text(["Variance ÷ mean, φ: 1", "Model fitted: Poisson"])
        assert sum("_frames" in url for url in page.asked) == 1
        sizes = ((site / urlsplit(url.removeprefix(top)).path).stat().st_size for url in page.asked)
        assert sum(sizes) < 3e6  # which leaves a lesson 2 MB for its figures

        phi.press("End")
        phi.press("ArrowLeft")
        model.click(position={"x": model.bounding_box()["width"] - 5, "y": 20})
        expect(labels).to_have_text(["Variance ÷ mean, φ: 9", "Model fitted: quasi-Poisson"])
        expect(phi).to_have_attribute("aria-valuetext", "9")
        live = ck.explore.overdispersion()
        live.sliders["phi"].value, live.sliders["model"].value = 9, "quasi-Poisson"
        expect(picture).to_have_attribute("alt", f"{live.description} {live.headline}")
        shown = imread(site / picture.evaluate("image => image.src").removeprefix(top))
        drawn = imread(io.BytesIO(live.frame(phi=9, model="quasi-Poisson")))
        assert (shown[..., :3] == (255 * drawn[..., :3]).round()).all()

        wrong, right = page.get_by_text("Not this one."), page.get_by_text("Correct.")
        expect(wrong).to_be_hidden()
        page.get_by_text("A rate.").click()
        expect(wrong).to_be_visible()
        expect(right).to_be_hidden()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(right).to_be_visible()

        page.get_by_role("link", name="Flashcards: Wards").click()
        expect(page.get_by_text("The mean,")).to_be_hidden()
        page.locator("article summary").press("Space")
        expect(page.get_by_text("The mean,")).to_be_visible()


def test_the_label_waits_for_a_slow_picture_and_ignores_a_lost_one(site, browser):
    with served(site) as top, visiting(browser, top, LESSON) as page:
        held = []
        page.route("**/*.webp", lambda route: held.append(route))
        phi, label = page.get_by_role("slider").first, page.locator(".ck-sliders b").first

        def until_held(count):
            while len(held) < count:
                page.wait_for_timeout(20)

        phi.press("ArrowRight")
        until_held(1)
        phi.press("End")
        assert label.inner_text() == "1"
        held[0].continue_()
        until_held(2)
        assert label.inner_text() == "1.5"
        held[1].abort()
        expect(page.get_by_role("status")).to_contain_text("could not be loaded")
        assert (label.inner_text(), phi.get_attribute("aria-valuetext")) == ("1.5", "1.5")
        assert phi.input_value() == "1"


def test_a_search_finds_the_set_before_its_solution(site, browser):
    with visiting(browser, site.as_uri() + "/", "index.html") as page:
        page.locator(".search-button-field:visible").first.click()
        page.keyboard.type("tumbles")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Search finished").first).to_be_attached()
        links = page.locator("ul.search a:visible").evaluate_all("all => all.map(a => a.href)")
        found = [Path(url2pathname(urlsplit(link).path)).parent.name for link in links]
        assert set(found) == {"exercises", "solutions"}
        assert found == sorted(found)


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("is_phone", [False, True], ids=["desktop", "phone"])
def test_axe_finds_no_fault_and_nothing_is_wider_than_the_screen(site, browser, theme, is_phone):
    top = site.as_uri() + "/"
    with visiting(browser, top, "index.html") as page:
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        if is_phone:
            page.set_viewport_size(PHONE)
        for name in [LESSON, SET, SOLUTION, "flashcards.html", "search.html?q=wards"]:
            page.goto(top + name)
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            if is_phone and name == LESSON:
                page.get_by_role("button", name="Enlarge the picture").click()
                assert page.locator(".ck-frame img").bounding_box()["width"] > 800
            page.evaluate(SCROLL_DOWN_AND_BACK)
            found = Axe().run(page)
            assert not found.violations_count, f"{name}\n{found.generate_report()}"
            width = page.evaluate("document.documentElement.scrollWidth")
            assert width <= page.viewport_size["width"], name
        if is_phone:
            page.get_by_role("button", name="Contents of the course").press("Enter")
            page.get_by_role("dialog").get_by_role("link", name="50. Wards").press("Enter")
            expect(page.locator("article h1")).to_contain_text("50. Wards")


def test_a_second_build_can_withdraw_the_solutions_and_publish_answers(course, site, tmp_path):
    again = shutil.copytree(site, tmp_path / "site")
    assert build(course, again, "--no-solutions", "--saved-answers") == []
    assert holding("giveaway", again) == holding("hush", again) == set()
    assert "See the solution" not in article(again / SET).text
    for answer in ["mine in a blank", "mine in words", "mine in a question"]:
        assert answer in article(again / SET).text
    assert "mine in a blank" in article(again / LESSON).text
