"""Fitting, tables and plots for a course on regression for counts."""

from coursekit.analysis.assumptions import excess_zeros_test, overdispersion_test
from coursekit.analysis.contrasts import contrast
from coursekit.analysis.terms import anova, lrt
from coursekit.data import datasets, dictionary, load
from coursekit.errors import ConvergenceError, InputError
from coursekit.model import Model, fit
from coursekit.tables.coefficients import compare
from coursekit.tables.descriptive import describe

__all__ = [
    "ConvergenceError",
    "InputError",
    "Model",
    "anova",
    "compare",
    "contrast",
    "datasets",
    "describe",
    "dictionary",
    "excess_zeros_test",
    "fit",
    "load",
    "lrt",
    "overdispersion_test",
]
