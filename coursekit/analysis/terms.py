"""Tests between nested models, and of one model's terms."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from coursekit.analysis.nesting import boundaries_between, require_models
from coursekit.design.formula import Term, term_name
from coursekit.errors import InputError, listing, require_choice
from coursekit.inference.covariance import JointTest
from coursekit.result import Result
from coursekit.tables.numbers import fixed, p_text
from coursekit.tables.summary import hypothesis_table
from coursekit.tables.table import Table
from coursekit.working import working


@working("Testing")
def lrt(small: Result, large: Result) -> Table:
    """Likelihood-ratio test of a model against a larger one; an F test for quasi-Poisson.

    >>> doctors = ck.load("doll_hill")
    >>> small = ck.fit("deaths ~ age", doctors, exposure="person_years")
    >>> large = ck.fit("deaths ~ age + smoker", doctors, exposure="person_years")
    >>> round(ck.lrt(small, large).statistic, 2)
    11.86
    """
    require_models(small, large)
    for model in (small, large):
        if not model.covariance.trusts_likelihood:
            raise InputError(
                "A likelihood-ratio test trusts the likelihood, which "
                f"{model.covariance.description} set aside. "
                'Use ck.anova(model, kind="drop") for Wald tests that use those errors.'
            )
    small, large = sorted([small, large], key=lambda model: model.parameter_count)
    edges = boundaries_between(small, large)
    if small.parameter_count == large.parameter_count:
        raise InputError("The two models are the same model, so there is nothing to test.")
    test = likelihood_ratio(small, large, large, on_boundary=bool(edges))
    notes = [f"Smaller: {_describe(small)}", f"Larger: {_describe(large)}"]
    if edges:
        notes.append(boundary_note(test, small))
    if large.distribution.quasi:
        return hypothesis_table("F test", "F", test, [*notes, _f_note(large)])
    return hypothesis_table("Likelihood-ratio test", "χ²", test, notes + _trust_notes(large))


def likelihood_ratio(
    small: Result, large: Result, full: Result, on_boundary: bool = False
) -> dict[str, Any]:
    """The test of `small` within `large`. For quasi-Poisson, `full` supplies the dispersion."""
    df = large.parameter_count - small.parameter_count
    change = 2 * (large.solution.point.llf - small.solution.point.llf)
    if change <= 1e-9 * full.scale:
        change = 0.0
    infinite = large.solution.unbounded_count - small.solution.unbounded_count
    test = full.covariance.likelihood_test(change, df, max(infinite, 0))
    p_value = test.p_value
    if on_boundary and test.statistic > 0:
        root = max(np.sqrt(test.statistic) - _allowance(small), 0)
        fewer = special.chdtrc(df - 1, root**2) if df > 1 else 0.0
        p_value = float(special.chdtrc(df, root**2) + fewer) / 2
        if df == 1:
            p_value = max(p_value, small.spread.least_p_value)
    return {"statistic": test.statistic, "df": df, "p_value": p_value}


def _allowance(small: Result) -> float:
    """How far a small sample raises the root of the statistic for zero-inflation.

    Each coefficient makes alpha's estimate a little too low, so the negative binomial expects too
    few zeros. The constant is from simulation, and an allowance that hardly matters is left out.
    """
    if not small.distribution.kernel.has_alpha:
        return 0.0
    positives = small.design.weights @ (small.design.y > 0)
    allowance = 0.7 * len(small.coefficients) / np.sqrt(positives)
    return allowance if allowance > 0.17 else 0.0


def boundary_note(test: dict[str, Any], small: Result) -> str:
    """How the p-value of a test on a boundary was found."""
    if test["statistic"] == 0:
        return "The larger model fits no better than the smaller one, so the p-value is 1."
    if test["df"] == 1 and test["p_value"] == small.spread.least_p_value > 0:
        return "Events are so rare that the p-value is the chance of so many of them sharing rows."
    rule = "is halved"
    if test["df"] > 1:
        rule = f"is the average of those on {test['df'] - 1} and {test['df']} df"
    if _allowance(small):
        rule += ", after an allowance for the small sample"
    return f"The smaller model is on the larger one's boundary, so the p-value {rule}."


@working("Testing terms")
def anova(model: Result, kind: str = "sequential") -> Table:
    """Test each term: added in order ("sequential"), or dropped from the whole model ("drop").

    The tests are likelihood ratios; F tests for quasi-Poisson; and Wald tests under sandwich
    errors. "drop" leaves alone a term that an interaction contains.

    >>> model = ck.fit("deaths ~ smoker + age", ck.load("doll_hill"), exposure="person_years")
    >>> ck.anova(model).deviance.round(2).tolist()
    [905.98, 12.13]
    """
    require_models(model)
    if isinstance(kind, Result):
        raise InputError("anova takes one model. To test two against each other, use ck.lrt.")
    require_choice("kind of anova", kind, ["sequential", "drop"])
    records, first = [], None
    for part, term, small, large in _steps(model, kind):
        first = first or small
        test = term_test(model, small, large, part)
        shown = large if kind == "sequential" else small
        fit = {"df_resid": shown.df_resid, "deviance": shown.deviance, "aic": shown.aic}
        records.append({"part": part, "term": term_name(term), **test, **fit})
    if first is None:
        raise InputError("The model has no terms to test. Add a predictor to the formula.")
    return _anova_table(
        model, kind, pd.DataFrame(records), first if kind == "sequential" else model
    )


def term_test(model: Result, small: Result, large: Result, part: str) -> dict[str, Any]:
    """The test, in the way that suits `model`'s errors, of what `large` has beyond `small`."""
    if model.covariance.trusts_likelihood:
        return likelihood_ratio(small, large, model)
    return wald_test(large, part, small.design.parts[part].basis)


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


def wald_test(large: Result, part: str, columns: np.ndarray) -> dict[str, Any]:
    """Test that a part of the fit has no component outside these columns."""
    inside = large.design.parts[part].coordinates(columns)
    outside = np.linalg.qr(inside, mode="complete").Q[:, inside.shape[1] :].T
    rows, estimates = large.combinations(part, outside)
    if len(rows) and np.isfinite(estimates).all():
        return large.covariance.joint_test(rows, estimates)._asdict()
    return JointTest.of(np.nan, len(rows))._asdict()


def _anova_table(model: Result, kind: str, data: pd.DataFrame, base: Result) -> Table:
    covariance = model.covariance
    measures: dict[str, str] = {}
    # Deviances at different values of alpha cannot be subtracted, so they are not shown.
    if model.family in ("poisson", "quasipoisson"):
        measures |= {"df_resid": "Residual df", "deviance": "Deviance"}
    else:
        data = data.drop(columns="deviance")
    if model.has_likelihood:
        measures["aic"] = "AIC"
    columns = {"df": "df", "statistic": "χ²" if covariance.df == np.inf else "F"}
    if np.isnan(covariance.df):  # each test has its own
        columns["df_error"] = "Error df"
    else:
        data = data.drop(columns="df_error", errors="ignore")
    decimals = {"df": 0, "df_resid": 0, "df_error": 1}

    def cells(source: Any, names: Iterable[str]) -> list[str]:
        return [fixed(getattr(source, name), decimals.get(name, 2)) for name in names]

    first = "(no terms)" if kind == "sequential" else "(all terms)"
    rows = [[first, *[""] * (len(columns) + 1), *cells(base, measures)]]
    for row in data.itertuples():
        name = f"{row.part} part: {row.term}" if model.distribution.zero_event else row.term
        rows.append([name, *cells(row, columns), p_text(row.p_value), *cells(row, measures)])
    notes = [_describe(model)]
    if not covariance.trusts_likelihood:
        notes += [f"Wald tests, with {covariance.description}.", *covariance.cautions()]
    elif model.distribution.quasi:
        notes.append(_f_note(model))
    else:
        notes += ["Likelihood-ratio tests.", *_trust_notes(model)]
    if untested := list(data.term[data.p_value.isna() & (data.df > 0)]):
        notes.append(
            f"There is no test of {listing(untested)}: a coefficient has no finite estimate, or "
            f"{covariance.why_withheld()}."
        )
    if model.distribution.zero_event:
        notes.append("While one part's terms are tested, the other part keeps all of its own.")
    title = "Each term added in turn" if kind == "sequential" else "Each term dropped in turn"
    header = ["Term", *columns.values(), "p", *measures.values()]
    return Table(title, header, rows, notes, data)


def _describe(model: Result) -> str:
    exposure = model.design.exposure
    return f"{model.formula} ({model.family}{f', exposure {exposure}' if exposure else ''})"


def _f_note(model: Result) -> str:
    covariance = model.covariance
    return f"F divides by the dispersion, {covariance.test_scale:.2f}, on {covariance.df:,.0f} df."


def _trust_notes(model: Result) -> list[str]:
    if not model.is_overdispersed:
        return []
    return [f"The dispersion is {model.spread.value:.2f}, so p-values here are likely too small."]
