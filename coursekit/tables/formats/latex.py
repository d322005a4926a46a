"""A table as LaTeX that needs no package."""

from collections.abc import Sequence

from coursekit.tables.formats.layout import INDENT, Layout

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


def as_latex(table: Layout) -> str:
    sides, count = [side[0] for side in table.sides()], len(table.header)
    widths = [width + 2 for width in table.widths()]
    columns, starts = "".join(sides), [""] * count
    centring, row_end = r"\centering", r" \\"
    if sum(widths) > _LATEX_WIDTH:  # share out the page, and let cells wrap
        centring += r"\footnotesize\setlength{\tabcolsep}{3pt}"
        row_end = r" \tabularnewline"
        shares = (width / sum(widths) for width in widths)
        columns = "".join(rf"p{{\dimexpr{s:.3f}\linewidth-2\tabcolsep}}" for s in shares)
        starts = [r"\raggedright " if side == "l" else r"\raggedleft " for side in sides]

    def line(row: Sequence[str]) -> str:
        if len(row) < count:
            return rf"\multicolumn{{{count}}}{{l}}{{{latex_text(row[0])}}} \\"
        cells = (a + latex_text(b) for a, b in zip(starts, table.padded(row), strict=True))
        return " & ".join(cells) + row_end

    header, *rows = map(line, [table.header, *table.rows])
    lines = [
        r"\begin{table}[ht]",
        centring,
        rf"\caption{{{latex_text(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *[r"\hline", header, r"\hline", *rows, r"\hline"],
        r"\end{tabular}",
        r"\par\smallskip\raggedright\footnotesize",
        *(latex_text(note) + r"\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
