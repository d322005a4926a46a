"""Set up the course in .venv, then open it or test it.

  python course.py start [JupyterLab options]   open the first lesson
  python course.py test [pytest options]        run every test and every notebook
  python course.py handout FOLDER               make a copy for students, without the solutions
  python course.py assign SET --roster FILE --output FOLDER
                                                give each student a set with their own data
  python course.py grade FOLDER SUBMISSIONS     mark what they handed in
  python course.py slides [--output FOLDER]     export the lessons as static slides
  python course.py site [--output FOLDER]       build the reading site
  python course.py exercises [lessons]          generate the students' copies from solutions/
  python course.py anki [lessons]               export the flashcards as an Anki deck
  python course.py refresh [lessons]            run lessons again and save their outputs

The first run downloads the packages and two data files, which takes a few minutes.
"""

import contextlib
import hashlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path

# Python 3.6 must be able to parse this file, or it would never get to say this.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"The course needs Python 3.11 or newer, and this is {sys.version.split()[0]}.\n"
        "Install one from https://www.python.org/downloads/ and run this command with it."
    )

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# Two lines: the folder that .venv was made for, and a digest of what was installed.
# Empty while an install is under way.
STAMP = VENV / "course-stamp"
# What pip prints for each cause of failure, and what to do. The order matters: with no network,
# pip also says that it found no matching distribution.
CAUSES = [
    (
        ["No space left", "Disk quota exceeded", "not enough space", "File too large"],
        "The disk is full. Free about 2 GB, then run this command again.",
    ),
    (
        ["Retrying (", "Could not fetch URL", "ConnectionError", "timed out", "HTTP error"],
        "The packages could not be downloaded. Check the network connection and any proxy, "
        "then run this command again.",
    ),
    (
        [
            "No matching distribution",
            "ResolutionImpossible",
            "Failed building wheel",
            "Failed to build",
            "metadata-generation-failed",
            "subprocess-exited-with-error",
        ],
        "pip found no ready-made build (wheel) of a package for Python {python} on {platform}, "
        "and could not make one.\n"
        "The newest Pythons and 32-bit ones often lack wheels. Delete the .venv folder and run "
        "this command again with a 64-bit Python 3.11 to 3.13, or use conda (docs/install.md).",
    ),
]


def environment() -> dict[str, str]:
    """The user's environment, less whatever points Python or Jupyter away from .venv."""
    foreign = ("JUPYTER", "MPLBACKEND", "PYTHONHOME", "PYTHONPATH")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    env.update(
        PATH=os.pathsep.join([str(PYTHON.parent), env.get("PATH", os.defpath)]),
        VIRTUAL_ENV=str(VENV),
        IPYTHONDIR=str(VENV / "ipython"),
        JUPYTER_CONFIG_DIR=str(VENV / "jupyter"),  # in place of the user's own
        JUPYTER_PREFER_ENV_PATH="1",  # our python3 kernel wins over the user's
    )
    if env.get("COURSEKIT_DATA"):
        # Each kernel works in its notebook's folder, where a relative path would lead elsewhere.
        env["COURSEKIT_DATA"] = str(Path(env["COURSEKIT_DATA"]).expanduser().resolve())
    return env


def succeeds(*arguments: str) -> bool:
    """Run .venv's Python."""
    return subprocess.call([str(PYTHON), *arguments], cwd=ROOT, env=environment()) == 0


def prepare() -> bool:
    """Bring .venv up to date, and say whether that took an install. If not, it costs nothing."""
    # pip copies JupyterLab's extensions, where it only links to the rest of the package.
    paths = [ROOT / "pyproject.toml", ROOT / "constraints.txt"]
    paths += sorted(ROOT.glob("coursekit/course/publish/deck/*"))
    paths += sorted(ROOT.glob("coursekit/course/labextension/*"))
    inputs = b"".join(path.read_bytes() for path in paths)
    wanted = [ascii(str(ROOT)), hashlib.sha256(inputs).hexdigest()]
    found = STAMP.read_text(encoding="ascii").splitlines() if STAMP.exists() else None
    if found == wanted and PYTHON.exists():
        return False
    with (ROOT / ".venv.lock").open("w") as lock:
        claim(lock.fileno())
        # A moved environment has stale paths, and an interrupted one has half-written packages.
        # Any other is kept, since the user may have added packages to it.
        intact = found is None or found[:1] == wanted[:1]
        if not (intact and has_pip()):
            create()
        STAMP.write_text("", encoding="ascii")
        install()
        STAMP.write_text("\n".join(wanted), encoding="ascii")
    return True


def claim(descriptor: int) -> None:
    """Stop a second command from taking the first one's install for an interrupted one."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        sys.exit("Another course.py is installing the packages. Try again when it has finished.")


def has_pip() -> bool:
    probe = (
        "import importlib.util as u, sys; "
        "sys.exit(sys.version_info < (3, 11) or not u.find_spec('pip'))"
    )
    return (VENV / "pyvenv.cfg").exists() and PYTHON.exists() and succeeds("-c", probe)


def create() -> None:
    if not all(map(importlib.util.find_spec, ["venv", "ensurepip"])):
        sys.exit(
            "This Python cannot make environments: its venv or ensurepip module is missing.\n"
            f"On Debian or Ubuntu, run: sudo apt install python3.{sys.version_info.minor}-venv"
        )
    import venv

    print(f"Making an environment in {VENV}", flush=True)
    if VENV.exists():
        shutil.rmtree(VENV)
    VENV.mkdir()
    STAMP.touch()
    venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")


def install() -> None:
    print("Installing the course's packages. The first time takes a few minutes.", flush=True)
    pip_install("--compile", "--editable", ".[anki,test]")
    # The link to this folder is written in UTF-8, but older Pythons read it in the locale's
    # encoding, which garbles accents on Windows. A relative link is plain ASCII.
    for link in VENV.glob("[Ll]ib/**/site-packages/*coursekit.pth"):
        link.write_text(os.path.relpath(ROOT, link.parent), encoding="ascii")


def pip_install(*arguments: str) -> None:
    """Install the pinned versions, or stop and say why they could not be."""
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
    command += ["--constraint", "constraints.txt", *arguments]
    complaints = ""
    with subprocess.Popen(
        command, cwd=ROOT, env=environment(), stderr=subprocess.PIPE, errors="replace"
    ) as pip:
        for line in pip.stderr or []:
            print(line, end="", file=sys.stderr, flush=True)
            complaints += line
    if pip.returncode:
        sys.exit(f"The packages could not be installed.\n{advice_on(complaints)}")


def advice_on(complaints: str) -> str:
    for signs, advice in CAUSES:
        if any(sign in complaints for sign in signs):
            return advice.format(python=sys.version.split()[0], platform=sysconfig.get_platform())
    return "pip's reason is above. Put that right, then run this command again."


def hand_over(arguments: list[str], env: dict[str, str]) -> int:
    """Give the terminal, and so Ctrl-C, to .venv's Python."""
    command = [str(PYTHON), *arguments]
    # The link that pip made is not enough: macOS hides .pth files in folders that iCloud syncs,
    # and Python skips hidden ones. Kernels inherit this.
    env = env | {"PYTHONPATH": str(ROOT)}
    if sys.platform != "win32":
        os.execve(PYTHON, command, env)
    # Windows has no true exec. The child gets Ctrl-C too, and we wait for it to finish.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=env)


def start(extra: list[str]) -> int:
    return coursekit("start", [str(ROOT), *extra])


def test(extra: list[str]) -> int:
    notebooks = ["--nbval", "--nbval-current-env"]
    # loadscope keeps a notebook's cells on one worker, and so in one kernel.
    workers = ["--numprocesses=auto", "--maxprocesses=8", "--dist=loadscope"]
    libraries = ["OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"]
    one_thread = {f"{library}_THREADS": "1" for library in libraries}
    env = environment() | one_thread
    os.chdir(ROOT)
    return hand_over(["-m", "pytest", *notebooks, *workers, *extra], env)


def site(extra: list[str]) -> int:
    # Few students want Sphinx, so it waits until now. Once it is there, pip needs no network.
    pip_install("--quiet", "myst-nb", "sphinx-book-theme")
    return coursekit("site", extra)


def coursekit(command: str, extra: list[str]) -> int:
    # From where the user is, which decides the copy of the course and what a relative path means.
    # -P keeps a random.py there from being taken for Python's own.
    return hand_over(["-P", "-m", "coursekit.cli", command, *extra], environment())


def main(arguments: list[str]) -> int:
    commands: dict[str, Callable[[list[str]], int]] = {"start": start, "test": test}
    commands.update(site=site)
    for name in ("handout", "assign", "grade", "slides", "exercises", "anki", "refresh"):
        commands[name] = partial(coursekit, name)
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if not arguments or arguments[0] not in commands:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        if prepare():
            # Whatever comes of this, the course opens: a lesson asks again for a file it lacks.
            succeeds("-m", "coursekit.course.fetching")
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"The course could not be set up in {VENV}\n{error}")
    return commands[arguments[0]](arguments[1:])


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main(sys.argv[1:]))
    print("\nStopped. Run the same command to try again.", file=sys.stderr)
    sys.exit(130)
