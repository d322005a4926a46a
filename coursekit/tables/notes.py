"""The sentences under a model's table: what was done, and how to read it."""

import numpy as np

from coursekit.design.build import Design
from coursekit.design.expressions import BASES
from coursekit.engine.families import NB2
from coursekit.errors import plural
from coursekit.result import Result
from coursekit.tables.numbers import fixed, significant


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
    regressors = [regressor for _, regressor in model.coefficients]
    products = [regressor for regressor in regressors if len(regressor.pieces) > 1]
    notes = []
    if model.distribution.zeros != "plain":
        notes.append(
            "The baseline and rate ratios are for the count part's μ, not the overall mean."
        )
    if any(not product.is_within_level for product in products):
        notes.append(
            "A row with × says how one variable's effect changes with the other. Each one's own "
            "row holds where the other is at its reference or zero."
        )
    if within := [product for product in products if product.is_within_level]:
        name = next(p.subject for p in within[0].pieces if p.level is not None and not p.reference)
        notes.append(
            f"A row with {name} and × holds within that level; it does not compare levels."
        )
    curves = set(BASES) - {"scale", "lspline"}
    if any(piece.variable.function in curves for r in regressors for piece in r.pieces):
        notes.append("A curve's rows mean little one at a time: read its predictions instead.")
    return notes
