"""One problem set, run on the original data and made ready to be worked out for any student."""

import ast
import contextlib
import re
import sys
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from coursekit import data
from coursekit.course.grading import outcomes, questions, wording
from coursekit.course.grading.thinning import Thinner
from coursekit.course.practice import authoring, generate
from coursekit.course.practice.authoring import Exercise
from coursekit.course.practice.steps import Place, Step, dependencies, steps_of
from coursekit.course.publish.folders import read_notebook
from coursekit.errors import InputError, unknown

Loader = Callable[[str], pd.DataFrame]
_SEED = re.compile(r"([\w.]*default_rng)\((\d+)\)")
_GUIDE = re.compile(r"Marking guide\W*\((\d+(?:\.\d+)?) (?:marks?|points?)\)", re.IGNORECASE)
_UNSTATED_MARKS = 10.0
_MOST_SHARED_DRAWS = 32


@dataclass(frozen=True)
class SharedDraw:
    """The tables on which only fitted models rest, and those exercises once they are worked out.

    A model is handed in as a fit to the student's own data, so there is no number to pass on. A
    large class can therefore share such tables, and their fits are made once.
    """

    tables: Mapping[str, pd.DataFrame]
    exercises: dict[str, Exercise]


@dataclass(frozen=True)
class Draw:
    """All that is random in one student's questions, apart from the order of options."""

    tables: Mapping[str, pd.DataFrame]
    figures: Mapping[str, Mapping[str, str]]  # by question: the original text, and its replacement
    shared: SharedDraw


class Template:
    """A set's cells, its original answers, and what depends on the data."""

    def __init__(self, path: Path) -> None:
        self.path = path
        notebook = read_notebook(path)
        self.cells = questions.cells_of(notebook, path.name)
        self.files = questions.load_instead_of_reading(self.cells)
        self.steps = {
            (number, index): step
            for number, cell in enumerate(self.cells)
            if cell.kind == "code"
            for index, step in enumerate(steps_of(cell.source))
        }
        self.tables: dict[str, pd.DataFrame] = {}
        self._loads: dict[Place, set[str]] = {}
        defined = self._run_original()
        later = notebook["cells"][len(self.cells) + 1 :]
        up_to_progress = {"cells": notebook["cells"][: len(notebook["cells"]) - len(later)]}
        generate.student_copy(up_to_progress, defined)  # which refuses a set that is ill formed
        self.questions = questions.divide(self.cells)
        self.exercises = {name: defined[name] for name in self.questions}
        self._needs = dependencies(self.steps)
        self._calls = {name: self._place_of(each.call) for name, each in self.questions.items()}
        self._computed_choices = {
            name
            for name, question in self.questions.items()
            if self.kind(name) == "choice"
            and self._needs_of(question.call.args[1], name) & self._loads.keys()
        }
        self._ranges = {name: self._ranges_in(name) for name in self.questions}
        self.thinned: dict[str, list[str]] = {}
        self._drawers = self._find_drawers()
        self._sources = self._find_sources(self._drawers)
        self.recomputed = [
            name
            for name in self.questions
            if self._needs[self._calls[name]] & self._sources and not self.is_fixed(name)
        ]
        self._shared_tables = self._find_shared_tables()
        unshared = self._find_sources(self._drawers.keys() - self._shared_tables)
        self._shared_exercises = {
            name for name in self.recomputed if not self._needs[self._calls[name]] & unshared
        }
        self._shared_draws: list[SharedDraw] = []
        for name in self.questions:
            self._require_quotes_are_true(name)

    def kind(self, name: str) -> str:
        return str(self.exercises[name].key["kind"])

    def is_fixed(self, name: str) -> bool:
        """Whether its answer was typed in, and so is known only for the original data."""
        grading = self.exercises[name].grading
        if grading.holds is not None or grading.quotes or grading.vary:
            return False
        if self.kind(name) == "choice":
            return name not in self._computed_choices
        return self.kind(name) == "written"

    def marks(self, name: str) -> float:
        if (stated := self.exercises[name].grading.marks) is not None:
            return float(stated)
        if self.kind(name) != "written":
            return 1.0
        total = _GUIDE.search(self.text(name, "markdown", is_kept=False))
        return float(total[1]) if total else _UNSTATED_MARKS

    def text(self, name: str, kind: str, *, is_kept: bool) -> str:
        """A question's prose or code: the part that students see, or the rest."""
        cells = (self.cells[number] for number in self.questions[name].cells)
        chosen = (c for c in cells if c.kind == kind and c.is_kept == is_kept and not c.call)
        return "\n\n".join(cell.source for cell in chosen)

    def depends_on_the_draw(self, number: int) -> bool:
        """Whether a cell's output can differ between students."""
        return any(self._needs[place] & self._sources for place in self.steps if place[0] == number)

    def is_needed_later(self, number: int) -> bool:
        """Whether another question uses what a cell makes."""
        question = self.cells[number].question
        others = (place for place in self.steps if self.cells[place[0]].question != question)
        return any(needed[0] == number for place in others for needed in self._needs[place])

    def draw(self, rng: np.random.Generator, *, may_share: bool) -> Draw:
        if may_share and len(self._shared_draws) == _MOST_SHARED_DRAWS:
            shared = self._shared_draws[rng.integers(_MOST_SHARED_DRAWS)]
        else:
            shared = SharedDraw({n: self._drawn(n, rng) for n in self._shared_tables}, {})
            self._shared_draws += [shared] if may_share else []
        tables = {
            name: shared.tables[name] if name in shared.tables else self._drawn(name, rng)
            for name in self._drawers
        }
        figures = {
            name: {text: make(rng) for text, make in ranges.items()}
            for name, ranges in self._ranges.items()
        }
        return Draw(tables, figures, shared)

    def _drawn(self, name: str, rng: np.random.Generator) -> pd.DataFrame:
        with generate.failure_named(f"Drawing {name}"):
            table = self._drawers[name](rng)
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"The function in draw= must return a table for {name!r}.")
        return table

    def source(self, number: int, draw: Draw) -> str:
        cell = self.cells[number]
        figures = draw.figures.get(cell.question or "", {})
        return wording.replaced(cell.source, figures, is_code=cell.kind == "code")

    def work_out(
        self, draw: Draw, *, everything: bool
    ) -> Generator[tuple[str, Exercise], None, None]:
        """The exercises as they are with this draw, each as soon as it is known.

        Only the statements that they are seen to need are run, unless `everything` is asked for.
        The iterator must be finished or closed, since it runs in the solution's folder.
        """
        unfixed = [name for name in self.questions if not self.is_fixed(name)]
        known = {} if everything else dict(draw.shared.exercises)
        yield from known.items()
        wanted = unfixed if everything else self.recomputed
        calls = {self._calls[name]: name for name in wanted if name not in known}
        needed = frozenset().union(*(self._needs[place] for place in calls))
        places = list(self.steps) if everything else sorted(needed)
        tables = self.tables | dict(draw.tables)
        sources = {number: self.source(number, draw) for number in {place[0] for place in places}}
        with self._running(lambda name: tables[name].copy()) as scope:
            for place in places:
                # A model answer's code may name a row or a value that only the original has.
                optional = contextlib.suppress(*[] if place in needed else [InputError])
                with optional, self._failure_named(place), warnings.catch_warnings(action="ignore"):
                    exec(steps_of(sources[place[0]])[place[1]].code, scope)
                if place in calls:
                    sys.modules["matplotlib.pyplot"].close("all")
                    name = calls[place]
                    if name in self._shared_exercises and not everything:
                        draw.shared.exercises[name] = authoring.defined[name]
                    yield name, authoring.defined[name]

    def _run_original(self) -> dict[str, Exercise]:
        def load(name: str) -> pd.DataFrame:
            if name in self.files and name not in self.tables:
                self.tables[name] = _table_from(self.files[name], scope)
            elif not isinstance(name, str) or name not in self.tables:
                self.tables[name] = _packaged(name)
            self._loads.setdefault(place, set()).add(name)
            return self.tables[name].copy()

        with self._running(load) as scope:
            for place, step in self.steps.items():
                with self._failure_named(place):
                    exec(step.code, scope)
                sys.modules["matplotlib.pyplot"].close("all")
            return dict(authoring.defined)

    @contextlib.contextmanager
    def _running(self, load: Loader) -> Iterator[dict[str, object]]:
        package = vars(sys.modules["coursekit"])
        usual = package["load"]
        package["load"] = load
        try:
            with generate.running_in(self.path.parent) as scope:
                yield scope
        finally:
            package["load"] = usual

    def _failure_named(self, place: Place) -> contextlib.AbstractContextManager[str]:
        return generate.failure_named(f"{self.path.name}, cell {place[0] + 1}")

    def _place_of(self, call: ast.Call) -> Place:
        start = f"ck.exercise({ast.unparse(call.args[0])}"
        return next(place for place, step in self.steps.items() if start in step.text)

    def _needs_of(self, argument: ast.expr, name: str) -> frozenset[Place]:
        """What one argument of an exercise's call depends on."""
        place = self._calls[name]
        before: dict[Place, Step] = {p: step for p, step in self.steps.items() if p < place}
        return dependencies(before | {place: steps_of(ast.unparse(argument))[0]})[place]

    def _ranges_in(self, name: str) -> dict[str, Callable[[np.random.Generator], str]]:
        """How to draw each figure that a question gives, and the seed of any simulated data."""
        ranges: dict[str, Callable[[np.random.Generator], str]] = {}
        if self.kind(name) not in ("choice", "written"):
            for function, seed in _SEED.findall(self.text(name, "code", is_kept=True)):
                ranges[f"{function}({seed})"] = partial(_seeded, function)
        grading = self.exercises[name].grading
        shown = [self.text(name, kind, is_kept=True) for kind in ("markdown", "code")]
        code = "\n".join(self.steps[place].text for place in self._places_in(name))
        working = re.sub(r"vary=\{.*?\}", "", code)
        for figure, span in grading.vary.items():
            if np.shape(span) != (3,) or not (span[0] < span[1] and span[2] > 0):
                raise InputError(f"{name}: vary= gives {figure!r} a lowest, a highest and a step.")
            if not wording.appears(figure, working, is_code=True):
                raise InputError(f"{name}: vary= names {figure}, which its code does not use.")
            if not (grading.quotes or any(wording.appears(figure, text) for text in shown)):
                raise InputError(f"{name}: vary= names {figure}, which its question does not give.")
            ranges[figure] = partial(wording.one_of, *span)
        return ranges

    def _places_in(self, name: str) -> list[Place]:
        return [place for place in self.steps if self.cells[place[0]].question == name]

    def _find_drawers(self) -> dict[str, Callable[[np.random.Generator], pd.DataFrame]]:
        """A way to draw each table that a checked answer rests on. The others stay as they are."""
        stated = {k: v for each in self.exercises.values() for k, v in each.grading.draw.items()}
        if strangers := sorted(stated.keys() - self.tables.keys()):
            raise unknown("table", strangers[0], self.tables, "draw= names a table that is loaded.")
        checked = [n for n in self.questions if self.kind(n) != "written" and not self.is_fixed(n)]
        drawers: dict[str, Callable[[np.random.Generator], pd.DataFrame]] = {}
        for name, table in self.tables.items():
            loads = {place for place, names in self._loads.items() if name in names}
            needs = [self._needs[self._calls[each]] for each in checked]
            places = frozenset().union(*(each for each in needs if each & loads))
            code = "\n".join(_without_messages(self.steps[place].text) for place in sorted(places))
            how = stated.get(name, outcomes.event_columns(table, code))
            if callable(how):
                drawers[name] = partial(_with_a_copy, how, table)
                self.thinned[name] = []
            elif events := [how] if isinstance(how, str) else list(how):
                drawers[name] = Thinner(table, events, outcomes.predictors(table, code))
                self.thinned[name] = events
        return drawers

    def _find_shared_tables(self) -> list[str]:
        unshared = (self._calls[name] for name in self.recomputed if self.kind(name) != "model")
        places = frozenset().union(*(self._needs[place] for place in unshared))
        used = {table for place in places for table in self._loads.get(place, ())}
        return [table for table in self._drawers if table not in used]

    def _find_sources(self, tables: Collection[str]) -> set[Place]:
        """The statements through which these tables, or a student's figures, come in."""
        sources = {place for place, names in self._loads.items() if names.intersection(tables)}
        for name, figures in self._ranges.items():
            for place in self._places_in(name):
                if any(wording.appears(f, self.steps[place].text, is_code=True) for f in figures):
                    sources.add(place)
        return sources

    def _require_quotes_are_true(self, name: str) -> None:
        for figure, value in (self.exercises[name].grading.quotes or {}).items():
            if not wording.appears(figure, self.text(name, "markdown", is_kept=True)):
                raise InputError(f"{name}: quotes= names {figure!r}, which its question lacks.")
            if (computed := wording.written_like(figure, value)) != figure:
                raise InputError(f"{name} quotes {figure!r}, but the data give {computed!r}.")


def _seeded(function: str, rng: np.random.Generator) -> str:
    return f"{function}({rng.integers(10**9)})"


def _packaged(name: str) -> pd.DataFrame:
    if "download" in data._entry(name):
        raise InputError(
            f"{name!r} is downloaded, and its rows may not be passed on in students' notebooks. "
            "This set cannot be assigned."
        )
    return data.load(name)


def _table_from(call: str, scope: dict[str, object]) -> pd.DataFrame:
    table = eval(call, scope)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{call} must give one table, which will travel in the notebooks.")
    return table


def _with_a_copy(
    drawer: authoring.Drawer, table: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    return drawer(table.copy(), rng)


def _without_messages(code: str) -> str:
    """A hint's sentence may mention any column, and says nothing of its role."""
    return re.sub(r"""(["'])[A-Z][^"'~]* [^"'~]*[.?]\1""", "", code)
