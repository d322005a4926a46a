"""The examples in the README and the docs run, and print what they say."""

import doctest
from pathlib import Path

import pytest

import coursekit as ck
from coursekit.course.publish.refresh import glossary

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if ">>> " in page.read_text(encoding="utf-8")]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=[page.name for page in WITH_EXAMPLES])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"optionflags": doctest.NORMALIZE_WHITESPACE, "encoding": "utf-8"}
    assert doctest.testfile(str(page), module_relative=False, **options).failed == 0


def test_the_api_page_has_every_public_function():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    names = [f"ck.{name}" for name in ck.__all__ if name != "Model"]
    names += [f"ck.plot.{name}" for name in ck.plot.__all__]
    assert [name for name in names if name not in page] == []


def test_the_glossary_is_that_of_the_lessons():
    page = (ROOT / "docs" / "glossary.md").read_text(encoding="utf-8")
    assert "**Offset**" in page
    assert page == glossary(ROOT), "Run: python course.py refresh"


def test_the_readme_example_prints_the_published_fit(capsys):
    example = PAGES[0].read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]
    exec(example, {})
    assert "AIC 268.4; θ 7.35" in capsys.readouterr().out
