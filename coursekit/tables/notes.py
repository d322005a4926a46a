"""The sentences under a model's table: what was done, and how to read it."""

import numpy as np

from coursekit.design.coding import Regressor
from coursekit.design.design import Design
from coursekit.design.expressions import BASES
from coursekit.inference.covariance import Uncertainty
from coursekit.result import Result
from coursekit.tables.labels import ModelNaming
from coursekit.tables.numbers import fixed, significant


def rows_note(design: Design, naming: ModelNaming) -> str:
    used = len(design.y)
    note = f"Rows used: {used:,}" + (f" of {design.rows_given:,}" if design.dropped else "")
    if design.nobs != used:
        note += f", standing for {design.nobs:,} observations"
    gaps = ", ".join(f"{naming.column(name)} {count:,}" for name, count in design.missing.items())
    reasons = [
        f"{count:,} for {reason}" + (f" ({gaps})" if reason == "missing values" else "")
        for reason, count in design.dropped.items()
    ]
    return f"{note}. Dropped: {'; '.join(reasons)}." if reasons else f"{note}."


def interval_note(model: Result, ci: str, uncertainty: Uncertainty, has_tests: bool = True) -> str:
    df, errors = _df_text(np.ravel(uncertainty.df)), model.covariance.description
    if ci == "profile":
        tests = f"t tests on {df}" if df else "Wald tests"
        return f"Profile-likelihood intervals; p-values from {tests}."
    made = "intervals"
    if has_tests:
        made += " and t tests" if df else " and tests"
    return f"Wald {made}{f' on {df}' if df else ''}, with {errors}."


def _df_text(df: np.ndarray) -> str:
    """Such as "4.2 to 17 df"; nothing if all the tests are normal."""
    finite = df[np.isfinite(df)]
    if not len(finite):
        return ""
    least, most = (
        fixed(end, 1 if end < 10 and round(end, 6) % 1 else 0)
        for end in (finite.min(), finite.max())
    )
    if np.isinf(df).any():
        return f"{least} df or more"
    return f"{least} df" if least == most else f"{least} to {most} df"


def dispersion_name(model: Result) -> str:
    if model.spread.pearson_misleads:
        return "Dispersion (allowing for small means)"
    return "Pearson dispersion"


def dispersion_parameter(model: Result) -> tuple[str, float] | None:
    """The symbol and value of the family's dispersion, if it has one that is constant."""
    parameter = model.distribution.kernel.dispersion
    if parameter is None or not model.dispersion_values:
        return None
    return parameter.symbol, model.dispersion_values[parameter.name]


def fit_note(model: Result) -> str:
    facts = []
    if model.has_likelihood:
        facts.append(f"AIC {fixed(model.aic, 1)}")
    if parameter := dispersion_parameter(model):
        error = "" if np.isnan(model.theta_se) else f" (SE {significant(model.theta_se)})"
        facts.append(f"{parameter[0]} {significant(parameter[1])}{error}")
    if correlation := model.design.sampling.correlation:
        facts.append(f"Working correlation ({correlation}) {fixed(model.correlation, 2)}")
    if np.isfinite(model.dispersion):
        value = (
            fixed(model.spread.value, 2)
            if model.design.has_counts
            else significant(model.dispersion)
        )
        facts.append(f"{dispersion_name(model)} {value} on {model.spread.df:,} df")
    return "; ".join(facts) + "."


def reading_notes(model: Result, naming: ModelNaming) -> list[str]:
    """How to read the rows that are not plain ratios."""
    regressors = [regressor for _, regressor in model.coefficients]
    products = [regressor for regressor in regressors if len(regressor.pieces) > 1]
    notes = []
    if meaning := model.distribution.count_part_meaning:
        notes.append(f"The baseline and rate ratios are for {meaning}.")
    if model.design.groups and not model.distribution.is_proportional:
        notes.append("The ratios hold within a group. The baseline is that of a typical group.")
    elif model.design.groups:
        notes.append("The baseline is that of a typical group, not the average over groups.")
    if model.measure == "Risk ratio":
        notes.append(f"{naming.name(model.design.response.text)} is 0 or 1, so its mean is a risk.")
    if any(not product.is_within_level for product in products):
        notes.append(
            "A row with × says how one variable's effect changes with the other. Each one's own "
            "row holds where the other is at its reference or zero."
        )
    if cell := _reference_cell(model):
        notes.append(
            f"The rows with × are each against {naming.regressor(cell)}, which is the baseline."
        )
    elif within := [product for product in products if product.is_within_level]:
        piece = next(p for p in within[0].pieces if p.level is not None and not p.reference)
        name = naming.name(piece.subject)
        notes.append(
            f"A row with {name} and × holds within that level; it does not compare levels."
        )
    curves = set(BASES) - {"scale", "lspline"}
    if any(piece.variable.function in curves for r in regressors for piece in r.pieces):
        notes.append("A curve's rows mean little one at a time: read its predictions instead.")
    return notes


def _reference_cell(model: Result) -> Regressor | None:
    """In `y ~ a:b`, the combination of levels that was dropped in favour of the intercept."""
    for part in model.design.parts.values():
        for column, regressor in enumerate(part.regressors):
            pieces = regressor.pieces
            is_cell = len(pieces) > 1 and all(p.level and p.reference is None for p in pieces)
            if is_cell and column not in part.kept and part.matrix[:, column].any():
                return regressor
    return None
