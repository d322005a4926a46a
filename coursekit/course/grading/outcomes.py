"""Which columns of a table hold its events, judged by how a set's code uses them."""

import re

import pandas as pd

from coursekit.course.grading.thinning import holds_events

_ROLES = "exposure|trials|weights|cluster|strata|time"
_LARGEST_SMALLEST_COUNT = 5  # a column that never comes near zero is a year, an age or a size
_MOST_FREQUENCY_COLUMNS = 4


def event_columns(table: pd.DataFrame, code: str) -> list[str]:
    """The outcomes of the code's formulas; with none, the counts that the code names."""
    possible = [name for name in named(table, code) if holds_events(table[name])]
    frequencies = [name for name in possible if _are_frequencies(table, name, code)]
    modelled = {*re.findall(r"(\w+)`?\s*~", code), *re.findall(r"""event=["'](\w+)""", code)}
    unmodelled = [name for name in predictors(table, code) if name in possible]
    return (
        frequencies
        or [name for name in possible if name in modelled]
        or [name for name in unmodelled if _look_like_counts(table[name], code)]
    )


def predictors(table: pd.DataFrame, code: str) -> list[str]:
    """The columns that the code names, other than exposures, weights, clusters and the like."""
    return [name for name in named(table, code) if name not in _in_role(_ROLES, code)]


def named(table: pd.DataFrame, code: str) -> list[str]:
    return [name for name in table if re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", code)]


def _in_role(role: str, code: str) -> set[str]:
    as_option = re.findall(rf"""\b(?:{role})["']?\s*[=:]\s*["']([^"']+)""", code)
    as_offset = re.findall(r"offset\((?:[\w.]*log\()?(\w+)", code) if "exposure" in role else []
    return {*as_option, *as_offset}


def _are_frequencies(table: pd.DataFrame, name: str, code: str) -> bool:
    """In a frequency table the outcome labels the rows, and it is the people who are thinned."""
    return (
        name in _in_role("weights", code)
        and table.shape[1] <= _MOST_FREQUENCY_COLUMNS
        and not table.drop(columns=name).duplicated().any()
    )


def _look_like_counts(column: pd.Series, code: str) -> bool:
    if column.dtype.kind not in "iuf" or column.min() > _LARGEST_SMALLEST_COUNT:
        return False
    is_in_a_formula = re.search(rf"""~[^"'\n]*\b{re.escape(str(column.name))}\b""", code)
    is_numbering = column.is_monotonic_increasing and (column.min() > 0 or column.is_unique)
    is_by_design = is_numbering or (column.value_counts().nunique() == 1 and not column.is_unique)
    return not (is_in_a_formula or is_by_design)
