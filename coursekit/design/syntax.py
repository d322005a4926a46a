"""Read a formula's text into a tree, with R's precedence, between terms and inside them alike."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from coursekit.errors import InputError

_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>`[^`]+`|(?:\w+::)?(?:[^\W\d]|\.)[\w.]*)
    |(?P<operator>%\w*%|%/%|\*\*|[<>=!]=|&&|\|\||\S)""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "&&": "&", "||": "|", "−": "-"}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# R's order, from the loosest to the tightest. A lone % is Python's remainder, in Python's place.
_PRECEDENCE = [
    ("|",),
    ("&",),
    ("unary !",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/", "%"),
    ("%%", "%/%", "%in%"),
    (":",),
    ("unary -", "unary +"),
    ("^",),
]
_RANK = {operator: rank for rank, operators in enumerate(_PRECEDENCE) for operator in operators}
CONSTANTS: dict[str, bool | float] = {"TRUE": True, "FALSE": False, "True": True, "False": False}
CONSTANTS |= {"Inf": math.inf, "np.inf": math.inf, "np.pi": math.pi, "math.pi": math.pi}


class Token(NamedTuple):
    kind: str
    word: str
    start: int
    end: int


@dataclass(frozen=True)
class Node:
    """A piece of a formula, with the `text` that was typed for it.

    | `kind`                     | `word`              | `children`    |
    | "number", "text" or "name" | as typed            |               |
    | "unary" or "binary"        | the operator        | its operands  |
    | "call"                     | the function's name | its arguments |
    | "option"                   | the argument's name | its value     |
    | "brackets" or "list"       |                     | the contents  |
    """

    kind: str
    word: str
    text: str
    children: tuple["Node", ...] = ()


def parse(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


def split(text: str, separator: str) -> list[str]:
    """Split at a separator that stands outside all brackets and quotes."""
    pieces, start, depth = [], 0, 0
    for token in _tokens(text):
        depth += _change_in_depth(token)
        if depth == 0 and text[token.start : token.end] == separator:
            pieces.append(text[start : token.start].strip())
            start = token.end
    return [*pieces, text[start:].strip()]


def quoted(name: object) -> str:
    """A column's name as it must be typed in a formula.

    >>> print(quoted("age"), quoted("Temp (°C)"))
    age `Temp (°C)`
    """
    text = str(name)
    if "`" in text:
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'Q("{escaped}")'
    token = _TOKEN.fullmatch(_without_marks(text))
    is_reserved = text == "." or text in CONSTANTS
    return text if token and token.lastgroup == "name" and not is_reserved else f"`{text}`"


def unquoted(text: str) -> str:
    """What a "text" token says."""
    return re.sub(r"""\\(["'\\])""", r"\1", text[1:-1])


def unreadable(text: str) -> InputError:
    return InputError(
        f"Cannot read {text!r} in the formula. Join terms with +, put arithmetic inside I(), "
        "and put back-ticks round a column name that has spaces or symbols: `blood pressure`."
    )


def _without_marks(text: str) -> str:
    """The text with a letter for each vowel sign, accent or joiner, which `\\w` does not match."""
    if text.isascii():
        return text
    return "".join("a" if unicodedata.category(c) in ("Mn", "Mc", "Cf") else c for c in text)


@lru_cache(maxsize=512)
def _tokens(text: str) -> tuple[Token, ...]:
    tokens = []
    for match in _TOKEN.finditer(_without_marks(text)):
        word = text[match.start() : match.end()]
        tokens.append(Token(str(match.lastgroup), _SPELLINGS.get(word, word), *match.span()))
    if sum(map(_change_in_depth, tokens)):
        raise InputError(f"The brackets in {text!r} do not pair up. Add or remove one.")
    return tuple(tokens)


def _change_in_depth(token: Token) -> int:
    return (token.word in ("(", "[")) - (token.word in (")", "]"))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [*_tokens(text), Token("end", "", len(text), len(text))]
        self._position = 0

    def expression(self, loosest: int = 0) -> Node:
        """Read on for as long as the operators have at least this rank."""
        first = self._next
        left = self._operand()
        while (rank := _RANK.get(self._next.word, -1)) >= loosest:
            operator = self._take().word
            # Only ^ groups from the right: 2^3^2 is 2^9, but 8 / 4 / 2 is 1.
            right = self.expression(rank if operator == "^" else rank + 1)
            left = self._node("binary", operator, first, left, right)
            if operator in COMPARISONS and self._next.word in COMPARISONS:
                raise InputError(
                    f"{self._text!r} has two comparisons in a row. "
                    "Join them with &, as in I(20 < age & age < 65)."
                )
        return left

    def expect(self, word: str) -> None:
        if self._take().word != word:
            raise unreadable(self._text)

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _node(self, kind: str, word: str, first: Token, *children: Node) -> Node:
        last = self._tokens[self._position - 1]
        return Node(kind, word, self._text[first.start : last.end], children)

    def _operand(self) -> Node:
        token = self._take()
        if (rank := _RANK.get(f"unary {token.word}")) is not None:
            return self._node("unary", token.word, token, self.expression(rank))
        if token.kind == "name" and self._next.word == "(":
            self._take()
            return self._node("call", token.word, token, *self._items(")"))
        if token.kind in ("name", "number", "text"):
            return self._node(token.kind, token.word, token)
        if token.word not in ("(", "["):
            raise unreadable(self._text)
        items = self._items(")" if token.word == "(" else "]")
        if any(item.kind == "option" for item in items):
            raise unreadable(self._text)
        kind = "brackets" if token.word == "(" and len(items) == 1 else "list"
        return self._node(kind, "", token, *items)

    def _items(self, closing: str) -> list[Node]:
        items = []
        while self._next.word != closing:
            first = self._next
            if first.kind == "name" and self._tokens[self._position + 1].word == "=":
                self._position += 2
                items.append(self._node("option", first.word, first, self.expression()))
            else:
                items.append(self.expression())
            if self._next.word != closing:
                self.expect(",")
        self._take()
        return items
