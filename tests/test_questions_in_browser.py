"""A saved question in JupyterLab, in a notebook that is not trusted and so is sanitised."""

import nbformat
from browsing import chromium, jupyterlab
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect

from coursekit.course.practice.questions import Option, Question

QUESTION = Question(
    r"Does <b> in `a$b` cost \$5 or \$6, if $\mu<1$?",
    (Option("a", "It doubles.", "Too soon."), Option("b", "$e^{β}$", r"It is $\log \mu$.")),
    answer="b",
)


def test_a_question_is_answered_by_keyboard_in_an_untrusted_notebook(tmp_path):
    data = {"text/html": QUESTION._repr_html_(), "text/plain": repr(QUESTION)}
    cell = new_code_cell('ck.ask("trial-q1")', outputs=[new_output("display_data", data)])
    (tmp_path / "course").mkdir()
    nbformat.write(new_notebook(cells=[cell]), tmp_path / "course" / "lesson.ipynb")
    command = ["-m", "coursekit.cli", "start", "course"]
    with chromium() as browser, jupyterlab(browser, command, tmp_path) as page:
        expect(page.locator(".lm-DockPanel-tabBar")).to_contain_text("00_start_here")
        page.evaluate(
            """() => jupyterapp.commands.execute("docmanager:open", {
              path: "lesson.ipynb",
              kernelPreference: { shouldStart: false, canStart: false },
            }).then(() => {})"""
        )
        shown = page.locator(".jp-OutputArea-output .coursekit-question")
        expect(shown).to_contain_text("Does <b> in a$b cost $5 or $6, if")
        assert not page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(0).trusted")
        expect(shown.locator("mjx-container")).to_have_count(3)
        wrong, right = shown.get_by_text("Not this one."), shown.get_by_text("Correct.")
        expect(wrong).to_be_hidden()
        expect(right).to_be_hidden()
        shown.locator("summary").first.focus()
        page.keyboard.press("Enter")
        expect(wrong).to_be_visible()
        expect(right).to_be_hidden()
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
        expect(right).to_be_visible()
