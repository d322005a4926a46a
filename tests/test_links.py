"""Links between notebooks and docs work in JupyterLab and on GitHub. test_site.py does the site."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from coursekit.course.unpack import unpack

ROOT = Path(__file__).parents[1]
PATTERNS = ["docs/*.md", "notebooks/*.ipynb", "exercises/*.ipynb", "solutions/*.ipynb"]
PAGES = [path.relative_to(ROOT) for pattern in PATTERNS for path in sorted(ROOT.glob(pattern))]


def rendered(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = nbformat.reads(text, 4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return BeautifulSoup(markdown2html_mistune(text), "html.parser")


def github_anchors(page):
    headings = (tag.get_text().lower() for tag in rendered(page).select("h1, h2, h3, h4"))
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def broken_links(page, course):
    for tag in rendered(page).select("a[href]:not(.anchor-link), img[src]"):
        url = tag.get("href") or tag["src"]
        parts = urlsplit(url)
        if parts.scheme:
            continue
        target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
        if not (target.is_relative_to(course) and target.exists()):
            yield f"{url} leads nowhere"
        elif target.name not in [path.name for path in target.parent.iterdir()]:
            yield f"{url} has the wrong case"  # which only Windows and macOS forgive
        elif parts.fragment and target.suffix != ".md":
            yield f"{url} names a heading, which GitHub cannot do in a notebook"
        elif parts.fragment and unquote(parts.fragment) not in github_anchors(target):
            yield f"{url} names no heading"


@pytest.fixture(scope="module")
def students_copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    unpack(ROOT, folder)
    return folder


@pytest.mark.parametrize("page", [Path("README.md"), *PAGES], ids=Path.as_posix)
def test_links_work_in_the_repository(page):
    assert list(broken_links(ROOT / page, ROOT)) == []


def test_links_that_work_in_the_repository_work_in_a_students_copy(students_copy):
    lost = [
        f"{page}: {fault}"
        for page in PAGES
        for fault in set(broken_links(students_copy / page, students_copy))
        - set(broken_links(ROOT / page, ROOT))
    ]
    assert not lost, "\n".join(lost)


def test_the_check_tells_good_links_from_bad(tmp_path):
    (tmp_path / "a.ipynb").touch()
    good = ["a.ipynb", "#whats-ckfit", "b.md#whats-ckfit", "https://example.org/x"]
    bad = ["c.md", "A.ipynb", "/a.ipynb", "..", "b.md#Whats-ckfit", "a.ipynb#Recap"]
    links = " ".join(f"[x]({url})" for url in good + bad)
    (tmp_path / "b.md").write_text(f"# What's `ck.fit`?\n\n{links} `[code](c.md)`")
    assert [fault.split()[0] for fault in broken_links(tmp_path / "b.md", tmp_path)] == bad
