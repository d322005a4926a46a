"""LaTeX that JupyterLab typesets, as MathML. The expected symbols are read off the LaTeX."""

from xml.etree import ElementTree

import pytest

from coursekit.course.publish.maths import Typesetter, mathml
from coursekit.errors import InputError


def symbols(element):
    return "".join("".join(element.itertext()).split()).replace("\N{FUNCTION APPLICATION}", "")


def rows(markup):
    formula = ElementTree.fromstring(markup)
    return [symbols(row) for row in formula.findall(".//mtr") or [formula]]


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\begin{align} a &= b \\ c &= d \end{align}", ["a=b", "c=d"]),
        (r"\begin{align*} a &= b \\[4pt] c &= d \nonumber \end{align*}", ["a=b", "c=d"]),
        (r"\begin{align} \tag{2} a &= b \\ c &= d \end{align}", ["a=b(2)", "c=d"]),
        (r"\begin{equation} a = b \label{x} \end{equation}", ["a=b"]),
        (r"\begin{equation}\begin{split} a &= b \\ &= c \end{split}\end{equation}", ["a=b", "=c"]),
        (r"\begin{gather} a \\ b \end{gather}", ["a", "b"]),
        (r"\begin{multline} a \\ + b \end{multline}", ["a", "+b"]),
        (r"\begin{eqnarray} a &=& b \\ c &=& d \end{eqnarray}", ["a=b", "c=d"]),
        (r"\begin{alignat}{2} a &= b & c &= d \end{alignat}", ["a=bc=d"]),
        (
            r"\begin{cases} 1 & \text{if $y > 0$} \\ 0 & \mbox{else} \end{cases}",
            ["1ify>0", "0else"],
        ),
        (r"\sum_{\substack{i < n \\ j}}", ["i<n", "j"]),
        (r"\text{person_years, 5% <b>}", ["person_years,5%<b>"]),
        (r"\DeclareMathOperator*{\argmin}{argmin} \argmin_b", ["argminb"]),
        (r"\boldsymbol\beta", ["\N{MATHEMATICAL BOLD ITALIC SMALL BETA}"]),
    ],
)
def test_each_row_keeps_its_symbols_and_gains_none(latex, shown):
    assert rows(mathml(latex, block=True)) == shown


def test_macros_and_tags_last_to_the_end_of_the_page_and_no_further():
    page = Typesetter()
    page.mathml(r"\newcommand{\P}[2]{P(#1, #2)} \newcommand\n{m}", block=False)
    page.mathml(r"a = b \tag{7} \label{first}", block=True)
    assert rows(page.mathml(r"\P{y}{\n} \eqref{first}", block=False)) == ["P(y,m)(7)"]
    assert page.unknown == []
    next_page = Typesetter()
    assert rows(next_page.mathml(r"\n", block=False)) == next_page.unknown == [r"\n"]


@pytest.mark.parametrize("latex", ["x^", r"\frac{a", r"\def\a{\a\a} \a"])
def test_broken_maths_is_named(latex):
    with pytest.raises(InputError, match="cannot be typeset"):
        mathml(latex, block=False)
