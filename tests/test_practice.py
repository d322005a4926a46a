"""Marking, authoring, generating and exporting, on small exercises made for the purpose."""

import json
import sqlite3
import zipfile
from contextlib import closing

import nbformat
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import coursekit as ck
from coursekit import cli
from coursekit.course.practice import authoring, generate, keys, markup, student
from coursekit.course.practice.feedback import Note
from coursekit.course.practice.marking import mark
from coursekit.course.practice.mistakes import USUAL

DOCTORS = ck.load("doll_hill").assign(
    score=lambda d: d["age"].cat.codes + 1.0,
    thousands=lambda d: d["person_years"] / 1000,
    abstains=lambda d: d["smoker"] == "no",
)


@pytest.fixture(autouse=True)
def _forget():
    states = [keys.live, authoring.defined, student.latest, student.hints_taken]
    for state in states:
        state.clear()
    yield
    for state in states:
        state.clear()


def marker(answer, **details):
    """Marks against the key as it would be after a trip through its file."""
    assert ck.exercise("trial-1", answer, hints=["Think."], **details)
    key = json.loads(keys.to_json(keys.live["trial"]))["trial-1"]
    return lambda given: mark(given, key)


def fit(terms="smoker + score", data=DOCTORS, **options):
    return ck.fit(f"deaths ~ {terms}", data, **{"exposure": "person_years"} | options)


@pytest.mark.parametrize(
    ("right", "answers", "status"),
    [
        (np.exp(0.5), [1.6, 1.65, 1.649, 1.647, np.float32(1.65), pd.Series([1.65])], "correct"),
        (np.exp(0.5), [np.array(1.65), np.array([[1.65]]), 5.47 / 3.32], "correct"),
        (np.exp(0.5), [2], "imprecise"),
        (np.exp(0.5), [1.7, 1.64, 1.66, 1, 0, -1.65, 165], "wrong"),
        (np.exp(0.5), [..., None, ""], "unanswered"),
        (np.exp(0.5), ["1.65", True, [1.65, 2], np.nan, np.inf, len, 1j, 10**400], "unreadable"),
        (1.032, [1], "imprecise"),
        (1.0004, [0.9995], "wrong"),
        (0.0031, [0.003], "correct"),
        (2e-12, [0, 0.05], "wrong"),
        (0.0, [0, 1e-12], "correct"),
        (3314.1, [3316.1, 3312.1], "wrong"),
        (915, [915.0, np.int64(915)], "correct"),
        (915, [920, 914], "wrong"),
    ],
)
def test_numbers(right, answers, status):
    check = marker(right)
    assert [check(answer).status for answer in answers] == [status] * len(answers)


@given(st.floats(1.1, 9.4), st.integers(-8, 8), st.integers(2, 9), st.sampled_from([-1, 1]))
def test_any_rounding_passes_and_a_tenth_more_fails(digits, power, figures, sign):
    right = sign * digits * 10.0**power
    check = marker(right)
    assert check(float(f"{right:.{figures}g}"))
    assert not check(right * 1.1)


def test_a_rounding_that_could_be_a_mistake_asks_for_more_digits():
    check = marker(1.4255, mistakes=[("Another method.", 1.4196)])
    assert [check(x).status for x in (1.4, 1.43, 1.42)] == ["imprecise", "correct", "wrong"]
    assert check(1.42).message == "Another method."


def test_a_tolerance_replaces_rounding():
    check = marker(2.013, tolerance=0.1)
    assert [bool(check(x)) for x in (1.92, 2.11, 2.12)] == [True, True, False]


def test_tables_are_matched_by_label_or_else_by_position():
    right = pd.DataFrame({"low": [0.0012, 2.3456], "high": [3.4567, 4.5678]}, ["a", "b"])
    check = marker(right)
    extra = right.assign(other=7).reset_index()
    for same in [right.round(2), right.iloc[::-1, ::-1], right.T, right.values, extra]:
        assert check(same)
    assert check(right.stack())
    assert not check(right.set_axis(["b", "a"]))
    assert "3 of 4 entries. Look again at row `b`" in check(right.replace(4.5678, 9)).message
    assert "2 rows and 2 columns" in check(right["low"]).message


@pytest.mark.parametrize(
    ("name", "slip"),
    [
        ("not_exponentiated", -1.386),
        ("exponentiated", 1.284),
        ("upside_down", 4),
        ("wrong_sign", -0.25),
        ("theta_for_alpha", 4),
        ("alpha_for_theta", 4),
        ("per_person", 0.00025),
        ("percent", 25),
        ("zero_backwards_probability", 0.75),
        ("zero_backwards_odds", 4),
        ("zero_backwards_coefficient", -0.25),
    ],
)
def test_usual_mistakes_on_a_number(name, slip):
    assert marker(0.25, mistakes=[name])(slip).message == USUAL[name][1]


def test_usual_mistakes_that_need_the_model():
    quasi, plain = fit(family="quasipoisson"), fit()
    check = marker(quasi.bse, model=quasi, mistakes=["phi_not_root", "phi_ignored"])
    assert check(plain.bse * plain.dispersion).message == USUAL["phi_not_root"][1]
    assert check(plain.bse).message == USUAL["phi_ignored"][1]
    check = marker(plain.dispersion, model=plain, mistakes=["wrong_df"])
    assert check((plain.residuals() ** 2).mean()).message == USUAL["wrong_df"][1]
    check = marker(plain.params, model=plain, read=lambda m: m.params, mistakes=["no_offset"])
    assert check(fit(exposure=None).params).message == USUAL["no_offset"][1]


def test_usual_mistakes_on_a_table_of_estimates():
    check = marker(fit().tidy(exponentiate=True), mistakes=["not_exponentiated"])
    assert check(fit().tidy()).message == USUAL["not_exponentiated"][1]
    check = marker(pd.Series({"conf_low": 2.0, "conf_high": 4.0}), mistakes=["upside_down"])
    assert check([0.25, 0.5]).message == USUAL["upside_down"][1]


def test_equivalent_models_pass():
    check, formula = marker(fit()), "deaths ~ smoker + score"
    years = DOCTORS["person_years"]
    for same in [
        fit("score + abstains"),
        fit("smoker + I(score - 3)", DOCTORS.iloc[::-1]),
        fit("0 + smoker + score", exposure="thousands"),
        fit("smoker + score + offset(log(person_years))", exposure=None),
        smf.glm(formula, DOCTORS, family=sm.families.Poisson(), exposure=years).fit(),
        smf.poisson(formula, DOCTORS, offset=np.log(years)).fit(disp=0),
    ]:
        assert check(same)
    assert "ck.fit" in check(smf.ols(formula, DOCTORS).fit()).message
    assert ".fit()" in check(smf.poisson(formula, DOCTORS)).message


@pytest.mark.parametrize(
    ("options", "way"),
    [
        ({"family": "quasipoisson"}, "family"),
        ({"exposure": None}, "exposure"),
        ({"exposure": "score"}, "exposure"),
        ({"terms": "smoker + age"}, "terms"),
        ({"terms": "smoker + log(score)"}, "terms"),
        ({"data": DOCTORS.iloc[1:]}, "rows"),
        ({"data": DOCTORS.assign(deaths=DOCTORS["deaths"] + 1)}, "counts"),
        ({"se": "robust"}, "standard errors"),
    ],
)
def test_a_different_model_is_told_the_one_way_in_which_it_differs(options, way):
    feedback = marker(fit())(fit(**options))
    assert feedback.status == "wrong"
    assert feedback.message.split("**")[1::2] == [way]


def test_models_with_equal_fitted_values_can_still_differ():
    assert not marker(fit("smoker * age"))(fit("smoker * age", exposure=None))
    assert not marker(fit(cluster="age"))(fit(cluster="smoker"))


def test_an_unlogged_offset_is_named():
    check = marker(fit(exposure="thousands"), mistakes=["offset_not_logged"])
    slip = fit("smoker + score + offset(thousands)", exposure=None)
    assert check(slip).message == USUAL["offset_not_logged"][1]


def test_the_zero_part_is_compared_too():
    data = pd.DataFrame({"y": [0, 0, 0, 2, 3, 5, 0, 0, 4, 1, 6, 3], "x": [0] * 6 + [1] * 6})
    check = marker(ck.fit("y ~ x | x", data, "zip"))
    assert check(ck.fit("y ~ x", data, "zip", zero="~ x"))
    assert check(ck.fit("y ~ x", data, "zip")).message.startswith("The zero part has too few")


@pytest.mark.parametrize(
    ("answer", "details", "complaint"),
    [
        (1.0, {"mistakes": ["upside_down"]}, "gives the right answer"),
        (2.0, {"mistakes": ["upside_down", "theta_for_alpha"]}, "repeats"),
        (2.0, {"mistakes": ["upsidedown"]}, "Did you mean 'upside_down'"),
        (2.0, {"mistakes": ["no_offset"]}, "needs model="),
        (-2.0, {"mistakes": ["not_exponentiated"]}, "no possible answer"),
        (np.arange(128), {}, "at most"),
        ("c", {"options": {"a": "No.", "b": "Yes."}}, "one of the options"),
    ],
)
def test_an_author_is_told_of_a_faulty_exercise(answer, details, complaint):
    with pytest.raises(ck.InputError, match=f"trial-1: .*{complaint}"):
        marker(answer, **details)


def test_hints_come_a_step_at_a_time_and_progress_keeps_what_was_earned():
    ck.exercise("trial-1", 1.5, hints=["Think.", "Think again."])
    ck.exercise("trial-2", "b", hints=["Think."], options={"a": "No.", "b": "Yes."})
    student.latest.clear()
    assert "Hint 2" not in repr(ck.hint("trial-1"))
    assert "Hint 2 of 2" in repr(ck.hint("trial-1"))
    assert "last hint" in repr(ck.hint("trial-1"))
    assert ck.check("trial-2", " (B) ")
    assert "Done: trial-2\n- ○ Not answered: trial-1" in repr(ck.progress("trial"))
    assert not ck.check("trial-2", "a")
    assert not ck.check("trial-1", 99)
    assert "Done: trial-2\n- ✗ To try again: trial-1" in repr(ck.progress("trial"))
    with pytest.raises(ck.InputError, match="Did you mean 'start'"):
        ck.check("strat-1", 2)


def write_solution(course, value, tags=("solution",)):
    path = course / "solutions" / "01_trial.ipynb"
    path.parent.mkdir(exist_ok=True)
    cells = [
        new_markdown_cell("What is it?"),
        new_code_cell("import coursekit as ck"),
        new_code_cell(f"ratio = {value}", metadata={"tags": list(tags)}),
        new_code_cell('ck.exercise("trial-1", ratio, hints=["Think."])'),
        new_code_cell('ck.progress("trial")'),
    ]
    nbformat.write(new_notebook(cells=cells), path)
    return path


def test_generating_ignores_the_last_digits_but_not_a_new_answer(tmp_path):
    assert "exercises/01_trial.ipynb" in generate.generate(write_solution(tmp_path, 1.5))
    assert generate.generate(write_solution(tmp_path, 1.50000001)) == "up to date"
    assert generate.generate(write_solution(tmp_path, 1.501)) == "wrote solutions/keys/trial.json"


@pytest.mark.parametrize("edit", [("ratio = ...", "ratio = 2"), ("{", "")])
def test_generating_never_overwrites_work(tmp_path, edit):
    solution, copy = write_solution(tmp_path, 1.5), tmp_path / "exercises" / "01_trial.ipynb"
    generate.generate(solution)
    work = copy.read_text(encoding="utf-8").replace(*edit)
    copy.write_text(work, encoding="utf-8")
    with pytest.raises(ck.InputError, match="has been worked in"):
        generate.generate(solution)
    assert copy.read_text(encoding="utf-8") == work


@pytest.mark.parametrize(
    ("value", "complaint"),
    [("nothing", "cell 3 failed. NameError"), ("1.5\n%time 1", "no % or ! commands")],
)
def test_a_solution_that_fails_is_told_where(tmp_path, value, complaint):
    with pytest.raises(ck.InputError, match=complaint):
        generate.generate(write_solution(tmp_path, value))


@pytest.mark.parametrize("content", ['{"cells": [', "[]"])
def test_a_damaged_solution_does_not_stop_the_others(tmp_path, content, monkeypatch, capsys):
    write_solution(tmp_path, 1.5).with_name("00_cut.ipynb").write_text(content)
    monkeypatch.setattr(cli, "find_course", lambda: tmp_path)
    assert cli.main(["exercises"]) == 1
    assert "00_cut.ipynb cannot be read as a notebook" in capsys.readouterr().err
    assert (tmp_path / "exercises/01_trial.ipynb").exists()


def test_a_copied_solution_does_not_replace_the_key_of_its_original(tmp_path):
    copy = write_solution(tmp_path, 2.5).rename(tmp_path / "solutions/02_copy.ipynb")
    write_solution(tmp_path, 1.5)
    with pytest.raises(ck.InputError, match=r"01_trial\.ipynb also has ids"):
        generate.generate(copy)
    assert not keys.key_path("trial", tmp_path).exists()


def test_a_forgotten_tag_does_not_leak_the_answer(tmp_path):
    with pytest.raises(ck.InputError, match='needs the tag "solution"'):
        generate.generate(write_solution(tmp_path, 1.5, tags=()))


def test_card_text_stays_text():
    shown = markup.to_html("<b> `a$b` $x<1$", (r"\(", r"\)"))
    assert shown == r"&lt;b&gt; <code>a$b</code> \(x&lt;1\)"


def test_the_anki_deck_has_stable_ids_and_replaces_nothing(tmp_path, capsys):
    pytest.importorskip("genanki", reason="the conda environment lacks it")

    def notes(name):
        assert cli.main(["anki", "0", "doctors", "-o", str(tmp_path / name)]) == 0
        with zipfile.ZipFile(tmp_path / name) as archive:
            database = archive.extract("collection.anki2", tmp_path)
        with closing(sqlite3.connect(database)) as connection:
            return dict(connection.execute("select guid, flds from notes"))

    first = notes("first.apkg")
    assert first == notes("second.apkg")
    assert len(first) == len(ck.flashcards(0).cards) + len(ck.flashcards(10).cards)
    before = (tmp_path / "first.apkg").read_bytes()
    assert cli.main(["anki", "-o", str(tmp_path / "first.apkg")]) == 1
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "first.apkg").read_bytes() == before


def test_a_contrast_stands_for_its_estimate():
    doctors = ck.load("doll_hill").query("age in ['35-44', '45-54']")
    model = ck.fit("deaths ~ smoker", doctors, exposure="person_years")
    assert ck.check("start-1", ck.contrast(model, {"smoker": "yes"}, {"smoker": "no"}))
    assert not ck.check("start-1", ck.contrast(model, {"smoker": "no"}, {"smoker": "yes"}))


def test_a_power_in_code_survives_in_plain_text():
    assert repr(Note("**Hint.** Try `2 ** 3 + 3 ** 2`.")) == "Hint. Try `2 ** 3 + 3 ** 2`."
