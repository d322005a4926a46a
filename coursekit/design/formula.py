"""Read R's formula notation. formulaic expands the terms; what is inside them is read here."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from formulaic import SimpleFormula
from formulaic.errors import FormulaicError

from coursekit.errors import InputError

_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<name>`[^`]+`|(?:\w+::)?(?:[^\W\d]|\.)[\w.]*)
    |(?P<operator>%\w*%|%/%|\*\*|[<>=!]=|&&|\|\||\S)""",
    re.VERBOSE,
)
# Python's words for these have R's precedence; its symbols do not.
_OPERATORS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}
_OPERATORS |= {"%in%": "in", "%%": "%", "%/%": "//", "−": "-"}
_CONSTANTS = {"TRUE": "True", "FALSE": "False", "True": "True", "False": "False"}
_CONSTANTS |= {"Inf": "1e999", "np.inf": "1e999"}
CATEGORY_FUNCTIONS = frozenset({"factor", "as.factor", "C", "relevel"})


@dataclass(frozen=True)
class Variable:
    """A column, or an expression in columns such as `log(age)`."""

    key: str
    text: str = field(compare=False)
    tree: ast.expr = field(compare=False)
    columns: tuple[str, ...] = field(compare=False)
    # The columns among them that the expression itself treats as categories.
    categories: frozenset[str] = field(compare=False)

    @property
    def function(self) -> str | None:
        return function_name(self.tree)


Term = tuple[Variable, ...]  # the intercept is the empty term


@dataclass(frozen=True)
class Side:
    """One right-hand side."""

    text: str
    terms: tuple[Term, ...]
    offsets: tuple[Variable, ...]

    @property
    def variables(self) -> list[Variable]:
        """The predictors, each once, without the offsets."""
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


def term_name(term: Term) -> str:
    return ":".join(variable.text for variable in term) or "Intercept"


def function_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return re.sub(r"^(np\.|\w+::)", "", node.func.id)
    return None


def split(text: str, separator: str) -> list[str]:
    """Split at a separator that stands outside all brackets and quotes."""
    cuts = [m.start() for m, depth in _tokens(text) if depth == 0 and m.group() == separator]
    starts = [0, *(cut + 1 for cut in cuts)]
    return [text[a:b].strip() for a, b in zip(starts, [*cuts, len(text)], strict=True)]


def column_variable(name: str) -> Variable:
    return Variable(name, name, ast.Name(name), (name,), frozenset())


@lru_cache(maxsize=512)
def parse_variable(text: str) -> Variable:
    names: dict[str, str] = {}
    words = []
    for token, _ in _tokens(text):
        word = token.group()
        if token.lastgroup == "name" and word not in _CONSTANTS:
            # A stand-in lets a column be called `class` or `health.status`.
            stand_in = f"_{len(names)}"
            names[stand_in], word = word.strip("`"), stand_in
        words.append(_CONSTANTS.get(word) or _OPERATORS.get(word, word))
    try:
        tree = ast.parse(" ".join(words), mode="eval").body
    except SyntaxError:
        raise _unreadable(text) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names[node.id]
        elif isinstance(node, ast.keyword) and node.arg:
            node.arg = names[node.arg]
    if isinstance(tree, ast.Name):
        return column_variable(tree.id)
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    columns = [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called]
    categories = frozenset(_categories(tree))
    return Variable(f"={ast.unparse(tree)}", text, tree, tuple(dict.fromkeys(columns)), categories)


@lru_cache(maxsize=512)
def parse_side(text: str, other_columns: tuple[str, ...] = ()) -> Side:
    """Expand a right-hand side into terms. A dot stands for `other_columns`."""
    variables: dict[Variable, str] = {}

    def stand_in(variable: Variable) -> str:
        return variables.setdefault(variable, f"v{len(variables)}")

    words = []
    for word, is_variable in _words(text):
        if word == ".":
            words.append(f"({'+'.join(stand_in(column_variable(c)) for c in other_columns)})")
        elif word == "|":
            raise InputError(
                f"{text!r} has a | inside brackets, but coursekit fits no random effects. "
                "For repeated counts, name the grouping column with cluster=."
            )
        else:
            words.append(stand_in(parse_variable(word)) if is_variable else word)
    if re.search(r"v\d+ (\^|\*\*)", " ".join(words)):
        raise InputError(f"In {text!r}, a power of one column must go inside I(), as in I(x^2).")
    if not words:
        raise InputError("The formula has an empty side. For no predictors, write '~ 1'.")
    try:
        expanded = SimpleFormula.from_spec(" ".join(words))
    except (FormulaicError, SyntaxError):
        raise _unreadable(text) from None
    terms = []
    for term in expanded:
        used = {factor.expr for factor in term.factors} - {"1"}
        if not used <= set(variables.values()):
            raise _unreadable(text)
        terms.append(tuple(variable for variable, name in variables.items() if name in used))
    offsets = [term for term in terms if any(v.function == "offset" for v in term)]
    if any(len(term) > 1 for term in offsets) or len(offsets) < sum(
        variable.function == "offset" for variable in variables
    ):
        raise InputError(f"In {text!r}, offset() must be a term of its own, added with +.")
    predictors = dict.fromkeys(term for term in terms if term not in offsets)
    return Side(text, tuple(predictors), tuple(term[0] for term in offsets))


def _tokens(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each token with the number of brackets round it."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token.group() in (")", "]")
        yield token, depth
        depth += token.group() in ("(", "[")
    if depth:
        raise InputError(f"The brackets in {text!r} do not pair up. Add or remove one.")


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """The operators of a right-hand side, and its variables with each call kept whole."""
    tokens: Sequence[tuple[re.Match[str], int]] = list(_tokens(text))
    position = 0
    while position < len(tokens):
        first, depth = tokens[position]
        is_variable = first.lastgroup == "name"
        if is_variable and text[first.end() :].lstrip().startswith("("):
            position = next(i for i in range(position + 2, len(tokens)) if tokens[i][1] == depth)
        elif not is_variable and not re.fullmatch(r"[-+*/:^()|]|\*\*|%in%|\d+", first.group()):
            raise _unreadable(text)
        yield text[first.start() : tokens[position][0].end()], is_variable
        position += 1


def _categories(tree: ast.expr) -> Iterator[str]:
    for node in ast.walk(tree):
        subject = None
        if isinstance(node, ast.Call) and function_name(node) in CATEGORY_FUNCTIONS and node.args:
            subject = node.args[0]
        elif isinstance(node, ast.Compare):
            constants = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
            subject = node.left if any(isinstance(value, str) for value in constants) else None
        if isinstance(subject, ast.Name):
            yield subject.id


def _unreadable(text: str) -> InputError:
    return InputError(
        f"Cannot read {text!r} in the formula. Join terms with +, put arithmetic inside I(), "
        "and put back-ticks round a column name that has spaces or symbols: `blood pressure`."
    )
