"""Work leaves one course folder in a file, and comes back in another with nothing lost."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from test_handout import files
from test_unpack import lesson, opened, run

import coursekit as ck
from coursekit.course import carrying
from coursekit.course.practice.results import Result, best, recall, remember
from coursekit.course.unpack import unpack

SET, LESSON = "exercises/01_a.ipynb", "notebooks/01_a.ipynb"
MINE = {SET: lesson("my answers"), "notebooks/data/données.csv": b"y\n1\n", "notes.txt": b"notes"}


def put(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def binder(folder, version=1):
    """A fresh clone, as postBuild leaves it."""
    put(folder, {SET: lesson(version), LESSON: lesson(version), "coursekit/data.py": b"code"})
    carrying.record_everything(folder)
    return folder


@pytest.fixture
def archive(tmp_path, monkeypatch):
    first = binder(tmp_path / "first")
    put(first, MINE | {LESSON: lesson(1, opened, run)})
    put(first, dict.fromkeys(["notebooks/needle_sharing.csv", "env/pyvenv.cfg", ".secret"], b"no"))
    remember(Result.now("a-1", True), first)
    remember(Result.now("a-2", False), first)
    monkeypatch.chdir(first / "notebooks")
    assert "progress and 3 files" in repr(ck.save_work())
    (path,) = first.glob("my-work-*.zip")
    return path


@pytest.fixture
def second(tmp_path, archive, monkeypatch):
    """Another sitting, to which the file has been uploaded."""
    folder = binder(tmp_path / "second")
    shutil.copy(archive, folder / "exercises/my-work (1).zip")
    monkeypatch.chdir(folder / "notebooks")
    return folder


def test_only_the_students_own_work_is_taken_and_no_earlier_file_is_replaced(archive):
    before = archive.read_bytes()
    ck.save_work()
    (later,) = set(archive.parent.glob("*.zip")) - {archive}
    with zipfile.ZipFile(later) as packed:
        names = {name for name in packed.namelist() if not name.startswith(".coursekit/progress/")}
    assert names == {"coursekit-work.json", *MINE}
    assert archive.read_bytes() == before


def test_it_comes_back_in_place_and_a_second_time_changes_nothing(second):
    remember(Result.now("a-2", True), second)
    before = files(second)
    assert f"Back in place: `{SET}`" in repr(ck.restore_work())
    after = files(second)
    assert {name: after[name] for name in after if "progress" not in name} == {
        name: content for name, content in (before | MINE).items() if "progress" not in name
    }
    assert [result.is_correct for result in best(recall(second)[0]).values()] == [True, True]
    assert "Back in place" not in repr(ck.restore_work("my-work (1).zip"))
    assert files(second) == after


def test_work_that_is_here_already_is_never_replaced(second):
    today = {SET: lesson("today"), "notes.txt": b"today", "restored_notes.txt": b"other"}
    put(second, today)
    for _ in range(2):
        assert "`exercises/restored_01_a.ipynb`" in repr(ck.restore_work())
    found = files(second)
    assert found.items() >= today.items()
    assert {name: found[name] for name in found.keys() - today.keys() if "restored" in name} == {
        "exercises/restored_01_a.ipynb": MINE[SET],
        "restored-2_notes.txt": b"notes",
    }


def test_in_a_newer_course_the_new_version_stays_within_reach(archive, tmp_path, monkeypatch):
    unpack(binder(tmp_path / "package", version=2), tmp_path / "laptop")
    monkeypatch.chdir(tmp_path / "laptop")
    ck.restore_work(archive)
    unpack(tmp_path / "package", tmp_path / "laptop")
    assert files(tmp_path / "laptop/exercises") == {
        "01_a.ipynb": MINE[SET],
        "new-version_01_a.ipynb": lesson(2),
    }


def test_a_folder_with_no_record_gives_all_its_notebooks_and_replaces_none(second):
    (second / ".coursekit/files.json").unlink()
    assert f"It has `{SET}` and `{LESSON}`," in repr(ck.save_work())
    ck.restore_work("my-work (1).zip")
    assert (second / SET).read_bytes() == lesson(1)
    assert (second / "exercises/restored_01_a.ipynb").read_bytes() == MINE[SET]


def test_a_file_that_was_unpacked_and_packed_again_comes_back(second, archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "downloads/my-work")
    put(tmp_path / "downloads", {"__MACOSX/my-work/._coursekit-work.json": b"junk"})
    ck.restore_work(shutil.make_archive(tmp_path / "again", "zip", tmp_path / "downloads"))
    assert files(second).items() >= MINE.items()
    assert len(recall(second)[0]) == 2


def packed(*names, version=1):
    manifest = {"version": version, "started_from": dict.fromkeys(["fine.txt", *names], "")}
    return {"coursekit-work.json": json.dumps(manifest), **dict.fromkeys(["fine.txt", *names], "x")}


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        ({"a.txt": "x"}, "was not made by ck.save_work"),
        (packed(version=2), "later coursekit"),
        (packed() | {"coursekit-work.json": "[]"}, "is damaged"),
        (packed() | {"coursekit-work.json": packed("gone")["coursekit-work.json"]}, "is damaged"),
        (packed("../outside.txt"), "has no place"),
        (packed(".coursekit/files.json"), "has no place"),
        (packed(*map(str, range(5000))), "The most is 5,000 files"),
    ],
)
def test_a_file_that_cannot_be_used_changes_nothing(second, contents, complaint):
    with zipfile.ZipFile(second / "other.zip", "w") as other:
        for name, content in contents.items():
            other.writestr(name, content)
    before = files(second.parent)
    with pytest.raises(ck.InputError, match=complaint):
        ck.restore_work("other.zip")
    assert files(second.parent) == before


def test_a_missing_or_half_uploaded_file_is_named(second, tmp_path, monkeypatch):
    upload = second / "exercises/my-work (1).zip"
    upload.write_bytes(upload.read_bytes()[:-50])
    with pytest.raises(ck.InputError, match="still uploading"):
        ck.restore_work()
    with pytest.raises(ck.InputError, match=r"There is no work\.zip"):
        ck.restore_work(Path("work.zip"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ck.InputError, match="not in a course folder"):
        ck.save_work()
