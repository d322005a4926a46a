"""Find the table in a grid of cells: its headings, and what stands above and below it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from coursekit.errors import InputError, plural
from coursekit.reading.cells import (
    MARKERS,
    Cell,
    Clues,
    interpret,
    is_number,
    is_text,
    spelling,
    tidy,
)
from coursekit.reading.options import Options

HEAD = 200  # lines that are searched for the headings
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b.{0,20}|.{0,30} total|sum|mean|average|all", re.I)


def find_header(head: Sequence[Sequence[Cell]], options: Options) -> int:
    """The first line with a heading over every column in use, row names aside."""
    filled = [{i for i, cell in enumerate(row) if tidy(cell) != ""} for row in head]
    if not any(filled):
        raise InputError("The file is empty.")
    if options.header is not None:
        if options.header > len(head):
            raise InputError(f"header={options.header} is past the last line, {len(head)}.")
        return options.header
    widest = max(map(len, filled))
    for line, here in enumerate(filled, 1):
        used = sorted(set().union(*filled[line - 1 :]))
        if here and here >= set(used[1:]):
            break
        if len(here) > max(2, widest / 2):
            raise InputError(
                f"Line {line} has no heading for column {min(set(used[1:]) - here) + 1}, which "
                f"holds a value further down. If the headings are on this line, add header={line}; "
                "if not, give their line."
            )
    numbers = [cell for cell in map(tidy, head[line - 1]) if is_number(cell)]
    if numbers:
        raise InputError(
            f"Line {line} has the number {spelling(numbers[0])} where a heading should be. Give "
            f"the line of the headings, as in header={line}, or header=0 and names=[...] if there "
            "are none. For one column with decimal commas, add separator=';'."
        )
    return line


def data_lines(header: int, options: Options) -> tuple[int, int | None]:
    first, last = options.rows or (header + 1, None)
    if first <= header:
        raise InputError(f"rows={options.rows} must start below the headings, on line {header}.")
    return first, last


def name_columns(head: Sequence[Sequence[Cell]], header: int, options: Options) -> list[str]:
    """One name for each position in the grid, empty where there is no heading."""
    found = [" ".join(spelling(tidy(c)).split()) for c in head[header - 1]] if header else []
    table = head[max(header - 1, 0) :]
    width = max(map(len, table))
    if options.names:
        used = sorted({i for row in table for i, cell in enumerate(row) if cell != ""})
        if len(options.names) != len(used):
            raise InputError(
                f"names= must name {plural(len(used), 'column')}, not {len(options.names)}."
            )
        given = dict(zip(used, options.names, strict=True))
        found = [given.get(i, "") for i in range(width)]
    for name, times in Counter(filter(None, found)).items():
        if times > 1:
            raise InputError(
                f"Line {header} has the heading {name!r} {times} times. Name every column with "
                f"names=[...], or add header={header + 1} if the headings are on the next line."
            )
    return found + [""] * (width - len(found))


def extract(grid: pd.DataFrame, names: list[str], options: Options, clues: Clues) -> pd.DataFrame:
    """The typed table from the cells below the headings, which are indexed by line."""
    blank = grid[grid.select_dtypes("number").isna().all(axis=1)]
    for position in grid:
        blank = blank.loc[[not _is_filled(cell) for cell in blank[position]]]
    if len(blank) == len(grid):
        raise InputError("The file has no rows of data below its headings.")
    grid = grid.drop(blank.index) if len(blank) else grid
    kept = [i for i in grid if names[i] or any(map(_is_filled, grid[i]))]
    table = grid[kept].set_axis([names[i] or f"column_{i + 1}" for i in kept], axis=1)
    if table.columns.has_duplicates:
        raise InputError("A column has no heading. Name every column with names=[...].")
    options.require_columns(table.columns.tolist())
    if options.rows is None:
        _refuse_units(table)
        _refuse_footnotes(table)
    data = interpret(table[options.columns] if options.columns else table, options, clues)
    if options.rows is None:
        _refuse_totals(table, data)
    return data


def _is_filled(cell: Cell) -> bool:
    return not pd.isna(cell) and tidy(cell) != ""


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and tidy(cell) not in MARKERS and not is_number(tidy(cell))


def _stray(table: pd.DataFrame, position: int, cell: Cell, what: str, rest: pd.Index) -> InputError:
    lines = table.index
    return InputError(
        f"Line {lines[position]}, with {spelling(cell)!r}, looks like {what}. Add "
        f"rows=({rest[0]}, {rest[-1]}) to leave it out, "
        f"or rows=({lines[0]}, {lines[-1]}) to keep it."
    )


def _refuse_units(table: pd.DataFrame) -> None:
    first, *below = table.head(20).to_numpy(dtype=object).tolist()
    over_numbers = []
    for cell, *others in zip(first, *below, strict=True):
        others = [tidy(c) for c in others if _is_filled(c)]
        if _is_filled(cell) and 2 * sum(map(is_number, others)) > len(others):
            over_numbers.append(cell)
    if over_numbers and all(map(_is_word, over_numbers)):
        error = _stray(table, 0, over_numbers[0], "units or more headings", table.index[1:])
        raise InputError(f"{error} If it holds the headings, add header={table.index[0]}.")


def _refuse_footnotes(table: pd.DataFrame) -> None:
    def is_note(position: int) -> bool:
        first, *others = table.iloc[position]
        alone = bool(others) and _is_word(first) and not any(map(_is_filled, others))
        return alone and (table.iloc[:, 0] == first).sum() == 1

    end = len(table)
    while end > 1 and is_note(end - 1):
        end -= 1
    if end < len(table):
        rest = table.index[:end]
        if end > 1 and _total_label(table.iloc[end - 1]):
            end, rest = end - 1, rest[:-1]
        cell = next(filter(_is_filled, table.iloc[end]))
        raise _stray(table, end, cell, "the start of notes under the table", rest)


def _total_label(row: pd.Series) -> str | None:
    return next((c for c in row if isinstance(c, str) and _TOTAL.fullmatch(str(tidy(c)))), None)


def _refuse_totals(table: pd.DataFrame, data: pd.DataFrame) -> None:
    if len(table) < 3:
        return
    numbers = [data[name].to_numpy() for name in data.select_dtypes("number")]

    def adds_up(column: np.ndarray, rows: np.ndarray) -> bool:
        parts = np.nan_to_num(column[~rows])
        return bool(np.count_nonzero(parts) > 2 and np.isclose(column[rows].sum(), parts.sum()))

    for position, rest in (-1, table.index[:-1]), (0, table.index[1:]):
        row, here = table.iloc[position], table.index == table.index[position]
        label = _total_label(row)
        is_labelled = label and (table[row.index[row == label][0]] == label).sum() == 1
        sums = [c for c in numbers if not np.isnan(c[position])]
        is_sum = bool(sums) and all(adds_up(c, here) for c in sums)
        # One count can equal the sum of the others by chance.
        if is_labelled or (is_sum and (len(sums) > 1 or not all(map(_is_filled, row)))):
            raise _stray(table, position, label or next(filter(_is_filled, row)), "a total", rest)
    for name in [name for name in data if is_text(data[name])]:
        labels = [w for w in data[name].head(5000).dropna().unique() if _TOTAL.fullmatch(w)]
        if labels and any(adds_up(c, data[name].isin(labels).to_numpy()) for c in numbers):
            raise InputError(
                f"Line {data[name].eq(labels[0]).idxmax()}, with {labels[0]!r}, looks like a "
                "subtotal. Delete such rows, or keep them with "
                f"rows=({table.index[0]}, {table.index[-1]}) and filter them out afterwards."
            )
