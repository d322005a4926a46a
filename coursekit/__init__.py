"""Fitting, tables and plots for a course on regression for counts."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from coursekit.analysis.assumptions import choose_family
from coursekit.analysis.follow_up import split_time
from coursekit.course.carrying import restore_work, save_work
from coursekit.course.grading.sitting import assignment
from coursekit.course.practice.authoring import exercise
from coursekit.course.practice.cards import flashcards
from coursekit.course.practice.questions import ask
from coursekit.course.practice.student import check, hint, progress
from coursekit.data import datasets, dictionary, load
from coursekit.errors import ConvergenceError, InputError
from coursekit.model import Model, fit
from coursekit.reading import read
from coursekit.tables.coefficients import compare
from coursekit.tables.contrasts import contrast
from coursekit.tables.descriptive import describe
from coursekit.tables.hypotheses import anova, excess_zeros_test, lrt, overdispersion_test
from coursekit.tables.margins import margins, slopes
from coursekit.tables.rates import rates

__all__ = [
    "ConvergenceError",
    "InputError",
    "Model",
    "anova",
    "ask",
    "assignment",
    "check",
    "choose_family",
    "compare",
    "contrast",
    "datasets",
    "describe",
    "dictionary",
    "excess_zeros_test",
    "exercise",
    "explore",
    "fit",
    "flashcards",
    "hint",
    "load",
    "lrt",
    "margins",
    "overdispersion_test",
    "plot",
    "progress",
    "rates",
    "read",
    "restore_work",
    "save_work",
    "slopes",
    "split_time",
]

if TYPE_CHECKING:
    from coursekit import explore, plot


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that a fit does not wait for matplotlib.
    if name in __all__:
        return import_module(f"coursekit.{name}")
    raise AttributeError(f"module 'coursekit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
