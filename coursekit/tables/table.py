"""A finished table, written as HTML, plain text, Markdown, LaTeX or CSV."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from coursekit.errors import listing
from coursekit.writing import write_file

INDENT = "\u2003"  # starts the first cell of a row that belongs under the row above
_TEXT_WIDTH = 100
_LATEX_WIDTH = 70  # characters of a table that fit across an article's page
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " omicron pi rho varsigma sigma tau upsilon phi chi psi omega"
# Characters that pdflatex knows only as maths.
LATEX_MATHS = {
    **{chr(ord("α") + i): rf"\{name} " for i, name in enumerate(_GREEK.split()) if i != 14},
    **{digit: f"{{}}_{i}" for i, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"{{}}^{i}" for i, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    "−": "-",
    "×": r"\times ",
    "≥": r"\geq ",
    "≤": r"\leq ",
    "≠": r"\neq ",
    "≈": r"\approx ",
    "∞": r"\infty ",
    "√": r"\surd ",
    "Δ": r"\Delta ",
    "Σ": r"\Sigma ",
    "Ω": r"\Omega ",
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    **{character: f"${maths.strip()}$" for character, maths in LATEX_MATHS.items()},
    INDENT: r"\quad{}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table for reading. The unrounded numbers are in `data`, a pandas object.

    `table["p_value"]` and `table.p_value` are short for `table.data["p_value"]`.
    For anything else that pandas offers, go through `data`.
    A row of one cell is a heading.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    data: Any = field(default_factory=pd.DataFrame)
    text_columns: int = 1

    def __getitem__(self, key: Any) -> Any:
        return self.data[key]

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Any:
        return iter(self.data)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "data":
            raise AttributeError(name)
        columns = self.data.keys()  # or a Series' entries
        if name in columns:
            return self.data[name]
        if name.startswith("to_"):
            advice = (
                "Save it with to_csv, to_html, to_latex or to_markdown. The unrounded numbers are "
                "in `.data`, a pandas object, whose own exports replace a file without asking."
            )
        elif hasattr(self.data, name):
            advice = f"Its numbers are in `.data`, a pandas object: write `.data.{name}`."
        else:
            advice = f"Its numbers are in `.data`, which has {listing(map(repr, columns))}."
        raise AttributeError(f"This table has no {name!r}. {advice}")

    def __repr__(self) -> str:
        grid = [[cell.replace(INDENT, "  ") for cell in row] for row in self._grid()]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if side == "left" else cell.rjust(width)
                for cell, width, side in zip(row, widths, self._sides(), strict=True)
            ).rstrip()
            for row in grid
        ]
        rule = "-" * max(map(len, lines))
        notes = [textwrap.fill(note, _TEXT_WIDTH) for note in self.notes]
        return "\n".join([self.title, rule, lines[0], rule, *lines[1:], rule, *notes])

    def _repr_html_(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            if len(row) == 1:
                opening = f'<th colspan="{len(self.header)}" style="text-align:left">'
                return f"<tr>{opening}{_html(row[0])}</th></tr>"
            cells = (
                f'<{tag} style="text-align:{side}">{_html(cell)}</{tag}>'
                for cell, side in zip(row, self._sides(), strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        # No colour is set, so the theme's own apply. The classes keep MathJax off "$5-$10".
        return "\n".join(
            [
                '<div class="tex2jax_ignore mathjax_ignore">',
                f'<p style="margin:0.4em 0"><strong>{_html(self.title)}</strong></p>',
                '<table style="margin:0 0 0.5em 0;font-size:1em;table-layout:auto">',
                f"<thead>{line(self.header, 'th')}</thead>",
                "<tbody>",
                *(line(row, "td") for row in self.rows),
                "</tbody></table>",
                *(f'<p style="margin:0.2em 0;max-width:52em">{_html(n)}</p>' for n in self.notes),
                "</div>",
            ]
        )

    def to_html(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as HTML, also saved to `path` if one is given."""
        return exported('<meta charset="utf-8">\n' + self._repr_html_(), path, overwrite)

    def to_markdown(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as Markdown, also saved to `path` if one is given."""
        header, *rows = ([_markdown(cell) for cell in row] for row in self._grid())
        rule = [":--" if side == "left" else "--:" for side in self._sides()]
        body = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        blocks = [f"**{_markdown(self.title)}**", body, *map(_markdown, self.notes)]
        return exported("\n\n".join(blocks) + "\n", path, overwrite)

    def to_latex(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as LaTeX that needs no package, also saved to `path` if one is given."""
        sides, count = [side[0] for side in self._sides()], len(self.header)
        full_rows = [self.header, *(row for row in self.rows if len(row) == count)]
        widths = [max(map(len, column)) + 2 for column in zip(*full_rows, strict=True)]
        columns, starts = "".join(sides), [""] * count
        if is_wide := sum(widths) > _LATEX_WIDTH:  # share out the page, and let cells wrap
            shares = (width / sum(widths) for width in widths)
            columns = "".join(rf"p{{\dimexpr{s:.3f}\linewidth-2\tabcolsep}}" for s in shares)
            starts = [r"\raggedright " if side == "l" else r"\raggedleft " for side in sides]

        def line(row: Sequence[str]) -> str:
            if len(row) < count:
                return rf"\multicolumn{{{count}}}{{l}}{{{latex_text(row[0])}}} \\"
            cells = (a + latex_text(b) for a, b in zip(starts, self._padded(row), strict=True))
            return " & ".join(cells) + (r" \tabularnewline" if is_wide else r" \\")

        header, *rows = map(line, [self.header, *self.rows])
        lines = [
            r"\begin{table}[ht]",
            r"\centering" + r"\footnotesize\setlength{\tabcolsep}{3pt}" * is_wide,
            rf"\caption{{{latex_text(self.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *[r"\hline", header, r"\hline", *rows, r"\hline"],
            r"\end{tabular}",
            r"\par\smallskip\raggedright\footnotesize",
            *(latex_text(note) + r"\par" for note in self.notes),
            r"\end{table}",
        ]
        return exported("\n".join(lines) + "\n", path, overwrite)

    def to_csv(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The title, the table as shown and its notes, as CSV; also saved to `path` if given."""
        title, *notes = (self._padded([line]) for line in [self.title, *self.notes])
        rows = [title, *self._grid(), *notes]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_spreadsheet, row) for row in rows)
        # Excel reads UTF-8 only after a byte-order mark.
        return exported(text.getvalue(), path, overwrite, encoding="utf-8-sig")

    def _padded(self, row: Sequence[str]) -> list[str]:
        cells = [re.sub(r"[\r\n\t]+", " ", cell) for cell in row]
        return cells + [""] * (len(self.header) - len(row))

    def _grid(self) -> list[list[str]]:
        return [self._padded(row) for row in [self.header, *self.rows]]

    def _sides(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.header))]


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _html(text: str) -> str:
    return html.escape(text, quote=False)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", _html(text))


def _spreadsheet(cell: str) -> str:
    """Stop a spreadsheet from running a label as a formula."""
    cell = cell.lstrip()
    if re.fullmatch(r"[-−]?[\d.,]+(e[−+]\d+)?", cell):
        return cell.replace("−", "-")
    return "'" + cell if cell.startswith(tuple("=+-@")) else cell


class _SavedText(str):
    """An export that went to a file, and so need not fill the screen."""

    def __repr__(self) -> str:
        return f"<the {len(self):,} characters that were saved>"

    def _ipython_display_(self) -> None:
        pass


def exported(text: str, path: str | Path | None, overwrite: bool, encoding: str = "utf-8") -> str:
    """What every export returns. Given a path, it saves the text there and says so."""
    if path is None:
        return text
    advice = "Choose another name, or pass overwrite=True to replace it."
    saved = write_file(path, text.encode(encoding), overwrite=overwrite, advice=advice)
    print(f"Saved to {saved}")
    return _SavedText(text)
