"""`coursekit grade` marks whatever comes back, runs none of it, and keeps entered marks."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from classroom import (
    RATE,
    SHIPS,
    all_right,
    answered,
    assign,
    copy_of,
    keys_of,
    letter_of,
    record_in,
    rows_of,
    write_set,
)
from hypothesis import given
from hypothesis import strategies as st

import coursekit as ck
from coursekit.cli import main
from coursekit.course.grading import answers, collecting
from coursekit.course.grading.folder import Folder
from coursekit.course.grading.grade import _copies
from coursekit.course.grading.matching import match
from coursekit.course.grading.results import mark_all, score
from coursekit.course.practice import generate
from coursekit.course.practice.marking import mark

HOSTILE = "=1+1 <script>alert(1)</script>"
ROSTER = f"id,name\ns001,First Pupil\ns002,Second Élève\n007,{HOSTILE}\n"
IDS = ["s001", "s002", "007"]


@pytest.fixture(scope="module")
def assigned(tmp_path_factory):
    home = tmp_path_factory.mktemp("graded")
    assert assign(write_set(home / "quiz.ipynb"), home / "work", ROSTER) == 0
    return home / "work"


@pytest.fixture(scope="module")
def right(assigned):
    return {each: all_right(copy_of(assigned, each), quiz_4=HOSTILE) for each in IDS}


@pytest.fixture
def work(assigned, tmp_path):
    return Path(shutil.copytree(assigned, tmp_path / "work"))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return buffer.getvalue()


def grade(work, files):
    (work.parent / "in.zip").write_bytes(zipped(files))
    assert main(["grade", str(work), str(work.parent / "in.zip")]) == 0
    return {row["id"]: row for row in rows_of(work / "grades.csv")}


def scores(grades):
    return [float(grades[each]["score"]) for each in IDS]


def page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def own_names(notebooks):
    return {f"{student}_quiz.ipynb": notebook for student, notebook in notebooks.items()}


def test_marks_and_feedback_name_each_mistake(work, right):
    blank = copy_of(work, "s002")
    wrong = {
        "quiz-1": 'ships["incidents"].sum() / ships["months"].sum()',
        "quiz-2": 'ck.fit("incidents ~ C(period)", ships)',
        "quiz-3": repr(letter_of(blank, "Zero.")),
    }
    grades = grade(work, own_names({"s001": right["s001"], "s002": answered(blank, wrong)}))
    assert scores(grades) == [4, 0, 0]
    assert [grades[each]["status"] for each in IDS] == ["marked", "marked", "missing"]
    assert [grades[each]["to_mark"] for each in IDS] == ["1", "0", "0"]
    assert grades["s001"]["out_of"] == "8"
    feedback, report = page(work / "feedback/s002.html").text, page(work / "report.html").text
    for mistake in ["per single unit of exposure", "The exposure is missing"]:
        assert mistake in feedback
        assert mistake in report
    assert "That would drop it." in feedback
    assert f"The answer was ({letter_of(blank, 'One.')}): One." in feedback
    assert "1 × Chose: Zero." in report
    assert "The answer was" not in page(work / "feedback/007.html").text  # who may yet hand in


def test_the_public_answers_and_a_neighbours_earn_nothing(work):
    ships = ck.load("ships")
    public = {
        "quiz-1": f"{1000 * ships['incidents'].sum() / ships['months'].sum():.3g}",
        "quiz-2": 'ck.fit("incidents ~ C(period)", ck.data.load("ships"), exposure="months")',
        "quiz-3": '"b"',
    }
    theirs = {"quiz-1": repr(keys_of(work, "s001")["quiz-1"]["answer"][0][0])}
    handed_in = {
        "s001": answered(copy_of(work, "s001"), public),
        "s002": answered(copy_of(work, "s002"), theirs),
    }
    assert scores(grade(work, own_names(handed_in))) == [0, 0, 0]
    assert page(work / "feedback/s001.html").text.count("the course's original data") == 2
    assert "quiz-1 is exactly s001's right answer" in page(work / "report.html").text
    assert "s001" not in page(work / "feedback/s002.html").text


def test_an_honest_mistake_that_is_a_classmates_answer_is_not_called_a_copy(tmp_path):
    text = """import coursekit as ck
---
## 1. What is 3.0 over 7?
---
share = 3.0 / 7
ck.exercise(
    "own-1", share, vary={"3.0": (1, 6, 5)}, mistakes=[("That is the rest.", 1 - share)]
)
---
ck.progress("own")"""
    work, ids = tmp_path / "work", [f"s{n:03}" for n in range(1, 25)]
    assert assign(write_set(tmp_path / "own.ipynb", text), work, "\n".join(["id", *ids])) == 0
    first, *others = (keys_of(work, each)["own-1"]["answer"][0][0] for each in ids)
    assert pytest.approx(1 - first) in others
    grade(work, {"s001_own.ipynb": answered(copy_of(work, "s001"), {"own-1": repr(1 - first)})})
    assert "That is the rest." in page(work / "feedback/s001.html").text
    assert "right answer" not in page(work / "report.html").text


@pytest.mark.parametrize(
    "names",
    [
        [
            "First Pupil_81_assignsubmission_file/a.ipynb",
            "Second Élève_82_assignsubmission_file/a.pdf",
        ],
        ["pupilfirst_41_900_a-1.ipynb", "elevesecond_LATE_42_901_a.pdf"],
        ["W_s001_attempt_2027-01-04-10-00-00_a.ipynb", "W_s002_attempt_2027-01-04-10-00-00_a.pdf"],
    ],
    ids=["Moodle", "Canvas", "Blackboard"],
)
def test_a_learning_systems_export(work, right, names):
    clutter = ["__MACOSX/._a.ipynb", "W_s001_attempt_2027-01-04-10-00-00.txt", "x/.DS_Store"]
    files = {names[0]: right["s001"], names[1]: b"%PDF"} | dict.fromkeys(clutter, "x")
    files["own.zip"] = zipped({"../../renamed.txt": right["007"]})
    grades = grade(work, files)
    assert scores(grades) == [4, 0, 4]
    assert grades["s002"]["status"] == "unreadable"
    notes = [item.text.partition(":")[0] for item in page(work / "report.html").ul("li")]
    assert notes == IDS


def test_each_bad_submission_is_named_and_stops_nothing(work, right, tmp_path):
    typed = json.loads(json.dumps(right["s002"]))
    for cell in typed["cells"]:
        cell["outputs"] = []
    typed["cells"].append({"cell_type": "code", "source": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    files = {
        "s001_quiz.ipynb": right["s001"],
        "s001_quiz (1).ipynb": copy_of(work, "s001"),
        "s002_quiz.ipynb": typed,
        "007_quiz.ipynb": json.dumps(right["007"])[:900],
        "empty.ipynb": "",
        "deep.ipynb": "[" * 100_000,
        "practice.ipynb": {"cells": [{"cell_type": "code", "source": "1"}]},
        "bomb.ipynb": b" " * 5 * 2**20,
        "huge.ipynb": b" " * (collecting.LARGEST_FILE + 1),
        "nested.zip": zipped({"again.zip": zipped({"a": "b"})}),
        "broken.zip": b"PK",
    }
    assert scores(grade(work, files)) == [4, 0, 0]
    report = page(work / "report.html").text
    for words in [
        "Repeated: s001_quiz.ipynb was marked, and not s001_quiz (1).ipynb",
        "s002: The notebook was not run",
        "007_quiz.ipynb is damaged",
        "empty.ipynb is empty",
        "deep.ipynb is damaged",
        "practice.ipynb is not one of the personal notebooks",
        "bomb.ipynb swells like a zip bomb",
        "huge.ipynb is too large",
        "nested.zip/again.zip holds too much",
        "broken.zip cannot be read",
    ]:
        assert words in report
    assert not (tmp_path / "ran").exists()


def test_anothers_notebook_or_outputs_earn_nothing_and_cost_their_owner_nothing(work, right):
    spoiled = answered(copy_of(work, "s001"), {"quiz-1": "1.234"})  # later than s001's own
    pasted = right["s001"] | {"metadata": copy_of(work, "007")["metadata"]}
    files = {
        "First Pupil_1_assignsubmission_file/s001_quiz.ipynb": right["s001"],
        "Second Élève_2_assignsubmission_file/s001_quiz.ipynb": spoiled,
        "007_quiz.ipynb": pasted,
    }
    assert scores(grade(work, files)) == [4, 0, 0]
    report = page(work / "report.html").text
    assert "has the name of s002, but is s001's notebook" in report
    assert "answers recorded in another notebook (s001)" in report


def test_the_last_answer_counts_and_an_editor_may_drop_metadata_and_ids(work):
    blank = copy_of(work, "s001")
    tries = [f'ck.check("quiz-3", "{letter}")' for letter in (letter_of(blank, "One."), "b", "zz")]
    after = [cell["id"] for cell in blank["cells"]].index("code-quiz-3") + 1
    blank["cells"].insert(after, {"cell_type": "code", "id": "mine", "source": "\n".join(tries)})
    notebook = all_right(blank, quiz_4="My words.") | {"metadata": {}}
    for cell in notebook["cells"]:
        cell.update(id="new", metadata={})
    assert scores(grade(work, {"a.ipynb": notebook})) == [3, 0, 0]
    assert page(work / "written/quiz-4.html").article.text == "First Pupil (s001): to markMy words."


def test_two_figures_pass_only_if_they_could_not_be_the_public_answer(work):
    # The public answer is 2.176, which rounds to 2.2.
    for student, own in {"s001": 2.231, "s002": 1.831, "007": 2.2004}.items():
        path = work / f"private/keys/{student}_quiz.json"
        stored = json.loads(path.read_bytes())
        stored["keys"]["quiz-1"]["answer"] = [[own]]
        path.write_text(json.dumps(stored))
    given = {"s001": "2.2", "s002": "1.8", "007": "2.20"}
    handed_in = {each: answered(copy_of(work, each), {"quiz-1": given[each]}) for each in IDS}
    assert scores(grade(work, own_names(handed_in))) == [0, 1, 1]
    assert "rounded too far" in page(work / "feedback/s001.html").text


def test_two_sets_in_a_folder_make_one_total_and_a_stale_answer_is_named(work, right, tmp_path):
    second = write_set(tmp_path / "test.ipynb", SHIPS.replace('"quiz', '"test'))
    assert assign(second, work, ROSTER) == 0
    blank = json.loads((work / "students/s001_test.ipynb").read_bytes())
    stale = answered(blank, {"test-1": RATE})
    record_in(stale, "test-1")["source"] = answers.source_digest("what the cell held then")
    for name, notebook in {"a/s001_quiz": right["s001"], "b/c/s001_test": stale}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        (tmp_path / "in" / f"{name}.ipynb").write_text(json.dumps(notebook))
    assert main(["grade", str(work), str(tmp_path / "in")]) == 0
    row = rows_of(work / "grades.csv")[0]
    assert [row[name] for name in ("score", "out_of", "quiz", "test")] == ["5", "16", "4", "1"]
    assert "test-1 was changed after it last ran" in page(work / "report.html").text


def test_a_set_that_a_latecomer_was_not_given_is_named_and_has_no_score(work, right, tmp_path):
    other = write_set(tmp_path / "extra.ipynb", SHIPS.replace('"quiz', '"extra'))
    assert assign(other, work, ROSTER + "s004,Late\n") == 0
    grades = grade(work, own_names(right))
    assert (grades["s004"]["quiz"], grades["s004"]["extra"]) == ("", "0")
    assert "s004 was not assigned quiz" in page(work / "report.html").text


def test_names_and_answers_stay_text(work, right):
    grade(work, own_names(right) | {"<img src=x>.ipynb": ""})
    for path in work.rglob("*.html"):
        assert not page(path)(["script", "img"])
    written = page(work / "written/quiz-4.html")
    assert written.main.text.count(HOSTILE) == 4  # three answers and a name
    assert "Marking guide" in written.aside.text
    assert written.aside.math
    for name in ("grades.csv", "marks.csv"):
        assert rows_of(work / name)[2]["name"] == f"'{HOSTILE}"


def as_excel_saves_it(path, marks):
    """Where the decimal mark is a comma: semicolons, another encoding, and 007 as 7."""
    rows = [
        row | {"id": row["id"].lstrip("0"), "mark": mark, "comment": "Très bien; oui", "seen": "x"}
        for row, mark in zip(rows_of(path), marks, strict=True)
    ]
    with path.open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))


def test_entered_marks_survive_excel_a_second_run_and_a_latecomer(work, right, assigned):
    grade(work, own_names(right))
    as_excel_saves_it(work / "marks.csv", ["3,5", "", "0"])
    saved = (work / "marks.csv").read_bytes()
    grades = grade(work, own_names(right))
    assert scores(grades) == [7.5, 4, 4]
    assert [grades[each]["to_mark"] for each in IDS] == ["0", "1", "0"]
    assert (work / "marks.csv").read_bytes() == saved
    assert assign(assigned.parent / "quiz.ipynb", work, ROSTER + "s004,Late\n") == 0
    for _ in range(2):
        assert scores(grade(work, own_names(right))) == [7.5, 4, 4]
    assert [row["seen"] for row in rows_of(work / "marks.csv")] == ["x", "x", "x", ""]
    assert "Très bien; oui" in page(work / "feedback/s001.html").text
    changed = right | {"s001": all_right(copy_of(work, "s001"), quiz_4="Something else.")}
    assert scores(grade(work, own_names(changed))) == [7.5, 4, 4]
    assert "quiz-4 is not the answer that was marked" in page(work / "report.html").text


def test_marks_saved_as_a_workbook_count_and_may_overrule_a_check(work, right):
    grade(work, own_names(right))
    rows = [*rows_of(work / "marks.csv"), {"id": 7, "exercise": "quiz-2", "mark": 0.5}]
    rows[0]["mark"] = 2
    pd.DataFrame(rows).to_excel(work / "marks.xlsx", index=False)
    assert scores(grade(work, own_names(right))) == [6, 4, 2.5]


@pytest.mark.parametrize("typed", ["007", "7", "s002"])
def test_a_row_copied_from_another_student_gives_that_student_no_mark(work, right, capsys, typed):
    grade(work, own_names(right))
    rows = rows_of(work / "marks.csv")
    rows.append(rows[0] | {"id": typed, "exercise": "quiz-2", "mark": "0"})
    pd.DataFrame(rows).to_csv(work / "marks.csv", index=False)
    assert main(["grade", str(work), str(work.parent / "in.zip")]) == 1
    assert "has the copy of s001" in capsys.readouterr().err


def test_two_versions_that_differ_only_in_their_writing_are_pointed_out(work, right):
    revised = json.loads(json.dumps(right["s001"]))
    next(cell for cell in revised["cells"] if cell["id"] == "text-quiz-4")["source"] = "Shorter."
    for other, is_flagged in [(revised, True), (right["s001"], False)]:
        grade(work, {"s001_quiz.ipynb": right["s001"], "s001_quiz (1).ipynb": other})
        assert ("written answers differ" in page(work / "report.html").text) == is_flagged


@pytest.mark.parametrize("mark", ["5", "-1", "good", "03. Mai"])
def test_an_impossible_mark_stops_the_run_and_changes_nothing(work, right, capsys, mark):
    grade(work, own_names(right))
    as_excel_saves_it(work / "marks.csv", ["1", mark, "1"])
    before = [(work / name).read_bytes() for name in ("marks.csv", "grades.csv")]
    assert main(["grade", str(work), str(work.parent / "in.zip")]) == 1
    assert f"s002's quiz-4 has the mark '{mark}'" in capsys.readouterr().err
    assert [(work / name).read_bytes() for name in ("marks.csv", "grades.csv")] == before


def test_edited_grades_are_kept_and_the_wrong_folder_wipes_nothing(work, right, tmp_path):
    grade(work, own_names(right))
    (work / "grades.csv").write_text("my own marks")
    (tmp_path / "empty").mkdir()
    assert main(["grade", str(work), str(tmp_path / "empty")]) == 1
    assert (work / "grades.csv").read_text() == "my own marks"
    grade(work, own_names(right))
    assert [path.read_text() for path in work.glob("private/earlier/*")] == ["my own marks"]


JUNK = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def places_in(value):
    for name in value if isinstance(value, dict) else range(len(value)):
        yield value, name
        if isinstance(value[name], dict | list):
            yield from places_in(value[name])


@given(data=st.data())
def test_no_damage_to_a_notebook_stops_the_marking(assigned, right, data):
    notebook = json.loads(json.dumps(right["s001"]))
    for part in [record_in(notebook, f"quiz-{n}") for n in (1, 2, 3)] + [notebook]:
        holder, name = data.draw(st.sampled_from(list(places_in(part))))
        holder[name] = data.draw(JUNK)
    folder = Folder.open(assigned)
    copies = {copy.code: copy for copy in _copies(folder)}
    match(folder, copies, [collecting.File("a.ipynb", json.dumps(notebook).encode())])
    totals = [score(own) for own in mark_all(folder, list(copies.values()), {}).values()]
    assert 0 <= totals[0] <= 4
    assert totals[1:] == [0, 0]


@pytest.mark.parametrize("name", ["04_offsets", "10_doctors"])
def test_a_saved_answer_gets_the_verdict_that_the_answer_itself_gets(name):
    exercises, _ = generate.run(Path(__file__).parents[1] / "solutions" / f"{name}.ipynb")
    for exercise in exercises.values():
        key = exercise.key
        tries = [exercise.answer, *exercise.also, *exercise.wrong.values()]
        for answer in tries if key["kind"] != "written" else []:
            saved = json.loads(json.dumps(answers.as_saved(answer, answers.form_of(key))))
            assert mark(answers.restore(saved, key)[0], key) == mark(answer, key)
