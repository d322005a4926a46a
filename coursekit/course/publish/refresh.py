"""For authors: run notebooks again and save them as they are committed; gather the glossary."""

import asyncio
import contextlib
import re
import signal
from collections import defaultdict
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from coursekit.course.edits import UNOPENED
from coursekit.course.publish.folders import lessons, read_notebook
from coursekit.errors import InputError
from coursekit.writing import write_file

_GLOSSARY_HEAD = """# Glossary

Gathered from the Terms that end each lesson, by `python course.py refresh`. The numbers link to the
lessons that define a term, and the wording is the first one's.
"""


class _Client(NotebookClient):
    """Stops cleanly at Ctrl-C. nbclient's own handler shuts the kernel down twice, and crashes."""

    is_interrupted = False

    async def async_start_new_kernel(self, **options: Any) -> None:
        task = asyncio.current_task()

        def stop() -> None:
            if task and not self.is_interrupted:
                self.is_interrupted, self.shutdown_kernel = task.cancel(), "immediate"

        with contextlib.suppress(RuntimeError):  # on Windows, where nbclient has no handler either
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop)
        await super().async_start_new_kernel(**options)


def rerun(path: Path) -> None:
    """Run a notebook from the top and save its outputs. If a cell fails, nothing is saved."""
    before, notebook = path.read_bytes(), read_notebook(path)
    options: dict[str, Any] = {
        "record_timing": False,
        "store_widget_state": False,
        "coalesce_streams": True,
    }
    client = _Client(notebook, extra_arguments=["--log-level=ERROR"], **options)
    try:
        client.execute(cwd=path.parent)
    # RuntimeError is a kernel that died, and KeyError one that is not installed.
    except (CellExecutionError, RuntimeError, KeyError) as error:
        raise InputError(f"{path.name} failed, and was left as it is.\n{error}") from None
    finally:
        if client.is_interrupted:
            raise KeyboardInterrupt
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A saved widget shows as an error until its cell is run; its picture does not.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.metadata.language_info = UNOPENED["language_info"]
    if notebook.metadata.get("kernelspec", {}).get("name") == "python3":
        notebook.metadata.kernelspec = UNOPENED["kernelspec"]
    if path.read_bytes() != before:
        raise InputError(f"{path.name} was edited while it ran, and was left as it is.")
    write_file(path, nbformat.writes(notebook) + "\n", overwrite=True)


def save_glossary(course: Path) -> None:
    """Write docs/glossary.md, unless that is a page of someone's own."""
    page = course / "docs" / "glossary.md"
    if page.is_file() and b"Gathered from the Terms" in page.read_bytes():
        write_file(page, glossary(course), overwrite=True)
    elif not page.exists():
        write_file(page, glossary(course), make_folders=True)


def glossary(course: Path) -> str:
    entries: dict[str, str] = {}
    links = defaultdict(list)
    for path in lessons(course):
        text = "\n".join(cell.source for cell in read_notebook(path).cells)
        terms = text.partition("\n## Terms\n")[2]
        for term, meaning in re.findall(r"^- \*\*(.+?)\*\*(.+)$", terms, re.MULTILINE):
            key = re.sub(r"[^\w ]", "", term).casefold()
            entries.setdefault(key, f"- **{term}**{meaning}")
            links[key].append(f"[{path.name[:2]}](../notebooks/{path.name})")
    lines = [f"{entries[key]} ({', '.join(links[key])})" for key in sorted(entries)]
    return "\n".join([_GLOSSARY_HEAD, *lines, ""])
