"""Every file is written whole or not at all, whatever goes wrong and whichever command wrote it."""

import ast
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import coursekit as ck
from coursekit import cli
from coursekit.course.publish import refresh
from coursekit.course.publish.folders import deliver
from coursekit.course.unpack import unpack
from coursekit.writing import write_file

PACKAGE = Path(ck.__file__).parent
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def full_disk():
    """No file can grow past 100 bytes. Python ignores the signal, and gets an error instead."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@contextlib.contextmanager
def ctrl_c(after=0):
    """Interrupt a write when its bytes are out, once `after` others have finished."""
    allowed = iter(range(after))

    def fsync(_):
        if next(allowed, None) is None:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        yield


@given(st.lists(st.binary() | st.text(), min_size=1, max_size=3))
def test_a_file_holds_exactly_what_was_last_written(tmp_path_factory, versions):
    path = tmp_path_factory.mktemp("written") / "données [1].txt"
    for content in versions:
        assert write_file(path, content, overwrite=True) == path
        expected = content.encode() if isinstance(content, str) else content
        assert snapshot(path.parent) == {path: expected}


def test_other_content_is_replaced_only_on_request(tmp_path):
    path = write_file(tmp_path / "a", "first")
    write_file(path, "first")
    with pytest.raises(ck.InputError, match="holds something else"):
        write_file(path, "second")
    assert path.read_text() == "first"


@posix_only
def test_permissions_and_links_survive(tmp_path):
    path, link = write_file(tmp_path / "a", "first"), tmp_path / "link"
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    write_file(link, "second", overwrite=True)
    assert (link.is_symlink(), path.read_text()) == (True, "second")
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("locked", "read-only"),
        ("missing/a", "no folder"),
        ("locked/a", "no folder"),
        ("", "folder"),
    ],
)
def test_an_obstacle_is_named(tmp_path, name, cause):
    write_file(tmp_path / "locked", "mine").chmod(0o444)
    with pytest.raises(ck.InputError, match=f"was not written.*{cause}"):
        write_file(tmp_path / name, "new", overwrite=True)
    assert snapshot(tmp_path) == {tmp_path / "locked": b"mine"}


@posix_only
def test_a_killed_process_leaves_the_old_file_and_the_next_write_tidies_up(tmp_path):
    path = write_file(tmp_path / "a", "old")
    code = (
        "import os, sys; from coursekit.writing import write_file; "
        "os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "write_file(sys.argv[1], 'new', overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGKILL
    assert path.read_text() == "old"
    write_file(path, "new", overwrite=True)
    assert snapshot(tmp_path) == {path: b"new"}


@posix_only
@pytest.mark.parametrize(
    "export",
    [f"table.to_{kind}" for kind in ("csv", "html", "latex", "markdown")]
    + ["equation.to_latex", "equation.to_markdown"],
)
def test_an_export_that_cannot_finish_leaves_the_old_file(export, tmp_path):
    model = ck.fit("deaths ~ age + smoker", ck.load("doll_hill"), exposure="person_years")
    shown, method = export.split(".")
    save, path = getattr(getattr(model, shown)(), method), write_file(tmp_path / "a", "old")
    with pytest.raises(ck.InputError, match="overwrite=True"):
        save(path)
    with pytest.raises(ck.InputError, match="no room"), full_disk():
        save(path, overwrite=True)
    with pytest.raises(KeyboardInterrupt), ctrl_c():
        save(path, overwrite=True)
    assert snapshot(tmp_path) == {path: b"old"}


def write_course(course, words):
    for folder in ("notebooks", "solutions"):
        (course / folder).mkdir(parents=True, exist_ok=True)
    cells = [new_markdown_cell(f"# {words}"), new_code_cell("1 + 1")]
    nbformat.write(new_notebook(cells=cells), course / "notebooks/01_a.ipynb")
    code = ["import coursekit as ck", f'ck.exercise("a-1", 2.5, hints=["{words}"])']
    cells = [new_markdown_cell(words), *map(new_code_cell, [*code, 'ck.progress("a")'])]
    nbformat.write(new_notebook(cells=cells), course / "solutions/02_b.ipynb")


@posix_only
@pytest.mark.parametrize(
    "command", ["refresh", "exercises", "slides", "handout ../out", "start --no-launch ../out"]
)
def test_a_command_that_cannot_finish_leaves_every_file_as_it_was(
    command, tmp_path, monkeypatch, capsys
):
    course = tmp_path / "course"
    write_course(course, "First")
    monkeypatch.chdir(course)
    monkeypatch.setattr(cli, "COURSE", course)
    assert cli.main(command.split()) == 0
    write_course(course, "Second")
    # A kernel needs the disk too, and this is about what happens after it has run.
    monkeypatch.setattr(refresh.NotebookClient, "execute", lambda *_, **__: None)
    before = snapshot(tmp_path)
    with full_disk():
        status = cli.main(command.split())
    assert (status, snapshot(tmp_path)) == (1, before)
    assert "no room" in capsys.readouterr().err
    with ctrl_c():
        assert cli.main(command.split()) == 130
    assert snapshot(tmp_path) == before
    assert cli.main(command.split()) == 0
    assert snapshot(tmp_path) != before


def test_an_anki_deck_that_cannot_be_finished_is_not_left_behind(tmp_path):
    with ctrl_c():
        assert cli.main(["anki", "0", "--output", str(tmp_path / "a.apkg")]) == 130
    assert snapshot(tmp_path) == {}


@posix_only
def test_an_anki_deck_on_a_full_disk_gets_a_message(tmp_path, capsys):
    with full_disk():
        status = cli.main(["anki", "0", "--output", str(tmp_path / "a.apkg")])
    assert (status, snapshot(tmp_path)) == (1, {})
    assert "no room" in capsys.readouterr().err


@posix_only
@pytest.mark.parametrize(
    ("code", "kernel", "status", "words"),
    [
        ("os.kill(os.getppid(), signal.SIGINT); time.sleep(60)", "python3", 130, "Stopped."),
        ("os._exit(1)", "python3", 1, "Kernel died"),
        ("pass", "absent", 1, "No such kernel"),
    ],
)
def test_a_refresh_that_loses_its_kernel_gets_a_message(code, kernel, status, words, tmp_path):
    (tmp_path / "notebooks").mkdir()
    cells = [new_code_cell(f"import os, signal, time; {code}")]
    notebook = new_notebook(
        cells=cells, metadata={"kernelspec": {"name": kernel, "display_name": ""}}
    )
    nbformat.write(notebook, tmp_path / "notebooks/01_a.ipynb")
    before = snapshot(tmp_path)
    command = [sys.executable, "-m", "coursekit.cli", "refresh"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, snapshot(tmp_path)) == (status, before)
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_lesson_that_is_saved_during_its_refresh_keeps_the_edit(tmp_path, monkeypatch):
    write_course(tmp_path, "First")
    lesson = tmp_path / "notebooks/01_a.ipynb"
    monkeypatch.setattr(
        refresh.NotebookClient, "execute", lambda *_, **__: write_course(tmp_path, "Second")
    )
    with pytest.raises(ck.InputError, match="edited while it ran"):
        refresh.rerun(lesson)
    assert "Second" in lesson.read_text()


@pytest.mark.parametrize("finished_writes", range(5))
@pytest.mark.parametrize("how", ["unpack", "deliver"])
def test_an_interrupted_update_is_never_taken_for_an_edit(how, finished_writes, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"

    def update(version):
        files = {f"docs/{name}.md": version for name in "abc"}
        if how == "deliver":  # as the slides and the site are written
            return deliver(files, target)
        for name, content in files.items():
            write_file(source / name, content, overwrite=True, make_folders=True)
        return unpack(source, target)

    update(b"1")
    with pytest.raises(KeyboardInterrupt), ctrl_c(after=finished_writes):
        update(b"2")
    assert set(snapshot(target / "docs").values()) <= {b"1", b"2"}
    update(b"3")
    assert [*snapshot(target / "docs").values()] == [b"3"] * 3
    (record,) = target.rglob("*files.json")
    assert {len(digest) for digest in json.loads(record.read_bytes()).values()} == {64}


WRITERS = {"write_text", "write_bytes", "touch", "nbformat.write", "json.dump", "pickle.dump"}
WRITERS |= {"copyfile", "copytree", "copy2", "shutil.copy", "shutil.move", "os.open", "np.save"}
WRITERS |= {"os.rename", "os.replace", "mkstemp", "NamedTemporaryFile"}
# These write to whatever they are given, so they may be given only a buffer.
EXPORTERS = {"savefig", "print_png", "write_to_file", "save", "to_csv", "to_excel"}


def other_writes(source):
    buffers = set(re.findall(r"(\w+) = .*(?:Bytes|String)IO\(\)", source))
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        method = name.rpartition(".")[2]
        arguments = [*map(ast.unparse, call.args), *(ast.unparse(k.value) for k in call.keywords)]
        modes = {text.strip("'") for text in arguments if set(text) <= set("'rwxabt+")}
        if (
            {name, method} & WRITERS
            or (method == "open" and modes - {"r", "rb", "rt"})
            or (method in EXPORTERS and call.args and arguments[0] not in buffers)
        ):
            yield ast.unparse(call)


def test_the_package_writes_files_in_no_other_way():
    sources = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "writing.py"]
    assert PACKAGE / "tables" / "table.py" in sources
    found = {path.name: [*other_writes(path.read_text(encoding="utf-8"))] for path in sources}
    assert {name: calls for name, calls in found.items() if calls} == {}


def test_the_search_tells_a_write_from_a_read():
    writes = ["p.write_text(t)", "open(p, 'w')", "p.open(mode='ab')", "nbformat.write(n, p)"]
    writes += ["shutil.copy(p, q)", "figure.savefig(p)", "frame.to_csv(p)"]
    reads = ["p.open('rb')", "open(p)", "png = io.BytesIO()", "figure.savefig(png)", "f.copy()"]
    assert [*other_writes("\n".join(writes + reads))] == writes
