"""The values of a predictor at which to look at a model."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from coursekit.design.columns import Factor
from coursekit.design.design import Design
from coursekit.design.formula import CATEGORY_FUNCTIONS
from coursekit.design.ordering import shown_levels
from coursekit.errors import InputError

Value = str | float | bool
FEW_VALUES = 7


def listed(given: object) -> list[object]:
    """One value, or several, as a list."""
    if isinstance(given, Iterable) and pd.api.types.is_list_like(given):
        return list(given)
    return [given]


def is_in_a_factor(design: Design, name: str) -> bool:
    """Whether the formula makes categories from this column, alone or in an expression."""
    variables = (variable for side in design.sides for variable in side.variables)
    return any(v.function in CATEGORY_FUNCTIONS and name in v.columns for v in variables)


def is_category(design: Design, name: str) -> bool:
    values = design.frame[name]
    if isinstance(values, Factor):
        return True
    variables = (variable for side in design.sides for variable in side.variables)
    is_declared = any(v.function in CATEGORY_FUNCTIONS and name in v.categories for v in variables)
    return is_declared or bool(((values == 0) | (values == 1)).all())


def few_values(design: Design, name: str) -> list[Value]:
    """Every category, every value if there are few, or else a low, a middle and a high one."""
    values = design.frame[name]
    if isinstance(values, Factor):
        return list(shown_levels(values))
    distinct = pd.unique(values)
    if len(distinct) <= FEW_VALUES or is_category(design, name):
        return np.sort(distinct).tolist()
    return np.unique(quantiles(design, values, [0.1, 0.5, 0.9])).tolist()


def quantiles(design: Design, values: np.ndarray, shares: list[float]) -> np.ndarray:
    return np.quantile(values, shares, weights=design.weights, method="inverted_cdf")


def given_values(design: Design, name: str, given: object, argument: str) -> list[Value]:
    """A user's value or values for a predictor, each once, spelt as the model spells them."""
    values = listed(given)
    if not values or isinstance(given, Mapping) or not all(map(pd.api.types.is_scalar, values)):
        raise InputError(f"{argument} needs a value for {name}, or a list of values.")
    frame, complete = design.read_new(pd.DataFrame({name: values}), [name])
    read = frame[name]
    if not complete.all() or not (isinstance(read, Factor) or np.isfinite(read).all()):
        raise InputError(f"{argument} has a missing or infinite value for {name}.")
    if isinstance(read, Factor):
        return list(dict.fromkeys(read.levels[code] for code in read.codes))
    return pd.unique(read).tolist()
