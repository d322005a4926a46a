"""`coursekit start` brings a student's folder up to date, and never loses their work."""

import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from coursekit import InputError, cli
from coursekit.course.unpack import RECORD, unpack

ROOT = Path(__file__).parents[1]
RELEASED = "237a62c"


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
    }
    expected = {"untouched": "2", "new": "2", "deleted": "1"}
    expected |= dict.fromkeys(["edited", "outdated", "clash"], "mine")
    assert contents(folders[1]) == expected
    assert list(unpack(*folders)) == ["kept"]
    assert contents(folders[1]) == expected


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
    assert contents(tmp_path / "student") == {"untouched": "2", "edited": "mine"}


def test_a_folder_made_by_the_first_release_upgrades_with_its_edits_whole(tmp_path):
    released, folder = tmp_path / "released", tmp_path / "student"
    try:
        archive = ["git", "archive", "--format=zip", RELEASED]
        zipfile.ZipFile(io.BytesIO(subprocess.check_output(archive, cwd=ROOT))).extractall(released)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"this copy has no commit {RELEASED}")
    command = [sys.executable, "-m", "coursekit.cli", "start", "--no-launch", folder]
    subprocess.run(command, cwd=released, env=os.environ | {"PYTHONPATH": ""}, check=True)
    names = json.loads((folder / RECORD).read_bytes())
    assert (folder / "docs/install.md").read_bytes() == (released / "docs/install.md").read_bytes()
    edits = {
        "exercises/10_doctors.ipynb": (folder / "exercises/10_doctors.ipynb").read_bytes() + b"\n",
        "notebooks/04_offsets.ipynb": b"my notes",
        "notebooks/mine.ipynb": b"my own notebook",
    }
    for name, content in edits.items():
        (folder / name).write_bytes(content)

    for _ in range(2):
        assert cli.main(["start", "--no-launch", str(folder)]) == 0
        assert {name: (folder / name).read_bytes() for name in edits} == edits
        for name in names.keys() - edits.keys():
            newest = ROOT / name if (ROOT / name).exists() else released / name
            assert (folder / name).read_bytes() == newest.read_bytes(), name
