"""Word and Excel files, read back."""

import io
import zipfile

import docx
import openpyxl
import pytest
from docx.enum.section import WD_ORIENT

import coursekit as ck
from coursekit.tables.table import INDENT, Table

TEXTS = ["=1+1", "+SUM(A1)", "@x", "#N/A", "007", "1-2", "12", "<b>&amp;", "θ ≥ 中"]
EXPORTS = [("to_docx", "t.docx"), ("to_excel", "t.xlsx")]
TABLE = Table(
    "=Title",
    ["Term", "2020", "95% CI"],
    [
        ["Count part"],
        [INDENT + "yes", "−1,234.50", "0.10 to 0.20"],
        ["id", "007", "<0.001"],
        ["bell\x07", "12345678901234567", "5"],
    ],
    ["=A note.", "Another."],
)


def test_word_has_the_title_the_table_and_the_notes(tmp_path):
    TABLE.to_docx(tmp_path / "t.docx")
    document = docx.Document(tmp_path / "t.docx")
    assert [p.text for p in document.paragraphs] == ["=Title", "=A note.", "Another."]
    (table,) = document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["Term", "2020", "95% CI"],
        ["Count part"] * 3,  # one merged cell
        ["yes", "−1,234.50", "0.10 to 0.20"],
        ["id", "007", "<0.001"],
        ["bell ", "12345678901234567", "5"],
    ]
    assert table.cell(2, 0).paragraphs[0].paragraph_format.left_indent > 0
    assert document.core_properties.author == ""
    assert document.sections[0].orientation == WD_ORIENT.PORTRAIT


def test_a_wide_table_turns_the_page_and_stays_on_it(tmp_path):
    Table("Wide", ["Model"] * 9, [["1.23 (1.01 to 1.45)"] * 9]).to_docx(tmp_path / "t.docx")
    document = docx.Document(tmp_path / "t.docx")
    page = document.sections[0]
    assert page.orientation == WD_ORIENT.LANDSCAPE
    assert sum(c.width for c in document.tables[0].columns) < page.page_width - page.left_margin


def test_excel_has_numbers_as_shown_and_all_else_as_text(tmp_path):
    TABLE.to_excel(tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx", data_only=True).active
    assert [[value or "" for value in row] for row in sheet.values] == [
        ["=Title", "", ""],
        ["Term", "2020", "95% CI"],
        ["Count part", "", ""],
        ["yes", -1234.5, "0.10 to 0.20"],
        ["id", "007", "<0.001"],
        ["bell ", "12345678901234567", 5],
        ["=A note.", "", ""],
        ["Another.", "", ""],
    ]
    assert sheet["B4"].number_format == "#,##0.00"


def test_labels_stay_text(tmp_path):
    table = Table("Labels", ["Label", "n"], [[text, "1"] for text in TEXTS])
    table.to_excel(tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"][2:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in TEXTS]
    table.to_docx(tmp_path / "t.docx")
    cells = docx.Document(tmp_path / "t.docx").tables[0].column_cells(0)[1:]
    assert [cell.text for cell in cells] == TEXTS


@pytest.mark.parametrize(("export", "name"), EXPORTS)
def test_saving_again_is_harmless_and_nothing_else_is_replaced(export, name, tmp_path, capsys):
    path = tmp_path / name
    getattr(TABLE, export)(path)
    assert capsys.readouterr().out == f"Saved to {path}\n"
    first = path.read_bytes()
    with zipfile.ZipFile(path) as archive:  # no clock, so that a later run gives the same bytes
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        assert b"modified" not in archive.read("docProps/core.xml")
    getattr(TABLE, export)(path)
    empty = Table("Empty", ["a"], [])
    with pytest.raises(ck.InputError, match="overwrite=True"):
        getattr(empty, export)(path)
    assert path.read_bytes() == first
    getattr(empty, export)(path, overwrite=True)
    assert path.read_bytes() != first


@pytest.mark.parametrize(("export", "name"), EXPORTS)
def test_a_name_that_the_program_would_not_open_is_refused(export, name, tmp_path):
    for path in (tmp_path / "t.csv", tmp_path / "t", io.BytesIO()):
        with pytest.raises(ck.InputError, match=f"ends in {name[1:]}"):
            getattr(TABLE, export)(path)
    assert list(tmp_path.iterdir()) == []
