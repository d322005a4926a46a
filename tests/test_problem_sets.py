"""What must hold for every problem set and deck. nbval also runs each notebook in a kernel."""

import json
import re
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.course.practice import generate, keys, questions

ROOT = Path(__file__).parents[1]
SOLUTIONS = sorted((ROOT / "solutions").glob("*.ipynb"))
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
DECKS = sorted((ROOT / "flashcards").glob("*.toml"))
run = cache(generate.run)


@pytest.fixture(params=SOLUTIONS, ids=lambda path: path.stem)
def solution(request, skip_if_it_would_download):
    skip_if_it_would_download(request.param)
    return request.param


def copy_of(solution):
    return ROOT / "exercises" / solution.name


def checked(solution):
    return {name: e for name, e in run(solution)[0].items() if e.key["kind"] != "written"}


def in_set(names):
    return [name for name in names if not keys.is_in_lesson(name)]


def ids_used(lesson, call):
    code = (cell.source for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code")
    return re.findall(rf"""\bck\.{call}\(\s*["']([^"']+)""", "\n".join(code))


def test_every_right_answer_passes_against_the_stored_key(solution):
    assert checked(solution)
    for name, exercise in checked(solution).items():
        for answer in [exercise.answer, *exercise.also]:
            assert ck.check(name, answer), name


def test_a_right_answer_rounded_to_four_figures_is_never_called_wrong(solution):
    for name, exercise in checked(solution).items():
        key = exercise.key
        if key["kind"] in ("number", "table") and not {"whole", "tolerance"} & set(key):
            rounded = [[float(f"{x:.4g}") for x in row] for row in key["answer"]]
            assert ck.check(name, rounded).status in ("correct", "imprecise"), name


def test_each_known_mistake_gets_its_own_message(solution):
    for name, exercise in checked(solution).items():
        for message, answer in exercise.wrong.items():
            feedback = ck.check(name, answer)
            assert (feedback.status, feedback.message) == ("wrong", message), name


def test_an_arbitrary_answer_fails(solution):
    stranger = ck.fit("y ~ 1", pd.DataFrame({"y": [3, 1, 4, 1, 5, 9, 2]}))
    for name, exercise in checked(solution).items():
        key = exercise.key
        if key["kind"] == "model":
            assert ck.check(name, stranger).status == "wrong", name
        elif key["kind"] != "choice":
            assert ck.check(name, np.array(key["answer"]) * 1.37 + 7.31).status == "wrong", name
        for nonsense in [-98765.4321, "z", object(), print, [[], [1]], {"a": None}, np.nan, True]:
            assert not ck.check(name, nonsense), name


def test_the_key_and_the_copy_have_not_drifted(solution):
    exercises, advice = run(solution)[0], f"run: python course.py exercises {solution.stem}"
    fresh = json.loads(keys.to_json({name: e.key for name, e in exercises.items()}))
    del fresh["version"]
    assert keys.same(keys.set_keys(keys.prefix_of(next(iter(exercises)))), fresh), advice
    wanted = generate.student_copy(generate.read_notebook(solution), exercises)
    assert generate.read_notebook(copy_of(solution)) == wanted, advice


def test_the_blank_copy_raises_nothing_and_passes_nothing(solution):
    defined, verdicts = run(copy_of(solution))
    assert not defined
    statuses = {name: feedback.status for name, feedback in verdicts.items()}
    assert statuses == dict.fromkeys(in_set(checked(solution)), "unanswered")


def test_the_copy_holds_no_solution_hint_or_output(solution):
    notebook = nbformat.read(copy_of(solution), 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    secrets = ["ck.exercise", "**Solution", "**Model answer", "**Marking guide"]
    for exercise in run(solution)[0].values():
        secrets += [*exercise.key["hints"], *exercise.wrong]
        secrets += [exercise.key["meaning"]] if "meaning" in exercise.key else []
    text = "\n".join(cell.source for cell in notebook.cells)
    assert [secret for secret in secrets if secret in text] == []


def test_the_solution_was_run_so_that_nbval_compares_its_outputs(solution):
    cells = nbformat.read(solution, 4).cells
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")


def test_a_set_ends_with_an_open_question(solution):
    if solution.stem != "00_start_here":
        exercises = run(solution)[0]
        assert exercises[in_set(exercises)[-1]].key["kind"] == "written"
        text = solution.read_text(encoding="utf-8")
        assert "**Model answer" in text
        assert "**Marking guide" in text


def test_each_set_has_one_copy_and_one_key():
    assert {p.name for p in (ROOT / "exercises").glob("*.ipynb")} >= {p.name for p in SOLUTIONS}
    assert len(list((ROOT / "solutions" / "keys").glob("*.json"))) == len(SOLUTIONS)


@pytest.mark.parametrize("path", DECKS, ids=lambda path: path.stem)
def test_a_deck_is_well_formed(path):
    deck = ck.flashcards(path.stem)
    assert len({card.front for card in deck.cards}) == len(deck.cards) > 0
    for card in deck.cards:
        for side in (card.front, card.back):
            assert_well_typed(side, card.id)


def assert_well_typed(text, where):
    assert text.strip()
    assert text.isprintable(), f"{where}: use single quotes around a backslash"
    outside_code = re.sub(r"`[^`]+`|\\\$", "", text)
    assert outside_code.count("$") % 2 == outside_code.count("`") == 0, where


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_asks_each_of_its_questions_once_and_no_other(lesson):
    path = ROOT / "questions" / f"{lesson.stem}.toml"
    written = questions.read_questions(path) if path.exists() else {}
    assert sorted(ids_used(lesson, "ask")) == sorted(written)
    for name, question in written.items():
        assert ck.ask(name) == question
        assert_well_typed(question.text, name)
        for option in question.options:
            assert_well_typed(option.text, name)
            assert_well_typed(option.why, name)


def test_each_file_of_questions_has_a_lesson():
    assert {p.stem for p in (ROOT / "questions").glob("*.toml")} <= {p.stem for p in LESSONS}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_checks_each_of_its_lines_to_finish_and_no_unknown_id(lesson):
    used = ids_used(lesson, "(?:check|hint)")
    assert all(keys.find_key(name)["kind"] != "written" for name in used)
    solution = ROOT / "solutions" / lesson.name
    defined = ids_used(solution, "exercise") if solution.exists() else []
    assert set(filter(keys.is_in_lesson, defined)) <= set(ids_used(lesson, "check"))
