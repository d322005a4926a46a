"""Work out a formula's expressions on a set of rows, with R's meanings. Nothing is `eval`ed."""

import ast
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial

import numpy as np

from coursekit.design import categories, operations
from coursekit.design.functions import ARITHMETIC, BASES, GENERAL, SUMMARIES
from coursekit.design.labels import Factor, Values, plain_number
from coursekit.design.operations import (
    Truth,
    Value,
    as_list,
    calculate,
    compare,
    is_per_row,
    numbers,
)
from coursekit.design.syntax import quoted
from coursekit.design.variables import CATEGORY_FUNCTIONS, Variable, function_name
from coursekit.errors import InputError, listing, unknown

_OPERATORS: dict[type, Callable[..., Value]] = {
    ast.Add: partial(calculate, np.add),
    ast.Sub: partial(calculate, np.subtract),
    ast.Mult: partial(calculate, np.multiply),
    ast.Div: partial(calculate, np.divide),
    ast.Pow: partial(calculate, np.power),
    ast.Mod: partial(calculate, lambda a, b: operations.require_every_digit(a) % b),
    ast.FloorDiv: partial(calculate, lambda a, b: operations.require_every_digit(a) // b),
    ast.USub: partial(calculate, np.negative),
    ast.UAdd: partial(calculate, np.positive),
    ast.Not: operations.negate,
    ast.And: operations.both,
    ast.Or: operations.either,
    ast.Lt: partial(compare, np.less),
    ast.LtE: partial(compare, np.less_equal),
    ast.Gt: partial(compare, np.greater),
    ast.GtE: partial(compare, np.greater_equal),
}
Frame = Mapping[str, Values]
_signature = lru_cache(maxsize=128)(inspect.signature)


class _NotFiniteError(Exception):
    """A mean or a knot was asked of values that are not all finite, which are its argument."""


class Evaluator:
    """Evaluates on the fitted rows first, and keeps their knots, means and so on for new rows."""

    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights
        # By expression. Arguments, not functions made from them, so that a model can be pickled.
        self._arguments: dict[str, tuple[list[Value], dict[str, Value]]] = {}
        self._levels: dict[str, tuple[str, ...]] = {}
        self._references: dict[str, str] = {}
        self._combinations: dict[str, dict[tuple[str, ...], str]] = {}

    @property
    def has_learned(self) -> bool:
        return any([self._arguments, self._levels, self._references, self._combinations])

    def __call__(self, variable: Variable, frame: Frame) -> Values:
        try:
            with np.errstate(all="ignore"):  # the caller names the row that is not finite
                values = self.value(variable.tree, frame)
        except _NotFiniteError as error:
            return np.where(np.isfinite(error.args[0]), 0.0, np.nan)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"Cannot work out {variable.text}: {error}.") from None
        if variable.function == "c":
            raise InputError(f"{variable.text} is a list, not a term. Put %in% tests inside I().")
        if not is_per_row(values):
            raise InputError(f"{variable.text} is not a value for each row. Use a column in it.")
        if isinstance(values, Truth):
            answers = numbers(values)
            is_plain = answers.ndim == 1 and not np.isnan(answers).any()
            return answers == 1 if is_plain else answers
        assert isinstance(values, Factor | np.ndarray)
        return values

    def value(self, node: ast.expr, frame: Frame) -> Value:
        match node:
            case ast.Name(name):
                return _column_as_used(name, frame[name])
            case ast.Constant(str() | int() | float() as value):
                return value
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
                same = self._equal(left, right, frame)
                return same if isinstance(op, ast.Eq) else operations.negate(same)
            case ast.Compare(left, [ast.In()], [right]):
                return self._among(left, self._labels(left, frame), right, self.value(right, frame))
            case (
                ast.BinOp(left, op, right)
                | ast.BoolOp(op, [left, right])
                | ast.Compare(left, [op], [right])
            ):
                return _OPERATORS[type(op)](self.value(left, frame), self.value(right, frame))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self.value(operand, frame))
        assert isinstance(node, ast.Call)
        return self._call(node, frame)

    def _labels(self, node: ast.expr, frame: Frame) -> Value:
        """A value where labels are wanted, so that a column of IDs or codes stays as written."""
        return frame[node.id] if isinstance(node, ast.Name) else self.value(node, frame)

    def _equal(self, left: ast.expr, right: ast.expr, frame: Frame) -> Truth:
        first, second = self._labels(left, frame), self._labels(right, frame)
        if is_per_row(second) and not is_per_row(first):
            left, right, first, second = right, left, second, first
        if isinstance(first, Factor) and isinstance(second, Factor):
            same = first.codes == second.with_levels(first.levels).codes
            return Truth(np.where((first.codes < 0) | (second.codes < 0), np.nan, same))
        if is_per_row(second):
            return compare(np.equal, self.value(left, frame), self.value(right, frame))
        if not isinstance(first, Factor) and not isinstance(second, str):
            return compare(np.equal, first, second)
        is_among = self._among(left, first, right, second).numbers
        return Truth(np.where(operations.categories(first).codes < 0, np.nan, is_among))

    def _among(self, left: ast.expr, values: Value, right: ast.expr, listed: Value) -> Truth:
        """Whether each value is one of the constants listed."""
        if is_per_row(listed):
            raise ValueError("%in% takes a list of values, such as c(1, 2), not a column")
        wanted = as_list(listed)
        has_text = any(isinstance(item, str) for item in wanted)
        if not isinstance(values, Factor) and not has_text:
            return Truth(calculate(lambda x: np.isin(x, numbers(listed)).astype(float), values))
        found, name = operations.categories(values), ast.unparse(left)
        labels = [found.label_for(item) for item in wanted]
        if found.kind == "numbers" and not has_text and isinstance(left, ast.Name):
            _column_as_used(left.id, found)  # any number may be asked for, but all must be numbers
        else:
            key = f"{ast.dump(left)} among {ast.dump(right)}"
            if key not in self._levels:
                _require_levels(labels, found.levels, name)
                self._levels[key] = found.observed_levels()
            elif isinstance(left, ast.Name):
                require_fitted_levels(found, self._levels[key], name)
        return Truth((found.with_levels(tuple(labels)).codes >= 0).astype(float))

    def _call(self, node: ast.Call, frame: Frame) -> Value:
        name = str(function_name(node))
        has_text = any(isinstance(getattr(a, "value", None), str) for a in node.args)
        wants_labels = name in CATEGORY_FUNCTIONS or (name == "ifelse" and has_text)
        read = self._labels if wants_labels else self.value
        arguments = [_simplified(read(argument, frame)) for argument in node.args]
        options = {str(k.arg): _simplified(self.value(k.value, frame)) for k in node.keywords}
        function: Callable[..., Value]
        if name in CATEGORY_FUNCTIONS:
            for argument, value in zip(node.args, arguments, strict=True):
                if isinstance(value, np.ndarray) and not isinstance(argument, ast.Name):
                    operations.require_every_digit(value)
            methods: dict[str, Callable[..., Value]] = {"relevel": self._relevel, "C": self._coded}
            methods["interaction"] = self._interaction
            function = partial(methods[name], node) if name in methods else categories.factor
        elif name in ARITHMETIC:
            return calculate(
                ARITHMETIC[name], *_bind(name, ARITHMETIC[name], arguments, options).args
            )
        elif name in GENERAL:
            function = GENERAL[name]
        else:
            return self._from_fitted_rows(node, name, arguments, options)
        _bind(name, function, arguments, options)
        return function(*arguments, **options)

    def _relevel(self, node: ast.Call, x: Value, ref: Value) -> Factor:
        return self._coded(node, x, ref=ref)

    def _coded(
        self,
        node: ast.Call,
        x: Value,
        levels: Value | None = None,
        ref: Value | None = None,
        reference: Value | None = None,
    ) -> Factor:
        """A factor with its reference level first; `reference` may also be a level's position."""
        found, key = categories.factor(x, levels), ast.dump(node)
        given = reference if ref is None else ref
        if given is None:
            return found
        if key not in self._references:
            name = ast.unparse(node.args[0])
            self._references[key] = categories.reference_level(found, given, ref is None, name)
        return found.with_levels(tuple(dict.fromkeys([self._references[key], *found.levels])))

    def _interaction(
        self, node: ast.Call, *columns: Value, sep: Value = ".", drop: Value = True
    ) -> Factor:
        """One level for each combination. Those with no rows go, whatever `drop` says."""
        if not columns:
            raise ValueError("it needs the columns to combine, as in interaction(sex, smoker)")
        codes, combined = categories.combinations([operations.categories(c) for c in columns])
        labels = self._combinations.setdefault(
            ast.dump(node), categories.combination_labels(combined, sep)
        )
        for levels in combined:
            if levels not in labels:
                raise InputError(
                    f"No fitted row has {listing(map(repr, levels))} together, so the model has "
                    f"no such level of {ast.unparse(node)}."
                )
        return Factor(codes, tuple(labels[levels] for levels in combined))

    def _from_fitted_rows(
        self, node: ast.Call, name: str, arguments: list[Value], options: dict[str, Value]
    ) -> Value:
        if not arguments or not is_per_row(arguments[0]) or numbers(arguments[0]).ndim > 1:
            raise ValueError(f"{name}() needs one column first")
        if name in ("min", "max") and len(arguments) > 1:
            raise ValueError(f"{name}() is of a whole column; for each row, use p{name}()")
        if any(map(is_per_row, [*arguments[1:], *options.values()])):
            raise ValueError(f"{name}() takes one column, and its other arguments are constants")
        x, key, function = numbers(arguments[0]), ast.dump(node), (BASES | SUMMARIES)[name]
        if key not in self._arguments:
            if not np.isfinite(x).all():
                raise _NotFiniteError(x)
            options.pop("na.rm", None)  # rows with missing values have gone already
            given = [x, self._weights, *arguments[1:]]
            _bind(name, function, given, options)
            self._arguments[key] = given, options
        given, options = self._arguments[key]
        if name in SUMMARIES:
            return float(SUMMARIES[name](*given, **options))
        return BASES[name](*given, **options)(x)


def require_fitted_levels(found: Factor, fitted: tuple[str, ...], name: str) -> None:
    advice = "The model knows only the levels it was fitted to."
    _require_levels(found.observed_levels(), fitted, name, advice)


def _require_levels(
    labels: Iterable[str], levels: tuple[str, ...], name: str, advice: str = ""
) -> None:
    if absent := set(labels) - set(levels):
        raise unknown(f"level of {name} called", min(absent), levels, advice)


def _column_as_used(name: str, values: Values) -> Values:
    """A column outside factor(). If it was read as labels but holds numbers, it is numbers."""
    if not isinstance(values, Factor) or values.kind != "numbers":
        return values
    for label in values.observed_levels():
        if plain_number(label) is None:
            raise InputError(
                f"Column {name!r} has {label!r}, which is not a plain number. Correct it or, if "
                f"the column holds categories, write factor({quoted(name)}) throughout."
            )
    return np.array([plain_number(label) for label in values.levels], dtype=float)[values.codes]


def _simplified(value: Value) -> Value:
    """A constant truth, as in `raw = !FALSE`, as Python's own."""
    is_constant_truth = isinstance(value, Truth) and not is_per_row(value)
    return (numbers(value) == 1).tolist() if is_constant_truth else value


def _bind(
    name: str, function: Callable[..., object], arguments: list[Value], options: dict[str, Value]
) -> inspect.BoundArguments:
    try:
        return _signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise ValueError(f"the arguments of {name}() do not fit ({error})") from None
