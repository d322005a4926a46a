"""The look that flashcards and questions share: plain text as HTML that opens without a script."""

import html
import re
from collections.abc import Callable

# A grey that shows on light and dark pages alike. The text takes the theme's colour.
_LINE = "1px solid #888"
_BOX = f'<details style="border:{_LINE}'
_MARKED = re.compile(r"`(?P<code>[^`]+)`|\$(?P<maths>(?:\\.|[^$\\])+)\$|\\?\$")


def to_html(text: str, maths: tuple[str, str] = ("$", "$")) -> str:
    r"""Plain text with `code` and $maths$, between the delimiters that the reader expects.

    `\$` is a dollar sign.
    """

    def mark_up(match: re.Match[str]) -> str:
        if match["code"]:
            return f"<code>{match['code']}</code>"
        if match["maths"]:
            return match["maths"].join(maths)
        return "<span>$</span>"  # MathJax pairs no dollar signs across elements

    return _MARKED.sub(mark_up, html.escape(text, quote=False))


def typeset(output: str, render: Callable[[str], str]) -> str:
    """For a page with no MathJax: a question's or deck's HTML, with its LaTeX put through `render`.

    Any other HTML comes back as it was.
    """
    if _BOX not in output:
        return output
    maths_or_not = r"<code>.*?</code>|<span>\$</span>|\$((?:\\.|[^$\\])+)\$"
    return re.sub(
        maths_or_not,
        lambda match: render(html.unescape(match[1])) if match[1] else match[0],
        output,
        flags=re.DOTALL,
    )


def folded(shown: str, hidden: str) -> str:
    """A box of HTML that a click, Enter or Space opens. JupyterLab's sanitiser leaves it whole."""
    return (
        f'{_BOX};border-radius:8px;margin:0.4em 0;max-width:46em">'
        f'<summary style="cursor:pointer;padding:0.4em 0.8em">{shown}</summary>'
        f'<div style="border-top:{_LINE};padding:0.4em 0.8em;'
        f'background-color:rgba(128,128,128,0.15)">{hidden}</div></details>'
    )
