"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd

from coursekit.reading import layout
from coursekit.reading.cells import Cell, Clues
from coursekit.reading.options import Options

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(path: Path, options: Options) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with CalamineWorkbook.from_filelike(_repacked(path)) as book:
        titles = [tab.name for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None:
            titles = [options.choose("sheet", titles)]
        sheets = {title: _cells(book, title, path) for title in titles}
    titles = [title for title in sheets if not _is_notes(sheets[title])]
    cells = sheets[options.choose("sheet", titles or [t for t in sheets if sheets[t]])]
    head = cells[: options.rows[1]] if options.rows else cells
    head = head[: layout.HEAD + (options.header or 0)]
    header = layout.find_header(head, options)
    names = layout.name_columns(head, header, options)
    first, last = layout.data_lines(header, options)
    grid = pd.DataFrame(cells[first - 1 : last], dtype=object)
    grid.index += first
    return layout.extract(grid, names, options, Clues())


def _repacked(path: Path) -> io.BytesIO:
    """calamine refuses a zip with the mismatched time stamps that cloud drives leave."""
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        return io.BytesIO(content)
    with ZipFile(path) as saved, ZipFile(repacked := io.BytesIO(), "w") as fresh:
        for member in dict.fromkeys(saved.namelist()):
            fresh.writestr(member, saved.read(member))
    return io.BytesIO(repacked.getvalue())


def _cells(book: Any, title: str, path: Path) -> list[list[Cell]]:
    is_ods = path.suffix.lower() == ".ods"
    # Older releases, such as conda-forge's, load merged cells without being asked.
    must_ask = "load_merged_cells" in signature(book.get_sheet_by_name).parameters
    sheet = book.get_sheet_by_name(title, **{"load_merged_cells": not is_ods} if must_ask else {})
    cells = sheet.to_python(skip_empty_area=False) if sheet.height else []
    merges = _ods_merges(path, title) if is_ods else sheet.merged_cell_ranges or ()
    # A label merged down several rows belongs to each. A merged count does not.
    for (top, left), (bottom, _) in merges:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(cells[top][left], str):
                row[left] = cells[top][left]
    return cells


def _ods_merges(path: Path, title: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The top and bottom of each merged cell, which calamine gives for Excel's formats only."""
    with ZipFile(path) as package:
        tables = ElementTree.fromstring(package.read("content.xml")).iter(f"{_ODF}table")
    top = 0
    for row in next(t for t in tables if t.get(f"{_ODF}name") == title).iter(f"{_ODF}table-row"):
        left = 0
        for cell in row:
            yield (top, left), (top + int(cell.get(f"{_ODF}number-rows-spanned", 1)) - 1, left)
            left += int(cell.get(f"{_ODF}number-columns-repeated", 1))
        top += int(row.get(f"{_ODF}number-rows-repeated", 1))


def _is_notes(cells: list[list[Cell]]) -> bool:
    """A single column of sentences is a sheet of notes."""
    rows = ([cell for cell in row if cell != ""] for row in cells)
    return all(len(row) == 1 and isinstance(row[0], str) for row in rows if row)
