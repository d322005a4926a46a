"""Progress is remembered for a person, in their course folder, and for no test or build."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_notebook

import coursekit as ck
from coursekit.course.practice import keys, student
from coursekit.course.practice.overview import lessons_and_sets
from coursekit.course.practice.results import RESULTS, Result, best, recall, remember
from coursekit.course.publish.refresh import rerun
from coursekit.course.unpack import unpack
from coursekit.writing import WriteError

ROOT = Path(__file__).parents[1]
RATIO = (136 / 95655) / (14 / 29463)  # Doll and Hill's smokers and non-smokers under 55


def new_course(folder):
    for part in ("notebooks", "exercises"):
        shutil.copytree(ROOT / part, folder / part)
    return folder


def restart():
    student.latest.clear()


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A course folder, in which we pass for a person at work on a problem set."""
    monkeypatch.chdir(new_course(tmp_path / "Mes cours d'été") / "exercises")
    monkeypatch.setattr(student, "is_run_by_a_person", lambda: True)
    monkeypatch.setattr(student, "latest", {})
    return Path.cwd().parent


def finish(prefix, course):
    for name, key in keys.keys_in_students_copy(prefix).items():
        if key["kind"] != "written":
            remember(Result.now(name, True), course)


def test_results_outlive_the_kernel_and_a_right_answer_is_never_undone(course):
    assert ck.check("start-1", RATIO)
    assert not ck.check("start-2", "a")
    restart()
    for answer in (..., 99):
        assert not ck.check("start-1", answer)
    ck.check("start-3", ...)
    report = repr(ck.progress("start"))
    assert "correct: 1 of 4" in report
    assert "Done: start-1\n- ✗ To try again: start-2\n- ○ Not answered: start-3" in report
    stored = [json.loads(path.read_bytes()) for path in sorted((course / RESULTS).iterdir())]
    assert [(each["version"], each["exercise"], each["correct"]) for each in stored] == [
        (1, "start-1", True),
        (1, "start-2", False),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *(7, 7.0, "07", "7", "Lesson 7", "problem set 07", "07_zero_inflation", " Zero-inflation"),
        *("zero inflation", "exercises/07_zero_inflation.ipynb", "zeros", " Zeros", "zeros-2"),
    ],
)
def test_a_set_is_named_as_its_cards_are(course, name):
    assert "zeros-1" in repr(ck.progress(name))
    assert ck.flashcards(name).lesson == "07_zero_inflation"


@pytest.mark.parametrize("title", ["Counts over time", "20. Counts over time", "counts over time"])
def test_a_lesson_is_known_by_the_title_that_progress_shows(course, title):
    assert "series-1" in repr(ck.progress(title))
    assert ck.flashcards(title).lesson == "20_time_series"


@pytest.mark.parametrize("name", ["", " ", 7.5, -1, 99, True, [7], "lesson", "zreo"])
@pytest.mark.parametrize("call", [ck.progress, ck.flashcards])
def test_nonsense_names_no_lesson(course, call, name):
    with pytest.raises(ck.InputError, match="There is no"):
        call(name)


def test_a_lessons_name_need_not_be_the_start_of_its_ids(course):
    assert repr(ck.progress("zero_inflation")) == repr(ck.progress("zeros")) == repr(ck.progress(7))
    assert "start-1" in repr(ck.progress(0))
    with pytest.raises(ck.InputError, match="16_your_own_data has no problem set"):
        ck.progress(16)
    with pytest.raises(ck.InputError, match="Did you mean 'doctors'"):
        ck.progress("docters")


def test_the_whole_course_says_what_to_do_next(course):
    def advice():
        restart()
        return repr(ck.progress()).partition("Next: ")[2].partition("\n")[0]

    assert advice() == (
        "work through [lesson 00](../notebooks/00_start_here.ipynb), "
        "and then [problem set 00](00_start_here.ipynb)."
    )
    ck.check("start-1", RATIO)
    assert advice() == "go on with [problem set 00](00_start_here.ipynb), at exercise 2."
    finish("start", course)
    assert advice().startswith("work through [lesson 01]")
    ck.check("doctors-1", -98765)  # a student who skips ahead is not sent back
    assert advice().startswith("go on with [problem set 10]")
    finish("reporting", course)
    assert advice().startswith(
        "work through [lesson 16](../notebooks/16_your_own_data.ipynb). "
        "After that, work through [lesson 17]"
    )
    rows = [line for line in repr(ck.progress()).splitlines() if line.startswith("| [")]
    assert len(rows) == len([*ROOT.glob("notebooks/[0-9]*.ipynb")])
    assert rows[0] == (
        "| [00. Start here](../notebooks/00_start_here.ipynb) "
        "| [✓ done](00_start_here.ipynb) | 4 of 4 |"
    )


def test_a_student_who_ends_on_an_early_set_has_finished(course):
    for prefix in reversed([*filter(None, lessons_and_sets().values())]):
        finish(prefix, course)
    assert "You have finished them all." in repr(ck.progress())


def test_a_students_copies_are_not_more_lessons(course):
    before = repr(ck.progress()), repr(ck.progress(4))
    for original, copy in {
        "notebooks/04_offsets": "notebooks/04_notes",
        "exercises/04_offsets": "exercises/04_offsets-Copy1",
        "notebooks/16_your_own_data": "notebooks/16_birds",
    }.items():
        shutil.copy(course / f"{original}.ipynb", course / f"{copy}.ipynb")
    assert (repr(ck.progress()), repr(ck.progress(4))) == before


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b"\xff\x00",
        b"[]",
        b'{"version": 2, "exercise": "start-1", "correct": true, "time": ""}',
    ],
)
def test_a_damaged_result_loses_no_other_and_is_left_alone(course, damage):
    finish("start", course)
    (path,) = (course / RESULTS).glob("start-1.*")
    path.write_bytes(damage)
    assert "3 of 4" in repr(ck.progress(0))
    assert "result for start-1 is damaged" in repr(ck.progress())
    assert ck.check("start-1", RATIO)
    restart()
    assert "4 of 4" in repr(ck.progress(0))
    assert "damaged" not in repr(ck.progress())
    assert path.read_bytes() == damage


def test_a_damaged_notebook_or_key_does_not_hide_the_rest_of_the_course(course):
    (course / "exercises/00_start_here.ipynb").write_text("{")
    (course / "notebooks/00_start_here.ipynb").write_text("{")
    (course / "solutions/keys").mkdir(parents=True)
    (course / "solutions/keys/doctors.json").write_text("{")
    finish("start", course)
    report = repr(ck.progress())
    assert "whole course: 4 of" in report
    assert report.count("its key cannot be read") == 1


def test_a_folder_that_cannot_be_written_to_still_marks(course, monkeypatch):
    def refuse(*_):
        raise WriteError("the disk is full")

    monkeypatch.setattr(student, "remember", refuse)
    feedback = ck.check("start-1", RATIO)
    assert feedback
    assert "forgotten when the kernel stops. `the disk is full`" in repr(feedback)
    assert "1 of 4" in repr(ck.progress(0))


def test_outside_a_course_nothing_is_written_and_the_student_is_told(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ck.check("start-1", RATIO)
    assert "only the answers since Python started" in repr(ck.progress(0))
    assert not [*tmp_path.rglob(".coursekit")]


def test_running_the_solutions_earns_nothing(course, monkeypatch):
    monkeypatch.setitem(keys.live, "start", {})
    assert ck.exercise("start-1", 2.5, hints=["Think."])
    assert not (course / RESULTS).exists()


def test_an_upgrade_keeps_results_and_progress_names_the_new_version(course):
    ck.check("start-1", RATIO)
    mine = course / "exercises/00_start_here.ipynb"
    mine.write_bytes(mine.read_bytes().replace(b"= ...", b"= 2"))
    unpack(ROOT, course)
    restart()
    assert "1 of 4" in repr(ck.progress(0))
    assert "(new-version_00_start_here.ipynb)" in repr(ck.progress())


def test_writers_at_the_same_moment_lose_nothing(tmp_path):
    tries = [(f"set-{n // 8}", n % 8 == 5 and n % 3 > 0) for n in range(96)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: remember(Result.now(*each), tmp_path), tries))
    results, unreadable = recall(tmp_path)
    assert {name: result.is_correct for name, result in best(results).items()} == {
        name: (name, True) in tries for name, _ in tries
    }
    assert not unreadable


@given(st.lists(st.tuples(st.sampled_from(["a-1", "a-10", "a-t1", "b-1"]), st.booleans())))
def test_an_exercise_is_right_if_any_try_was_and_takes_two_files_at_most(tmp_path_factory, tries):
    folder = tmp_path_factory.mktemp("results")
    for each in tries:
        remember(Result.now(*each), folder)
    results = recall(folder)[0]
    assert {name for name, result in best(results).items() if result.is_correct} == {
        name for name, is_correct in tries if is_correct
    }
    assert len(results) <= len(set(tries))


@pytest.mark.parametrize("runner", ["refresh", "nbval", "nbconvert"])
def test_a_test_or_a_build_neither_writes_nor_sees_progress(tmp_path, monkeypatch, runner):
    path = tmp_path / "exercises/trial.ipynb"
    path.parent.mkdir()
    remember(Result.now("start-2", True), tmp_path)
    before = [*(tmp_path / RESULTS).iterdir()]
    code = f"""import coursekit as ck
assert ck.check("start-1", {RATIO}) and repr(ck.progress(0)).endswith("Done: start-1")
open("ran", "w").close()"""
    nbformat.write(new_notebook(cells=[new_code_cell(code)]), path)
    monkeypatch.setenv("JPY_SESSION_NAME", str(path))  # as when started from a notebook's cell
    if runner == "refresh":
        rerun(path)
    else:
        commands = {
            "nbval": ["pytest", "--nbval-lax", "--nbval-current-env"],
            "nbconvert": ["nbconvert", "--execute", "--to=notebook"],
        }
        subprocess.run([sys.executable, "-m", *commands[runner], path], cwd=tmp_path, check=True)
    assert (path.parent / "ran").exists()
    assert [*(tmp_path / RESULTS).iterdir()] == before


@pytest.fixture(scope="module")
def run_cell(tmp_path_factory):
    """Run code in a real kernel, as an editor does, and give the start of each output."""
    folder = tmp_path_factory.mktemp("course")
    (folder / "exercises").mkdir()
    manager, client = start_new_kernel(cwd=folder)

    def run_cell(code):
        messages = []
        client.execute_interactive(code, allow_stdin=True, output_hook=messages.append, timeout=120)
        contents = [message["content"] for message in messages]
        texts = [each.get("text") or each.get("data", {}).get("text/plain") for each in contents]
        return [text[:6] for text in texts if text]

    run_cell("import coursekit as ck")
    run_cell.folder = folder
    yield run_cell
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('ck.hint("start-1")', ["Hint 1"]),
        ('ck.hint("start-1")\nck.check("start-1", 9)', ["Hint 1", "✗ Not "]),
        ('ck.check("start-1", 9)\nck.hint("start-1")', ["✗ Not ", "Hint 1"]),
        ('ck.hint("start-1")\nx = 1', ["Hint 1"]),
        ('ck.hint("start-1")\n1 / 0', ["Hint 1"]),
        ('print(ck.hint("start-1"))', ["Hint 1"]),
        ('display(ck.check("start-2", "b"))\nck.progress(0);', ["✓ Corr", "Checke"]),
        ('for x in range(5, 50):\n    ck.check("start-1", x)', ["✗ Not "]),
        ("ck.save_work()\nck.restore_work()\nck.progress(0)", ["Saved ", "Brough", "Checke"]),
        ("None", []),
    ],
)
def test_a_reply_is_shown_once_wherever_it_is_in_its_cell(run_cell, code, shown):
    assert run_cell(code) == shown


def test_a_kernel_that_a_person_drives_remembers(run_cell):
    run_cell(f'ck.check("start-t1", {1e4 * 206 / 28612})')
    assert best(recall(run_cell.folder)[0])["start-t1"].is_correct
