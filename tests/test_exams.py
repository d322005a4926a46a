"""The exams' answers are R's, their marks add up, and every set can be made personal."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from coursekit.course.grading import notebooks, versions
from coursekit.course.grading.roster import Student
from coursekit.course.grading.template import Template
from coursekit.errors import InputError

ROOT = Path(__file__).parents[1]
SETS = sorted([*ROOT.glob("solutions/*.ipynb"), *ROOT.glob("exams/*.ipynb")])
template_of = cache(Template)
# From R's glm, MASS::glm.nb and splines::ns on datasets/*.csv, and from the formulas.
EXPECTED = {
    "midterm-1": [0.6203851],
    "midterm-3": [1.17, 0.7651205],
    "midterm-5": [0.7779208],
    "midterm-6": [0.008046025],
    "midterm-7": [217.3942, 8],
    "midterm-10": [156.0236, 241.0787],
    "midterm-11": [0.1986326],
    "midterm-12": [2.517775],
    "final-1": [0.5004867],
    "final-3": [0.5656583],
    "final-4": [0.7869557, 1.116524],
    "final-7": [0.540352, 77.85568],
    "final-10": [19.20917, 11.19619],
    "final-12": [0.3792024],
    "final-13": [5.775],
    "final-14": [0.4850048, 0.8879583],
    "final-15": [1.78702, 749.261],
}


def exam(name):
    return template_of(ROOT / "exams" / f"{name}.ipynb")


def test_every_numerical_answer_is_rs():
    keys = {n: e.key for name in ("midterm", "final") for n, e in exam(name).exercises.items()}
    found = {n: key["answer"] for n, key in keys.items() if key["kind"] in ("number", "table")}
    assert found.keys() == EXPECTED.keys()
    for name, answer in found.items():
        assert np.ravel(answer) == pytest.approx(EXPECTED[name], rel=2e-5), name


@pytest.mark.parametrize("name", ["midterm", "final", "project"])
def test_the_marks_are_those_in_the_docs(name):
    template = exam(name)
    written = sum(template.marks(n) for n in template.questions if template.kind(n) == "written")
    checked = sum(map(template.marks, template.questions)) - written
    guide = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
    lines = guide.partition("## Exams and the project")[2].partition("\n## ")[0].splitlines()
    (row,) = [line for line in lines if line.startswith(f"| `{name}`")]
    assert row.endswith(f"| {checked:g} | {written:g} |")


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_a_set_without_downloads_has_a_personal_version(path):
    try:
        template = template_of(path)
    except InputError as error:
        assert "is downloaded" in str(error)  # noqa: PT017
        return
    flaws = [(name, kind) for name in template.questions for kind in versions._PATIENCE]
    plan = versions.Plan(runs_everything=False, incurable=frozenset(flaws))
    version = versions.make_version(template, plan, [], np.random.default_rng(1))
    answers = {n: each.key for n, each in template.exercises.items() if "mistakes" in each.key}
    same = [name for name, key in answers.items() if key["answer"] == version.keys[name]["answer"]]
    assert 3 * len(same) <= len(answers), f"{same} need vary= or draw= (docs/grading.md)"
    made = notebooks.personal_notebooks(template, version, Student("s001"), "code")
    text = notebooks.to_json(made.student)
    hidden = ["ck.exercise", "**Solution", "**Model answer", "**Marking guide", "](../"]
    assert [words for words in hidden if words in text] == []
