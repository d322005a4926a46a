"""An instructor's own course of one lesson and one problem set, for the tests of the site."""

import contextlib

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit.course.practice import generate

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
MATHS = r"""
\begin{align}
\mu &= \lambda t \\
\log \mu &= \log \lambda + \log t + \beta_0 + \beta_1 x_1 + \beta_2 x_2 + \beta_3 x_3 + \beta_4 x_4
\end{align}

Between dollar signs:
$$\begin{align} a &= b \\ c &= d \end{align}$$

In a line, $a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r$.

| | $s^2$ |
|---|---|
| $P(Y|x)$ | It costs \$5, says `a$b$c` |
"""
QUESTIONS = r"""version = 1
[wards-q1]
question = 'What is $\mu$?'
answer = 'b'
options.a = { text = 'A rate.', why = 'That is $\lambda$.' }
options.b = { text = 'A mean.', why = 'It counts events.' }
"""
CARDS = r"""title = "Wards & <days>"
[mean]
front = 'What is $\lambda t$?'
back = 'The mean, $\mu$.'
"""


def text(source, *tags):
    return new_markdown_cell(source, metadata={"tags": [*tags]})


def code(source, *tags, outputs=()):
    return new_code_cell(source, metadata={"tags": [*tags]}, outputs=[*outputs])


def figure(alt):
    return new_output("display_data", {"image/png": PIXEL}, metadata={"image/png": {"alt": alt}})


def reply(words):
    return new_output("display_data", {"text/markdown": f"> {words}", "text/plain": words})


def printed(words):
    return new_output("stream", text=words)


def save(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells), path)
    return path


def lesson():
    return [
        text(
            "# 50. Wards\n\nThe [problem set](../exercises/50_wards.ipynb), its "
            "[solution](../solutions/50_wards.ipynb), [an exam](../exams/first.ipynb), "
            "[its key](../exams/key.json) and [a draft](../drafts/quiz.ipynb)."
        ),
        text(MATHS),
        code(
            'explorer = ck.explore.overdispersion()\nexplorer.sliders["phi"].value = 1\nexplorer',
            outputs=[figure("A still picture")],
        ),
        code('ck.ask("wards-q1")'),
        code("two_plots()", outputs=[figure("First plot"), figure("Second plot")]),
        new_markdown_cell(
            "![Pasted](attachment:a.png)", attachments={"a.png": {"image/png": PIXEL}}
        ),
        code("note", outputs=[reply(r"A rate is $\lambda$.")]),
        code('total = ...\nck.check("wards-t1", total)', outputs=[reply("○ No answer yet.")]),
        code("ck.flashcards(50)"),
    ]


def solution():
    return [
        text("# Solutions 50: Wards\n\nReplace each `...` with your answer and run the cell."),
        code(
            "import pandas as pd\nimport coursekit as ck\n"
            'wards = pd.DataFrame({"falls": [7, 9], "days": [1300 + 13, 800]})'
        ),
        text("## 1. Tumbles\n\nWhat is the first ward's rate of tumbles?"),
        code('wards["rate"] = wards["falls"] / wards["days"]\nrate = wards["rate"][0]', "solution"),
        code(
            "decoy = 2 * rate\nhalf = rate / 2\n"
            'ck.exercise("wards-1", rate, hints=["Divide $y$."], mistakes=[("Too big.", decoy)])',
            outputs=[reply("✓ Correct.")],
        ),
        code("print(half)", "solution", outputs=[printed("0.00267")]),
        text("**Solution.** Tumbles, tumbles, tumbles: a giveaway.\n\n### Tumbles", "solution"),
        text("## 2. In words\n\nDescribe the table."),
        code("wards", outputs=[printed("The saved table has the rate, 0.00533")]),
        code('ck.exercise("wards-2", hints=["Be brief."])'),
        text("## How you did"),
        code('ck.progress("wards")'),
        code('total = 7 + 9\nck.exercise("wards-t1", total, hints=["Add them."])', "solution"),
    ]


def write_course(course):
    save(course / "notebooks/50_wards.ipynb", lesson())
    secret = [text("# Hush"), text("The hush answer", "solution")]
    for name in ["exams/first.ipynb", "drafts/quiz.ipynb", "solutions/60_final.ipynb"]:
        save(course / name, secret)
    files = {
        "exams/key.json": '"hush"',
        "questions/50_wards.toml": QUESTIONS,
        "flashcards/50_wards.toml": CARDS,
        "docs/notes.md": "# Notes\n\nSee [the lesson](../notebooks/50_wards.ipynb) for $\\mu$.\n",
    }
    for name, content in files.items():
        (course / name).parent.mkdir(exist_ok=True)
        (course / name).write_text(content, encoding="utf-8")
    with contextlib.chdir(course):
        generate.generate(save(course / "solutions/50_wards.ipynb", solution()))
    return course


def work_in(path):
    """Save answers as a student might, wherever they fit. Each holds the word "mine"."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        if "ck.check" in cell.source:
            cell.source = cell.source.replace("= ...", "= 'mine in a blank'")
            cell.outputs = [reply("✓ Correct. mine")]
        elif path.parent.name == "exercises":
            cell.source = cell.source.replace(generate.WRITE_HERE, "mine in words")
            cell.source = cell.source.replace("the table.", "the table. mine in a question")
    nbformat.write(notebook, path)
