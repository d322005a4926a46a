"""What the reader of a fit should beware of."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from coursekit.engine.families import NB2
from coursekit.errors import listing
from coursekit.result import Result

_FEW = 30  # clusters or residual degrees of freedom, for a sandwich
_HUGE_LOG_RATIO = 25


def cautions(model: Result) -> list[str]:
    tidy = model.tidy()
    return [
        *model.design.notes,
        *_dropped_columns(model),
        *_boundaries(model, tidy),
        *_units(model, tidy),
        *_sandwich(model, tidy),
        *overdispersion_notes(model),
    ]


def overdispersion_notes(model: Result) -> list[str]:
    if model.se != "model" or not model.is_overdispersed:
        return []
    family = model.distribution
    choices = [] if family.kernel.has_alpha else [f'family="{family.relative(kernel=NB2).name}"']
    if family.zeros == "plain":
        # On a small table, only its t intervals keep their coverage.
        choices = [*(choices if model.df_resid >= _FEW else []), 'family="quasipoisson"']
    if model.df_resid >= _FEW:
        choices.append('se="robust"')
    return [
        f"Overdispersion: the residual variance is {model.dispersion:.1f} times what this model "
        "allows, so its intervals are too narrow and its p-values too small. Look for a missing "
        + (f"term, or try {listing(choices, last='or')}." if choices else "term.")
    ]


def _dropped_columns(model: Result) -> Iterator[str]:
    for name, part in model.design.parts.items():
        if part.aliased:
            where = " from the zero part" if name == "zero" else ""
            names = listing(regressor.name for regressor in part.aliased)
            yield f"Dropped{where}, as empty or a duplicate of other columns: {names}."


def _boundaries(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    fitted = model.solution.likelihood.family
    vanished = fitted.zeros == "inflated" and model.solution.at["zero"].max() < -15
    simpler = f"this is the {(fitted.relative(zeros='plain') if vanished else fitted).title} fit"
    if model.alpha == 0:
        yield (
            "The likelihood is highest with no overdispersion, so α is at its boundary, 0"
            + ("." if vanished else f": {simpler}.")
        )
    if vanished:
        yield (
            "There are no excess zeros, so the share of structural zeros is at its boundary, 0: "
            f"{simpler}, and the zero part has no finite estimate."
        )
    is_finite = np.isfinite(tidy.estimate)
    for part, rows in tidy[~is_finite].groupby("part"):
        if part == "count" or not vanished:
            where = " in the zero part" if part == "zero" else ""
            yield (
                f"No finite estimate exists for {listing(rows.term)}{where}: "
                f"{_why_infinite(model, part, list(rows.term))}."
                + " The other coefficients are valid."
                * bool(is_finite.any())
            )


def _why_infinite(model: Result, part: str, terms: list[str]) -> str:
    if part == "zero" and model.design.y.all():
        return "the data have no zeros. If none could occur, use a truncated family"
    if part == "zero":
        return (
            "the zero part separates, giving some rows a probability of exactly 0 or 1. "
            "Try fewer terms in it"
        )
    if model.solution.logarithmic:
        return (
            "the positive counts are so skewed that θ is at its boundary, 0, where they follow "
            "the logarithmic distribution"
        )
    floor = "zero" if model.distribution.is_proportional else "at most one"
    if "Intercept" in terms and len(terms) > 1:
        return (
            f"some group's counts are all {floor}. If it is a reference level, choose another "
            "with relevel()"
        )
    return f"some group's counts are all {floor}. Merging levels may help"


def _units(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    for (_, regressor), estimate in zip(model.coefficients, tidy.estimate, strict=True):
        is_slope = len(regressor.pieces) == 1 and regressor.pieces[0].position is None
        if is_slope and _HUGE_LOG_RATIO < abs(estimate) < np.inf:
            yield (
                f"One unit of {regressor.name} is too big a step to give a readable ratio. "
                "Multiply that column by a power of ten."
            )


def _sandwich(model: Result, tidy: pd.DataFrame) -> Iterator[str]:
    clusters = model.design.clusters
    if clusters is not None and clusters.max() + 1 < _FEW:
        yield f"With under {_FEW} clusters, these intervals tend to be too narrow."
    elif model.se != "model" and model.df_resid < _FEW:
        yield f"With under {_FEW} residual df, sandwich intervals tend to be too narrow."
    alone = tidy.term[np.isfinite(tidy.estimate) & tidy.std_error.isna()]
    if len(alone):
        yield (
            f"There is no {model.se} error for {listing(alone)}: the model fits the rows or "
            "clusters behind it exactly, which leaves no spread to measure."
        )
