"""A table as an Excel workbook, in which no text can run as a formula."""

import io
import re
import textwrap

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from coursekit.tables.formats.layout import INDENT, Layout
from coursekit.tables.formats.office import fit_for_xml, undated

# A number as the tables print one. A code such as 007 is not.
_NUMBER = re.compile(r"[-−]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.(?P<decimals>[0-9]+))?")
_MOST_DIGITS = 15  # that Excel keeps
_WIDEST_COLUMN, _NARROWEST_TABLE = 60, 50  # characters
_LINE_HEIGHT = 15  # points
_RULE = Side(style="thin")
_BOLD = Font(name="Calibri", size=11, bold=True)


def as_xlsx(layout: Layout) -> bytes:
    layout = fit_for_xml(layout)
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Table"
    widths = [min(width, _WIDEST_COLUMN) + 3 for width in layout.widths()]
    widths[0] += max(_NARROWEST_TABLE - sum(widths), 0)  # room for the notes
    for place, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(place)].width = width

    _across(sheet, 1, layout.title, widths).font = _BOLD
    for cell in _row(sheet, 2, layout.padded(layout.header), layout.sides(), has_numbers=False):
        cell.font, cell.border = _BOLD, Border(top=_RULE, bottom=_RULE)
    for line, row in enumerate(layout.rows, 3):
        if layout.is_heading(row):
            _across(sheet, line, row[0], widths).font = _BOLD
        else:
            _row(sheet, line, layout.padded(row), layout.sides(), has_numbers=True)
    end = 2 + len(layout.rows)
    if layout.rows:
        for cell in sheet[end]:
            cell.border = Border(bottom=_RULE)
    for line, note in enumerate(layout.notes, end + 1):
        _across(sheet, line, note, widths)

    sheet.freeze_panes = "A3"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.fitToHeight = 0  # one page wide, and as long as it takes
    archive = io.BytesIO()
    workbook.save(archive)
    return undated(archive)


def _row(
    sheet: Worksheet, line: int, texts: list[str], sides: list[str], has_numbers: bool
) -> list[Cell]:
    cells = []
    for place, (text, side) in enumerate(zip(texts, sides, strict=True), 1):
        cell, words = sheet.cell(line, place), text.lstrip(INDENT)
        number = _NUMBER.fullmatch(words) if has_numbers and side == "right" else None
        if number and sum(map(str.isdigit, words)) <= _MOST_DIGITS:
            cell.value = float(words.replace(",", "").replace("−", "-"))
            decimals = "." + "0" * len(number["decimals"]) if number["decimals"] else ""
            cell.number_format = ("#,##0" if "," in words else "0") + decimals
        elif words:
            _write_text(cell, words)
        cell.alignment = Alignment(
            side, "top", indent=len(text) - len(words), wrap_text=len(words) > _WIDEST_COLUMN
        )
        cells.append(cell)
    return cells


def _across(sheet: Worksheet, line: int, text: str, widths: list[int]) -> Cell:
    """Text over all the columns. Excel does not make a merged cell tall enough by itself."""
    cell = sheet.cell(line, 1)
    _write_text(cell, text)
    cell.alignment = Alignment("left", "top", wrap_text=True)
    sheet.merge_cells(start_row=line, end_row=line, start_column=1, end_column=len(widths))
    lines = len(textwrap.wrap(text, sum(widths))) + text.count("\n")
    sheet.row_dimensions[line].height = _LINE_HEIGHT * max(lines, 1)
    return cell


def _write_text(cell: Cell, text: str) -> None:
    cell.value = text
    cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error
    cell.quotePrefix = True  # and it stays text when someone edits the cell
