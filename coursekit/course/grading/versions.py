"""One student's version of a set: draws are tried until one has good answers of its own."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from coursekit.course.grading import wording
from coursekit.course.grading.sitting import FIGURES
from coursekit.course.grading.template import Draw, Template
from coursekit.course.practice import keys, models, numbers
from coursekit.course.practice.authoring import Exercise
from coursekit.course.practice.marking import Key, mark, variants
from coursekit.errors import InputError
from coursekit.model import Model

Keys = Mapping[str, Key]
Flaw = tuple[str, str]  # an exercise, and one of the four below
PUBLIC, NEIGHBOUR, ROUNDING, FINDING = "public", "neighbour", "rounding", "finding"
# The share of trial draws with a flaw, past which drawing again is no cure for it.
_INCURABLE = {PUBLIC: 0.6, NEIGHBOUR: 0.2, ROUNDING: 0.6, FINDING: 0.3}
_TRIALS = 12
_MOST_FAILURES = 60
# After this many draws have been refused for one student, a flaw is put up with.
_PATIENCE = {PUBLIC: 40, ROUNDING: 40, NEIGHBOUR: 8, FINDING: 8}


@dataclass(frozen=True)
class Plan:
    """What trial draws have shown of a set."""

    runs_everything: bool
    incurable: frozenset[Flaw]


@dataclass(frozen=True)
class Version:
    draw: Draw
    keys: Keys
    quotes: Mapping[str, Mapping[str, str]]
    letters: Mapping[str, Mapping[str, str]]


def make_plan(template: Template, rng: np.random.Generator) -> Plan:
    """Try some draws, to see which exercises can be made to differ."""
    try:
        draw, quick = _sound_draw(template, rng, everything=False)
        full = dict(template.work_out(draw, everything=True))
        everything = not keys.same(_keys(template, quick), _keys(template, full))
    except InputError:
        everything = True  # the code may depend on the data in a way that was not seen
    trials = [_sound_draw(template, rng, everything=everything)[1] for _ in range(_TRIALS)]
    seen: Counter[Flaw] = Counter()
    for before, trial in pairwise([trials[-1], *trials]):
        neighbours = [_keys(template, before)]
        for name, exercise in (template.exercises | trial).items():
            seen.update(_flaws(template, neighbours, frozenset(), name, exercise))
    incurable = {flaw for flaw, times in seen.items() if times > _INCURABLE[flaw[1]] * _TRIALS}
    return Plan(everything, frozenset(incurable))


def make_version(
    template: Template, plan: Plan, neighbours: Sequence[Keys], rng: np.random.Generator
) -> Version:
    """The first draw with no flaw. The longer that takes, the more flaws are put up with."""
    refused = 0

    def is_good_enough(name: str, exercise: Exercise) -> bool:
        nonlocal refused
        flaws = _flaws(template, neighbours, plan.incurable, name, exercise)
        is_refused = any(refused < _PATIENCE[kind] for _, kind in flaws)
        refused += is_refused
        return not is_refused

    draw, exercises = _sound_draw(template, rng, plan.runs_everything, is_good_enough)
    own = _keys(template, exercises)
    letters = {}
    for name, key in own.items():
        prose = template.text(name, "markdown", is_kept=True)
        if key["kind"] == "choice" and wording.can_be_shuffled(prose):
            letters[name] = wording.new_letters(key, template.exercises[name].key["answer"], rng)
            own[name] = wording.key_with_options_moved(key, letters[name])
    quotes = {name: _quotes(template.exercises[name], each) for name, each in exercises.items()}
    return Version(draw, own, quotes, letters)


def passes_for(theirs: Key, own: Key) -> bool:
    """Whether the answer in one key, unrounded or to three figures, is right by another."""
    if own["kind"] == "model":
        any_se = own.get("any_se", False)
        return any(
            not models.differences(theirs["answer"], variant["answer"], any_se)
            for variant in variants(own)
        )
    if own["kind"] == "choice":
        return any(theirs["answer"] == variant["answer"] for variant in variants(own))
    given = np.array(theirs["answer"])
    return any(
        numbers.agreeing(form, np.array(variant["answer"]), variant).all()
        for form in (given, numbers.rounded(given, FIGURES))
        for variant in variants(own)
        if np.shape(variant["answer"]) == given.shape
    )


def _sound_draw(
    template: Template,
    rng: np.random.Generator,
    everything: bool,
    is_good_enough: Callable[[str, Exercise], bool] = lambda *_: True,
) -> tuple[Draw, dict[str, Exercise]]:
    """A draw with which every exercise has an answer, and every condition holds."""
    faults: Counter[str] = Counter()
    while faults.total() < _MOST_FAILURES:
        draw, exercises = template.draw(rng, may_share=not everything), {}
        try:
            with closing(template.work_out(draw, everything=everything)) as worked_out:
                for name, exercise in worked_out:
                    if exercise.grading.holds is not None and not exercise.grading.holds:
                        raise InputError(f"{name}: the condition in holds= is false.")
                    if exercise.key["kind"] != template.kind(name):
                        raise InputError(f"{name} is no longer a {template.kind(name)}.")
                    if not is_good_enough(name, exercise):
                        break
                    exercises[name] = exercise
                else:
                    return draw, exercises
        except InputError as error:
            faults[str(error)] += 1
    raise InputError(
        f"In {_MOST_FAILURES} draws of the data, some exercise had no answer. Most often: "
        f"{faults.most_common(1)[0][0]}\nCompute each value from the data, or say with draw= "
        "how they are to be drawn (docs/grading.md)."
    )


def _keys(template: Template, exercises: Mapping[str, Exercise]) -> dict[str, Key]:
    """A key for every question. A line on what an answer means was written for the original."""
    return {
        name: {k: v for k, v in exercise.key.items() if k not in ("meaning", "hints")}
        for name, exercise in (template.exercises | dict(exercises)).items()
    }


def _quotes(original: Exercise, drawn: Exercise) -> dict[str, str]:
    pairs = zip(original.grading.quotes or {}, (drawn.grading.quotes or {}).values(), strict=True)
    return {figure: wording.written_like(figure, value) for figure, value in pairs}


def _flaws(
    template: Template,
    neighbours: Sequence[Keys],
    incurable: frozenset[Flaw],
    name: str,
    drawn: Exercise,
) -> list[Flaw]:
    original, key = template.exercises[name], drawn.key
    if key["kind"] in ("choice", "written"):
        return []
    others = [each[name] for each in neighbours]
    tests: dict[str, Callable[[], bool]] = {
        PUBLIC: lambda: passes_for(original.key, key),
        NEIGHBOUR: lambda: any(passes_for(o, key) or passes_for(key, o) for o in others),
        ROUNDING: lambda: not _survives_rounding(key),
        FINDING: lambda: _changes_a_finding(original.answer, drawn.answer),
    }
    return [
        (name, kind) for kind, test in tests.items() if (name, kind) not in incurable and test()
    ]


def _survives_rounding(key: Key) -> bool:
    """A student gets no second try, so three figures must tell the answer from each mistake."""
    if key["kind"] == "model" or key.get("whole") or "tolerance" in key:
        return True
    return bool(mark(numbers.rounded(key["answer"], FIGURES), key))


def _changes_a_finding(original: object, drawn: object) -> bool:
    """Whether a clear effect is lost or reversed, or one appears where there was no sign of it."""
    if not (isinstance(original, Model) and isinstance(drawn, Model)):
        return False
    if not original.params.index.equals(drawn.params.index):
        return False
    before, after = np.asarray(original.pvalues), np.asarray(drawn.pvalues)
    has_turned = np.sign(np.asarray(original.params)) != np.sign(np.asarray(drawn.params))
    changed = ((before < 0.01) & ((after >= 0.05) | has_turned)) | ((before > 0.2) & (after < 0.05))
    is_effect = ~pd.Index(original.params.index).str.endswith("Intercept")
    return bool((changed & is_effect).any())
