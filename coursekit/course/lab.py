"""Open JupyterLab at the first lesson: on loopback, with its token on, in this environment."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from coursekit.writing import write_file

FIRST_LESSON = "notebooks/00_start_here.ipynb"
# Jupyter has no option that skips the machine-wide settings alone, and they can turn the token off.
_JUPYTERLAB = (
    "from jupyter_core import paths; paths.SYSTEM_CONFIG_PATH.clear(); "
    "from jupyterlab.labapp import main; main()"
)
_SETTINGS = {
    # In files because Jupyter refuses an option given twice, and the user may give one of these.
    "jupyter_config.json": {
        # answer_yes: one Ctrl-C is enough.
        "ServerApp": {"ip": "127.0.0.1", "allow_root": True, "answer_yes": True},
        "LabApp": {"default_url": f"/lab/tree/{FIRST_LESSON}"},
    },
    # No pop-up about Jupyter news in front of a class.
    "labconfig/page_config.json": {
        "disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}
    },
}


def open_lab(course: Path, options: Sequence[str]) -> int:
    config = course.resolve() / ".coursekit" / "jupyter"
    for name, content in _SETTINGS.items():
        write_file(config / name, json.dumps(content), overwrite=True, make_folders=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("JUPYTER")}
    env["JUPYTER_CONFIG_DIR"] = str(config)  # in place of the user's own
    env["JUPYTER_PREFER_ENV_PATH"] = "1"  # our python3 kernel wins over the user's
    if env.get("COURSEKIT_DATA"):
        # Each kernel works in its notebook's folder, where a relative path would lead elsewhere.
        env["COURSEKIT_DATA"] = str(Path(env["COURSEKIT_DATA"]).expanduser().resolve())
    command = [sys.executable, "-c", _JUPYTERLAB, *options]
    print("Starting JupyterLab. Press Ctrl-C here to stop it.", flush=True)
    os.chdir(course)
    if sys.platform != "win32":
        os.execve(sys.executable, command, env)
    # Windows has no true exec. The child gets Ctrl-C too, and we wait for it to finish.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=env)
