"""`coursekit start` brings a student's folder up to date, and never loses their work."""

import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit import InputError, cli
from coursekit.course.unpack import RECORD, files_in, unpack

ROOT = Path(__file__).parents[1]
RELEASES = ["237a62c", "3cc27c5"]


def write(folder, **files):
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / "notebooks" / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in (folder / "notebooks").iterdir()}


@pytest.fixture
def folders(tmp_path):
    source, target = tmp_path / "package", tmp_path / "Mes cours d'été"
    write(source, untouched="1", edited="1", outdated="1", deleted="1")
    unpack(source, target)
    write(target, edited="mine", outdated="mine", clash="mine")
    (target / "notebooks/deleted").unlink()
    write(source, untouched="2", outdated="2", new="2", clash="2")
    return source, target


def test_an_upgrade(folders):
    assert unpack(*folders) == {
        "added": ["notebooks/deleted", "notebooks/new"],
        "updated": ["notebooks/untouched"],
        "kept": ["notebooks/clash", "notebooks/outdated"],
        "offered": ["notebooks/new-version_clash", "notebooks/new-version_outdated"],
    }
    expected = {"untouched": "2", "new": "2", "deleted": "1"}
    expected |= dict.fromkeys(["edited", "outdated", "clash"], "mine")
    expected |= {"new-version_clash": "2", "new-version_outdated": "2"}
    assert contents(folders[1]) == expected
    assert list(unpack(*folders)) == ["kept", "offered"]
    assert contents(folders[1]) == expected


def test_a_new_version_follows_upgrades_until_it_is_worked_in(folders):
    source, target = folders
    unpack(source, target)
    write(target, **{"new-version_clash": "my second try"})
    assert "notebooks/new-version_clash" in unpack(source, target)["offered"]
    write(source, outdated="3", clash="3")
    unpack(source, target)
    assert {name: text for name, text in contents(target).items() if "version" in name} == {
        "new-version_outdated": "3",
        "new-version_clash": "my second try",
        "new-version-2_clash": "3",
    }
    assert not [path for path in files_in(target, ["notebooks"]) if "version" in path.name]


def test_a_new_version_goes_when_it_is_not_wanted_or_no_longer_needed(folders):
    source, target = folders
    unpack(source, target)
    (target / "notebooks/new-version_clash").unlink()
    (target / "notebooks/outdated").unlink()
    assert unpack(source, target) == {"added": ["notebooks/outdated"]}
    assert not [name for name in contents(target) if "version" in name]
    write(source, clash="3")
    assert unpack(source, target)["offered"] == ["notebooks/new-version_clash"]


def lesson(text, *changes):
    """A notebook as the course ships it, after these changes."""
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    cells = [new_markdown_cell(f"# λ {text}", id="a"), new_code_cell("1 + 1", id="b")]
    notebook = new_notebook(cells=cells, metadata=metadata)
    for change in changes:
        change(notebook)
    return (nbformat.writes(notebook) + "\n").encode()


def opened(notebook):
    notebook.metadata.kernelspec.display_name = "Python 3 (ipykernel)"
    notebook.metadata.language_info.version = "3.12.1"


def run(notebook):
    notebook.cells[1].update(execution_count=7, outputs=[new_output("stream", text="2")])
    notebook.cells[1].metadata.update(scrolled=True, tags=[], editable=True)
    notebook.cells.append(new_code_cell("", id="c"))


def upgraded(tmp_path, mine, new, old_record=False):
    """The student's lesson, after an upgrade from version 1."""
    package, student = (tmp_path / name / "notebooks/01_a.ipynb" for name in ("package", "student"))
    package.parent.mkdir(parents=True)
    package.write_bytes(lesson(1))
    unpack(tmp_path / "package", tmp_path / "student")
    if old_record:
        record = {"notebooks/01_a.ipynb": hashlib.sha256(lesson(1)).hexdigest()}
        (tmp_path / "student" / RECORD).write_text(json.dumps(record))
    student.write_bytes(mine)
    for version in new:
        package.write_bytes(version)
        unpack(tmp_path / "package", tmp_path / "student")
    return student.read_bytes()


@pytest.mark.parametrize("old_record", [False, True])
def test_opening_a_lesson_does_not_stop_its_upgrade(tmp_path, old_record):
    assert upgraded(tmp_path, lesson(1, opened), [lesson(2)], old_record) == lesson(2)


@pytest.mark.parametrize("old_record", [False, True])
def test_a_lesson_that_was_run_keeps_its_outputs_until_there_is_a_new_one(tmp_path, old_record):
    mine = lesson(1, opened, run)
    assert upgraded(tmp_path / "same", mine, [lesson(1)] * 2, old_record) == mine
    assert upgraded(tmp_path / "new", mine, [lesson(1), lesson(2)], old_record) == lesson(2)


@pytest.mark.parametrize(
    "edit",
    [
        lambda notebook: notebook.cells[1].update(source="1 + 2"),
        lambda notebook: notebook.cells.append(new_markdown_cell("My note", id="d")),
        lambda notebook: notebook.cells.pop(0),
        lambda notebook: notebook.cells.reverse(),
        lambda notebook: notebook.cells[0].metadata.update(slideshow={"slide_type": "skip"}),
        lambda notebook: notebook.cells[0].metadata.update(tags=["mine"]),
        lambda notebook: notebook.cells[0].update(attachments={"a.png": {"image/png": "AA=="}}),
        lambda notebook: notebook.metadata.update(title="Mine"),
    ],
)
def test_a_real_edit_is_kept_with_the_new_version_beside_it(tmp_path, edit):
    mine = lesson(1, opened, run, edit)
    assert upgraded(tmp_path, mine, [lesson(2)] * 2) == mine
    assert (tmp_path / "student/notebooks/new-version_01_a.ipynb").read_bytes() == lesson(2)


@pytest.mark.parametrize("damage", ["", "[1]", '{"notebooks/edited": null}'])
def test_without_its_record_it_replaces_nothing(folders, damage):
    (folders[1] / RECORD).write_text(damage)
    before = contents(folders[1])
    unpack(*folders)
    assert contents(folders[1]).items() >= before.items()


def test_a_file_in_the_way_is_named(folders):
    with pytest.raises(InputError, match="edited is a file"):
        unpack(folders[0], folders[1] / "notebooks/edited")


def test_the_command_without_solutions_and_from_inside_its_own_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["start", "--no-launch", "--no-solutions"]) == 0
    monkeypatch.chdir("count-regression")
    assert cli.main(["start", "--no-launch", "--no-solutions"]) == 0
    made = {path.name for path in (tmp_path / "count-regression").iterdir()}
    assert made == {".coursekit", "datasets", "docs", "exercises", "notebooks"}


def test_a_folder_without_solutions_gains_none_and_reverts_nothing_unless_asked(
    tmp_path, monkeypatch
):
    write(tmp_path / "instructor", **{"00_start_here.ipynb": '{"cells": []}'})
    unpack(tmp_path / "instructor", tmp_path / "class", solutions=False)
    monkeypatch.chdir(tmp_path / "class" / "notebooks")
    assert cli.main(["start", "--no-launch"]) == 0
    assert [path.name for path in Path().iterdir()] == ["00_start_here.ipynb"]
    assert contents(tmp_path / "class") == {"00_start_here.ipynb": '{"cells": []}'}
    assert not (tmp_path / "class/solutions").exists()
    assert cli.main(["start", "--no-launch", "--solutions"]) == 0
    assert (tmp_path / "class/solutions/10_doctors.ipynb").is_file()


def test_the_first_releases_record_is_understood(tmp_path):
    write(tmp_path / "package", untouched="2", edited="2")
    write(tmp_path / "student", untouched="1", edited="mine")
    copied = hashlib.sha256(b"1").hexdigest()
    (tmp_path / "student/.coursekit").mkdir()
    record = {"notebooks/untouched": copied, "notebooks/edited": copied}
    (tmp_path / "student/.coursekit/files.json").write_text(json.dumps(record))
    unpack(tmp_path / "package", tmp_path / "student")
    expected = {"untouched": "2", "edited": "mine", "new-version_edited": "2"}
    assert contents(tmp_path / "student") == expected


@pytest.mark.parametrize("release", RELEASES)
def test_a_folder_made_by_an_early_release_upgrades_with_its_edits_whole(tmp_path, release):
    released, folder = tmp_path / "released", tmp_path / "student"
    try:
        archive = ["git", "archive", "--format=zip", release]
        zipfile.ZipFile(io.BytesIO(subprocess.check_output(archive, cwd=ROOT))).extractall(released)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"this copy has no commit {release}")
    command = [sys.executable, "-m", "coursekit.cli", "start", "--no-launch", folder]
    subprocess.run(command, cwd=released, env=os.environ | {"PYTHONPATH": ""}, check=True)
    names = json.loads((folder / RECORD).read_bytes())
    assert (folder / "docs/install.md").read_bytes() == (released / "docs/install.md").read_bytes()
    edits = {
        "exercises/10_doctors.ipynb": (folder / "exercises/10_doctors.ipynb")
        .read_bytes()
        .replace(b"= ...", b"= 2"),
        "notebooks/04_offsets.ipynb": b"my notes",
        "notebooks/mine.ipynb": b"my own notebook",
    }
    for name, content in edits.items():
        (folder / name).write_bytes(content)
    for name in (name for name in names.keys() - edits.keys() if name.endswith(".ipynb")):
        if (folder / name).read_bytes() == (ROOT / name).read_bytes():
            continue  # with no new version, it would keep its outputs
        only_run = nbformat.read(folder / name, 4)
        for cell in (cell for cell in only_run.cells if cell.cell_type == "code"):
            cell.update(execution_count=99, outputs=[new_output("stream", text="today")])
        (folder / name).write_text(json.dumps(only_run))

    for _ in range(2):
        assert cli.main(["start", "--no-launch", str(folder)]) == 0
        assert {name: (folder / name).read_bytes() for name in edits} == edits
        for name in names.keys() - edits.keys():
            newest = ROOT / name if (ROOT / name).exists() else released / name
            assert (folder / name).read_bytes() == newest.read_bytes(), name
