"""Questions and lines to finish inside a lesson, and where their files are found."""

import html
import json
import re

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import coursekit as ck
from coursekit.course.practice import cards, generate, keys, markup, student

FILE = r"""version = 1

[trial-q1]
question = 'Is <b> in `a$b` worth \$5, if $x<1$?'
answer = "b"
options.a = { text = 'First.', why = 'Too soon.' }
options.b = { text = 'Second.', why = 'It is $\mu$.' }
"""


@pytest.fixture
def course(tmp_path, monkeypatch):
    for folder in ["notebooks", "questions", "solutions", "flashcards"]:
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    yield tmp_path
    student.latest.clear()
    student.hints_taken.clear()


def ask(course, text, name="trial-q1", encoding="utf-8"):
    (course / "questions" / "01_trial.toml").write_text(text, encoding=encoding)
    return ck.ask(name)


def test_nothing_in_sight_depends_on_the_answer(course):
    def in_sight(question):
        return repr(question), re.sub("</summary>.*?</details>", "", question._repr_html_())

    question = ask(course, FILE)
    other = ask(course, FILE.replace('"b"', '"a"').replace("Too soon", "Yes"))
    assert in_sight(question) == in_sight(other)
    first, second = re.findall("</summary>(.*?)</details>", question._repr_html_())
    assert "Not this one.</strong> Too soon." in first
    assert r"Correct.</strong> It is $\mu$." in second


def test_a_file_saved_by_notepad_is_the_same_file(course):
    assert ask(course, FILE.replace("\n", "\r\n"), encoding="utf-8-sig") == ask(course, FILE)


def test_only_the_maths_is_typeset(course):
    page = markup.typeset(ask(course, FILE)._repr_html_(), lambda latex: f"[{latex}]")
    assert "Is &lt;b&gt; in <code>a$b</code> worth <span>$</span>5, if [x<1]?" in page
    assert r"It is [\mu]." in page
    assert markup.typeset("<td>$1 to $2</td>", str.upper) == "<td>$1 to $2</td>"


@given(st.text("<>&\"'/ab;="))
def test_text_stays_text(text):
    assert "<" not in markup.to_html(text)
    assert html.unescape(markup.to_html(text)) == text


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("version = 1", "", "version = 1"),
        ("version = 1", "version = 2", "upgrade"),
        ("Too soon", "It's soon", r"not valid TOML.*line 6"),
        ('answer = "b"', 'answer = "c"', "must be a or b"),
        ('answer = "b"', "answer = 2", "needs answer"),
        ("answer =", "anwser =", "Did you mean 'answer'"),
        (", why = 'Too soon.'", "", "option a needs why"),
        ("options.a", "# ", "two options"),
        ("options.a", "options.first", "one small letter"),
    ],
)
def test_a_malformed_file_is_named_with_its_fault(course, old, new, complaint):
    with pytest.raises(ck.InputError, match=f"01_trial.toml.*{complaint}"):
        ask(course, FILE.replace(old, new))
    assert ck.ask("start-q1").options  # another file's question is not harmed


def test_a_bad_id(course):
    with pytest.raises(ck.InputError, match="Did you mean 'trial-q1'"):
        ask(course, FILE, "trail-q1")
    with pytest.raises(ck.InputError, match="no question None"):
        ck.ask(None)
    (course / "questions" / "02_other.toml").write_text(FILE)
    with pytest.raises(ck.InputError, match=r"01_trial\.toml and 02_other\.toml"):
        ck.ask("trial-q1")


def test_the_course_folder_comes_before_the_package(course):
    assert ask(course, FILE.replace("trial-q1", "start-q1"), "start-q1").options[0].text == "First."
    deck = 'title = "Mine"\n[one]\nfront = "Front"\nback = "Back"\n'
    for name in ["00_start_here", "extra"]:
        (course / "flashcards" / f"{name}.toml").write_text(deck)
    assert ck.flashcards(0).title == ck.flashcards("extra").title == "Mine"
    assert ck.flashcards(10) in cards.all_decks()


def test_a_line_to_finish_is_checked_but_is_no_part_of_the_set(course):
    hidden = {"metadata": {"tags": ["solution"]}}
    cells = [
        new_code_cell("import coursekit as ck"),
        new_code_cell('ck.exercise("trial-1", 1.5, hints=["Think."])'),
        new_code_cell('ck.progress("trial")'),
        new_markdown_cell("The next lesson."),
        new_code_cell("ratio = 2.5", **hidden),
        new_code_cell('ck.exercise("trial-t1", ratio, hints=["Divide."])', **hidden),
    ]
    solution = course / "solutions" / "01_trial.ipynb"
    nbformat.write(new_notebook(cells=cells), solution)
    generate.generate(solution)
    copy = (course / "exercises" / "01_trial.ipynb").read_text(encoding="utf-8")
    assert "The next lesson." in copy
    assert "trial-t1" not in copy
    assert "2.5" not in copy
    assert 'ck.hint("trial-t1")' in ck.check("trial-t1", ...).message
    assert "Divide." in repr(ck.hint("trial-t1"))
    assert ck.check("trial-t1", 2.5)
    assert "0 of 1" in repr(ck.progress("trial"))


@pytest.mark.parametrize(
    ("content", "complaint"), [('{"trial-1": ', "damaged"), (json.dumps({"version": 3}), "later")]
)
def test_an_unreadable_key_is_named(course, content, complaint):
    path = keys.key_path("trial", course)
    path.parent.mkdir()
    path.write_text(content)
    with pytest.raises(ck.InputError, match=rf"trial\.json .*{complaint}"):
        ck.check("trial-1", 1)
