"""course.py, with real environments and a real JupyterLab, but no network."""

import ast
import http.client
import json
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAUNCHER = ROOT / "course.py"

# A project that installs with nothing to download. Like hatchling, it writes its link in UTF-8.
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = r"""
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "coursekit-0-py3-none-any.whl", "coursekit-0.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("_coursekit.pth", os.getcwd())
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: coursekit\nVersion: 0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
# Stands in for pytest, to report how it was called.
REPORTER = """
import json, os, sys
print(json.dumps(dict(argv=sys.argv[1:], prefix=sys.prefix, path=sys.path[1:], env={**os.environ})))
sys.exit(7)
"""


def run(*arguments, cwd=None, **env):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PIP_NO_INDEX": "1", "PYTHONIOENCODING": "utf-8"} | env,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def run_after(statement, launcher, *arguments):
    code = f"import runpy, sys; {statement}; runpy.run_path({str(launcher)!r}, run_name='__main__')"
    return run("-c", code, *arguments)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "Mes cours d'été"
    folder.mkdir()
    shutil.copy(LAUNCHER, folder)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "constraints.txt").touch()
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pytest.py").write_text(REPORTER)
    return folder


@pytest.mark.parametrize(("arguments", "status"), [([], 2), (["strat"], 2), (["--help"], 0)])
def test_usage_is_shown_before_anything_is_installed(project, arguments, status):
    result = run(project / "course.py", *arguments)
    assert result.returncode == status
    assert "python course.py start" in result.stdout + result.stderr
    assert not (project / ".venv").exists()


def test_an_old_python_is_told_so(project):
    ast.parse(LAUNCHER.read_text(encoding="ascii"), feature_version=(3, 6))
    result = run_after("sys.version_info = (3, 10, 0)", project / "course.py", "start")
    assert result.returncode == 1
    assert result.stderr.startswith("The course needs Python 3.11 or newer")


@pytest.mark.parametrize("module", ["venv", "ensurepip"])
def test_a_python_without_venv_is_told_what_to_install(project, module):
    result = run_after(f"sys.modules[{module!r}] = None", project / "course.py", "start")
    assert result.returncode == 1
    assert f"apt install python3.{sys.version_info.minor}-venv" in result.stderr


def test_a_second_command_leaves_a_running_install_alone(project):
    with (project / ".venv.lock").open("w") as lock:
        runpy.run_path(str(LAUNCHER))["claim"](lock.fileno())
        result = run(project / "course.py", "test")
    assert result.stderr.startswith("Another course.py is installing")
    assert not (project / ".venv").exists()


def test_the_life_of_an_environment(project, tmp_path):
    """One test, because each step needs the environment that the last one left."""

    def launch(*, makes, installs):
        result = run(
            *[project / "course.py", "test", "-k", "a or b"],
            cwd=tmp_path,
            COURSEKIT_DATA="usb",
            MPLBACKEND="pdf",
        )
        assert result.returncode == 7, result.stderr
        assert ("Making an environment" in result.stdout) == makes
        assert ("Installing the course's" in result.stdout) == installs
        report = json.loads(result.stdout.splitlines()[-1])
        assert Path(report["prefix"]) == project / ".venv"
        assert str(project) in report["path"]
        return report

    # An install that fails half-way is not trusted afterwards.
    (project / "backend.py").write_text("raise SystemExit(1)")
    failed = run(project / "course.py", "test")
    assert failed.returncode == 1
    assert "run this command again" in failed.stderr
    (project / "backend.py").write_text(BACKEND)
    report = launch(makes=True, installs=True)

    assert report["argv"][-2:] == ["-k", "a or b"]
    assert {"--nbval", "--nbval-current-env", "--dist=loadscope"} <= set(report["argv"])
    assert report["env"]["OPENBLAS_NUM_THREADS"] == "1"
    assert report["env"]["COURSEKIT_DATA"] == str(tmp_path / "usb")
    assert "MPLBACKEND" not in report["env"]
    (link,) = project.glob(".venv/[Ll]ib/**/_coursekit.pth")
    assert link.read_bytes().isascii()

    # To Python, a link that macOS has hidden is as good as none. `launch` checks the path.
    link.unlink()
    assert launch(makes=False, installs=False)["env"]["PYTHONPATH"] == str(project)

    (project / "constraints.txt").write_text("numpy==2.0.0\n")
    launch(makes=False, installs=True)

    project = project.rename(tmp_path / "moved")
    launch(makes=True, installs=True)


def test_a_failed_install_is_put_down_to_its_cause(project, tmp_path):
    """One test, to share the environment that takes seconds to make."""

    def advice(**env):
        result = run(project / "course.py", "test", **env)
        assert result.returncode == 1
        return result.stderr.partition("The packages could not be installed.")[2]

    needs = BACKEND.replace("Name: coursekit", "Requires-Dist: solver\\nName: coursekit")
    (project / "backend.py").write_text(needs)
    (tmp_path / "solver-1.0-cp27-cp27m-elsewhere.whl").touch()
    said = advice(PIP_FIND_LINKS=tmp_path.as_uri())
    assert f"(wheel) of a package for Python {sys.version.split()[0]}" in said
    assert "network" not in said
    assert "disk" not in said

    advice_on = runpy.run_path(str(LAUNCHER))["advice_on"]
    assert "(wheel)" in advice_on("  ERROR: Failed building wheel for pyreadstat")
    assert "disk is full" in advice_on("OSError: [Errno 28] No space left on device")
    offline = "WARNING: Retrying (Retry(total=4)) ...\nERROR: No matching distribution found"
    assert "network" in advice_on(offline)
    assert advice_on("ERROR: something new").startswith("pip's reason is above")


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one Windows process")
def test_start_overrules_the_users_jupyter_settings(project, tmp_path):
    (project / "notebooks").mkdir()
    (project / "notebooks/marker.txt").touch()
    # Should these settings win, the server is still only on loopback.
    settings = {
        "ServerApp": {"ip": "localhost", "token": "", "root_dir": str(tmp_path)},
        "IdentityProvider": {"token": ""},
    }
    kernel = {"argv": ["elsewhere"], "display_name": "Other", "language": "python"}
    home = tmp_path / "home"
    for path, content in {
        ".jupyter/jupyter_server_config.json": settings,
        ".local/share/jupyter/kernels/python3/kernel.json": kernel,
        "Library/Jupyter/kernels/python3/kernel.json": kernel,
        "extra/kernels/python3/kernel.json": kernel,
    }.items():
        (home / path).parent.mkdir(parents=True)
        (home / path).write_text(json.dumps(content))
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")} | {
        "HOME": str(home),
        "JUPYTER_CONFIG_PATH": str(home / ".jupyter"),
        "JUPYTER_PATH": str(home / "extra"),
        "JUPYTER_PREFER_ENV_PATH": "0",
    }
    with socket.create_server(("127.0.0.1", 0)) as spare:
        command = [sys.executable, "-m", "coursekit.cli", "start", ".", "--no-browser"]
        command += ["--port", str(spare.getsockname()[1])]

    # On a terminal, as a user runs it. Without one Jupyter sets no handler for Ctrl-C, so it would
    # never stop if the tests were started in the background, where that signal is ignored.
    keyboard, terminal = os.openpty()
    with subprocess.Popen(
        command, cwd=project, env=env, stdin=terminal, stderr=subprocess.PIPE, text=True
    ) as server:
        watchdog = threading.Timer(120, server.kill)
        watchdog.start()
        try:
            address = re.compile(r"http://(\S+):(\d+)(/[^\s?]*)\S*?(\w*)$")
            found = next(filter(None, map(address.search, server.stderr)))
            host, port, page, token = found.groups()
            assert host == "127.0.0.1"

            def get(path):
                with closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
                    connection.request("GET", path)
                    response = connection.getresponse()
                    return response.status, response.read()

            # The address is printed a moment before the server listens.
            for _ in range(300):
                with suppress(ConnectionRefusedError):
                    get("/api")
                    break
                time.sleep(0.1)

            assert page == "/lab/tree/notebooks/00_start_here.ipynb"
            assert get("/api/contents/notebooks/marker.txt")[0] == 403
            assert get(f"/api/contents/notebooks/marker.txt?token={token}")[0] == 200
            kernels = json.loads(get(f"/api/kernelspecs?token={token}")[1])["kernelspecs"]
            assert "ipykernel_launcher" in kernels["python3"]["spec"]["argv"]

            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.stderr.read()
            assert server.wait() == 0
        finally:
            watchdog.cancel()
            server.kill()
            os.close(keyboard)
            os.close(terminal)
