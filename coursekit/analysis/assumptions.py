"""Tests for overdispersion and for excess zeros."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import special

from coursekit.analysis.nesting import require_models
from coursekit.analysis.terms import NestedTest, boundary_test
from coursekit.design.predictor import Predictor
from coursekit.errors import InputError
from coursekit.families.family import Family
from coursekit.families.poisson import POISSON
from coursekit.families.registry import overdispersed_kernel
from coursekit.families.zeros import Inflated
from coursekit.inference.covariance import JointTest
from coursekit.result import Result

# Small means shift the deviance by about sum(1 / (6 mean)). The limit is in standard deviations.
_MOST_DEVIANCE_SHIFT = 0.1


class ZerosTest(NamedTuple):
    nested: NestedTest
    observed: int
    expected: float


def without_dispersion(model: Result, method: str) -> Result:
    """The fit that an overdispersion test by this method is of: Poisson or binomial."""
    if not model.design.has_counts:
        raise InputError(
            f"{model.design.response.text} has fractions, and only counts can be tested for "
            "overdispersion."
        )
    if method != "pearson":
        _require_independent_rows(model, 'Use method="pearson", which allows for them.')
    family = model.distribution
    if family.kernel.has_trials and np.max(model.design.known["trials"]) == 1:
        raise InputError(
            "With one trial a row, the chance fixes the variance: no spread is left to test."
        )
    simple = _version(model, family.with_kernel(family.base_kernel))
    if np.isnan(simple.spread.check.p_over):
        raise InputError("The model fits every row exactly, so no spread is left to test.")
    is_plain_poisson = simple.distribution == Family(POISSON) and not model.design.groups
    if method in ("deviance", "regression") and not is_plain_poisson:
        other = "a model with random effects" if model.design.groups else model.family
        raise InputError(
            f"The {method} test holds only for plain Poisson counts, not for {other}. "
            'Use method="likelihood_ratio".'
        )
    return simple


def against_overdispersed(simple: Result, model: Result) -> NestedTest:
    """The likelihood ratio against `model`'s own dispersion if it has one, or else the usual."""
    kernel = model.distribution.kernel
    if not (kernel.dispersion and kernel.simpler_is_boundary):
        kernel = overdispersed_kernel(model.distribution.base_kernel)
    return boundary_test(simple, _version(model, model.distribution.with_kernel(kernel)))


def pearson_test(simple: Result) -> JointTest:
    spread = simple.spread
    return JointTest(spread.value * spread.df, spread.df, np.inf, spread.check.p_over)


def deviance_test(poisson: Result) -> JointTest:
    """With no p-value if the means are too small."""
    df, mu = poisson.spread.df, poisson.moments[0]
    test = JointTest.of(poisson.deviance, df)
    shift = poisson.design.weights @ np.where(poisson.estimate.can_vary, 1 / (6 * mu), 0)
    return test._replace(p_value=np.nan) if shift > _MOST_DEVIANCE_SHIFT * np.sqrt(2 * df) else test


def regression_test(poisson: Result) -> tuple[float, float]:
    """z and its p-value, from the regression of ((y - mu)**2 - y) / mu on mu with no intercept."""
    rows = poisson.estimate.can_vary
    y, weights, mu = poisson.design.y[rows], poisson.design.weights[rows], poisson.moments[0][rows]
    excess = ((y - mu) ** 2 - y) / mu
    slope = weights @ (mu * excess) / (weights @ mu**2)
    variance = weights @ (excess - slope * mu) ** 2 / (weights.sum() - 1) / (weights @ mu**2)
    z = float(slope / np.sqrt(variance))
    if poisson.spread.is_sparse:
        return z, np.nan
    return z, max(float(special.ndtr(-z)), poisson.spread.least_p_value)


def zeros_test(model: Result) -> ZerosTest:
    """The likelihood ratio against a constant share of structural zeros."""
    require_models(model)
    family, design = model.distribution, model.design
    model.require_distribution("expected number of zeros")
    _require_independent_rows(model, "Compare the zeros with model.frequencies() instead.")
    if not family.kernel_gives_zeros:
        if not family.zero_event:
            raise InputError(
                f"{family.name} is for counts that cannot be zero: there are none to test."
            )
        raise InputError(
            "A hurdle model fits the zeros by construction, so it has no excess to test. "
            "Test the poisson or negbin model with the same count part."
        )
    if family.kernel.has_trials and np.max(design.known["trials"]) == 1:
        raise InputError("With one trial a row, the fitted chances already account for the zeros.")
    plain = model
    if family.changes_zeros or model.se != "model":
        plain = model.refit(Family(family.kernel), se="model")
    parts = {**design.parts, "zero": Predictor.constant(np.zeros(len(design.y)))}
    inflated = model.refit(Inflated(family.kernel), parts, se="model")
    chance = np.exp(plain.solution.family.log_zero(plain.solution.at))
    observed, expected = design.weights @ (design.y == 0), design.weights @ chance
    return ZerosTest(boundary_test(plain, inflated), int(observed), float(expected))


def choose_family(model: Result, threshold: float = 1.5, significance: float = 0.05) -> str:
    """A rule for teaching: "negbin" if the Poisson fit's dispersion exceeds `threshold`, its
    Pearson test has p below `significance` and the negative binomial finds any overdispersion;
    otherwise "poisson". For counts out of a maximum, it is "betabinomial" or "binomial".

    >>> ck.choose_family(ck.fit("attacks ~ year", ck.load("sharks"), exposure="population"))
    'negbin'
    """
    require_models(model)
    if not (isinstance(threshold, Real) and isinstance(significance, Real)):
        raise InputError("threshold and significance are numbers, such as 1.5 and 0.05.")
    if model.distribution.changes_zeros:
        raise InputError(f"The rule chooses between poisson and negbin, not {model.family}.")
    simple = without_dispersion(model, "pearson")
    if not (simple.spread.value > threshold and simple.spread.check.p_over < significance):
        return simple.family
    # The spread may lie in rows whose means are too small for this family to explain it.
    wider = _version(model, Family(overdispersed_kernel(simple.distribution.kernel)))
    return wider.solution.family.name


def related_by(model: Result) -> str | None:
    """What, if anything, makes the rows other than a simple independent sample."""
    design = model.design
    if design.clusters is not None:
        return "clusters"
    if design.sampling.times is not None:
        return "rows related in time"
    return "survey weights" if design.is_survey else None


def _require_independent_rows(model: Result, advice: str) -> None:
    if has := related_by(model):
        raise InputError(
            f"This test takes the rows to be a simple independent sample, but the model has {has}, "
            f"so its p-value would be too small. {advice}"
        )


def _version(model: Result, family: Family) -> Result:
    """The fit of this family to the same design, with a constant dispersion and its own errors."""
    parts = {name: part for name, part in model.design.parts.items() if name != "dispersion"}
    is_same = family == model.distribution and len(parts) == len(model.design.parts)
    return model if is_same and model.se == "model" else model.refit(family, parts, se="model")
