"""The values of the predictors at which a curve is drawn."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.analysis import dependence
from coursekit.analysis.grids import (
    FEW_VALUES,
    Value,
    few_values,
    given_values,
    is_category,
    is_in_a_factor,
    quantiles,
)
from coursekit.design.columns import Factor, as_factor, level_label
from coursekit.design.design import Design
from coursekit.errors import InputError, listing, unknown
from coursekit.result import Result
from coursekit.working import working

MOST_GROUPS = FEW_VALUES
_POINTS = 200


class Grid(NamedTuple):
    """A model's settings, a row for each point of each curve, and what became of other columns."""

    settings: pd.DataFrame
    groups: np.ndarray  # the number of each row's curve
    places: np.ndarray  # each row's place on the horizontal axis
    held: dict[str, Value]
    following: list[str]
    averaged: list[str]


def owner(models: Sequence[Result], name: object, argument: str) -> Design:
    """The design of the first model that uses a column."""
    if not isinstance(name, str):
        raise InputError(
            f"{argument} takes a predictor's name in quotes, not a {type(name).__name__}."
        )
    for model in models:
        if name in model.design.needed_columns(with_denominator=True):
            return model.design
    known = dict.fromkeys(c for model in models for c in model.design.needed_columns(False))
    if not known:
        raise InputError(f"The model has no predictors. Add {name} to its formula.")
    raise unknown("predictor", name, known)


def chosen_values(design: Design, name: str, at: Mapping[str, object], smooth: bool) -> list[Value]:
    """Those that `at` gives; else every category, a fine grid, or a low, middle and high value."""
    if name in at:
        return _checked(design, name, at[name])
    if not smooth or is_category(design, name):
        return few_values(design, name)
    distinct = np.unique(np.asarray(design.frame[name]))
    if is_in_a_factor(design, name):
        return _spread(distinct).tolist()  # a value in between might be a level never seen
    return np.linspace(distinct[0], distinct[-1], _POINTS).tolist()


def positions(design: Design, name: str, values: Sequence[Value | None]) -> np.ndarray:
    """Each fitted row's position in `values`, or -1."""
    return as_factor(design.frame[name]).with_levels(tuple(map(level_label, values))).codes


@working("Checking the predictors")
def grid(
    model: Result,
    x: str,
    along: list[Value],
    by: str | None,
    groups: Sequence[Value | None],
    at: Mapping[str, object],
    *,
    x_is_category: bool,
    average: bool,
) -> Grid:
    """The settings for each group's curve. Without `average`, every predictor gets a value."""
    design = model.design
    used = design.needed_columns(with_denominator=True)
    others = [name for name in used if name not in (x, by)]
    held = {name: _one_value(design, name, at[name]) for name in others if name in at}
    exposures = design.denominator_columns
    free = [name for name in others if name not in at and name not in exposures]
    keys = [name for name in (x, by) if name is not None and name in used]
    followers = _followers(design, keys, free)
    free = [name for name in free if name not in followers]
    dependence.require_free_to_move(design, [*keys, *held], free, "set it too, with at=")

    curves = []
    for number, group in enumerate(groups):
        curve = pd.DataFrame({x: along} | ({by: group} if by else {}))
        curve.index = pd.Index(np.arange(len(along)) if x_is_category else along)
        if followers:
            curve = _with_followers(design, curve, followers, x_is_category or x in at)
        curves.append((curve, np.full(len(curve), number)))
    settings = pd.concat([curve for curve, _ in curves])
    if settings.empty:
        raise InputError(
            f"{listing(followers)} is tied to {listing(keys)} in the data, so the model can be "
            "drawn only at values that occur there. Choose those, or set it too with at=."
        )
    if not model.distribution.kernel_gives_zeros:  # the rate then depends on the exposure
        free += [name for name in exposures if name in others and name not in at]
    if not average:
        held |= {name: _typical(design, name) for name in free}
    return Grid(
        settings[[name for name in settings if name in used]].assign(**held).reset_index(drop=True),
        np.concatenate([numbers for _, numbers in curves]),
        settings.index.to_numpy(float),
        held,
        list(followers),
        free if average else [],
    )


def _checked(design: Design, name: str, given: object) -> list[Value]:
    values = given_values(design, name, given, "at=")
    return values if is_category(design, name) else sorted(values)


def _one_value(design: Design, name: str, given: object) -> Value:
    values = _checked(design, name, given)
    if len(values) > 1:
        raise InputError(f"at= takes one value for {name}. To see several, use by=.")
    return values[0]


def _column(design: Design, name: str) -> pd.Series:
    values = design.frame[name]
    if isinstance(values, Factor):
        return pd.Series(pd.Categorical.from_codes(values.codes, values.levels))
    return pd.Series(values)


def _typical(design: Design, name: str) -> Value:
    if is_category(design, name):
        return pd.Series(design.weights).groupby(_column(design, name)).sum().idxmax()
    return float(quantiles(design, np.asarray(design.frame[name]), [0.5])[0])


def _spread(ordered: np.ndarray) -> np.ndarray:
    """No more of these values than a curve needs, from one end to the other."""
    if len(ordered) <= _POINTS:
        return ordered
    targets = np.linspace(ordered[0], ordered[-1], _POINTS)
    return ordered[np.unique(np.searchsorted(ordered, targets))]


def _followers(design: Design, keys: list[str], others: list[str]) -> dict[str, list[str]]:
    """The columns made from the plotted predictors, as age2 is from age, each with its sources.

    They have to move with their sources, or a curve would describe rows that cannot exist.
    """
    followers = {name: [key] for key in keys for name in others if _follows(design, name, key)}
    if len(keys) == 2:
        rest = [name for name in others if name not in followers]
        sources = [*keys, *followers]
        for name in rest:
            if any(dependence.followers(design, sources, [name])):
                followers[name] = keys
    return followers


def _follows(design: Design, name: str, key: str) -> bool:
    if not is_category(design, key):
        return any(dependence.followers(design, [key], [name]))
    codes, column = as_factor(design.frame[key]).codes, design.frame[name]
    values = column.codes if isinstance(column, Factor) else column
    one_of_each = np.empty(codes.max() + 1, values.dtype)
    one_of_each[codes] = values
    return bool((one_of_each[codes] == values).all())


def _with_followers(
    design: Design, curve: pd.DataFrame, followers: Mapping[str, list[str]], keep_x: bool
) -> pd.DataFrame:
    """The curve's points that occur in the data, with the followers' values there."""
    x = curve.columns[0]
    if not keep_x and any(x in keys for keys in followers.values()):
        seen = _spread(np.unique(np.asarray(design.frame[x])))
        curve = curve.iloc[np.zeros(len(seen), int)].assign(**{x: seen}).set_axis(seen)
    for name, keys in followers.items():
        known = pd.DataFrame({column: _column(design, column) for column in (*keys, name)})
        lookup = known.drop_duplicates(keys).set_index(keys)[name]
        curve = curve.join(lookup, on=keys).dropna()
    return curve
