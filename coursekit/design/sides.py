"""From what the user typed to the outcome and the right-hand side of each part of a model."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from coursekit.design.columns import other_columns
from coursekit.design.formula import Side, Variable, parse_side, parse_variable, split
from coursekit.design.groups import GroupTerm, separate_group_terms
from coursekit.design.request import Request
from coursekit.design.syntax import quoted
from coursekit.errors import InputError
from coursekit.families.family import Family
from coursekit.families.registry import names_with

_MANY_GROUPS = 10


class ModelFormula(NamedTuple):
    """The outcome, a side for each part that the user wrote, and the random effects."""

    response: Variable
    sides: Mapping[str, Side]
    groups: list[GroupTerm]
    count_text: str  # with the random effects


def parse_model(formula: str, data: pd.DataFrame, family: Family, request: Request) -> ModelFormula:
    if not isinstance(formula, str):
        raise InputError('The formula comes first, in quotes: fit("count ~ group", data).')
    halves = split(formula, "~")
    if len(halves) != 2 or not halves[0]:
        raise InputError(f"{formula!r} is not a formula. Write it as 'count ~ predictors'.")
    if halves[0].startswith("cbind("):
        raise InputError(
            'Put the count alone on the left of the ~, and name its maximum with trials="n".'
        )
    response, texts = parse_variable(halves[0]), _part_texts(halves[1], data, family, request)
    headings, count_text = tuple(map(str, data.columns)), texts["count"]
    texts["count"], groups = separate_group_terms(count_text, headings)
    others: tuple[str, ...] = ()
    if any("." in text for text in texts.values()):
        taken = [*response.columns, *request.columns.values()]
        taken += [name for term in groups for name in term.columns]
        others = tuple(other_columns(data, taken))
    sides = {part: parse_side(text, others, headings) for part, text in texts.items()}
    if any(response in side.variables for side in [*sides.values(), *(g.side for g in groups)]):
        raise InputError(f"{response.text} is on both sides of the ~. Take it off the right.")
    if request.exposure is not None:
        sides["count"] = _with_exposure(sides["count"], request.exposure)
    if family.kernel.has_trials and sides["count"].offsets:
        raise InputError(
            f"{family.name} models the odds in each trial, which an exposure does not multiply. "
            'Name the maximum of each count with trials=, or use family="poisson" for a rate.'
        )
    if "dispersion" in sides:
        if sides["dispersion"].offsets:
            raise InputError("dispersion= takes predictors, but no offset.")
        if sides["dispersion"].terms == ((),):
            del sides["dispersion"]
    return ModelFormula(response, sides, groups, count_text)


def default_zero_side(family: Family, count: Side) -> Side:
    """A constant; but for a hurdle, the count part's terms, with its offsets as predictors.

    A hurdle's zeros all come from this part, so what it leaves out cannot change their chance.
    """
    if family.kernel_gives_zeros:
        return parse_side("1")
    terms = list(dict.fromkeys([*count.terms, *((_inside(offset),) for offset in count.offsets)]))
    words = [":".join(map(_as_typed, term)) for term in terms if term]
    if () not in terms:
        words.insert(0, "0")
    return Side(" + ".join(words) or "1", tuple(terms), ())


def _part_texts(
    right_side: str, data: pd.DataFrame, family: Family, request: Request
) -> dict[str, str]:
    """The right-hand side of each part that the user wrote one for."""
    pieces = split(right_side, "|")
    _refuse_bare_random_effect(pieces, data)
    if request.zero is not None:
        pieces.append(_right_side(request.zero, "zero"))
    if len(pieces) > 2:
        raise InputError("The zero part is given twice. Use either zero= or one |.")
    texts = dict(zip(["count", "zero"], pieces, strict=False))
    if "zero" in texts and "zero" not in family.parameters:
        raise InputError(
            f"This family has no zero part. Remove zero= or the |, or choose {names_with('zero')}."
        )
    if request.dispersion is not None:
        if "dispersion" not in family.parameters:
            raise InputError(
                f"{family.name} has no dispersion parameter to model. Remove dispersion=, or "
                f"choose {names_with('dispersion')}."
            )
        texts["dispersion"] = _right_side(request.dispersion, "dispersion")
    return texts


def _right_side(text: object, argument: str) -> str:
    if not isinstance(text, str) or split(text, "~")[:-1] not in ([], [""]):
        raise InputError(f"{argument}={text!r} should be a right-hand side, such as '~ age'.")
    return split(text, "~")[-1]


def exposure_text(offset: Variable) -> str:
    match offset.tree:
        case ast.Call(_, [ast.Call(ast.Name("log" | "np.log"), [inner], [])]):
            return ast.unparse(inner).removesuffix(".0")
    return f"exp({offset.text.partition('(')[2]}"


def _as_typed(variable: Variable) -> str:
    return quoted(variable.text) if isinstance(variable.tree, ast.Name) else variable.text


def _inside(offset: Variable) -> Variable:
    """`log(t)`, from `offset(log(t))`."""
    inner = offset.text.partition("(")[2][:-1].strip()
    variable = parse_variable(inner, "pi" in offset.columns)
    is_one_term = variable.function or isinstance(variable.tree, ast.Name)
    return variable if is_one_term else parse_variable(f"I({inner})", "pi" in offset.columns)


def _with_exposure(side: Side, exposure: str) -> Side:
    if any(exposure in offset.columns for offset in side.offsets):
        raise InputError(f"{exposure!r} is in both exposure= and offset(). Keep one of them.")
    offset = parse_variable(f"offset(log(`{exposure}`))")
    if exposure.isidentifier():
        plain = parse_variable(f"offset(log({exposure}))")
        offset = plain if plain.columns == offset.columns else offset  # not so for `pi` or `TRUE`
    return replace(side, offsets=(*side.offsets, offset))


def _refuse_bare_random_effect(texts: list[str], data: pd.DataFrame) -> None:
    """`x + 1 | subject` would otherwise make the subject's number a slope in the zero part."""
    terms = split(texts[0], "+")
    if len(texts) < 2 or len(terms) < 2 or "1" not in terms:
        return
    group = split(texts[-1], "+")[0]
    # A leading 1 may be only a habit, so it counts when one column of IDs follows the bar.
    if terms[-1] == "1" or _may_be_ids(data, texts[-1].strip("`")):
        raise InputError(
            f"A random intercept needs its brackets: write (1 | {group}). "
            "If you meant a zero part, leave out the 1 before the |."
        )


def _may_be_ids(data: pd.DataFrame, name: str) -> bool:
    if list(data.columns).count(name) != 1:
        return False
    times = data[name].value_counts()
    return len(times) >= _MANY_GROUPS and times.median() >= 2
