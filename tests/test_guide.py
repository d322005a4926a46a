"""The commands in the instructor's guide run as printed, with nothing but the README's set-up."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import threading
import venv
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
_, *_PARTS = re.split(r"(?m)^## (.*)\n", GUIDE)
SECTIONS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
OFFLINE = "Without a network"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the guide is written for sh")


def blocks(text):
    """The commands in each block of shell code."""
    found = re.findall(r"(?ms)^```(?:sh|bash)\n(.*?)^```", text)
    return [block.replace("\\\n", "").splitlines() for block in found]


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "Mes cours d'été" / "course"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "build", "tests", "wheels")
    return shutil.copytree(ROOT, folder, ignore=unwanted)


@pytest.fixture
def set_up_repository(repository):
    """As the README leaves it, except that .venv borrows this environment's packages."""
    launcher = runpy.run_path(str(repository / "course.py"))

    def borrow():
        (packages,) = repository.glob(".venv/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def create():
        venv.create(launcher["VENV"], symlinks=True)

    launcher["prepare"].__globals__.update(create=create, install=borrow)
    launcher["prepare"]()
    return repository


@pytest.fixture
def terminal(tmp_path):
    """Starts a command where the only program is a Python with none of the course's packages."""
    venv.create(tmp_path / "plain", symlinks=True)
    foreign = ("PYTHON", "VIRTUAL_ENV", "JUPYTER")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    env |= {"PATH": str(tmp_path / "plain" / "bin"), "BROWSER": shutil.which("true")}

    def start(command, folder):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(f"exec {command}", shell=True, cwd=folder, env=env, **output)

    return start


def run(terminal, command, folder):
    with terminal(command, folder) as process:
        said = process.stdout.read()
    assert process.returncode == 0, f"{command}\n{said}"
    return said


def test_every_command_runs_in_the_order_printed(set_up_repository, terminal):
    guide = GUIDE.replace(SECTIONS[OFFLINE], "")
    for block in blocks(guide):
        for command in block:
            run(terminal, command, set_up_repository)
    assert (set_up_repository.parent / "handout/solutions/keys").is_dir()


def test_the_commands_for_graded_work_run_as_printed(set_up_repository, terminal):
    page = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
    week = set_up_repository.parent / "week4"
    (set_up_repository / "class.csv").write_text("id\ns001\n")
    for block in blocks(page):
        for command in block:
            if "submissions.zip" in command:
                shutil.make_archive(set_up_repository / "submissions", "zip", week / "students")
            run(terminal, command, set_up_repository)
    assert "s001" in (week / "grades.csv").read_text(encoding="utf-8")


def test_no_command_escapes_the_test_by_standing_in_a_sentence():
    in_sentences = re.findall(r"(?<!`)`((?:coursekit|pip|python course\.py) [^`]+)`", GUIDE)
    in_blocks = [command for block in blocks(GUIDE) for command in block]
    # Students run `coursekit start` once they have installed the package, as .ci/installs does.
    assert set(in_sentences) <= {"coursekit start", *in_blocks}


@pytest.mark.skipif(
    not os.environ.get("COURSEKIT_TEST_INSTALLS"),
    reason="it downloads and installs every package; .ci/run sets COURSEKIT_TEST_INSTALLS",
)
def test_a_classroom_without_a_network(repository, terminal, tmp_path):
    beforehand, (*installing, starting) = blocks(SECTIONS[OFFLINE])
    for command in ["python course.py start --help", *beforehand]:
        run(terminal, command, repository)
    classroom = tmp_path / "classroom"
    shutil.move(repository / "wheels", classroom / "wheels")
    shutil.rmtree(repository)
    for command in installing:
        run(terminal, command, classroom)
    with terminal(starting, classroom) as server:
        watchdog = threading.Timer(120, server.kill)
        watchdog.start()
        is_serving = any("00_start_here.ipynb?token=" in line for line in server.stdout)
        server.terminate()
        server.stdout.read()
        watchdog.cancel()
    assert is_serving


def test_course_py_acts_on_the_copy_that_you_are_in(set_up_repository, terminal, tmp_path):
    mine = tmp_path / "mine"
    (mine / "notebooks").mkdir(parents=True)
    lesson = new_notebook(cells=[new_markdown_cell("# My own lesson")])
    nbformat.write(lesson, mine / "notebooks" / "01_mine.ipynb")
    (mine / "notebooks" / "random.py").write_text("raise SystemExit('a file of the user was run')")
    launcher = f'python "{set_up_repository / "course.py"}"'

    assert f"course in {mine}\n" in run(terminal, f"{launcher} slides", mine / "notebooks")
    assert "My own lesson" in (mine / "build/slides/index.html").read_text(encoding="utf-8")
    run(terminal, f"{launcher} handout ../../given", mine / "notebooks")
    assert (tmp_path / "given/notebooks/01_mine.ipynb").is_file()
    assert not (set_up_repository / "build").exists()
