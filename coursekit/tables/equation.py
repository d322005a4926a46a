"""A model's equation, typeset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coursekit.analysis.groups import standard_deviations
from coursekit.design.coding import Piece
from coursekit.design.sides import exposure_text
from coursekit.result import Result
from coursekit.tables.formats.latex import LATEX_MATHS
from coursekit.tables.notes import dispersion_parameter
from coursekit.tables.numbers import significant
from coursekit.tables.table import exported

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
    """Shows typeset in a notebook and as text elsewhere.

    >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).equation()
    deaths ~ Poisson(μ)
     log μ = β0
    """

    lines: list[tuple[Maths, Maths]]  # aligned where the two halves meet

    def __repr__(self) -> str:
        width = max(len(left.text) for left, _ in self.lines)
        return "\n".join(f"{left.text:>{width}} {right.text}" for left, right in self.lines)

    def to_latex(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """An `aligned` block (amsmath), to go inside any display; also saved to `path` if given.

        >>> "aligned" in ck.fit("deaths ~ 1", ck.load("horse_kicks")).equation().to_latex()
        True
        """
        body = " \\\\\n".join(f"{left.latex} &{right.latex}" for left, right in self.lines)
        return exported(f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}", path, overwrite)

    def to_markdown(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The equation between `$$` signs, also saved to `path` if one is given.

        >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).equation().to_markdown()[:2]
        '$$'
        """
        return exported(f"$$\n{self.to_latex()}\n$$", path, overwrite)

    def _repr_latex_(self) -> str:
        return self.to_markdown()


def equation(model: Result, estimates: bool) -> Equation:
    family, y = model.distribution, _name(model.design.response.text)
    lines = []
    for about, claim in family.statements():
        template = _symbols(about)
        subject = Maths(template.text.replace("{}", y.text), template.latex.replace("{}", y.latex))
        lines.append((subject, _symbols(claim)))
    for part in model.design.parts:
        parameter = family.parameters[part]
        left, right = _symbols(f"{parameter.link} {parameter.symbol}"), _symbols("=")
        for position, (sign, term) in enumerate(_terms(model, part, estimates)):
            if position and len(right.text) + len(term.text) > _LINE_LENGTH:
                lines.append((left, right))
                left, right = Maths("", ""), Maths(" ", r"\quad{}")
            if position:
                right += _symbols(f" {sign} ") + term
            else:
                right += _symbols(" −" if sign == "−" else " ") + term
        lines.append((left, right))
    lines += _group_lines(model, estimates)
    constant = dispersion_parameter(model) if family.has_likelihood else ("φ", model.dispersion)
    if estimates and constant:
        lines.append((_symbols(constant[0]), _symbols("= ") + _number(constant[1])))
    return Equation(lines)


def _group_lines(model: Result, estimates: bool) -> Iterator[tuple[Maths, Maths]]:
    """Each random effect's distribution."""
    effects = _effects(model)
    for (number, effect, _), sd in zip(effects, standard_deviations(model), strict=True):
        symbol = _indexed("σ", number if len(effects) > 1 else None)
        spread = _number(sd) if estimates else symbol
        yield (
            effect,
            _symbols("~ Normal(0, ")
            + Maths(f"{spread.text}²", f"{{{spread.latex}}}^2")
            + _symbols(")"),
        )


def _effects(model: Result) -> list[tuple[int, Maths, tuple[Piece, ...]]]:
    """Each random effect's number and symbol, such as b[site], and what it multiplies."""
    pairs = [(g, regressor) for g in model.design.groups for regressor in g.predictor.estimated]
    return [
        (
            number,
            _indexed("b", number if len(pairs) > 1 else None)
            + _symbols("[")
            + _name(grouping.name)
            + _symbols("]"),
            regressor.pieces,
        )
        for number, (grouping, regressor) in enumerate(pairs)
    ]


def _indexed(letter: str, number: int | None) -> Maths:
    latex = _SYMBOLS.get(letter, letter)
    return (
        Maths(letter, latex)
        if number is None
        else Maths(f"{letter}{number}", f"{latex}_{{{number}}}")
    )


def _terms(model: Result, part: str, estimates: bool) -> Iterator[tuple[str, Maths]]:
    for offset in model.design.codings[part].side.offsets:
        yield "+", _symbols("log(") + _name(exposure_text(offset)) + _symbols(")")
    regressors = model.design.parts[part].estimated
    values = model.tidy().query("part == @part").estimate
    first = 1 if regressors[0].pieces else 0
    for number, (regressor, value) in enumerate(zip(regressors, values, strict=True), first):
        sign, term = "+", _indexed({"count": "β", "zero": "γ", "dispersion": "δ"}[part], number)
        if estimates and not np.isnan(value):
            sign, term = "−" if value < 0 else "+", _number(abs(value))
        for piece in regressor.pieces:
            term += Maths(" ", r"\,") + _piece(piece)
        yield sign, term
    for _, term, pieces in _effects(model) if part == "count" else ():
        for piece in pieces:
            term += Maths(" ", r"\,") + _piece(piece)
        yield "+", term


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
