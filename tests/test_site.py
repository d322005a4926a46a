"""The reading site, built by `coursekit site` from the whole course."""

import html
import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from browsing import ROOT, chromium, new_page, require
from IPython.core.formatters import DisplayFormatter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

import coursekit as ck
from coursekit.course.practice.questions import Option, Question
from coursekit.course.publish.folders import lessons


def build(course, folder, *options):
    """Returns what Sphinx warned of."""
    require(find_spec("myst_nb"), "Sphinx, which `python course.py site` installs")
    command = [sys.executable, "-m", "coursekit.cli", "site", "--output", folder, *options]
    result = subprocess.run(command, cwd=course, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stderr


@cache
def read(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return folder, build(ROOT, folder)


@pytest.fixture
def site(built):
    return built[0]


def test_sphinx_resolves_every_link_and_warns_of_nothing(built):
    assert not built[1], built[1]


def test_every_link_on_the_site_leads_to_a_file_and_a_heading(site):
    broken = []
    for page in [site / "index.html", *site.glob("[!_]*/*.html")]:
        for url in set(re.findall(r'<(?:a|img) [^>]*(?:href|src)="(.*?)"', read(page))):
            parts = urlsplit(url)
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            if not parts.scheme and not (
                target.is_file()
                and (not parts.fragment or f'id="{parts.fragment}"' in read(target))
            ):
                broken.append(f"{page.relative_to(site)}: {url}")
    assert not broken, "\n".join(broken)


def test_the_front_page_lists_every_lesson_problem_set_and_doc(site):
    for source in [*lessons(ROOT), *ROOT.glob("exercises/*.ipynb"), *ROOT.glob("docs/*.md")]:
        assert f'href="{source.parent.name}/{source.stem}.html"' in read(site / "index.html")


def test_every_figure_is_there_with_its_description(site):
    for lesson in lessons(ROOT):
        outputs = [
            out for cell in nbformat.read(lesson, 4).cells for out in cell.get("outputs", [])
        ]
        figures = [out for out in outputs if "image/png" in out.get("data", {})]
        shown = re.findall(r'<img alt="(.*?)"', read(site / "notebooks" / f"{lesson.stem}.html"))
        assert [*map(html.unescape, shown)] == [out.metadata["image/png"]["alt"] for out in figures]


def test_all_maths_is_typeset(site):
    formulas = [
        (page.name, formula)
        for page in site.glob("*/*.html")
        for formula in re.findall(r"<math.*?</math>", read(page), flags=re.S)
    ]
    assert formulas
    assert [(name, text) for name, text in formulas if re.search(r"\\[a-zA-Z]", text)] == []


def test_search_finds_a_lesson_with_no_network(site):
    with chromium() as browser:
        page = new_page(browser, allowed="file:")
        page.goto((site / "index.html").as_uri())
        page.locator(".search-button-field:visible").first.click()
        page.keyboard.type("unprovoked")
        page.keyboard.press("Enter")
        page.locator("ul.search a[href*='notebooks/11_sharks.html']:visible").first.click()
        expect(page.locator("article h1")).to_contain_text("sharks")
        expect(page.locator("article math").first).to_be_visible()
        assert page.refused == []


def test_a_lesson_can_ask_a_question_and_check_a_line(tmp_path):
    options = (Option("a", "It is $e^{b}$.", "Not so."), Option("b", "It is `b`.", "Just so."))
    shown = {
        "ck.ask('a-q1')": Question("What is $\\mu$?", options, "b"),
        "ratio = ...\nck.check('start-1', ratio)": ck.check("start-1", ...),
    }
    cells = [new_markdown_cell("# Lesson")] + [
        new_code_cell(code, outputs=[new_output("display_data", DisplayFormatter().format(it)[0])])
        for code, it in shown.items()
    ]
    (tmp_path / "notebooks").mkdir()
    nbformat.write(new_notebook(cells=cells), tmp_path / "notebooks/01_a.ipynb")
    assert build(tmp_path, tmp_path / "site") == ""
    with chromium() as browser:
        page = new_page(browser, allowed="file:")
        page.goto((tmp_path / "site/notebooks/01_a.html").as_uri())
        expect(page.locator("article math")).to_have_count(2)
        expect(page.get_by_text("No answer yet")).to_be_visible()
        expect(page.get_by_text("Just so.")).to_be_hidden()
        page.locator("article summary").last.click()
        expect(page.get_by_text("Just so.")).to_be_visible()
        expect(page.get_by_text("Not so.")).to_be_hidden()


def test_solutions_can_be_left_out_even_where_a_lesson_links_to_them(tmp_path):
    texts = {"notebooks": "# Lesson\n\n[See](../solutions/01_a.ipynb)", "solutions": "# Giveaway"}
    for folder, text in texts.items():
        (tmp_path / folder).mkdir()
        notebook = new_notebook(cells=[new_markdown_cell(text)])
        nbformat.write(notebook, tmp_path / folder / "01_a.ipynb")
    assert build(tmp_path, tmp_path / "site", "--no-solutions") == ""
    assert "<p>See</p>" in read(tmp_path / "site" / "notebooks" / "01_a.html")
    files = [path for path in (tmp_path / "site").rglob("*") if path.is_file()]
    assert not any(b"giveaway" in path.read_bytes().lower() for path in files)
