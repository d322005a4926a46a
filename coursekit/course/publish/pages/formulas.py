"""Maths in Markdown, found by JupyterLab's rules, and carried through Sphinx untouched."""

import html
import re

from coursekit.course.practice.markup import typeset
from coursekit.course.publish.maths import Typesetter
from coursekit.errors import InputError

# As in JupyterLab, a formula may run over several lines, but not over an empty one.
_BODY = r"(?:(?!\n[ \t]*\n)(?:\\.|[^\\]))+?"
_INLINE_BODY = r"(?:(?!\n[ \t]*\n)(?>\\text\w*\{[^{}]*\}|\\.|[^\\$`]))+"
_FORMULA = re.compile(
    "|".join(
        [
            rf"\$\$(?P<display>{_BODY})\$\$",
            rf"\\\\\[(?P<bracketed>{_BODY})\\\\\]",
            rf"(?P<environment>\\begin\{{(?P<name>[a-zA-Z]+\*?)\}}{_BODY}\\end\{{(?P=name)\}})",
            rf"\$(?P<inline>{_INLINE_BODY})\$",
            rf"\\\\\((?P<parenthesised>{_BODY})\\\\\)",
            # Passed over: an escaped dollar sign, code, a picture, a link's address, a comment.
            r"(?P<dollar>\\{1,2}\$)",
            r"(?P<ticks>`+)(?:(?!\n[ \t]*\n).)+?(?P=ticks)",
            r"!\[[^]]*\]|\]\([^\s()]*\)|<!--.*?-->",
        ]
    ),
    re.DOTALL,
)
# Markdown leaves a tag alone wherever it stands: in a heading, a table's cell or other HTML.
_PACKED = re.compile(r'<span data-maths="([0-9a-f]*)"></span>')


class PageMaths:
    """Typesets one page, from the top. `problems` says what could not be set."""

    def __init__(self) -> None:
        self._typesetter = Typesetter()
        self._failures: list[str] = []

    @property
    def problems(self) -> list[str]:
        unknown = dict.fromkeys(self._typesetter.unknown)
        return [*self._failures, *(f"The command {name} is not known." for name in unknown)]

    def pack(self, markdown: str) -> str:
        """With each formula typeset and packed into a tag, which `unpack` opens."""
        from markdown_it import MarkdownIt  # late, since it comes with the site's packages

        lines, pieces, done = markdown.split("\n"), [], 0
        for token in MarkdownIt().parse(markdown):
            if token.type in ("fence", "code_block") and token.map:
                start, end = token.map
                pieces += [*self._prose(lines[done:start]), *lines[start:end]]
                done = end
        return "\n".join([*pieces, *self._prose(lines[done:])])

    def in_html(self, output: str) -> str:
        """A question's or a card's HTML, typeset."""
        return typeset(output, lambda latex: self._set(latex, block=False))

    def _set(self, latex: str, *, block: bool) -> str:
        try:
            return self._typesetter.mathml(latex, block=block)
        except InputError as error:
            self._failures.append(str(error))
            return f"<code>{html.escape(latex)}</code>"

    def _prose(self, lines: list[str]) -> list[str]:
        return [_FORMULA.sub(self._packed, "\n".join(lines))] if lines else []

    def _packed(self, match: re.Match[str]) -> str:
        if match["dollar"]:
            return "&#36;"
        display = match["display"] or match["bracketed"] or match["environment"]
        if not (latex := display or match["inline"] or match["parenthesised"]):
            return match[0]
        line = match.string[match.string.rfind("\n", 0, match.start()) + 1 :]
        if line.lstrip().startswith(">"):
            latex = re.sub(r"\n[ >]*>", "\n", latex)
        markup = self._set(latex, block=bool(display))
        if markup.endswith('"></math>') or markup == "<math></math>":  # it only defines macros
            return ""
        if display:
            markup = f'<span class="ck-display">{markup}</span>'
        return f'<span data-maths="{markup.encode().hex()}"></span>'


def unpack(page: str) -> str:
    """A finished page of HTML, with its formulas in place."""
    page = _PACKED.sub(lambda match: bytes.fromhex(match[1]).decode(), page)
    # Or a line could start with the comma that follows a formula.
    before_a_stop = r"<math>(?:(?!</math>).)*+</math>[.,;:?!)]+"
    return re.sub(before_a_stop, r'<span class="ck-unbroken">\g<0></span>', page)
