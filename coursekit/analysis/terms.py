"""Tests between nested models, and of one model's terms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from coursekit.analysis.nesting import Nesting, nesting, require_models
from coursekit.design.formula import Term
from coursekit.errors import InputError
from coursekit.inference.covariance import JointTest
from coursekit.result import Result

_SAME_ROWS = Nesting(slice(None), boundaries=0)


class NestedTest(NamedTuple):
    small: Result
    large: Result
    boundaries: int
    test: JointTest


class TermTest(NamedTuple):
    part: str
    term: Term
    without: Result
    with_it: Result
    test: JointTest


def nested_test(first: Result, second: Result) -> NestedTest:
    """The likelihood-ratio test of two models, given in either order."""
    require_models(first, second)
    for model in (first, second):
        if not model.covariance.trusts_likelihood:
            raise InputError(
                "A likelihood-ratio test trusts the likelihood, which "
                f"{model.covariance.description} set aside. "
                'Use ck.anova(model, kind="drop") for Wald tests that use those errors.'
            )
    small, large = sorted([first, second], key=lambda model: model.parameter_count)
    how = nesting(small, large)
    if small.parameter_count == large.parameter_count:
        raise InputError("The two models are the same model, so there is nothing to test.")
    return NestedTest(small, large, how.boundaries, likelihood_ratio(small, large, large, how))


def boundary_test(small: Result, large: Result) -> NestedTest:
    """For two fits to one design that differ by a parameter at the end of its range."""
    how = _SAME_ROWS._replace(boundaries=1)
    return NestedTest(small, large, 1, likelihood_ratio(small, large, large, how))


def likelihood_ratio(
    small: Result, large: Result, full: Result, how: Nesting = _SAME_ROWS
) -> JointTest:
    """The test of `small` within `large`. For quasi-Poisson, `full` supplies the dispersion."""
    df = large.parameter_count - small.parameter_count
    change = 2 * (large.solution.point.llf - small.solution.point.llf)
    if change <= (1e-6 if large.design.groups else 1e-9 * full.scale):
        change = 0.0
    infinite = max(large.solution.unbounded_count - small.solution.unbounded_count, 0)
    rows = None
    if large.design.groups:
        rows = _rows_outside(large, "count", small.design.parts["count"].basis[how.order])[0]
    covariance = (full if full.covariance.shares_scale else large).covariance
    test = covariance.likelihood_test(change, df, infinite, rows)
    if not how.boundaries or test.statistic == 0:
        return test
    # The mixture is exact for one boundary, and an upper bound for more (Kodde and Palm 1986).
    statistic = test.statistic
    if rows is not None and len(rows):  # keep the allowance for few groups
        statistic = special.chdtri(df, test.p_value) if test.p_value > 0 else statistic
    root = max(np.sqrt(statistic) - small_sample_allowance(small, large), 0)
    with_fewer_df = special.chdtrc(df - 1, root**2) if df > 1 else 0.0
    p_value = float(special.chdtrc(df, root**2) + with_fewer_df) / 2
    return test._replace(p_value=max(p_value, least_p_value(small, large)))


def least_p_value(small: Result, large: Result) -> float:
    """A floor for a test of one more parameter that makes events share rows."""
    adds_one = large.parameter_count - small.parameter_count == 1
    return small.spread.least_p_value if adds_one and small.family != large.family else 0.0


def small_sample_allowance(small: Result, large: Result) -> float:
    """How far a small sample raises the root of the statistic for zero-inflation.

    Each coefficient makes alpha's estimate a little too low, so the negative binomial expects too
    few zeros. The constant is from simulation, and an allowance that hardly matters is left out.
    """
    if not small.distribution.kernel.dispersion or small.family == large.family:
        return 0.0
    positives = small.design.weights @ (small.design.y > 0)
    allowance = 0.7 * len(small.coefficients) / np.sqrt(positives)
    return allowance if allowance > 0.17 else 0.0


def term_tests(model: Result, kind: str) -> list[TermTest]:
    """Each term added in order ("sequential"), or dropped from the whole model ("drop")."""
    tests = []
    for part, term, small, large in _steps(model, kind):
        if model.covariance.trusts_likelihood:
            test = likelihood_ratio(small, large, model)
        else:
            test = wald_test(large, part, small.design.parts[part].basis)
        tests.append(TermTest(part, term, small, large, test))
    if not tests:
        raise InputError("The model has no terms to test. Add a predictor to the formula.")
    return tests


def wald_test(large: Result, part: str, columns: np.ndarray) -> JointTest:
    """Test that a part of the fit has no component outside these columns."""
    rows, estimates = _rows_outside(large, part, columns)
    if len(rows) and np.isfinite(estimates).all():
        return large.covariance.joint_test(rows, estimates)
    return JointTest.of(np.nan, len(rows))


def _rows_outside(large: Result, part: str, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The combinations that are zero if a part needs only these columns, and their estimates."""
    inside = large.design.parts[part].coordinates(columns)
    outside = np.linalg.qr(inside, mode="complete").Q[:, inside.shape[1] :].T
    return large.combinations(part, outside)


def _steps(model: Result, kind: str) -> Iterator[tuple[str, Term, Result, Result]]:
    """Each term, with the fits that lack it and have it. The other part is kept whole."""
    parts = model.design.parts

    def keeping(name: str, terms: list[Term]) -> Result:
        columns = [i for i, r in enumerate(parts[name].regressors) if r.term in [(), *terms]]
        if len(columns) == len(parts[name].regressors):
            return model
        return model.refit(parts={**parts, name: parts[name].only(columns)})

    for name, coding in model.design.codings.items():
        terms = [term for term in coding.side.terms if term]
        if kind == "sequential":
            fits = [keeping(name, terms[:place]) for place in range(len(terms) + 1)]
            yield from ((name, term, fits[i], fits[i + 1]) for i, term in enumerate(terms))
            continue
        for term in terms:
            if not any(set(term) < set(other) for other in terms):
                yield name, term, keeping(name, [t for t in terms if t != term]), model
