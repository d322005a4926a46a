"""What runs in a student's graded notebook. It has their data, and nothing to mark with."""

import sys
import time
from collections.abc import Mapping

import numpy as np
import pandas as pd

from coursekit import data
from coursekit.course.grading import answers, packing
from coursekit.course.practice import numbers
from coursekit.course.practice.feedback import Note, UnreadableError
from coursekit.course.practice.marking import is_blank
from coursekit.errors import listing, unknown

FIGURES = 3  # the significant figures that graded work asks for


def assignment(content: str) -> Note:
    """Open graded work. `coursekit assign` writes this call in a personal notebook's first cell.

    Until the kernel stops, `ck.load` gives the student's own data, and `ck.check` records an
    answer without saying whether it is right. See docs/grading.md.

    >>> ck.assignment("changed by accident")
    Traceback (most recent call last):
    coursekit.errors.InputError: This cell has been changed, ...
    """
    opened = packing.from_text(content)
    tables = {name: packing.unpack_table(name, each) for name, each in opened["tables"].items()}
    sitting = Sitting(opened["copy"], tables, opened["forms"])
    # Only the names that a notebook calls are replaced, so the explorers keep the original data.
    package = sys.modules["coursekit"]
    setattr(package, "load", sitting.load)  # noqa: B010
    for name in ("check", "hint", "progress") if opened["forms"] else ():
        setattr(package, name, getattr(sitting, name))
    return Note("**Ready.** This notebook now uses its own data.")


class Sitting:
    """One student's copy of one set, while its kernel runs."""

    def __init__(
        self, copy: str, tables: Mapping[str, pd.DataFrame], forms: Mapping[str, answers.Form]
    ) -> None:
        self._copy, self._tables, self._forms = copy, tables, forms
        self._recorded: set[str] = set()

    def load(self, name: str) -> pd.DataFrame:
        """A fresh copy of your own version of a data set."""
        is_own = isinstance(name, str) and name in self._tables
        return self._tables[name].copy() if is_own else data.load(name)

    def check(self, exercise_id: str, answer: object = ...) -> None:
        """Record an answer in this cell's output. The last one recorded is the one marked."""
        from IPython.display import display

        if not isinstance(exercise_id, str) or exercise_id not in self._forms:
            raise unknown("exercise", exercise_id, self._forms)
        note, content = self._reply(exercise_id, answer)
        bundle: dict[str, object] = {
            "text/plain": repr(note),
            "text/markdown": note._repr_markdown_(),
        }
        if content:
            about = {"version": answers.VERSION, "copy": self._copy, "exercise": exercise_id}
            bundle[answers.MEDIA_TYPE] = about | {"time": time.time()} | _running_cell() | content
        # Shown here, and not returned, so that it is saved wherever in a cell the call is.
        display(bundle, raw=True)

    def hint(self, exercise_id: str) -> Note:
        """Graded work has no hints."""
        return Note("Graded work has no hints.")

    def progress(self, problem_set: str | int | None = None) -> Note:
        """Which answers have been recorded since the kernel started."""
        written = [name for name, form in self._forms.items() if form["kind"] == "written"]
        checked = [name for name in self._forms if name not in written]
        groups = {
            "○ Not recorded since the kernel started": [
                name for name in checked if name not in self._recorded
            ],
            "✎ Written answers, which are read from your cells": written,
        }
        lines = [f"**Answers recorded: {len(self._recorded)} of {len(checked)}.**", ""]
        lines += [f"- {title}: {listing(names, 99)}" for title, names in groups.items() if names]
        return Note("\n".join([*lines, "", "Save the notebook, with its outputs, and hand it in."]))

    def _reply(self, name: str, answer: object) -> tuple[Note, answers.Saved]:
        form = self._forms[name]
        if form["kind"] == "written":
            return Note("**✎ A written answer.** Write it in the text cell."), {}
        if is_blank(answer):
            return Note("**○ No answer yet.** Replace `...` and run the cell again."), {}
        try:
            saved = answers.as_saved(answer, form)
        except UnreadableError as error:
            return Note(f"**? Not recorded.** {error}"), {"refused": str(error)}
        self._recorded.add(name)
        text = f"**● Recorded** for {name}: {answers.in_words(saved)}."
        text += " It has the right form, and will be marked after you hand it in."
        if form.get("needs_figures"):
            values = np.array(saved["numbers"][0]["values"])
            if numbers.most_figures(values) < FIGURES:
                text += " **If you rounded it, give at least three significant figures.**"
        return Note(text), {"answer": saved}


def _running_cell() -> dict[str, str]:
    from IPython.core.getipython import get_ipython

    shell = get_ipython()
    history = shell.history_manager.input_hist_raw if shell and shell.history_manager else []
    return {"source": answers.source_digest(history[-1])} if history and history[-1] else {}
