"""LaTeX as MathML, which browsers typeset with no script and no network."""

import re

from math_core import LatexError, LatexToMathML

from coursekit.course.practice.markup import typeset
from coursekit.errors import InputError

# A group in braces, which may hold others two deep.
_GROUP = r"\{((?:\\.|[^{}\\]|\{(?:\\.|[^{}\\]|\{[^{}]*\})*\})*)\}"
_WORD_END = r"(?![a-zA-Z])"
# What JupyterLab's MathJax takes and the converter does not, and what says the same. In order:
_SYNONYMS = {
    # environments, none of which JupyterLab numbers;
    r"\\(begin|end)\{(?:equation\*?|displaymath)\}": "",
    r"(\\begin\{align(?:ed)?at\*?\})\s*\{\d+\}": r"\1",
    r"\\(begin|end)\{(?:(?:fl)?align(?:ed)?(?:at)?\*?|split)\}(?:\[[tbc]\])?": r"\\\1{aligned}",
    r"\\(begin|end)\{(?:gather|multline)\*?\}": r"\\\1{gathered}",
    r"\\begin\{eqnarray\*?\}": r"\\begin{darray}{rcl}",
    r"\\end\{eqnarray\*?\}": r"\\end{darray}",
    r"\\(begin|end)\{smallmatrix\}": r"\\\1{matrix}",
    rf"\\substack\s*{_GROUP}": r"\\begin{subarray}{c}\1\\end{subarray}",
    # commands;
    rf"\\DeclareMathOperator(\*?)\s*\{{?(\\[a-zA-Z]+)\}}?\s*{_GROUP}": (
        r"\\def\2{\\operatorname\1{\3}}"
    ),
    rf"\\(?:[mh]box|textnormal){_WORD_END}": r"\\text",
    rf"\\pmb{_WORD_END}": r"\\boldsymbol",
    rf"\\dots[bmi]{_WORD_END}": r"\\cdots",
    rf"\\dots[co]{_WORD_END}": r"\\ldots",
    rf"\\cr{_WORD_END}": r"\\\\",
    r"\\((?:text)?color)\{#(\w{6})\}": r"\\\1[HTML]{\2}",
    # and what changes only a size or a spacing.
    r"\\\\\*?\[\s*-?[\d.]+\s*[a-z]{2}\s*\]": r"\\\\",
    rf"\\(?:tiny|scriptsize|small|normalsize|large|Large|LARGE|[hH]uge|strut){_WORD_END}": "",
    rf"\\(?:smash|mathclap|nonumber|notag){_WORD_END}|\\require\{{\w+\}}": "",
}
_DEFINITION = r"\\(?:re)?newcommand\*?\s*\{?\s*(\\[a-zA-Z]+)\s*\}?\s*(?:\[(\d)\])?(?=\s*\{)"
_TAG = rf"(?s)\\tag(\*?)\s*{_GROUP}(.*?)(?=\\\\|\\end\{{|$)"
_BIG_BASE = r"(<msu(?:b|p|bsup)>)(<mo [^>]*minsize[^>]*>.</mo>)"


class Typesetter:
    """Sets one page's formulas in order, so that a macro lasts to the end of the page.

    As in JupyterLab, a command that is not defined is shown by its name, in red. `unknown` lists
    those.
    """

    def __init__(self) -> None:
        self.unknown: list[str] = []
        self._tags: dict[str, str] = {}
        self._converter = LatexToMathML(
            global_group=True,
            ignore_unknown_commands=True,
            allow_unreliable_rendering=True,
            fancy_error=False,
        )

    def mathml(self, latex: str, *, block: bool) -> str:
        known = _in_known_commands(self._with_references(latex.strip()))
        try:
            markup = self._converter.convert_with_global_state(known, displaystyle=block)
        except LatexError as error:
            reason = str(error).partition(": ")[2]
            raise InputError(f"This maths cannot be typeset: {latex.strip()} ({reason})") from None
        self.unknown += re.findall(r"<merror[^>]*><mtext>(.*?)</mtext>", markup)
        # Chromium shrinks a \Big bracket that bears a power, unless something stands beside it.
        markup = re.sub(_BIG_BASE, r"\1<mrow>\2<mi></mi></mrow>", markup)
        return markup.replace("&ApplyFunction;", "&#x2061;")  # a name that XML does not know

    def _with_references(self, latex: str) -> str:
        r"""With each \eqref replaced by the \tag that shares a row with its \label."""
        for row in latex.split(r"\\"):
            label, tag = re.search(r"\\label\{(.*?)\}", row), re.search(_TAG, row)
            if label and tag:
                self._tags[label[1]] = tag[2]

        def reference(match: re.Match[str]) -> str:
            tag = self._tags.get(match[2], "???")
            return rf"\text{{({tag})}}" if match[1] else rf"\text{{{tag}}}"

        return re.sub(r"\\(eq)?ref\{(.*?)\}", reference, re.sub(r"\\label\{.*?\}", "", latex))


def mathml(latex: str, *, block: bool) -> str:
    """One formula that stands alone."""
    return Typesetter().mathml(latex, block=block)


def typeset_html(output: str) -> str:
    """Typeset the maths in a question or a flashcard, which JupyterLab leaves to MathJax."""
    return typeset(output, lambda latex: mathml(latex, block=False))


def _in_known_commands(latex: str) -> str:
    latex = re.sub(_DEFINITION, _as_def, latex)
    for pattern, replacement in _SYNONYMS.items():
        latex = re.sub(pattern, replacement, latex)
    latex = re.sub(_TAG, _tag_at_end_of_row, latex)
    return re.sub(rf"\\(text(?:rm|bf|it|sf|tt)?)\s*{_GROUP}", _plain_text, latex)


def _as_def(match: re.Match[str]) -> str:
    r"""MathJax lets \newcommand replace a command, which here only \def may."""
    parameters = "".join(f"#{number + 1}" for number in range(int(match[2] or 0)))
    return rf"\def{match[1]}{parameters}"


def _tag_at_end_of_row(match: re.Match[str]) -> str:
    is_bare, tag, rest_of_row = match.groups()
    return rf"{rest_of_row}\qquad\text{{{tag if is_bare else f'({tag})'}}}"


def _plain_text(match: re.Match[str]) -> str:
    r"""In \text, MathJax takes _, & and % as themselves, and $...$ as maths again."""
    pieces = re.split(r"(?<!\\)\$", match[2])
    for place in range(0, len(pieces), 2):
        words = re.sub(r"(?<!\\)([_&%]|#(?!\d))", r"\\\1", pieces[place])
        words = re.sub(r"(\\[_&%#$]) ", r"\1~", words)  # or the space is swallowed
        pieces[place] = rf"\{match[1]}{{{words}}}"
    return "".join(pieces) if len(pieces) == 1 else f"{{{''.join(pieces)}}}"
