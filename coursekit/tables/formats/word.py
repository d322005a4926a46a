"""A table as a Word document, ruled as journals rule them."""

import io
from collections.abc import Sequence

import docx
import numpy as np
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Length, Pt
from docx.table import _Cell, _Row

from coursekit.tables.formats.layout import INDENT, Layout
from coursekit.tables.formats.office import fit_for_xml, undated

# In points, for type of 10 points.
_A4, _PAGE_MARGIN = (595, 842), 64
_WIDEST_CELL, _CELL_MARGINS = 220, 12
_BOLD = 1.15  # times as wide
_TIGHTEST = 0.85  # of the guessed widths, which is about what Times takes
_SIDES = {"left": WD_ALIGN_PARAGRAPH.LEFT, "right": WD_ALIGN_PARAGRAPH.RIGHT}


def as_docx(layout: Layout) -> bytes:
    layout = fit_for_xml(layout)
    document = docx.Document()
    widths = _fit_to_page(document, layout)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    spacing = normal.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(2), Pt(2), 1
    note_style = document.styles.add_style("Table Note", WD_STYLE_TYPE.PARAGRAPH)
    note_style.base_style, note_style.font.size = normal, Pt(9)

    title = document.add_paragraph()
    title.add_run(layout.title).bold = True
    title.paragraph_format.keep_with_next, title.paragraph_format.space_after = True, Pt(6)
    table = document.add_table(0, len(layout.header))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    header = last = table.add_row()
    _fill(header, layout.header, layout, is_bold=True)
    header._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on each page
    for row in layout.rows:
        last = table.add_row()
        _fill(last, row, layout, is_bold=layout.is_heading(row))
    _rule(header, ["top", "bottom"])
    if layout.rows:
        _rule(last, ["bottom"])
    for note in layout.notes:
        document.add_paragraph(note, note_style)
    archive = io.BytesIO()
    document.save(archive)
    return undated(archive)


def _fit_to_page(document: Document, layout: Layout) -> list[Length]:
    """The columns' widths. The page is turned on its side if they need that."""
    body = [layout.padded(row) for row in layout.rows if not layout.is_heading(row)]
    least, wanted = np.zeros((2, len(layout.header)))
    for place, (heading, *cells) in enumerate(zip(layout.header, *body, strict=True)):
        # A cell may wrap between words, and the header is expected to.
        least[place] = max(_BOLD * _widest(heading.split()), _widest(" ".join(cells).split()))
        wanted[place] = max(least[place], min(_widest(cells), _WIDEST_CELL))
    least, wanted = least + _CELL_MARGINS, wanted + _CELL_MARGINS

    page = document.sections[0]
    page.left_margin = page.right_margin = Pt(_PAGE_MARGIN)
    across, down = _A4
    if max(least.sum(), _TIGHTEST * wanted.sum()) > across - 2 * _PAGE_MARGIN:
        page.orientation, across, down = WD_ORIENT.LANDSCAPE, down, across
    page.page_width, page.page_height = Pt(across), Pt(down)
    room = across - 2 * _PAGE_MARGIN
    share = np.interp(room, [least.sum(), wanted.sum()], [0, 1])
    widths = least + share * (wanted - least)
    return [Pt(width) for width in widths * room / widths.sum()]


def _widest(texts: Sequence[str]) -> float:
    """A generous guess, since a machine without the font puts a wider one in its place."""
    return max((sum(3.3 if c in " .,:()il" else 6.4 for c in text) for text in texts), default=0)


def _fill(row: _Row, texts: Sequence[str], layout: Layout, is_bold: bool) -> None:
    cells: Sequence[_Cell] = row.cells
    if layout.is_heading(texts):
        cells = [cells[0].merge(cells[-1])]
    for cell, text, side in zip(cells, layout.padded(texts), layout.sides(), strict=False):
        paragraph, words = cell.paragraphs[0], text.lstrip(INDENT)
        run = paragraph.add_run(words)
        paragraph.alignment = _SIDES[side]
        if words != text:
            paragraph.paragraph_format.left_indent = Pt(10 * (len(text) - len(words)))
        if is_bold:
            run.bold = paragraph.paragraph_format.keep_with_next = True


def _rule(row: _Row, edges: list[str]) -> None:
    """python-docx has no call for borders."""
    line = {qn("w:val"): "single", qn("w:sz"): "6"}
    for cell in dict.fromkeys(row.cells):
        borders = OxmlElement("w:tcBorders")
        borders.extend(OxmlElement(f"w:{edge}", line) for edge in edges)
        cell._tc.get_or_add_tcPr().append(borders)
