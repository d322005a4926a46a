"""`coursekit start` brings a student's folder up to date, and never loses their work."""

import pytest

from coursekit import InputError, cli
from coursekit.unpack import RECORD, unpack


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
