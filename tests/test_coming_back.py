"""A student who works, stops JupyterLab and comes back, in Chromium."""

import contextlib
import re
import shutil

import pandas as pd
import pytest
from browsing import chromium, jupyterlab
from playwright.sync_api import expect
from test_browser import drag_slider, open_notebook, run_all

LESSON, SET, SOLUTIONS = (
    f"{folder}/00_start_here.ipynb" for folder in ("notebooks", "exercises", "solutions")
)
BEFORE = "node => getComputedStyle(node, '::before').content"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def sitting(browser, home, folder="my course"):
    with jupyterlab(browser, ["-m", "coursekit.cli", "start", folder], home) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        # JupyterLab restores its tabs, and only then brings the first lesson to the front.
        page.wait_for_function("path => jupyterapp.shell.currentPath === path", arg=LESSON)
        yield page
        assert page.refused == []
        assert [stack for stack in errors if "coursekit" in stack] == []


def opened(page, path):
    """The notebook, once its kernel has written its details into it."""
    notebook = open_notebook(page, path)
    page.wait_for_function(
        """() => {
          const { language_info, kernelspec } = jupyterapp.shell.currentWidget.model.metadata;
          return language_info.version && kernelspec.display_name !== "Python 3";
        }"""
    )
    return notebook


def asks_to_be_saved(page):
    return page.evaluate("jupyterapp.shell.currentWidget.model.dirty")


def save(page):
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")


def cell_with(notebook, code):
    """The cell, in view: JupyterLab draws only what is on screen."""
    notebook.page.evaluate(
        """async (code) => {
          const { content } = jupyterapp.shell.currentWidget;
          await content.scrollToItem(content.widgets.findIndex(({ model }) =>
            model.type === "code" && model.sharedModel.source.includes(code)), "start");
        }""",
        code,
    )
    return notebook.locator(".jp-CodeCell", has=notebook.page.locator(".cm-content", has_text=code))


def type_and_run(notebook, old, new):
    """Replace the cell that holds `old`, run it, and return its outputs."""
    cell_with(notebook, old).locator(".cm-content").click()
    keyboard = notebook.page.keyboard
    keyboard.press("ControlOrMeta+a")
    keyboard.insert_text(new)
    keyboard.press("ControlOrMeta+Enter")
    return notebook.locator(".jp-CodeCell.jp-mod-active .jp-OutputArea")


def settle(page, **settings):
    """Rewrite the lines of lesson 16 that hold these settings."""
    page.evaluate(
        """(lines) => {
          for (const { sharedModel: cell } of jupyterapp.shell.currentWidget.model.cells) {
            if (!cell.source.startsWith("# SETTINGS")) continue;
            cell.source = cell.source.replace(/^(\\w+) = .*/gm, (old, name) => lines[name] ?? old);
          }
        }""",
        {name: f"{name} = {value!r}" for name, value in settings.items()},
    )


def expect_a_still_picture(explorer):
    picture = explorer.locator(".jp-RenderedImage")
    expect(picture.locator("img")).to_have_js_property("naturalWidth", 1000)
    expect(explorer.get_by_role("slider")).to_have_count(0)
    expect(explorer).not_to_contain_text("Error displaying widget")
    assert "For its sliders, run" in picture.evaluate(BEFORE)


def work_the_lesson(page):
    lesson = opened(page, LESSON)
    assert not asks_to_be_saved(page)
    assert run_all(page) == []
    reply = type_and_run(lesson, "start-t1", 'ck.check("start-t1", 10_000 * 206 / 28_612)')
    expect(reply).to_contain_text("Correct")
    assert asks_to_be_saved(page)
    drag_slider(page, cell_with(lesson, "ck.explore"), 150)
    save(page)

    # The kernel outlives a reload, so the sliders still work. After a restart they cannot.
    page.reload()
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => {})")
    explorer = cell_with(opened(page, LESSON), "ck.explore")
    drag_slider(page, explorer, -150)
    assert not asks_to_be_saved(page)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect_a_still_picture(explorer)
    assert run_all(page) == []
    drag_slider(page, cell_with(opened(page, LESSON), "ck.explore"), 150)
    save(page)


def work_the_set(page):
    problems = opened(page, SET)
    assert run_all(page) == []
    # Doll and Hill's deaths and person-years at ages 35 to 54.
    code = 'ck.hint("start-1")\nck.check("start-1", 136 / 95655 / (14 / 29463))'
    expect(type_and_run(problems, "start-1", code).locator("blockquote")).to_contain_text(
        ["Hint 1", "Correct"]
    )
    for number, letter, reply in [(2, "b", "Correct"), (3, "a", "Not yet")]:
        code = f'ck.check("start-{number}", "{letter}")'
        expect(type_and_run(problems, f"start-{number}", code)).to_contain_text(reply)
    save(page)


def test_pictures_and_progress_outlive_the_server_and_travel_in_a_file(browser, tmp_path):
    with sitting(browser, tmp_path) as page:
        work_the_lesson(page)
        work_the_set(page)
        assert run_all(page) == []
        save(page)
        opened(page, SOLUTIONS)
        assert run_all(page) == []  # which earns nothing
        save(page)
        tabs = page.locator("#jp-main-dock-panel .lm-TabBar-tabLabel", has_text="00_start_here")
        kinds = {tab.evaluate(BEFORE).strip('" ') for tab in tabs.all()}
        assert kinds == {"Lesson", "Problem set", "Solutions"}
    assert "widget-view" in (tmp_path / "my course" / LESSON).read_text(encoding="utf-8")

    with sitting(browser, tmp_path) as page:
        expect_a_still_picture(cell_with(opened(page, LESSON), "ck.explore"))
        assert not asks_to_be_saved(page)
        problems = opened(page, SET)
        report = type_and_run(problems, "ck.progress", "import coursekit as ck; ck.progress(0)")
        expect(report).to_contain_text("Done: start-1 and start-2")
        expect(report).to_contain_text("To try again: start-3")
        report = type_and_run(problems, "ck.progress", "ck.progress()")
        expect(report).to_contain_text("Next: go on with problem set 00, at exercise 3.")
        expect(report.get_by_role("row", name="00. Start here")).to_contain_text("2 of 4")
        with page.expect_download() as download:
            reply = type_and_run(problems, "ck.flashcards", "ck.save_work()")
            reply.get_by_role("link", name="Download it").click()
        download.value.save_as(taken := tmp_path / download.value.suggested_filename)
        cell_with(problems, "ck.progress").get_by_role("link", name="04. Rates").click()
        expect(page.get_by_role("heading", name="04. Rates and offsets")).to_be_visible()

    with sitting(browser, tmp_path, "another day on Binder") as page:
        shutil.copy(taken, tmp_path / "another day on Binder")
        code = "import coursekit as ck; display(ck.restore_work()); ck.progress(0)"
        reply = type_and_run(opened(page, "notebooks/04_offsets.ipynb"), "ck.flashcards", code)
        expect(reply).to_contain_text(f"Back in place: {SET} and {LESSON}.")
        expect(reply).to_contain_text("2 of 4")
        expect(cell_with(opened(page, SET), "start-2")).to_contain_text("Correct")


def test_lesson_16_on_an_uploaded_file_with_slips_in_its_settings(browser, tmp_path):
    habitats = ["wood", "marsh", "meadow"] * 20
    nests = [
        {"wood": 2, "marsh": 4, "meadow": 6}[name] + row % 5 - 2
        for row, name in enumerate(habitats)
    ]
    birds = pd.DataFrame({"Nests": nests, "Habitat": habitats, "Zone": [1] * 30 + [2] * 30})
    birds.to_excel(tmp_path / "birds.xlsx", index=False)
    with sitting(browser, tmp_path) as page:
        template = opened(page, "notebooks/16_your_own_data.ipynb")
        # Into the folder that is showing, which is not the one that the lesson asks for.
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Upload Files").click()
        chooser.value.set_files(tmp_path / "birds.xlsx")
        expect(page.locator(".jp-DirListing-item", has_text="birds")).to_have_count(1)
        settle(page, PATH="data/birds.xlsx")
        assert "Write PATH = 'birds.xlsx'" in run_all(page)[0]["evalue"]
        settle(page, PATH="birds.xlsx", COUNT="nests", MAIN="ZONE", ADJUST_FOR="Habitat")
        assert "EXPOSURE cannot be 'Days observed'" in run_all(page)[0]["evalue"]
        settle(page, EXPOSURE=None, REFERENCES={"habitat": "Wood", "Zone": "2"})
        assert run_all(page) == []
        # Each zone has the same counts.
        expect(cell_with(template, "print(draft)")).to_contain_text(re.compile(r"CI\)\swas\s1\.00"))
        table = cell_with(template, "table = model.table()")
        expect(table.get_by_role("row", name="wood")).to_contain_text("reference")
        expect(table.get_by_role("row", name="meadow")).to_contain_text("3.00")
