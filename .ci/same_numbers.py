"""Run the lessons and solutions in a kernel, and require the numbers that are saved in them.

This is for other versions of the libraries, which lay out the same numbers in other ways.
"""

import os
import re
import sys
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from coursekit.data import catalogue

ROOT = Path(__file__).resolve().parents[1]
WIDGET = "application/vnd.jupyter.widget-view+json"
# Ends a solution: its answers must pass with the stored keys, as a student's would.
MARK = """
from coursekit.course.practice import authoring, keys
keys.live.clear()
checked = {name: each for name, each in authoring.defined.items() if each.key["kind"] != "written"}
refused = [name for name, each in checked.items() if not ck.check(name, each.answer)]
assert checked and not refused, refused
"""


def lacks_a_download(notebook: nbformat.NotebookNode) -> bool:
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    folder = Path(os.environ.get("COURSEKIT_DATA", ROOT))
    return any(
        f'load("{name}")' in code and not (folder / entry["download"]["file"]).is_file()
        for name, entry in catalogue().items()
        if "download" in entry
    )


def text_of(cell: nbformat.NotebookNode) -> str:
    """What a cell shows, less the figures' sizes and statsmodels' time stamps."""
    texts = [out.get("text") or out.get("data", {}).get("text/plain", "") for out in cell.outputs]
    return re.sub(r"<Figure size.*|(Date|Time):.*?\d  ", "", "\n".join(texts))


def numbers(cell: nbformat.NotebookNode) -> list[str]:
    return re.findall(r"(?<![\w.])[-−]?\d[\d.]*(?:e[-+]\d+)?", text_of(cell))


def faults(path: Path) -> Iterator[str]:
    saved, notebook = nbformat.read(path, 4), nbformat.read(path, 4)
    if path.parent.name == "solutions":
        notebook.cells.append(nbformat.v4.new_code_cell(MARK))
    client = NotebookClient(notebook, allow_errors=True, extra_arguments=["--log-level=ERROR"])
    client.execute(cwd=path.parent)
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type != "code":
            continue
        errors = [f"{out.ename}: {out.evalue}" for out in cell.outputs if "ename" in out]
        errors += [out.text for out in cell.outputs if is_a_warning(out)]
        if "ck.explore." in cell.source and not any(map(is_an_explorer, cell.outputs)):
            errors.append("no sliders, or no picture")
        if not errors and cell.source != MARK and numbers(cell) != numbers(saved.cells[number]):
            before, after = (text_of(each).splitlines() for each in (saved.cells[number], cell))
            errors.append("\n".join(unified_diff(before, after, "saved", "here", n=0, lineterm="")))
        yield from (f"cell {number + 1}: {error}" for error in errors)


def is_a_warning(output: nbformat.NotebookNode) -> bool:
    # Not a long fit's sign of life, which starts by going back over its own line.
    return output.get("name") == "stderr" and not output.text.startswith("\r")


def is_an_explorer(output: nbformat.NotebookNode) -> bool:
    return {WIDGET, "image/png"} <= set(output.get("data", {}))


def main(names: list[str]) -> int:
    paths = [*sorted(ROOT.glob("notebooks/*.ipynb")), *sorted(ROOT.glob("solutions/*.ipynb"))]
    passed = failed = 0
    for path in [Path(name).resolve() for name in names] or paths:
        name = f"{path.parent.name}/{path.name}"
        if lacks_a_download(nbformat.read(path, 4)):
            print(f"{name}: skipped, since its data file is not in COURSEKIT_DATA")
            continue
        found = [*faults(path)]
        print(f"{name}: {'FAILED' if found else 'passed'}", *found, sep="\n", flush=True)
        passed, failed = passed + (not found), failed + bool(found)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
