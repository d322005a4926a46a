"""Excel and OpenDocument workbooks."""

from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from coursekit.errors import InputError, listing, require_choice
from coursekit.reading import layout
from coursekit.reading.cells import Clues
from coursekit.reading.options import Options


def read_workbook(path: Path, options: Options) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        # Older releases, such as conda-forge's, load merged cells without being asked.
        must_ask = "load_merged_cells" in signature(book.get_sheet_by_name).parameters
        merges = {"load_merged_cells": path.suffix.lower() != ".ods"} if must_ask else {}
        if options.sheet is not None:
            require_choice("sheet", options.sheet, book.sheet_names)
        titles = book.sheet_names if options.sheet is None else [options.sheet]
        sheets = {title: _cells(book.get_sheet_by_name(title, **merges)) for title in titles}
    cells = _only_table(sheets)
    head = cells[: options.rows[1]] if options.rows else cells
    head = head[: layout.HEAD + (options.header or 0)]
    header = layout.find_header(head, options)
    names = layout.name_columns(head, header, options)
    first, last = layout.data_lines(header, options)
    grid = pd.DataFrame(cells[first - 1 : last], dtype=object)
    grid.index += first
    return layout.extract(grid, names, options, Clues())


def _cells(sheet: Any) -> list[list[Any]]:
    cells = sheet.to_python(skip_empty_area=False) if sheet.height else []
    # A label merged down several rows belongs to each. A merged count does not.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(cells[top][left], str):
                row[left] = cells[top][left]
    return cells


def _only_table(sheets: dict[str, list[list[Any]]]) -> list[list[Any]]:
    """The one sheet with data. A single column of sentences is a sheet of notes."""

    def is_notes(cells: list[list[Any]]) -> bool:
        rows = ([cell for cell in row if cell != ""] for row in cells)
        return all(len(row) == 1 and isinstance(row[0], str) for row in rows if row)

    titles = [title for title, cells in sheets.items() if not is_notes(cells)]
    titles = titles or [title for title, cells in sheets.items() if cells]
    if len(titles) > 1:
        raise InputError(
            f"The workbook has data on the sheets {listing(map(repr, titles))}. "
            f"Choose one, as in sheet={titles[0]!r}."
        )
    return sheets[titles[0]] if titles else []
