"""A small problem set, and students who answer their copies of it without a kernel."""

import contextlib
import csv
import json
from pathlib import Path
from unittest import mock

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import coursekit as ck
from coursekit.cli import main
from coursekit.course.grading import answers
from coursekit.course.practice import generate

SHIPS = """
# A quiz on ships
---
import numpy as np
import coursekit as ck
ships = ck.load("ships").query("months > 0")
---
## 1. A rate

The ships had 356 incidents. How many were there per 1,000 months?
--- solution
rate = 1000 * ships["incidents"].sum() / ships["months"].sum()
---
ck.exercise(
    "quiz-1", rate, hints=["Add first."], meaning="About 2.2.", mistakes=["per_person"],
    quotes={"356": ships["incidents"].sum()},
)
---
## 2. A model

Model the rate by period.
--- solution
model = ck.fit("incidents ~ C(period)", ships, exposure="months")
---
ck.exercise("quiz-2", model, hints=["Use exposure=."], mistakes=["no_offset"], marks=2)
---
## 3. An offset

What is its coefficient?

- **(a)** Zero.
- **(b)** One.
- **(c)** Estimated.
---
ck.exercise(
    "quiz-3", "b", hints=["It is fixed."],
    options={"a": "That would drop it.", "b": "Unlike (c), it is fixed.", "c": "It is not free."},
)
---
## 4. In words

Report the ratio.
---
ck.exercise("quiz-4", hints=["Name both periods."])
--- solution
**Model answer.** Higher later on, by $e^β$.

**Marking guide** (4 marks)
---
ck.progress("quiz")
"""
RATE = '1000 * ships["incidents"].sum() / ships["months"].sum()'
MODEL = 'ck.fit("incidents ~ C(period)", ships, exposure="months")'


def write_set(path, text=SHIPS):
    """Cells are divided by ---. One is Markdown if it starts with # or *."""
    cells = []
    for part in text.strip().split("\n---"):
        is_hidden = part.startswith(" solution")
        source = part.removeprefix(" solution").strip()
        make = new_markdown_cell if source[0] in "#*" else new_code_cell
        cells.append(make(source, metadata={"tags": ["solution"]} if is_hidden else {}))
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells), path)
    return path


def assign(solution, folder, roster="id\ns001\ns002\ns003\n"):
    path = folder.with_name("class.csv")
    path.write_bytes(roster.encode() if isinstance(roster, str) else roster)
    return main(["assign", str(solution), "--roster", str(path), "--output", str(folder)])


def copy_of(folder, student):
    (path,) = folder.glob(f"students/{student}_*.ipynb")
    return json.loads(path.read_bytes())


def keys_of(folder, student):
    (path,) = folder.glob(f"private/keys/{student}_*.json")
    return json.loads(path.read_bytes())["keys"]


def text_of(notebook):
    return "\n".join("".join(cell["source"]) for cell in notebook["cells"])


def letter_of(notebook, option):
    (line,) = [line for line in text_of(notebook).splitlines() if f")** {option}" in line]
    return line[5]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@contextlib.contextmanager
def a_fresh_kernel():
    """A scope to run cells in, and the list of what they display. `ck` is put back afterwards."""
    shown = []

    def display(bundle, **_):
        if isinstance(bundle, dict) and "text/markdown" in bundle:
            data = json.loads(json.dumps(bundle))
            shown.append({"output_type": "display_data", "data": data, "metadata": {}})

    with (
        mock.patch.dict(vars(ck)),
        mock.patch("IPython.display.display", display),
        generate.running_in(Path.cwd()) as scope,
    ):
        yield scope, shown


def answered(notebook, given):
    """The notebook, filled in and run. `given` has an expression or a text for each exercise."""
    notebook = json.loads(json.dumps(notebook))
    with a_fresh_kernel() as (scope, shown):
        for cell in notebook["cells"]:
            kind, _, name = cell["id"].partition("-")
            source = "".join(cell["source"])
            if name in given and kind == "text":
                source = given[name]
            elif name in given and kind == "code":
                source = source.replace("= ...", f"= {given[name]}")
            cell["source"] = source
            if cell["cell_type"] == "code":
                exec(source, scope)
                cell["outputs"], shown[:] = list(shown), []
    return notebook


def all_right(notebook, **changes):
    given = {"quiz-1": RATE, "quiz-2": MODEL, "quiz-3": repr(letter_of(notebook, "One."))}
    return answered(notebook, given | {k.replace("_", "-"): v for k, v in changes.items()})


def record_in(notebook, name):
    (cell,) = [cell for cell in notebook["cells"] if cell["id"] == f"code-{name}"]
    return cell["outputs"][0]["data"][answers.MEDIA_TYPE]
