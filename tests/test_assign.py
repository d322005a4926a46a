"""`coursekit assign` gives each student their own data, and keeps the keys."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from classroom import (
    SHIPS,
    a_fresh_kernel,
    all_right,
    answered,
    assign,
    copy_of,
    keys_of,
    letter_of,
    text_of,
    write_set,
)
from hypothesis import given
from hypothesis import strategies as st

import coursekit as ck
from coursekit.cli import main
from coursekit.course.grading import outcomes, packing, template, wording
from coursekit.course.grading.folder import file_name
from coursekit.course.grading.roster import Student, read_roster
from coursekit.course.grading.thinning import Thinner
from coursekit.course.practice.marking import mark
from coursekit.course.unpack import files_in

ROOT = Path(__file__).parents[1]
IDS = ["s001", "s002", "s003"]
ENDING = '\n---\nck.progress("own")'


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def own_table(notebook, name):
    with a_fresh_kernel() as (scope, _):
        exec(next("".join(c["source"]) for c in notebook["cells"] if c["id"] == "your-data"), scope)
        return ck.load(name)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    home = tmp_path_factory.mktemp("assigned")
    assert assign(write_set(home / "quiz.ipynb"), home / "work") == 0
    return home / "work"


def test_each_key_is_the_answer_for_that_students_data_and_for_nobody_elses(work):
    original = ck.load("ships")
    rates = [1000 * original["incidents"].sum() / original["months"].sum()]
    for student in IDS:
        ships = own_table(copy_of(work, student), "ships")
        assert ships.drop(columns="incidents").equals(original.drop(columns="incidents"))
        rates.append(1000 * ships["incidents"].sum() / ships["months"].sum())
        assert keys_of(work, student)["quiz-1"]["answer"] == [[pytest.approx(rates[-1])]]
        assert f"The ships had {ships['incidents'].sum()} incidents" in text_of(
            copy_of(work, student)
        )
    assert all(abs(rate / rates[0] - 1) > 0.002 for rate in rates[1:])


def test_the_right_option_moves_off_the_public_letter_and_keeps_its_explanation(work):
    for student in IDS:
        notebook, key = copy_of(work, student), keys_of(work, student)["quiz-3"]
        assert key["answer"] == letter_of(notebook, "One.") != "b"
        assert key["options"][letter_of(notebook, "Zero.")] == "That would drop it."
        estimated = letter_of(notebook, "Estimated.")
        assert key["options"][key["answer"]] == f"Unlike ({estimated}), it is fixed."


def test_a_notebook_is_valid_and_holds_no_key_hint_or_secret(work):
    notebook = copy_of(work, "s001")
    nbformat.validate(notebook)
    content = packing.from_text(re.search(r'assignment\("(.*)"\)', text_of(notebook))[1])
    assert content["forms"] == {
        "quiz-1": {
            "kind": "number",
            "layouts": [{"rows": [], "columns": [], "shape": [1, 1]}],
            "needs_figures": True,
        },
        "quiz-2": {"kind": "model"},
        "quiz-3": {"kind": "choice", "options": ["a", "b", "c"]},
        "quiz-4": {"kind": "written"},
    }
    assert set(content) == {"version", "copy", "tables", "forms"}
    secret = json.loads((work / "private/assignment.json").read_bytes())["secret"]
    for hidden in [secret, "Add first", "ck.exercise", "Model answer", "drop it", "exposure="]:
        assert hidden not in json.dumps([notebook, content])


def test_a_right_and_a_wrong_answer_get_the_same_reply_and_a_wrong_form_does_not(work):
    def replies(notebook):
        outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
        return [re.sub(r"[\d.]+|\(\w\)", "#", each["data"]["text/plain"]) for each in outputs]

    blank = copy_of(work, "s001")
    wrong = {"quiz-1": "9.876", "quiz-2": 'ck.fit("incidents ~ 1", ships)', "quiz-3": '"b"'}
    assert replies(all_right(blank)) == replies(answered(blank, wrong))
    assert all(reply.startswith("● Recorded") for reply in replies(all_right(blank)))
    forms = replies(answered(blank, {"quiz-1": "[1, 2]", "quiz-2": "3", "quiz-3": '"z"'}))
    assert [reply[:14] for reply in forms] == ["? Not recorded"] * 3
    assert "three significant figures" in replies(answered(blank, {"quiz-1": "1.8"}))[0]


def test_without_the_first_cell_nothing_runs_on_the_public_data(work):
    notebook = copy_of(work, "s001")
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] != "your-data"]
    with pytest.raises(NameError, match="'ck'"):
        answered(notebook, {})


def test_a_second_run_adds_latecomers_restores_a_lost_copy_and_changes_nothing(work, tmp_path):
    folder = Path(shutil.copytree(work, tmp_path / "work"))
    (folder / "students/s001_quiz.ipynb").write_text("worked in")
    before = files(folder)
    (folder / "students/s002_quiz.ipynb").unlink()
    assert assign(work.parent / "quiz.ipynb", folder, "ID\ns000\nS002\ns001\n") == 0
    after = files(folder)
    assert [path.name for path in before if after[path] != before[path]] == ["assignment.json"]
    assert {path.stem for path in after.keys() - before.keys()} == {"s000_quiz"}


def test_another_folder_has_another_secret(work, tmp_path):
    assert assign(work.parent / "quiz.ipynb", tmp_path / "again", "id\ns001\n") == 0
    first, second = (own_table(copy_of(f, "s001"), "ships") for f in (work, tmp_path / "again"))
    assert not first.equals(second)


def test_a_changed_set_or_a_lost_secret_is_refused_and_nothing_changes(work, tmp_path, capsys):
    folder = Path(shutil.copytree(work, tmp_path / "work"))
    changed = write_set(tmp_path / "quiz.ipynb", SHIPS.replace('"quiz-4", h', '"quiz-4", 2, h'))
    before = files(folder)
    assert assign(changed, folder, "id\ns009\n") == 1
    assert "no longer those that were assigned" in capsys.readouterr().err
    assert files(folder) == before
    (folder / "private/assignment.json").unlink()
    assert assign(work.parent / "quiz.ipynb", folder) == 1
    assert "cannot be marked" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"356": ships["incidents"].sum()', '"356": 350', "quotes '356', but the data give '350'"),
        ("marks=2", 'holds=ships["incidents"].sum() == 356', "holds= is false"),
        ("marks=2", 'vary={"7": (1, 9, 1)}', "which its code does not use"),
        ("marks=2", 'draw={"ships": "type"}', "neither counts nor two categories"),
        ("marks=2", 'draw={"ship": "incidents"}', "Did you mean 'ships'?"),
        ('load("ships")', 'load("needles")', "may not be passed on"),
    ],
)
def test_a_set_that_cannot_be_assigned_says_why(tmp_path, capsys, monkeypatch, old, new, cause):
    monkeypatch.setattr("coursekit.course.grading.versions._MOST_FAILURES", 3)
    assert assign(write_set(tmp_path / "q.ipynb", SHIPS.replace(old, new)), tmp_path / "work") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "work").exists()


def test_an_instructors_own_file_travels_and_figures_vary(tmp_path, capsys):
    wards = pd.DataFrame({"ward": [*"ABCD"], "nights": [9.5, 20, 31, 8], "falls": [40, 0, 95, 61]})
    wards.to_csv(tmp_path / "falls.csv", index=False)
    text = """# Falls
---
import coursekit as ck
wards = ck.read("falls.csv")
---
## 1. All the falls in [the file](falls.csv)
---
ck.exercise("own-1", wards["falls"].sum() / wards["nights"].sum())
---
## 2. Square 2.5, not 12.5, as in exercise 1
---
ck.exercise("own-2", 2.5**2, vary={"2.5": (3, 9, 0.01)})
---
## 3. Six sevens
---
ck.exercise("own-3", 42)"""
    assert assign(write_set(tmp_path / "own.ipynb", text + ENDING), tmp_path / "work") == 0
    assert (
        "NOT personal: the original answer is right for everyone: own-3." in capsys.readouterr().out
    )
    (tmp_path / "falls.csv").unlink()
    notebook, keys = copy_of(tmp_path / "work", "s001"), keys_of(tmp_path / "work", "s001")
    own = own_table(notebook, "falls")
    assert own["nights"].tolist() == wards["nights"].tolist()
    assert keys["own-1"]["answer"] == [[pytest.approx(own["falls"].sum() / 68.5)]]
    assert own["falls"].sum() < 196
    given = re.search(r"## 2\. Square ([\d.]+), not 12.5, as in exercise 1", text_of(notebook))[1]
    assert keys["own-2"]["answer"] == [[pytest.approx(float(given) ** 2)]]
    assert "falls.csv" not in text_of(notebook)
    answered(notebook, {})


def test_an_answer_that_depends_on_the_data_in_a_hidden_way_is_still_right(tmp_path):
    text = """import coursekit as ck
totals = []
def note(table, into):
    into.append(table["attacks"].sum())
note(ck.load("sharks"), totals)
---
## 1. The total
---
ck.exercise("own-1", sum(totals), draw={"sharks": lambda t, rng: t.sample(40, random_state=rng)})"""
    assert assign(write_set(tmp_path / "own.ipynb", text + ENDING), tmp_path / "work") == 0
    sharks = own_table(copy_of(tmp_path / "work", "s001"), "sharks")
    assert len(sharks) == 40
    assert keys_of(tmp_path / "work", "s001")["own-1"]["answer"] == [[sharks["attacks"].sum()]]


def test_a_large_class_shares_only_tables_on_which_no_number_rests(tmp_path, monkeypatch):
    text = """import coursekit as ck
---
## 1. The total
---
ck.exercise("own-1", ck.load("sharks")["attacks"].sum() / 7, draw={"sharks": "attacks"})
---
## 2. A model
---
ck.exercise("own-2", ck.fit("incidents ~ C(period)", ck.load("ships")))"""
    monkeypatch.setattr(template, "_MOST_SHARED_DRAWS", 3)
    ids, work = [f"s00{n}" for n in range(6)], tmp_path / "work"
    assert (
        assign(write_set(tmp_path / "own.ipynb", text + ENDING), work, "\n".join(["id", *ids])) == 0
    )
    drawn = {n: [own_table(copy_of(work, s), n) for s in ids] for n in ("sharks", "ships")}
    assert len({table.to_csv() for table in drawn["sharks"]}) == 6
    assert len({table.to_csv() for table in drawn["ships"]}) <= 3
    for student, ships in zip(ids, drawn["ships"], strict=True):
        assert mark(ck.fit("incidents ~ C(period)", ships), keys_of(work, student)["own-2"])


def test_a_typed_choice_shows_the_original_output_and_a_computed_one_follows_the_data(tmp_path):
    options = 'options={"a": "Even.", "b": "Odd."}'
    question = "\n\n- **(a)** Even.\n- **(b)** Odd.\n---\n"
    text = f"""import coursekit as ck
total = ck.load("ships")["incidents"].sum()
---
## 1. Is this even?{question}print(total)
---
ck.exercise("own-1", "a", {options})
---
## 2. And yours?{question}ck.exercise("own-2", "ab"[total % 2], {options})"""
    path = write_set(tmp_path / "own.ipynb", text + ENDING)
    solution = nbformat.read(path, 4)
    solution.cells[2].update(
        execution_count=2, outputs=[nbformat.v4.new_output("stream", text="356")]
    )
    nbformat.write(solution, path)
    assert assign(path, tmp_path / "work") == 0
    for student in IDS:
        notebook, keys = copy_of(tmp_path / "work", student), keys_of(tmp_path / "work", student)
        assert "```text\n356\n```" in text_of(notebook)
        assert "print(total)" not in text_of(notebook)
        is_odd = own_table(notebook, "ships")["incidents"].sum() % 2
        assert keys["own-1"]["options"][keys["own-1"]["answer"]] == "Even."
        assert keys["own-2"]["options"][keys["own-2"]["answer"]] == ["Even.", "Odd."][is_odd]


def test_keys_and_exams_reach_no_handout(tmp_path, monkeypatch, capsys):
    course = tmp_path / "course"
    (course / "exercises").mkdir(parents=True)
    exam = write_set(course / "exams/quiz.ipynb")
    links = "# [exam](../exams/quiz.ipynb), [secret](../week/private/assignment.json)"
    write_set(course / "notebooks/01_links.ipynb", links)
    monkeypatch.chdir(course)
    assert assign("quiz", course / "week", "id\ns001\n") == 0
    assert assign(exam, course / "notebooks/week") == 1
    assert "the keys cannot go there" in capsys.readouterr().err
    assert main(["handout", "../handout"]) == 0
    assert not [path for path in files(tmp_path / "handout") if {"exams", "week"} & {*path.parts}]
    assert files_in(course, ["exams", "week"]) == []


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n007,Zoë Ü\nNA,B b\n".encode(),
        "Class list\r\n\r\n Name ;ID\r\nZoë Ü; 007\r\n;\r\nB b;NA\r\nB b;NA\r\n".encode("cp1252"),
        "First name\tLast name\tID number\nZoë\tÜ\t007\nB\tb\tNA\n".encode("utf-16"),
        "Student,ID\n    Points Possible,\nZoë Ü,007\nB b,NA\n".encode("utf-8-sig"),
    ],
)
def test_a_roster_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content)
    assert read_roster(tmp_path / "class.csv") == [Student("007", "Zoë Ü"), Student("NA", "B b")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,group\nA,x\n", "needs a column headed id"),
        ("id,name\ns1,A\nS1,B\n", "both have the id"),
        ("id,name\ns1,A\n,B\ns3,C\n", "'B' has no id"),
        ("id,name\n1.23457E+11,A\n", "rounded an id"),
        ("id,name\n", "no students"),
        ("id,name\ns1,A\nExported on Monday,\n", "which is no id"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused(tmp_path, content, cause):
    (tmp_path / "class.csv").write_text(content)
    with pytest.raises(ck.InputError, match=cause):
        read_roster(tmp_path / "class.csv")


@given(
    st.lists(st.text(min_size=1) | st.sampled_from(["../a", "a", "con"]), unique_by=str.casefold)
)
def test_any_ids_get_safe_and_distinct_file_names(ids):
    names = [file_name(Student(each)).lower() for each in ids]
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[\w@][\w@.-]{0,70}", name) and name != "con" for name in names)


@given(st.integers(0, 10**6))
def test_thinning_keeps_what_a_table_must_keep(seed):
    rng = np.random.default_rng(seed)
    trials = rng.integers(1, 30, 200)
    table = pd.DataFrame({"trials": trials, "won": rng.binomial(trials, 0.6)})
    table = table.assign(
        lost=table["trials"] - table["won"],
        easily=rng.binomial(table["won"], 0.9),
        days=1 + rng.poisson(1, 200),
        capped=rng.poisson(9, 200).clip(max=8),
        gappy=np.where(rng.random(200) < 0.2, np.nan, rng.poisson(4, 200)),
        died=pd.Categorical(rng.choice(["no", "yes"], 200), ["no", "yes"]),
    )
    events = ["won", "days", "capped", "gappy", "died"]
    own = Thinner(table, events, ["trials"])(rng)
    assert own.dtypes.equals(table.dtypes)
    assert own[["trials", "easily"]].equals(table[["trials", "easily"]])
    assert not any(own[name].equals(table[name]) for name in events)
    assert (own["won"] + own["lost"]).equals(own["trials"])
    assert own["won"].between(own["easily"], table["won"]).all()
    assert own["days"].min() == 1
    assert (own["capped"] == 8).equals(table["capped"] == 8)
    assert own["gappy"].isna().equals(table["gappy"].isna())
    assert (own["died"][table["died"] == "no"] == "no").all()


def test_a_thinned_negative_binomial_keeps_its_theta_and_its_ratio():
    rng = np.random.default_rng(1)
    x = np.repeat([0, 1], 20_000)
    table = pd.DataFrame({"x": x, "y": rng.poisson(3 * 2.0**x * rng.gamma(2, 1 / 2, len(x)))})
    model = ck.fit("y ~ x", Thinner(table, ["y"], ["x"])(rng), "negbin")
    assert (np.exp(model.params["x"]), model.theta) == pytest.approx((2, 2), rel=0.05)
    assert 0.7 * 3 < np.exp(model.params["Intercept"]) < 0.92 * 3


@pytest.mark.parametrize(
    ("name", "code", "events"),
    [
        ("seizures", "fit('seizures ~ log(baseline) + period', cluster='patient')", ["seizures"]),
        ("seizures", "d.groupby(['patient', 'period', 'age'])['seizures'].sum()", ["seizures"]),
        ("needle_counts", "fit('shared_syr ~ homeless', weights='people')", ["people"]),
        ("sharks", "d['fatalities'] / d['population'] / d['year']", ["fatalities"]),
        ("seat_belts", "fit('front ~ law + t + month', exposure='distance', time='t')", ["front"]),
        ("light_chains", "fit('died ~ age + flc_decile', exposure='days')", ["died"]),
        ("car_claims", "fit('claims ~ car_age + offset(log(years))')", ["claims"]),
        ("melanoma", "fit('deaths ~ uvb + (1 | region)', exposure='expected')", ["deaths"]),
    ],
)
def test_the_events_are_found_from_the_code(name, code, events):
    assert outcomes.event_columns(ck.load(name), code) == events


def test_a_table_comes_through_a_notebook_whole():
    table = ck.load("chicago_deaths").iloc[100:20:-3]
    table = table.assign(
        third=table["temp_c"] / 3,
        note=pd.array(["é", None, *"x" * 25], "str"),
        count=pd.array([None, *range(26)], "Int64"),
        hot=table["temp_c"] > 9,
    )
    text = packing.to_text(packing.pack_table(table, None))
    back = packing.unpack_table("own", packing.from_text(text))
    pd.testing.assert_frame_equal(back, table, check_exact=True)


def test_another_version_of_a_data_set_is_noticed():
    other = ck.load("ships").assign(months=lambda ships: ships["months"][::-1].to_numpy())
    with pytest.raises(ck.InputError, match="version of coursekit"):
        packing.unpack_table("ships", packing.pack_table(other, other))


def test_only_whole_figures_are_replaced():
    text = "## 3. In exercise 3, 3 of 13, 3.5, 0.3, 3,000 and $3x$: 3."
    assert wording.replaced(text, {"3": "7"}) == (
        "## 3. In exercise 3, 7 of 13, 3.5, 0.3, 3,000 and $7x$: 7."
    )
    code = 'ck.exercise("a-3", f(1,3,100).round(3))'
    assert wording.replaced(code, {"3": "7"}, is_code=True) == code.replace("1,3,", "1,7,")
    assert not wording.can_be_shuffled("- **(a)** One.\n- **(b)** None of the above.")
