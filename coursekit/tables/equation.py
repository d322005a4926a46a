"""A model's equation, typeset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coursekit.design.coding import Piece
from coursekit.design.sides import exposure_text
from coursekit.result import Result
from coursekit.tables.numbers import significant
from coursekit.tables.table import LATEX_MATHS, exported

_LINE_LENGTH = 64
# Escapes inside \text{} differ between LaTeX and MathJax; in maths mode they agree.
_MATHS = {character: "\\" + character for character in "#$%&_{}"}
_MATHS |= {"\\": r"\backslash ", "^": r"{}^\wedge ", "~": r"{\sim}", "<": "{<}", ">": "{>}"}
_MATHS |= {"|": "|"} | LATEX_MATHS
_SYMBOLS = {"~": r"\sim", "|": r"\mid"} | {c: maths.strip() for c, maths in LATEX_MATHS.items()}


@dataclass(frozen=True)
class Maths:
    """The same thing as plain text and as LaTeX."""

    text: str
    latex: str

    def __add__(self, other: "Maths") -> "Maths":
        return Maths(self.text + other.text, self.latex + other.latex)


@dataclass(frozen=True, repr=False)
class Equation:
    """Shows typeset in a notebook and as text elsewhere."""

    lines: list[tuple[Maths, Maths]]  # aligned where the two halves meet

    def __repr__(self) -> str:
        width = max(len(left.text) for left, _ in self.lines)
        return "\n".join(f"{left.text:>{width}} {right.text}" for left, right in self.lines)

    def to_latex(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """An `aligned` block (amsmath), to go inside any display; also saved to `path` if given."""
        body = " \\\\\n".join(f"{left.latex} &{right.latex}" for left, right in self.lines)
        return exported(f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}", path, overwrite)

    def to_markdown(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The equation between `$$` signs, also saved to `path` if one is given."""
        return exported(f"$$\n{self.to_latex()}\n$$", path, overwrite)

    def _repr_latex_(self) -> str:
        return self.to_markdown()


def equation(model: Result, estimates: bool) -> Equation:
    family, y = model.distribution, _name(model.design.response.text)
    kernel = {"negbin1": "NB1(μ, α)"}.get(model.family, "NB(μ, θ)")
    kernel = kernel if family.kernel.has_alpha else "Poisson(μ)"
    if family.quasi:
        statements = [("E({})", "= μ"), ("Var({})", "= φ μ")]
    else:
        statements = {
            "plain": [("{}", f"~ {kernel}")],
            "truncated": [("{}", f"~ {kernel}, given that it is above 0")],
            "inflated": [("{}", f"= 0 with probability π, otherwise {kernel}")],
            "hurdle": [("P({} > 0)", "= p"), ("{} | {} > 0", f"~ {kernel}, truncated at 0")],
        }[family.zeros]
    lines = []
    for about, claim in statements:
        template = _symbols(about)
        subject = Maths(template.text.replace("{}", y.text), template.latex.replace("{}", y.latex))
        lines.append((subject, _symbols(claim)))
    links = {"count": "log μ", "zero": "logit π" if family.zeros == "inflated" else "logit p"}
    for part in model.design.parts:
        left, right = _symbols(links[part]), _symbols("=")
        for position, (sign, term) in enumerate(_terms(model, part, estimates)):
            if position and len(right.text) + len(term.text) > _LINE_LENGTH:
                lines.append((left, right))
                left, right = Maths("", ""), Maths(" ", r"\quad{}")
            right += _symbols(f" {sign} " if position else " −" if sign == "−" else " ") + term
        lines.append((left, right))
    extra = {"θ": model.theta, "α": model.alpha if np.isnan(model.theta) else np.nan}
    extra["φ"] = model.dispersion if family.quasi else np.nan
    for symbol, value in extra.items():
        if estimates and not np.isnan(value):
            lines.append((_symbols(symbol), _symbols("= ") + _number(value)))
    return Equation(lines)


def _terms(model: Result, part: str, estimates: bool) -> Iterator[tuple[str, Maths]]:
    for offset in model.design.codings[part].side.offsets:
        yield "+", _symbols("log(") + _name(exposure_text(offset)) + _symbols(")")
    regressors = model.design.parts[part].estimated
    values = model.tidy().query("part == @part").estimate
    first = 1 if regressors[0].pieces else 0
    for number, (regressor, value) in enumerate(zip(regressors, values, strict=True), first):
        letter = "β" if part == "count" else "γ"
        sign, term = "+", Maths(f"{letter}{number}", f"{_SYMBOLS[letter]}_{{{number}}}")
        if estimates and not np.isnan(value):
            sign, term = "−" if value < 0 else "+", _number(abs(value))
        for piece in regressor.pieces:
            term += Maths(" ", r"\,") + _piece(piece)
        yield sign, term


def _piece(piece: Piece) -> Maths:
    if piece.level is not None:
        return (
            _symbols("[")
            + _name(piece.subject)
            + _symbols(" = ")
            + _name(piece.level)
            + _symbols("]")
        )
    if piece.position is not None:
        return Maths(piece.name, f"{{{_name(piece.subject).latex}}}_{{{piece.position + 1}}}")
    return _name(f"({piece.subject})" if piece.variable.function == "I" else piece.subject)


def _number(value: float) -> Maths:
    text = significant(value, 4)
    latex = re.sub(r"e\+?(.+)", r"\\times 10^{\1}", text).replace(",", "{,}")
    return Maths(text, latex.replace("−", "-").replace("∞", r"\infty "))


def _name(text: str) -> Maths:
    """A user's own words, which stay words."""
    runs = re.split(f"([{re.escape(''.join(_MATHS))}])", text)
    return Maths(text, "".join(_MATHS.get(run, rf"\text{{{run}}}") for run in runs if run))


def _symbols(text: str) -> Maths:
    """Our own notation: words are upright, and Greek letters become commands."""
    latex = re.sub(r" ?[A-Za-z][A-Za-z1 ]*[A-Za-z1] ?", lambda m: rf"\text{{{m[0]}}}", text)
    return Maths(text, "".join(f"{_SYMBOLS[c]} " if c in _SYMBOLS else c for c in latex))
