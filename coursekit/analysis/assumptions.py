"""Tests for overdispersion and for excess zeros."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from coursekit.analysis.nesting import require_models
from coursekit.analysis.terms import boundary_note, likelihood_ratio
from coursekit.design.predictor import Predictor
from coursekit.errors import InputError, require_choice
from coursekit.fitting.families import FAMILIES, NB2, POISSON, Family
from coursekit.result import Result
from coursekit.tables.notes import dispersion_name
from coursekit.tables.numbers import fixed
from coursekit.tables.summary import hypothesis_table
from coursekit.tables.table import Table

# Small means shift the deviance by about sum(1 / (6 mean)). The limit is in standard deviations.
_MOST_DEVIANCE_SHIFT = 0.1
_TOO_SMALL = (
    'There is no p-value: the fitted means are too small for this test. Use method="pearson".'
)


def overdispersion_test(model: Result, method: str = "likelihood_ratio") -> Table:
    """Test whether the counts vary more than the Poisson version of this model allows.

    `method` is "likelihood_ratio" (against the negative binomial), "pearson", "deviance" or
    "regression" (Cameron and Trivedi's test). Only "pearson" can allow for clusters or survey
    weights. Its p-value also allows for small means, where the chi-square would be wrong.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> round(ck.overdispersion_test(model).statistic, 2)
    20.62
    """
    require_models(model)
    require_choice("method", method, ["likelihood_ratio", "pearson", "deviance", "regression"])
    _require_counts(model, "overdispersion")
    if method != "pearson":
        _require_independent_rows(model, 'Use method="pearson", which allows for them.')
    poisson = _version(model, model.distribution.relative(kernel=POISSON))
    spread = poisson.spread
    if np.isnan(spread.check.p_over):
        raise InputError("The model fits every row exactly, so no spread is left to test.")
    if method in ("deviance", "regression") and poisson.family != "poisson":
        raise InputError(
            f"The {method} test holds only for plain Poisson counts, not for {model.family}. "
            'Use method="likelihood_ratio".'
        )
    notes = [f"Null hypothesis: the {poisson.family} model's variance is right."]
    symbol, extra = "χ²", {"dispersion": spread.value}
    if method == "likelihood_ratio":
        family = model.distribution
        wider = _version(model, family if family.kernel.has_alpha else family.relative(kernel=NB2))
        test = likelihood_ratio(poisson, wider, wider, on_boundary=True)
        notes.append(f"Likelihood ratio against {wider.family}. {boundary_note(test, poisson)}")
    elif method == "regression":
        symbol, test = "z", _regression_test(poisson)
        notes.append("Cameron and Trivedi's one-sided test, against variance μ + αμ².")
        if spread.is_sparse:
            test["p_value"] = np.nan
            notes.append(_TOO_SMALL)
    elif method == "deviance":
        test, note = _deviance_test(poisson)
        notes.append(note)
    else:
        test = {"statistic": spread.value * spread.df, "df": spread.df}
        test["p_value"] = spread.check.p_over
        allowed = "small means"
        if structure := _structure(model):
            allowed += f" and for the {structure}"
        notes.append(f"Pearson's test, with a p-value that allows for {allowed}.")
    shown = {dispersion_name(poisson): fixed(spread.value, 2)}
    return hypothesis_table("Test for overdispersion", symbol, test | extra, notes, shown)


def excess_zeros_test(model: Result) -> Table:
    """Test whether there are more zeros than this model, without inflation, can account for.

    >>> model = ck.fit("articles ~ mentor_articles", ck.load("phd_articles"))
    >>> ck.excess_zeros_test(model).observed
    275
    """
    require_models(model)
    family = model.distribution
    model.require_distribution("expected number of zeros")
    _require_independent_rows(model, "Compare the zeros with model.frequencies() instead.")
    if family.zeros == "truncated":
        raise InputError(
            f"{family.name} is for counts that cannot be zero: there are none to test."
        )
    if family.zeros == "hurdle":
        raise InputError(
            "A hurdle model fits the zeros by construction, so it has no excess to test. "
            "Test the poisson or negbin model with the same count part."
        )
    design = model.design
    count = {"count": design.parts["count"]}
    plain = model
    if family.zeros != "plain" or model.se != "model":
        plain = model.refit(family.relative(zeros="plain"), count, se="model")
    constant = {"zero": Predictor.constant(np.zeros(len(design.y)))}
    inflated = model.refit(family.relative(zeros="inflated"), count | constant, se="model")
    test = likelihood_ratio(plain, inflated, inflated, on_boundary=True)
    chance = np.exp(plain.solution.likelihood.family.log_zero(plain.solution.at))
    zeros = {
        "observed": int(design.weights @ (design.y == 0)),
        "expected": float(design.weights @ chance),
    }
    notes = [
        f"Null hypothesis: the {plain.family} model accounts for the zeros.",
        "Likelihood ratio against a constant share of structural zeros. "
        + boundary_note(test, plain),
    ]
    if not family.kernel.has_alpha:
        notes.append("Overdispersion alone also makes extra zeros: test the negbin model too.")
    shown = {"Zeros": f"{zeros['observed']:,}", "Expected": fixed(zeros["expected"], 1)}
    return hypothesis_table("Test for excess zeros", "χ²", test | zeros, notes, shown)


def choose_family(model: Result, threshold: float = 1.5, significance: float = 0.05) -> str:
    """A rule for teaching: "negbin" if the Poisson fit's dispersion exceeds `threshold`, its
    Pearson test has p below `significance` and the negative binomial finds any overdispersion;
    otherwise "poisson".

    >>> ck.choose_family(ck.fit("attacks ~ year", ck.load("sharks"), exposure="population"))
    'negbin'
    """
    require_models(model)
    if not (isinstance(threshold, Real) and isinstance(significance, Real)):
        raise InputError("threshold and significance are numbers, such as 1.5 and 0.05.")
    if model.distribution.zeros != "plain":
        raise InputError(f"The rule chooses between poisson and negbin, not {model.family}.")
    test = overdispersion_test(model, "pearson")
    if not (test.dispersion > threshold and test.p_value < significance):
        return "poisson"
    # The spread may lie in rows whose means are too small for this family to explain it.
    return "negbin" if _version(model, FAMILIES["negbin"]).alpha > 0 else "poisson"


def _require_counts(model: Result, what: str) -> None:
    if not model.design.has_counts:
        raise InputError(
            f"{model.design.response.text} has fractions, and only counts can be tested for {what}."
        )


def _structure(model: Result) -> str | None:
    """What, if anything, makes the rows other than a simple independent sample."""
    if model.design.clusters is not None:
        return "clusters"
    return "survey weights" if model.design.is_survey else None


def _require_independent_rows(model: Result, advice: str) -> None:
    if has := _structure(model):
        raise InputError(
            f"This test takes the rows to be a simple independent sample, but the model has {has}, "
            f"so its p-value would be too small. {advice}"
        )


def _version(model: Result, family: Family) -> Result:
    """The fit of this family to the same design, with errors that trust it."""
    is_same = family == model.distribution and model.se == "model"
    return model if is_same else model.refit(family, se="model")


def _deviance_test(poisson: Result) -> tuple[dict[str, Any], str]:
    df, mu = poisson.spread.df, poisson.moments[0]
    test = {"statistic": poisson.deviance, "df": df, "p_value": np.nan}
    shift = poisson.design.weights @ np.where(poisson.estimate.can_vary, 1 / (6 * mu), 0)
    if shift > _MOST_DEVIANCE_SHIFT * np.sqrt(2 * df):
        return test, _TOO_SMALL
    test["p_value"] = float(special.chdtrc(df, poisson.deviance))
    return test, "The deviance against chi-square."


def _regression_test(poisson: Result) -> dict[str, Any]:
    """Regress ((y - mu)**2 - y) / mu on mu, without an intercept."""
    rows = poisson.estimate.can_vary
    y, weights, mu = poisson.design.y[rows], poisson.design.weights[rows], poisson.moments[0][rows]
    excess = ((y - mu) ** 2 - y) / mu
    slope = weights @ (mu * excess) / (weights @ mu**2)
    variance = weights @ (excess - slope * mu) ** 2 / (weights.sum() - 1) / (weights @ mu**2)
    z = float(slope / np.sqrt(variance))
    return {"statistic": z, "p_value": max(float(special.ndtr(-z)), poisson.spread.least_p_value)}
