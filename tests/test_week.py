"""A whole week: edit, hand out, assign, answer in a browser with another install, and grade."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
from browsing import chromium, jupyterlab
from classroom import letter_of, rows_of
from playwright.sync_api import expect

from coursekit.cli import main

ROOT = Path(__file__).parents[1]
MY_SENTENCE = "Bring a calculator on Thursday."
MY_QUESTION = "Name the age band too."
POOLED = 'under_55.groupby("smoker")[["deaths", "person_years"]].sum()'
RATES = f'{POOLED}.eval("deaths / person_years")'
OLDER = """ck.fit("deaths ~ smoker", doctors.query("age == '65-74'")"""
# Each student's right and wrong answers. A choice is given by the start of its text.
ANSWERS = {
    "s001": {
        "start-1": f'{RATES}["yes"] / {RATES}["no"]',
        "start-2": "The smokers had about four",
        "start-3": "The two youngest",
        "start-4": f'{OLDER}, exposure="person_years")',
        "start-5": "Smokers died at a higher rate.",
    },
    "s002": {
        "start-1": f'{RATES}["no"] / {RATES}["yes"]',
        "start-2": "The smokers had about four",
        "start-3": "All five",
        "start-4": f"{OLDER})",
    },
}


def install(folder):
    """The wheel, in a folder of its own. It borrows only the libraries that it depends on."""
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-compile", "--target", folder, *folder.glob("*.whl")], check=True)
    return folder


def add_sentence(path, after, sentence):
    notebook = nbformat.read(path, 4)
    next(cell for cell in notebook.cells if after in cell.source).source += f"\n\n{sentence}"
    nbformat.write(notebook, path)


def open_notebook(page, name):
    page.evaluate(
        "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => {})", name
    )
    page.wait_for_function(
        "path => (w => w?.context?.path === path && w.context.isReady"
        " && w.sessionContext.session?.kernel?.status === 'idle')(jupyterapp.shell.currentWidget)",
        arg=name,
    )


def type_into(page, cell_id, text):
    cell = page.evaluate_handle(
        """async id => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.id === id);
            notebook.activeCellIndex = index;
            await notebook.scrollToItem(index);
            await notebook.activeCell.ready;
            notebook.mode = 'edit';
            return notebook.activeCell.node;
        }""",
        cell_id,
    )
    cell.wait_for_selector(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def answer(page, path, given):
    notebook = json.loads(path.read_bytes())
    open_notebook(page, path.name)
    for cell in notebook["cells"]:
        kind, _, name = cell["id"].partition("-")
        source = "".join(cell["source"])
        if name in given and kind == "text":
            type_into(page, cell["id"], given[name])
        elif name in given and "= ..." in source:
            value = repr(letter_of(notebook, given[name])) if "letter" in source else given[name]
            type_into(page, cell["id"], source.replace("= ...", f"= {value}"))
    type_into(page, "progress", 'print(ck.__file__)\nck.progress("start")')
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
    expect(page.get_by_text("Answers recorded: 4 of 4.").last).to_be_attached()
    page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => {})")
    return path.read_text(encoding="utf-8")


def test_a_week_of_teaching(tmp_path, monkeypatch):
    course, handout, week = (tmp_path / name for name in ("course", "handout", "week1"))
    assert main(["start", "--no-launch", str(course)]) == 0
    add_sentence(course / "notebooks/00_start_here.ipynb", "# ", MY_SENTENCE)
    add_sentence(course / "solutions/00_start_here.ipynb", "## 5.", MY_QUESTION)
    (course / "class.csv").write_text("id\ns001\ns002\ns003\n")
    monkeypatch.chdir(course)
    assert main(["handout", str(handout)]) == 0
    assert main(["assign", "0", "--roster", "class.csv", "--output", str(week)]) == 0

    installed = install(tmp_path / "installed")
    assert not [*installed.rglob("exams"), *installed.rglob("midterm*")]
    monkeypatch.setenv("PYTHONPATH", str(installed))
    start = ["-P", "-m", "coursekit.cli", "start", str(handout)]
    (tmp_path / "home").mkdir()
    with (
        chromium() as browser,
        jupyterlab(browser, start, tmp_path / "home") as page,
        zipfile.ZipFile(tmp_path / "collected.zip", "w") as collected,
    ):
        expect(page.locator("p", has_text=MY_SENTENCE)).to_be_visible()
        for student, given in ANSWERS.items():
            path = Path(shutil.copy(week / f"students/{student}_00_start_here.ipynb", handout))
            saved = answer(page, path, given)
            assert MY_QUESTION in saved
            assert json.dumps(str(installed))[1:-1] in saved
            assert saved.count("**● Recorded**") == 4
            assert "Correct" not in saved
            collected.write(path, f"{student}_1_assignsubmission_file/{path.name}")

    def grade():
        assert main(["grade", str(week), str(tmp_path / "collected.zip")]) == 0
        columns = ("id", "score", "out_of", "to_mark", "status")
        return [tuple(map(row.get, columns)) for row in rows_of(week / "grades.csv")]

    assert grade() == [
        ("s001", "4", "7", "1", "marked"),
        ("s002", "1", "7", "0", "marked"),
        ("s003", "0", "7", "0", "missing"),
    ]
    assert "The ratio is upside down" in (week / "feedback/s002.html").read_text(encoding="utf-8")
    assert ANSWERS["s001"]["start-5"] in (week / "written/start-5.html").read_text(encoding="utf-8")
    marks = week / "marks.csv"
    marks.write_bytes(marks.read_bytes().replace(b"s001,,start-5,3,", b"s001,,start-5,3,2.5"))
    assert grade()[0] == ("s001", "6.5", "7", "0", "marked")
