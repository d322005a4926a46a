"""The sentences under a model's table: what was done, and what to beware of."""

import numpy as np

from coursekit.design.build import Design
from coursekit.design.expressions import BASES
from coursekit.engine.families import NB2
from coursekit.errors import listing, plural
from coursekit.result import Result
from coursekit.tables.numbers import fixed, significant

_FEW_CLUSTERS = 30


def rows_note(design: Design) -> str:
    used = len(design.y)
    note = f"Rows used: {used:,}" + (f" of {design.rows_given:,}" if design.dropped else "")
    if design.nobs != used:
        note += f", standing for {design.nobs:,} observations"
    gaps = ", ".join(f"{name} {count:,}" for name, count in design.missing.items())
    reasons = [
        f"{count:,} for {reason}" + (f" ({gaps})" if reason == "missing values" else "")
        for reason, count in design.dropped.items()
    ]
    return f"{note}. Dropped: {'; '.join(reasons)}." if reasons else f"{note}."


def errors_text(model: Result) -> str:
    clusters = model.design.clusters
    if clusters is not None:
        return f"cluster-robust errors ({plural(clusters.max() + 1, 'cluster')})"
    if model.se == "robust":
        return "robust (HC0) errors"
    return "errors scaled by the dispersion" if model.distribution.quasi else "model-based errors"


def interval_note(model: Result, ci: str) -> str:
    tests = f"t tests on {model.df_resid:,} df" if model.distribution.quasi else "Wald tests"
    if ci == "profile":
        return f"Profile-likelihood intervals; p-values from {tests}."
    tests = tests.removeprefix("Wald ")
    return f"Wald intervals and {tests}, with {errors_text(model)}."


def fit_note(model: Result) -> str:
    facts = []
    if not model.distribution.quasi:
        facts.append(f"AIC {fixed(model.aic, 1)}")
    if model.distribution.kernel == NB2:
        error = "" if np.isnan(model.theta_se) else f" (SE {significant(model.theta_se)})"
        facts.append(f"θ {significant(model.theta)}{error}")
    elif model.distribution.kernel.has_alpha:
        facts.append(f"α {significant(model.alpha)}")
    if np.isfinite(model.dispersion):
        facts.append(f"Pearson dispersion {fixed(model.dispersion, 2)} on {model.df_resid:,} df")
    return "; ".join(facts) + "."


def reading_notes(model: Result) -> list[str]:
    """How to read the rows that are not plain ratios."""
    pieces = [regressor.pieces for _, regressor in model.coefficients]
    notes = []
    if any(len(term) > 1 for term in pieces):
        notes.append(
            "A row with × says how one variable's effect changes with the other. Each one's own "
            "row holds where the other is at its reference or zero."
        )
    curves = set(BASES) - {"scale", "lspline"}
    if any(piece.variable.function in curves for term in pieces for piece in term):
        notes.append("A curve's rows mean little one at a time: read its predictions instead.")
    return notes


def overdispersion_notes(model: Result) -> list[str]:
    if model.se != "model" or not model.is_overdispersed:
        return []
    family = model.distribution
    others = [] if family.kernel.has_alpha else [family.relative(kernel=NB2).name]
    others += ["quasipoisson"] if family.zeros == "plain" else []
    choices = listing([*(f'family="{name}"' for name in others), 'se="robust"'], last="or")
    return [
        f"Overdispersion: the residual variance is {model.dispersion:.1f} times what this model "
        "allows, so its intervals are too narrow and its p-values too small. Look for a missing "
        f"term, or try {choices}."
    ]


def cautions(model: Result) -> list[str]:
    """Everything about this fit that its reader should be told."""
    design, solution = model.design, model.solution
    notes = list(design.notes)
    for name, part in design.parts.items():
        if part.aliased:
            where = " from the zero part" if name == "zero" else ""
            names = listing(regressor.name for regressor in part.aliased)
            notes.append(f"Dropped{where}, as empty or a duplicate of other columns: {names}.")
    fitted = solution.likelihood.family
    if model.alpha == 0:
        notes.append(
            "The likelihood is highest with no overdispersion, so α is at its boundary, 0: "
            f"this is the {fitted.title} fit."
        )
    vanished = fitted.zeros == "inflated" and solution.at["zero"].max() < -15
    if vanished:
        notes.append(
            "There are no excess zeros, so the share of structural zeros is at its boundary, 0: "
            f"this is the {fitted.relative(zeros='plain').title} fit, and the zero part has no "
            "finite estimate."
        )
    tidy = model.tidy()
    for name, rows in tidy[~np.isfinite(tidy.estimate)].groupby("part"):
        if name == "count" or not vanished:
            notes.append(_infinite_note(model, str(name), list(rows.term)))
    if design.clusters is not None and design.clusters.max() + 1 < _FEW_CLUSTERS:
        notes.append(f"With under {_FEW_CLUSTERS} clusters, these intervals tend to be too narrow.")
    return notes + overdispersion_notes(model)


def _infinite_note(model: Result, part: str, terms: list[str]) -> str:
    if part == "zero":
        cause = (
            "the zero part separates, giving some rows a probability of exactly 0 or 1. "
            "Try fewer terms in it"
        )
    elif model.solution.logarithmic:
        cause = (
            "the positive counts are so skewed that θ is at its boundary, 0, where they follow "
            "the logarithmic distribution"
        )
    else:
        floor = "zero" if model.distribution.is_proportional else "at most one"
        cause = f"some group's counts are all {floor}. Merging levels may help"
    where = " in the zero part" if part == "zero" else ""
    return (
        f"No finite estimate exists for {listing(terms)}{where}: {cause}. "
        "The other coefficients are valid."
    )
