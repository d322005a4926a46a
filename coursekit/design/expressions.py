"""Work out a formula's expressions on a set of rows, with R's meanings. Nothing is `eval`ed."""

import ast
import inspect
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from coursekit.design import bases
from coursekit.design.columns import Factor, Values, as_factor, level_label
from coursekit.design.formula import Variable, function_name
from coursekit.errors import InputError, unknown

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.In: np.isin,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "round": lambda x, digits=0: np.round(x, int(digits)),
    **{name: getattr(np, name) for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs")},
    **{name: getattr(np, name) for name in ("sin", "cos", "floor", "minimum", "maximum")},
    "ceiling": np.ceil,
    "pmin": np.minimum,
    "pmax": np.maximum,
    **dict.fromkeys(("offset", "as.numeric"), lambda x: x),
}
BASES: dict[str, Callable[..., bases.Basis]] = {
    name: getattr(bases, name) for name in ("ns", "bs", "lspline", "rcs", "poly", "scale")
}
_SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": lambda x, weights: np.average(x, weights=weights),
    "median": lambda x, weights: bases.quantile(x, weights, 0.5),
    "sd": bases.standard_deviation,
    "min": lambda x, weights: x.min(),
    "max": lambda x, weights: x.max(),
}
_ARGUMENT_NAMES = {"Boundary.knots": "boundary", "include.lowest": "include_lowest"}


def _factor(x: Values, levels: Any = None) -> Factor:
    factor = as_factor(x)
    return factor if levels is None else factor.with_levels(tuple(map(level_label, levels)))


def _relevel(x: Values, ref: Any) -> Factor:
    factor, first = as_factor(x), level_label(ref)
    return factor.with_levels(tuple(dict.fromkeys([first, *factor.levels])))


def _cut(x: Values, breaks: Any, right: bool = True, include_lowest: bool = False) -> Factor:
    if np.size(breaks) < 2:
        raise ValueError("give the break points, as in breaks=c(0, 18, 65, 120)")
    numbers, edges = _numbers(x), np.unique(breaks)
    codes = np.searchsorted(edges, numbers, side="left" if right else "right") - 1
    labels = [f"({a:g},{b:g}]" if right else f"[{a:g},{b:g})" for a, b in pairwise(edges)]
    if include_lowest:
        end = 0 if right else -1
        codes[numbers == edges[end]] = end % len(labels)
        labels[end] = f"[{labels[end][1:-1]}]"
    return Factor(np.where(codes < len(labels), codes, -1), tuple(labels))


def _ifelse(test: Any, yes: Any, no: Any) -> Values:
    chosen = np.where(_numbers(test), _plain(yes), _plain(no))
    return as_factor(chosen) if chosen.dtype.kind == "U" else chosen


_GENERAL: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("factor", "as.factor", "C"), _factor),
    "relevel": _relevel,
    "cut": _cut,
    "ifelse": _ifelse,
    "I": lambda x: x,
    "c": lambda *items: list(items),
}


class Evaluator:
    """Evaluates on the fitted rows first, and keeps their knots, means and so on for new rows."""

    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights
        # The arguments, not the functions made from them, so that a model can be pickled.
        self._learned: dict[str, tuple[list[Any], dict[str, Any]]] = {}

    def __call__(self, variable: Variable, frame: Mapping[str, Values]) -> Values:
        try:
            with np.errstate(all="ignore"):  # the caller names the row that is not finite
                values = self._value(variable.tree, frame)
        except InputError:
            raise
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"Cannot work out {variable.text}: {error}.") from None
        if not isinstance(values, Factor) and not (variable.columns and np.ndim(values)):
            raise InputError(f"{variable.text} is not a value for each row. Use a column in it.")
        return values

    def _value(self, node: ast.expr, frame: Mapping[str, Values]) -> Any:
        def operand(child: ast.expr) -> Any:
            return _numbers(self._value(child, frame))

        match node:
            case ast.Name(name):
                return frame[name]
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, frame) for item in items]
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](operand(left), operand(right))
            case ast.UnaryOp(op, child) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](operand(child))
            case ast.BoolOp(op, children):
                return reduce(_OPERATORS[type(op)], map(operand, children))
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return self._compare(op, self._value(left, frame), self._value(right, frame), node)
            case ast.Call(ast.Name()):
                return self._call(node, frame)
        raise ValueError("formulas do not have this notation; make it a column of the data")

    def _compare(self, op: ast.cmpop, left: Any, right: Any, node: ast.Compare) -> np.ndarray:
        if not isinstance(left, Factor) or not isinstance(op, ast.Eq | ast.NotEq | ast.In):
            return _OPERATORS[type(op)](_numbers(left), _numbers(right))
        if isinstance(right, Factor):
            return _OPERATORS[type(op)](_plain(left), _plain(right))
        wanted = [level_label(level) for level in np.atleast_1d(right).tolist()]
        for level in wanted:
            if level not in left.levels:
                raise unknown(f"level of {ast.unparse(node.left)} called", level, left.levels)
        return np.isin(left.levels, wanted, invert=isinstance(op, ast.NotEq))[left.codes]

    def _call(self, node: ast.Call, frame: Mapping[str, Values]) -> Any:
        name = str(function_name(node))
        known = [*_ARITHMETIC, *_GENERAL, *BASES, *_SUMMARIES]
        if name == "Treatment":
            raise ValueError("to choose a reference level, write relevel(x, 'level')")
        if name not in known:
            raise unknown("formula function", name, known)
        arguments = [self._value(argument, frame) for argument in node.args]
        options = {
            _ARGUMENT_NAMES.get(str(option.arg), str(option.arg)): self._value(option.value, frame)
            for option in node.keywords
        }
        key = ast.unparse(node)
        if name in _ARITHMETIC:
            function = _ARITHMETIC[name]
            if isinstance(function, np.ufunc) and len(arguments) != function.nin:
                raise ValueError(f"{name}() takes {function.nin} argument(s)")
            return function(*map(_numbers, arguments), **options)
        if name in _GENERAL:
            if name == "relevel" and key not in self._learned:
                self._learned[key] = ([], {})
                _require_reference(node, arguments, options)
            return _GENERAL[name](*arguments, **options)
        x = _numbers(arguments[0])
        if key not in self._learned and not np.isfinite(x).all():
            return x
        fitted, options = self._learned.setdefault(
            key, ([x, self._weights, *arguments[1:]], options)
        )
        if name in _SUMMARIES:
            return _SUMMARIES[name](*fitted, **options)
        return BASES[name](*fitted, **options)(x)


def _require_reference(node: ast.Call, arguments: list[Any], options: dict[str, Any]) -> None:
    given = inspect.signature(_relevel).bind(*arguments, **options).arguments
    levels, reference = as_factor(given["x"]).observed_levels(), level_label(given["ref"])
    if reference not in levels:
        raise unknown(f"level of {ast.unparse(node.args[0])} called", reference, levels)


def _numbers(value: Any) -> np.ndarray:
    if isinstance(value, Factor | str):
        example = value if isinstance(value, str) else value.levels[0]
        raise ValueError(f"it needs numbers, but was given categories such as {example!r}")
    return np.asarray(value, dtype=float)


def _plain(value: Any) -> Any:
    return np.array(value.levels)[value.codes] if isinstance(value, Factor) else value
