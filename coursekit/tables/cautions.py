"""What the reader of a fit should beware of."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from coursekit.errors import listing, plural
from coursekit.families.family import Family
from coursekit.families.registry import overdispersed_kernel
from coursekit.result import Result
from coursekit.tables.groups import group_cautions

_FEW = 30  # residual degrees of freedom
_HUGE_LOG_RATIO = 25
_NO_PRECISION = 1e-6


def cautions(model: Result) -> list[str]:
    tidy = model.tidy()
    return [
        *model.design.notes,
        *_dropped_columns(model),
        *_boundaries(model, tidy),
        *group_cautions(model),
        *model.solution.family.kernel.cautions(model.solution.at, model.design.weights),
        *_units(model, tidy),
        *model.covariance.cautions(),
        *_withheld(model, tidy),
        *_risks(model),
        *dispersion_notes(model),
    ]


def dispersion_notes(model: Result) -> list[str]:
    """For errors that rest on Poisson or binomial variance, whether the counts have another."""
    family, spread = model.distribution, model.spread
    if not model.covariance.trusts_likelihood or not family.has_likelihood:
        return []
    has_groups = bool(model.design.groups)
    suits_quasi = family.is_proportional and not (family.changes_zeros or has_groups)
    if spread.is_under:
        choice = 'family="quasipoisson"' if suits_quasi else 'se="robust"'
        if has_groups:
            choice = "cluster= in place of the random effects"
        return [
            f"Underdispersion: the residual variance is {spread.value:.2f} times what this model "
            f"expects, so its intervals are too wide and its p-values too large. Try {choice}."
        ]
    if not spread.is_over:
        return []
    choices = []
    # On a small table, the negative binomial's intervals do not keep their coverage.
    if not family.kernel.dispersion and (not suits_quasi or spread.df >= _FEW):
        choices.append(f'family="{family.with_kernel(overdispersed_kernel(family.kernel)).name}"')
    if suits_quasi:
        choices.append('family="quasipoisson"')
    if spread.df >= _FEW and not has_groups:
        choices.append('se="robust"')
    # A group's own effect takes up the extra spread of its total, but not that within it.
    harm = "its intervals are too narrow and its p-values too small"
    if has_groups:
        harm = "intervals for what varies within groups are too narrow"
    remedy = f", or try {listing(choices, last='or')}" if choices else ""
    return [
        f"Overdispersion: the residual variance is {spread.value:.1f} times what this model "
        f"allows, so {harm}. Look for a missing term{remedy}."
    ]


def _dropped_columns(model: Result) -> Iterator[str]:
    for name, part in model.design.parts.items():
        if part.aliased:
            where = "" if name == "count" else f" from the {name} part"
            names = listing(regressor.name for regressor in part.aliased)
            yield f"Dropped{where}, as empty or a duplicate of other columns: {names}."
        if part.is_arbitrary.any():
            names = listing(r.name for r in compress(part.estimated, part.is_arbitrary))
            yield (
                f"The data cannot tell these apart, so none has an estimate of its own: {names}. "
                "Usually one variable is constant within each level of another. Take one out; "
                "repeated rows of one subject are better handled by cluster=."
            )


def _boundaries(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    fitted, vanished = model.solution.family, model.solution.has_no_inflation
    simpler = f"this is the {(Family(fitted.kernel) if vanished else fitted).title} fit"
    dispersion = model.distribution.kernel.dispersion
    if dispersion and not fitted.kernel.dispersion:
        symbol, end = ("α", "0") if model.alpha == 0 else (dispersion.symbol, "∞")
        yield (
            f"The likelihood is highest with no overdispersion, so {symbol} is at its "
            f"boundary, {end}" + ("." if vanished else f": {simpler}.")
        )
    if dispersion and fitted.kernel.has_trials and model.theta < _NO_PRECISION:
        yield (
            "Every count is either zero or at its maximum, so θ is at its boundary, 0. Each row "
            "then says no more than one yes or no."
        )
    if vanished:
        yield (
            "There are no excess zeros, so the share of structural zeros is at its boundary, 0: "
            f"{simpler}, and the zero part has no finite estimate."
        )
    is_finite = np.isfinite(tidy.estimate)
    for part, rows in tidy[~is_finite & ~model.is_arbitrary].groupby("part"):
        if part != "zero" or not vanished:
            where = "" if part == "count" else f" in the {part} part"
            others = " The other estimates are not affected." if is_finite.any() else ""
            yield (
                f"No finite estimate exists for {listing(rows.term)}{where}: "
                f"{_why_infinite(model, part, list(rows.term))}.{others}"
            )


def _why_infinite(model: Result, part: str, terms: list[str]) -> str:
    if part == "zero" and model.design.y.all():
        return "the data have no zeros. If none could occur, use a truncated family"
    if part == "zero":
        return (
            "the zero part separates, giving some rows a probability of exactly 0 or 1. "
            "Try fewer terms in it"
        )
    if part == "dispersion":
        return (
            "some rows show no overdispersion, or have no count above zero. Try fewer terms in it"
        )
    if model.solution.is_logarithmic:
        return (
            "the positive counts are so skewed that θ is at its boundary, 0, where they follow "
            "the logarithmic distribution"
        )
    floor = "zero" if model.distribution.kernel_gives_zeros else "at most one"
    if model.distribution.kernel.has_trials:
        floor = "zero, or all at their maximum"
    whose = "some category" if model.design.groups else "some group"
    if "Intercept" in terms and len(terms) > 1:
        return (
            f"{whose}'s counts are all {floor}. If it is a reference level, choose another "
            "with relevel()"
        )
    return f"{whose}'s counts are all {floor}. Merging levels may help"


def _units(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    for (_, regressor), estimate in zip(model.coefficients, tidy.estimate, strict=True):
        is_slope = len(regressor.pieces) == 1 and regressor.pieces[0].position is None
        if is_slope and _HUGE_LOG_RATIO < abs(estimate) < np.inf:
            yield (
                f"One unit of {regressor.name} is too big a step to give a readable ratio. "
                "Multiply that column by a power of ten."
            )


def _withheld(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    rows = tidy[np.isfinite(tidy.estimate) & tidy.p_value.isna()]
    if len(rows):
        names = np.where(
            rows.part == "count", rows.term, rows.term + " in the " + rows.part + " part"
        )
        reason = model.covariance.why_withheld()
        yield f"There is no interval or test for {listing(names)}: {reason}."


def _risks(model: Result) -> Iterator[str]:
    if model.measure == "Risk ratio":
        impossible = model.design.copies @ (model.moments[0] > 1 + 1e-8)
        if impossible:
            yield (
                f"The fitted risk is above 1 for {plural(impossible, 'observation')}, which is "
                "impossible, so the ratios cannot be constant. Read them as averages, and use "
                "logistic regression to predict."
            )
