"""How much the groups of a mixed model vary, and each group's own effect."""

from itertools import combinations

import numpy as np
import pandas as pd

from coursekit.analysis.prediction import uncertainty_of
from coursekit.analysis.rows import Evaluated
from coursekit.design.groups import Grouping
from coursekit.errors import InputError
from coursekit.fitting.mixed.variation import GroupVariation
from coursekit.result import Result
from coursekit.working import working


def effect_names(grouping: Grouping) -> list[str]:
    """The group's name for its intercept, and "group: x" for a slope."""
    regressors = grouping.predictor.estimated
    return [f"{grouping.name}: {r.name}" if r.term else grouping.name for r in regressors]


def standard_deviations(result: Result) -> pd.Series:
    found: dict[str, float] = {}
    for grouping in result.design.groups:
        variances = _variation(result).covariance(grouping).diagonal()
        found |= dict(zip(effect_names(grouping), np.sqrt(variances), strict=True))
    return pd.Series(found, dtype=float, name="sd")


def correlations(result: Result) -> pd.Series:
    """Between the effects of one group; NaN where one of the two does not vary."""
    found = {}
    for grouping in result.design.groups:
        matrix, regressors = _variation(result).covariance(grouping), grouping.predictor.estimated
        for first, second in combinations(range(grouping.width), 2):
            scale = np.sqrt(matrix[first, first] * matrix[second, second])
            name = f"{grouping.name}: {regressors[first].name} and {regressors[second].name}"
            found[name] = matrix[first, second] / scale if scale else np.nan
    return pd.Series(found, dtype=float, name="correlation")


@working("Finding the groups' effects")
def group_effects(result: Result, exponentiate: bool, level: float) -> pd.DataFrame:
    """The conditional modes. Their errors include the doubt about the parameters, as in glmmTMB."""
    variation, tables = _variation(result), []
    for grouping in result.design.groups:
        count, labels = grouping.count, grouping.labels()
        codes = {other: np.zeros(count, np.intp) for other in result.design.groups}
        codes |= {g: np.arange(count) for g in codes if g.term.columns == grouping.term.columns}
        predictor = grouping.predictor
        for regressor, on_basis in zip(predictor.estimated, predictor.transform, strict=True):
            bases = {other: np.zeros((count, other.width)) for other in result.design.groups}
            bases[grouping] += on_basis
            found = Evaluated(*variation.own_effects(variation.rows_matrix(codes, bases)))
            uncertainty = uncertainty_of(result, found)
            # Where the groups do not seem to vary, an interval of no width would claim too much.
            varies = variation.rank(grouping) > 0
            margin = uncertainty.margin(level) if varies else np.full(count, np.nan)
            numbers = found.value + np.outer([0, -1, 1], margin)
            numbers[0] = found.value
            estimate, low, high = np.exp(numbers) if exponentiate else numbers
            columns = {
                "grouping": grouping.name,
                "group": labels,
                "term": regressor.name,
                "estimate": estimate,
                "std_error": uncertainty.std_error if varies else np.nan,
                "conf_low": low,
                "conf_high": high,
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _variation(result: Result) -> GroupVariation:
    if result.estimate.groups is None:
        raise InputError("The model has no random effects. Add one to its formula: (1 | site).")
    return result.estimate.groups
