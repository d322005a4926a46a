"""Expand `a * b`, `a / b`, `(a + b)^2` and the like into terms, in the order that R gives them."""

from collections.abc import Iterable, Sequence

from coursekit.design.syntax import CONSTANTS, Node, unreadable
from coursekit.design.variables import Variable, column_variable, read_variable
from coursekit.errors import InputError

MOST_COLUMNS = 1_000
_TERM_OPERATORS = ("+", "-", "*", "/", ":", "^", "%in%")
_HIGHEST_POWER = 20  # long before this, a power stops adding terms or passes MOST_COLUMNS

Term = tuple[Variable, ...]  # the intercept is the empty term
_Terms = list[frozenset[int]]  # each term as the numbers of its variables


class Expansion:
    """The terms of one right-hand side, and every variable that it names, even to remove it."""

    def __init__(self, tree: Node, other_columns: Sequence[str], pi_is_a_column: bool) -> None:
        self._text = tree.text
        self._other_columns = other_columns
        self._pi_is_a_column = pi_is_a_column
        self._numbers: dict[Variable, int] = {}
        self._has_intercept = True
        terms = sorted(self._expand(tree, is_added=True), key=len)
        self.variables = list(self._numbers)
        self.terms: list[Term] = [()] if self._has_intercept else []
        self.terms += [tuple(self.variables[n] for n in sorted(term)) for term in terms]

    def _expand(self, node: Node, is_added: bool) -> _Terms:
        match node.kind, node.word:
            case "number", "0" | "1":
                self._has_intercept = is_added == (node.word == "1")
                return []
            case "name", ".":
                if not self._other_columns:
                    raise InputError("The . stands for the other columns, but there are none.")
                return [self._term(column_variable(name)) for name in self._other_columns]
            case ("brackets", _) | ("unary", "+"):
                return self._expand(node.children[0], is_added)
            case "unary", "-":
                self._expand(node.children[0], not is_added)
                return []
            case "binary", "+" | "-":
                return self._sum(node, is_added)
            case "binary", "^":
                return self._power(node, is_added)
            case "binary", "*" | "/" | ":" | "%in%":
                return self._product(node, is_added)
            case "binary", "|":
                raise InputError(
                    f"{self._text!r} has a | inside brackets. Random effects go in the count part, "
                    "each as a term of its own: y ~ x + (1 | site)."
                )
        is_constant = node.kind in ("number", "text", "list") or node.word in CONSTANTS
        if is_constant or _swallows_terms(node):
            raise unreadable(self._text)
        return [self._term(read_variable(node, self._pi_is_a_column))]

    def _term(self, variable: Variable) -> frozenset[int]:
        return frozenset([self._numbers.setdefault(variable, len(self._numbers))])

    def _sum(self, node: Node, is_added: bool) -> _Terms:
        # A loop, since a sum of hundreds of terms is too deep a tree for recursion.
        steps = []
        while node.kind == "binary" and node.word in ("+", "-"):
            steps.append((node.word, node.children[1]))
            node = node.children[0]
        terms = dict.fromkeys(self._expand(node, is_added))
        for sign, operand in reversed(steps):
            if sign == "+":
                terms |= dict.fromkeys(self._expand(operand, is_added))
            else:
                for term in self._expand(operand, not is_added):
                    terms.pop(term, None)
        return list(terms)

    def _product(self, node: Node, is_added: bool) -> _Terms:
        left, right = (self._expand(child, is_added) for child in node.children)
        if not left or not right:  # R drops the whole of `x:1`, without a word
            raise unreadable(self._text)
        match node.word:
            case "*":
                return self._distinct([*left, *right, *self._pairs(left, right)])
            case "/":
                return self._distinct([*left, *self._pairs([frozenset().union(*left)], right)])
            case "%in%":
                return self._pairs(left, [frozenset().union(*right)])
        return self._pairs(left, right)

    def _power(self, node: Node, is_added: bool) -> _Terms:
        base, power = node.children
        terms = expanded = self._expand(base, is_added)
        if len(terms) == 1 and base.text != ".":
            raise InputError(
                f"In {self._text!r}, a power of one column must go inside I(), "
                f"as in I({node.text})."
            )
        if not terms or not power.text.isdecimal() or int(power.text) < 1:
            raise unreadable(self._text)
        for _ in range(1, min(int(power.text), _HIGHEST_POWER)):
            expanded = self._pairs(terms, expanded)
        return expanded

    def _pairs(self, left: _Terms, right: _Terms) -> _Terms:
        return self._distinct(first | second for first in left for second in right)

    def _distinct(self, terms: Iterable[frozenset[int]]) -> _Terms:
        kept: dict[frozenset[int], None] = {}
        for term in terms:
            kept[term] = None
            if len(kept) > MOST_COLUMNS:
                raise InputError(
                    f"{self._text!r} makes more than {MOST_COLUMNS:,} terms, and the limit is "
                    f"{MOST_COLUMNS:,} columns. Use fewer interactions."
                )
        return list(kept)


def _swallows_terms(node: Node) -> bool:
    """Whether it is like `a + x > 3`, which R reads as one term: whether a + x is above 3."""
    if node.kind not in ("unary", "binary"):
        return False
    is_term_operator = node.kind == "binary" and node.word in _TERM_OPERATORS
    return is_term_operator or any(map(_swallows_terms, node.children))
