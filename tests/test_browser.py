"""The course as its users meet it: started by `coursekit start`, and driven in Chromium."""

import re

import nbformat
import pytest
from browsing import chromium, jupyterlab
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect
from slide_measure import faults, walk


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("student")


@pytest.fixture(scope="module")
def lab(home):
    command = ["-m", "coursekit.cli", "start", "my course"]
    with chromium() as browser, jupyterlab(browser, command, home) as page:
        expect(page.locator(".lm-DockPanel-tabBar .jp-mod-current")).to_contain_text(
            "00_start_here"
        )
        yield page
        assert page.refused == []


def open_notebook(page, path):
    panel_id = page.evaluate(
        """async (path) => {
          await jupyterapp.commands.execute("deck:stop");
          const panel = await jupyterapp.commands.execute("docmanager:open", { path });
          await Promise.all([panel.context.ready, panel.revealed, panel.sessionContext.ready]);
          await panel.sessionContext.session.kernel.info;
          jupyterapp.shell.activateById(panel.id);
          return panel.id;
        }""",
        path,
    )
    page.wait_for_function("id => jupyterapp.shell.currentWidget.id === id", arg=panel_id)
    return page.locator(f"#{panel_id}")


def run_all(page):
    """Run every cell afresh, and return the errors and warnings."""
    return page.evaluate(
        """async () => {
          await jupyterapp.commands.execute("notebook:clear-all-cell-outputs");
          await jupyterapp.commands.execute("notebook:run-all-cells");
          const { cells } = jupyterapp.shell.currentWidget.model.toJSON();
          return cells.filter((cell) => cell.cell_type === "code").flatMap((cell) => [
            ...cell.outputs.filter((out) => out.output_type === "error" || out.name === "stderr"),
            ...(cell.execution_count ? [] : [`not run: ${cell.source}`]),
          ]);
        }"""
    )


def drag_slider(page, within, pixels):
    """Drag the slider with the mouse, and wait for another picture."""
    picture, handle = within.locator(".widget-html img"), within.get_by_role("slider")
    before, position = picture.get_attribute("src"), handle.get_attribute("aria-valuenow")
    # JupyterLab may still be scrolling after a run, and the handle slips from under the mouse.
    for _ in range(5):
        handle.hover()
        page.mouse.down()
        box = handle.bounding_box()
        page.mouse.move(box["x"] + pixels, box["y"] + box["height"] / 2, steps=3)
        page.mouse.up()
        if handle.get_attribute("aria-valuenow") != position:
            break
    else:
        pytest.fail("the slider's handle did not move")
    expect(picture).not_to_have_attribute("src", before)
    expect(picture).to_be_visible()


def test_an_instructor_runs_a_lesson_moves_a_slider_and_presents(lab):
    notebook = open_notebook(lab, "notebooks/11_sharks.ipynb")
    assert run_all(lab) == []
    explorer = notebook.locator(".jp-CodeCell", has=lab.locator("[role=slider]"))
    explorer.scroll_into_view_if_needed()
    drag_slider(lab, explorer, 150)

    notebook.locator("[data-command='deck:toggle']").click()
    stage = lab.locator(".ck-slide")
    expect(stage).to_be_visible()
    lab.keyboard.press("Home")
    sliders = equations = 0
    for slide in walk(lab):
        assert faults(slide) == []
        equations += stage.locator(".ck-shown mjx-container[display]").count()
        if slide["sliders"]:
            sliders += 1
            drag_slider(lab, explorer, -150)
    assert sliders
    assert equations

    lab.keyboard.press("Escape")
    expect(stage).to_have_count(0)
    expect(lab.get_by_role("menuitem", name="Kernel")).to_be_visible()
    expect(notebook.get_by_role("heading", name="Terms")).to_be_visible()


def test_a_link_on_a_slide_opens_the_other_lesson_as_a_deck(lab):
    open_notebook(lab, "notebooks/11_sharks.ipynb").locator("[data-command='deck:toggle']").click()
    stage = lab.locator(".ck-slide")
    expect(stage).to_be_visible()
    lab.keyboard.press("Home")
    stage.locator(".ck-shown a[href*='04_offsets']").click()
    expect(stage.locator(".ck-shown h1")).to_contain_text("04.")
    lab.keyboard.press("PageDown")
    expect(stage).to_have_attribute("data-number", re.compile("^2 / "))


def test_a_student_gets_feedback(lab):
    notebook = open_notebook(lab, "exercises/00_start_here.ipynb")
    assert run_all(lab) == []
    exercise = notebook.locator(".jp-CodeCell", has_text='ck.check("start-1"')
    feedback = exercise.locator(".jp-OutputArea")
    expect(feedback).to_contain_text("No answer yet")
    # Doll and Hill's deaths and person-years at ages 35 to 54.
    for answer, reply in [("136 / 14", "compare rates"), ("136 / 95655 / (14 / 29463)", "Correct")]:
        exercise.locator(".cm-content").click()
        lab.keyboard.press("ControlOrMeta+a")
        lab.keyboard.insert_text(f'ck.check("start-1", {answer})')
        lab.keyboard.press("Shift+Enter")
        expect(feedback).to_contain_text(reply)


def test_dollars_in_a_label_stay_text_and_an_equation_is_typeset(lab, home):
    fit = """import coursekit as ck, pandas as pd
data = pd.DataFrame({"sold": [3, 5, 4, 9, 8, 12], "price": ["free"] * 3 + ["$5-$10"] * 3})
model = ck.fit("sold ~ price", data)
model"""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [new_code_cell(fit), new_code_cell("model.equation()")]
    nbformat.write(new_notebook(cells=cells, metadata=kernel), home / "my course" / "prices.ipynb")
    outputs = open_notebook(lab, "prices.ipynb").locator(".jp-OutputArea")
    assert run_all(lab) == []
    table, equation = outputs.all()
    equation.scroll_into_view_if_needed()
    expect(equation.locator("mjx-container mjx-mtable")).to_be_visible()
    expect(equation.locator("mjx-merror")).to_have_count(0)
    assert "\\" not in equation.text_content()
    expect(table).to_contain_text("$5-$10")
    expect(table.locator("mjx-container")).to_have_count(0)
