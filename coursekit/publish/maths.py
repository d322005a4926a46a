"""LaTeX as MathML, which browsers typeset with no script and no network."""

import re

from latex2mathml.converter import convert


def mathml(latex: str, *, block: bool) -> str:
    # The converter lines up align*, but does not know its twin.
    latex = re.sub(r"(\\begin|\\end)\{aligned\}", r"\1{align*}", latex)
    return convert(latex.strip(), display="block" if block else "inline")
