"""LaTeX as MathML, which browsers typeset with no script and no network."""

import re

from latex2mathml.converter import convert

from coursekit.course.practice.markup import typeset
from coursekit.errors import InputError

# Commands that the converter sets badly, and the like ones that it sets well.
_SYNONYMS = {
    r"(\\begin|\\end)\{aligned\}": r"\1{align*}",
    r"\\[bB]igg?l?(?=[(\[])": r"\\left",
    r"\\[bB]igg?r?(?=[)\]])": r"\\right",
    r"\\bar(?![a-zA-Z])": r"\\overline",
}
_OPENING = r"<mo[^>]*>&#x000(?:28|5B);"
# The converter leaves out some of TeX's rules for spacing. In order:
_SPACING = {
    # a function's name stands apart from its neighbours, but not from its bracket;
    r"<m[io]>([A-Za-z]{2,})</m[io]>": r'<mo lspace="0.17em" rspace="0.17em">\1</mo>',
    rf'rspace="0.17em"(>\w+</mo>{_OPENING})': r'rspace="0"\1',
    # a minus after a relation, a comma or a bracket is a sign;
    r"(&#x0(?:003[CDE]|002[8C]|005B|2248);</mo><mo)(>&#x02212;)": r'\1 form="prefix"\2',
    # a slash, and the comma in 1{,}000, take no space.
    r"<mo>&#x0002F;</mo>": "<mn>/</mn>",
    r"<mrow><mo>&#x0002C;</mo></mrow>": "<mn>,</mn>",
}


def mathml(latex: str, *, block: bool) -> str:
    known = _replaced(latex.strip(), _SYNONYMS)
    try:
        markup = convert(known, display="block" if block else "inline")
    except Exception as error:  # its errors share no other base class
        raise InputError(f"This maths cannot be typeset: {latex.strip()}") from error
    markup = _replaced(markup, _SPACING)
    return re.sub(r"(?<=<mtext>).*?(?=</mtext>)", lambda m: m[0].replace("<", "&lt;"), markup)


def typeset_html(output: str) -> str:
    """Typeset the maths in a question or a flashcard, which JupyterLab leaves to MathJax."""
    return typeset(output, lambda latex: mathml(latex, block=False))


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for pattern, replacement in replacements.items():
        text = re.sub(pattern, replacement, text)
    return text
