"""The descriptive table that opens a paper."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from coursekit.design.columns import other_columns, read_column, select
from coursekit.design.design import require_frame
from coursekit.design.weights import read_weights
from coursekit.errors import InputError
from coursekit.tables.column_summaries import MOST_LEVELS, Group, shown_categories, summarise
from coursekit.tables.labels import Labels, Naming
from coursekit.tables.numbers import checked_digits, fixed
from coursekit.tables.table import INDENT, Table


def describe(
    data: pd.DataFrame,
    columns: Sequence[str] | None = None,
    *,
    by: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    labels: Labels | None = None,
    digits: int | None = None,
) -> Table:
    """Counts of categories, and means and medians of numbers, overall and `by` group.

    `weight_kind` is "frequency" or "survey", as in `fit`. Survey weights change the percentages,
    means and quartiles, but not the numbers of people. `labels` is as in `model.table`, and
    `digits` is the number of decimals in means, SDs and quartiles.

    >>> table = ck.describe(ck.load("phd_articles"), ["articles"], by="sex")
    >>> table.data.query("statistic == 'mean'").value.round(2).tolist()
    [1.69, 1.88, 1.47]
    """
    require_frame(data, "data")
    for argument, given in {"by": by, "weights": weights}.items():
        if not isinstance(given, str | None):
            raise InputError(f"{argument}= takes the name of one column, in quotes.")
    names = other_columns(data, [by, weights]) if columns is None else _column_names(columns)
    used = names if by is None else [*names, by]
    naming, digits = Naming(labels, used), checked_digits(digits)
    known = {**data.attrs.get("labels", {}), **naming.given.names}
    label = {name: str(known.get(name, name)) for name in used}
    everyone, notes = _everyone(data, weights, weight_kind, used)
    groups = {"All": everyone}
    if by is not None:
        split = shown_categories(read_column(select(data, by), "category"))
        if len(split.levels) > MOST_LEVELS:
            raise InputError(
                f"{by!r} has {len(split.levels):,} different values, and a table shows at most "
                f"{MOST_LEVELS} groups. Group its values, or choose another column for by=."
            )
        for code, level in enumerate(naming.levels(by, split.levels)):
            groups[f"{label[by]}: {level}"] = everyone.among(split.codes == code)
        if ungrouped := everyone.among(split.codes < 0).size:
            notes.append(f'"All" includes {ungrouped:,.0f} with no value for {label[by]}.')

    rows = [["Number", *(fixed(group.size, 0) for group in groups.values())]]
    records = []
    for name in names:
        by_group, column_notes = summarise(
            select(data, name), groups.values(), partial(naming.levels, name), digits
        )
        notes += column_notes
        rows.append([label[name], *[""] * len(groups)])
        for cells in zip(*by_group, strict=True):
            rows.append([INDENT + cells[0].label, *(cell.text for cell in cells)])
        records += [
            (name, group, statistic, value)
            for group, group_cells in zip(groups, by_group, strict=True)
            for cell in group_cells
            for statistic, value in cell.numbers.items()
        ]
    numbers = pd.DataFrame(records, columns=["column", "group", "statistic", "value"])
    return Table("Description of the data", ["", *groups], rows, notes, numbers)


def _column_names(columns: object) -> list[str]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    names = list(columns)
    if not all(isinstance(name, str) for name in names):
        raise InputError('columns= takes the names of columns, in quotes: ["age", "sex"].')
    return [str(name) for name in names]


def _everyone(
    data: pd.DataFrame, name: str | None, kind: str | None, columns: list[str]
) -> tuple[Group, list[str]]:
    """All the rows that count, and the notes that say how they are counted."""
    given, kind = read_weights(data, name, kind, columns)
    notes = ["Categories: number (% of those with a value). Q1 and Q3 are the quartiles."]
    if lacking := np.isnan(given).sum():
        notes.append(f"Rows left out for lack of {name}: {lacking:,}.")
    weights = np.nan_to_num(given)
    if kind == "frequency":
        return Group(people=weights, weights=weights, is_survey=False), notes
    notes.append(
        f"Percentages, means, SDs and quartiles use the survey weights in {name}. "
        "Numbers of people are not weighted."
    )
    if unweighted := (given == 0).sum():
        notes.append(f"Rows left out for a weight of zero: {unweighted:,}.")
    return Group(people=(weights > 0).astype(float), weights=weights, is_survey=True), notes
