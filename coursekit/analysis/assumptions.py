"""Tests for overdispersion and for excess zeros."""

from typing import Any

import numpy as np
from scipy import special

from coursekit.analysis.terms import likelihood_ratio
from coursekit.design.predictor import Predictor
from coursekit.engine.families import NB2, POISSON, Family
from coursekit.errors import InputError, require_choice
from coursekit.nesting import require_models
from coursekit.render import Table
from coursekit.result import Result
from coursekit.tables.numbers import fixed
from coursekit.tables.summary import hypothesis_table

_HALVED = "The simpler model is on the other's boundary, so the p-value is halved."


def overdispersion_test(model: Result, method: str = "likelihood_ratio") -> Table:
    """Test whether the counts vary more than the Poisson version of this model allows.

    `method` is "likelihood_ratio" (against the negative binomial), "pearson", "deviance" or
    "regression" (Cameron and Trivedi's test).

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> round(ck.overdispersion_test(model).statistic, 2)
    20.62
    """
    require_models(model)
    require_choice("method", method, ["likelihood_ratio", "pearson", "deviance", "regression"])
    poisson = _version(model, model.distribution.relative(kernel=POISSON))
    if poisson.df_resid <= 0:
        raise InputError("The model fits every row exactly, so no spread is left to test.")
    if method in ("deviance", "regression") and poisson.family != "poisson":
        raise InputError(
            f"The {method} test holds only for plain Poisson counts, not for {model.family}. "
            'Use method="likelihood_ratio".'
        )
    notes = [f"Null hypothesis: the {poisson.family} model's variance is right."]
    symbol, extra = "χ²", {"dispersion": poisson.dispersion}
    if method == "likelihood_ratio":
        family = model.distribution
        wider = model if family.kernel.has_alpha else _version(model, family.relative(kernel=NB2))
        test = likelihood_ratio(poisson, wider, wider, on_boundary=True)
        notes.append(f"Likelihood ratio against {wider.family}. {_HALVED}")
    elif method == "regression":
        symbol, test = "z", _regression_test(poisson)
        notes.append("Cameron and Trivedi's one-sided test, against variance μ + αμ².")
    else:
        df = poisson.df_resid
        statistic = poisson.deviance if method == "deviance" else poisson.dispersion * df
        test = {"statistic": statistic, "df": df, "p_value": float(special.chdtrc(df, statistic))}
        notes.append(f"The {method.replace('pearson', 'Pearson')} statistic against chi-square.")
        small = np.average(poisson.moments[0] < 5, weights=poisson.design.weights)
        if small > 0.2:
            verdict = "cannot be trusted" if method == "deviance" else "is only rough"
            notes.append(f"{small:.0%} of the fitted means are below 5, so this p-value {verdict}.")
    shown = {"Pearson dispersion": fixed(poisson.dispersion, 2)}
    return hypothesis_table("Test for overdispersion", symbol, test | extra, notes, shown)


def excess_zeros_test(model: Result) -> Table:
    """Test whether there are more zeros than this model, without inflation, can account for.

    >>> model = ck.fit("articles ~ mentor_articles", ck.load("phd_articles"))
    >>> ck.excess_zeros_test(model).observed
    275
    """
    require_models(model)
    family = model.distribution
    family.require_distribution("expected number of zeros")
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
    plain = model if family.zeros == "plain" else model.refit(family.relative(zeros="plain"), count)
    constant = {"zero": Predictor.constant(np.zeros(len(design.y)))}
    inflated = model.refit(family.relative(zeros="inflated"), count | constant)
    chance = np.exp(plain.solution.likelihood.family.log_zero(plain.solution.at))
    zeros = {
        "observed": int(design.weights @ (design.y == 0)),
        "expected": float(design.weights @ chance),
    }
    notes = [
        f"Null hypothesis: the {plain.family} model accounts for the zeros.",
        f"Likelihood ratio against a constant share of structural zeros. {_HALVED}",
    ]
    if not family.kernel.has_alpha:
        notes.append("Overdispersion alone also makes extra zeros: test the negbin model too.")
    shown = {"Zeros": f"{zeros['observed']:,}", "Expected": fixed(zeros["expected"], 1)}
    test = likelihood_ratio(plain, inflated, inflated, on_boundary=True)
    return hypothesis_table("Test for excess zeros", "χ²", test | zeros, notes, shown)


def choose_family(model: Result, threshold: float = 1.5, significance: float = 0.05) -> str:
    """A rule for teaching: "negbin" if the Poisson fit's Pearson dispersion exceeds `threshold`
    and its Pearson test has p below `significance`, otherwise "poisson".

    >>> ck.choose_family(ck.fit("attacks ~ year", ck.load("sharks"), exposure="population"))
    'negbin'
    """
    require_models(model)
    if model.distribution.zeros != "plain":
        raise InputError(f"The rule chooses between poisson and negbin, not {model.family}.")
    test = overdispersion_test(model, "pearson")
    return "negbin" if test.dispersion > threshold and test.p_value < significance else "poisson"


def _version(model: Result, family: Family) -> Result:
    return model if family == model.distribution else model.refit(family)


def _regression_test(poisson: Result) -> dict[str, Any]:
    """Regress ((y - mu)**2 - y) / mu on mu, without an intercept."""
    y, weights, mu = poisson.design.y, poisson.design.weights, poisson.moments[0]
    excess = ((y - mu) ** 2 - y) / mu
    slope = weights @ (mu * excess) / (weights @ mu**2)
    variance = weights @ (excess - slope * mu) ** 2 / (poisson.nobs - 1) / (weights @ mu**2)
    z = float(slope / np.sqrt(variance))
    return {"statistic": z, "p_value": float(special.ndtr(-z))}
