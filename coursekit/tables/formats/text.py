"""A table as plain text, HTML, Markdown or CSV."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Sequence

from coursekit.tables.formats.layout import INDENT, Layout

_TEXT_WIDTH = 100


def as_text(table: Layout) -> str:
    grid = [[cell.replace(INDENT, "  ") for cell in row] for row in table.grid()]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if side == "left" else cell.rjust(width)
            for cell, width, side in zip(row, widths, table.sides(), strict=True)
        ).rstrip()
        for row in grid
    ]
    rule = "-" * max(map(len, lines))
    notes = [textwrap.fill(note, _TEXT_WIDTH) for note in table.notes]
    return "\n".join([table.title, rule, lines[0], rule, *lines[1:], rule, *notes])


def as_html(table: Layout) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        if len(row) == 1:
            opening = f'<th colspan="{len(table.header)}" style="text-align:left">'
            return f"<tr>{opening}{_html(row[0])}</th></tr>"
        cells = (
            f'<{tag} style="text-align:{side}">{_html(cell)}</{tag}>'
            for cell, side in zip(row, table.sides(), strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    # No colour is set, so the theme's own apply. The classes keep MathJax off "$5-$10".
    return "\n".join(
        [
            '<div class="tex2jax_ignore mathjax_ignore">',
            f'<p style="margin:0.4em 0"><strong>{_html(table.title)}</strong></p>',
            '<table style="margin:0 0 0.5em 0;font-size:1em;table-layout:auto">',
            f"<thead>{line(table.header, 'th')}</thead>",
            "<tbody>",
            *(line(row, "td") for row in table.rows),
            "</tbody></table>",
            *(f'<p style="margin:0.2em 0;max-width:52em">{_html(n)}</p>' for n in table.notes),
            "</div>",
        ]
    )


def as_markdown(table: Layout) -> str:
    header, *rows = ([_markdown(cell) for cell in row] for row in table.grid())
    rule = [":--" if side == "left" else "--:" for side in table.sides()]
    body = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
    blocks = [f"**{_markdown(table.title)}**", body, *map(_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def as_csv(table: Layout) -> str:
    title, *notes = (table.padded([line]) for line in [table.title, *table.notes])
    rows = [title, *table.grid(), *notes]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def _html(text: str) -> str:
    return html.escape(text, quote=False)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", _html(text))


def spreadsheet_cell(cell: str) -> str:
    """Stop a spreadsheet from running a label as a formula."""
    cell = cell.lstrip()
    if re.fullmatch(r"[-−]?[\d.,]+(e[−+]\d+)?", cell):
        return cell.replace("−", "-")
    return "'" + cell if cell.startswith(tuple("=+-@")) else cell
