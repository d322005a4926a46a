"""What students and instructors hold from commit 237a62c goes on working.

`released/answers.json` is that commit's keys without their hints and messages, and
`released/anki_guids.json` is read from the decks that it exported.
`.ci/released` runs its notebooks.
"""

import json
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import coursekit as ck
from coursekit.course.practice import authoring, cards, keys, marking, models, student

RELEASED = Path(__file__).parent / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_bytes())
GUIDS = json.loads((RELEASED / "anki_guids.json").read_bytes())
STUDENTS = ck.load("phd_articles")


@pytest.fixture(autouse=True)
def _forget():
    yield
    for state in [keys.live, authoring.defined, student.latest, student.hints_taken]:
        state.clear()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_exercise_keeps_its_kind_and_its_right_answer(name):
    old, key = ANSWERS[name], keys.find_key(name)
    assert key["kind"] == old["kind"]
    if old["kind"] == "model":
        right = [variant["answer"] for variant in marking.variants(key)]
        any_se = key.get("any_se", False)
        assert [] in [models.differences(old["answer"], each, any_se) for each in right]
    elif old["kind"] != "written":
        assert ck.check(name, old["answer"])
    if old.get("rows"):
        assert ck.check(name, pd.DataFrame(old["answer"], old["rows"]).iloc[::-1])


@pytest.mark.parametrize("lesson", GUIDS)
def test_a_released_card_keeps_its_anki_id(lesson, tmp_path):
    pytest.importorskip("genanki", reason="the conda environment lacks it")
    deck = ck.flashcards(lesson)
    cards.export_anki(tmp_path / "deck.apkg", [deck])
    with zipfile.ZipFile(tmp_path / "deck.apkg") as archive:
        database = archive.extract("collection.anki2", tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        guids = [guid for (guid,) in connection.execute("select guid from notes order by id")]
    exported = {card.id: guid for card, guid in zip(deck.cards, guids, strict=True)}
    assert GUIDS[lesson].items() <= exported.items()


@pytest.fixture
def old_key(tmp_path, monkeypatch):
    """Work in a course folder. Call this to give it a key file as that commit wrote them."""
    (tmp_path / "exercises").mkdir()
    monkeypatch.chdir(tmp_path / "exercises")

    def write(name, key):
        path = keys.key_path(keys.prefix_of(name), tmp_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({name: {"mistakes": [], "hints": ["Mine."]} | key}))

    return write


@pytest.mark.parametrize("name", [n for n, key in ANSWERS.items() if key["kind"] != "written"])
def test_an_old_course_folder_accepts_every_answer_that_is_right_today(name, old_key):
    today = keys.find_key(name)
    old_key(name, ANSWERS[name] | {"options": today.get("options")})
    assert "Mine." in repr(ck.hint(name))
    if today["kind"] == "model":
        right = [variant["answer"] for variant in marking.variants(keys.find_key(name))]
        assert all(variant["answer"] in right for variant in marking.variants(today))
    else:
        assert ck.check(name, ANSWERS[name]["answer"])
    if today["kind"] in ("number", "table"):
        assert all(ck.check(name, variant["answer"]) for variant in marking.variants(today))


def test_an_instructors_own_answer_under_a_released_id_is_the_only_right_one(old_key):
    old_key("start-1", {"kind": "number", "answer": [[7.25]]})
    assert ck.check("start-1", 7.25)
    assert 'se="HC0"' in ck.check("start-1", ANSWERS["start-1"]["answer"]).message
    assert ck.check("start-2", ANSWERS["start-2"]["answer"])  # which only the package has


@pytest.mark.parametrize("exposure", [None, "years"])
def test_an_instructors_default_hurdle_passes_as_the_same_call_fits_it_today(exposure, old_key):
    data = STUDENTS.assign(years=1 + STUDENTS.index % 3)

    def fit(**options):
        return ck.fit("articles ~ sex", data, "hurdle_poisson", exposure=exposure, **options)

    key = {"kind": "model", "answer": models.signature(fit(zero="~ 1"))}
    old_key("mine-1", key)
    assert ck.check("mine-1", fit())
    assert ck.check("mine-1", fit(zero="~ 1"))
    assert not ck.check("mine-1", fit(zero="~ mentor_articles"))
    full = fit(zero="~ sex + log(years)" if exposure else "~ sex")
    assert ck.check("mine-1", full)
    mistake = {"message": "Keep it constant.", "value": models.signature(full)}
    old_key("mine-1", key | {"mistakes": [mistake]})
    assert ck.check("mine-1", full).message == "Keep it constant."


@pytest.mark.parametrize("family", ["poisson", "quasipoisson"])
def test_an_instructors_model_of_a_binary_outcome_passes_with_either_errors(family, old_key):
    data = STUDENTS.assign(any=(STUDENTS["articles"] > 0).astype(int))
    for outcome, passes in [("any", True), ("articles", False)]:
        plain, robust = (
            ck.fit(f"{outcome} ~ sex", data, family, se=se) for se in ("model", "robust")
        )
        old_key("mine-1", {"kind": "model", "answer": models.signature(plain)})
        assert ck.check("mine-1", plain)
        assert bool(ck.check("mine-1", robust)) == passes


def test_a_solution_still_runs_if_its_mistaken_hurdle_is_now_the_right_one():
    right = ck.fit("articles ~ sex | sex", STUDENTS, "hurdle_poisson")
    with pytest.warns(UserWarning, match="left out"):
        assert ck.exercise("mine-1", right, hints=["Think."], mistakes=[("No zero part.", right)])
    assert authoring.defined["mine-1"].key["mistakes"] == []


def test_an_old_key_that_an_instructor_made_in_a_clone_is_brought_up_to_date(
    old_key, tmp_path, monkeypatch
):
    constant = ck.fit("articles ~ sex | 1", STUDENTS, "hurdle_poisson")
    old_key("mine-1", {"kind": "model", "answer": models.signature(constant)})
    monkeypatch.setattr(keys.key_path, "__defaults__", (tmp_path,))  # the folder is the package
    assert ck.check("mine-1", ck.fit("articles ~ sex", STUDENTS, "hurdle_poisson"))


def test_progress_lists_the_exercises_in_the_students_own_copy(old_key, tmp_path):
    def progress_with(*cells):
        notebook = {"cells": [{"source": [cell]} for cell in cells]}
        (tmp_path / "exercises/04_offsets.ipynb").write_text(json.dumps(notebook))
        return set(re.findall(r"offsets-(\w+)", repr(ck.progress("offsets"))))

    # An old copy that was kept, and the package's longer key.
    assert progress_with('ck.check("offsets-1", a)', 'ck.hint("offsets-2")') == {"1", "2"}
    # A new copy, and the folder's shorter key.
    old_key("offsets-1", ANSWERS["offsets-1"])
    assert progress_with("ck.check('offsets-3', a)") == {"1", "2", "3"}
