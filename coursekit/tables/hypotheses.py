"""The tables of hypothesis tests: of two models, of a model's terms, and of its assumptions."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from coursekit.analysis import assumptions, terms
from coursekit.analysis.nesting import require_models
from coursekit.analysis.terms import NestedTest
from coursekit.design.formula import term_name
from coursekit.errors import InputError, listing, require_choice
from coursekit.families.registry import overdispersed_kernel
from coursekit.inference.covariance import JointTest
from coursekit.result import Result
from coursekit.tables.labels import Labels, ModelNaming
from coursekit.tables.notes import dispersion_name
from coursekit.tables.numbers import fixed, p_text
from coursekit.tables.table import Table
from coursekit.working import working

_TOO_SMALL = (
    'There is no p-value: the fitted means are too small for this test. Use method="pearson".'
)


@working("Testing")
def lrt(small: Result, large: Result) -> Table:
    """Likelihood-ratio test of a model against a larger one; an F test for quasi-Poisson.

    The larger one may have more terms, a dispersion, zero-inflation or random effects.

    >>> doctors = ck.load("doll_hill")
    >>> small = ck.fit("deaths ~ age", doctors, exposure="person_years")
    >>> large = ck.fit("deaths ~ age + smoker", doctors, exposure="person_years")
    >>> round(ck.lrt(small, large).statistic, 2)
    11.86
    """
    found = terms.nested_test(small, large)
    small, large = found.small, found.large
    notes = [f"Smaller: {_describe(small)}", f"Larger: {_describe(large)}"]
    if found.boundaries:
        notes.append(_boundary_note(found))
    if len(large.coefficients) > len(small.coefficients):
        notes += large.covariance.test_notes()
    if large.covariance.df < np.inf:
        return _one_test("F test", "F", _numbers(found.test), notes)
    return _one_test("Likelihood-ratio test", "χ²", _numbers(found.test), notes + _trust(large))


@working("Testing terms")
def anova(model: Result, kind: str = "sequential", *, labels: Labels | None = None) -> Table:
    """Test each term: added in order ("sequential"), or dropped from the whole model ("drop").

    The tests are likelihood ratios; F tests for quasi-Poisson; and Wald tests under sandwich
    errors. "drop" leaves alone a term that an interaction contains. Random effects stay in every
    model: `ck.lrt` tests them. `labels` is as in `model.table`.

    >>> model = ck.fit("deaths ~ smoker + age", ck.load("doll_hill"), exposure="person_years")
    >>> ck.anova(model).deviance.round(2).tolist()
    [905.98, 12.13]
    """
    require_models(model)
    if isinstance(kind, Result):
        raise InputError("anova takes one model. To test two against each other, use ck.lrt.")
    require_choice("kind of anova", kind, ["sequential", "drop"])
    naming = ModelNaming([model], labels)
    tests, is_sequential = terms.term_tests(model, kind), kind == "sequential"
    columns = {"df": "df", "statistic": "χ²" if model.covariance.df == np.inf else "F"}
    if np.isnan(model.covariance.df):  # each test has its own
        columns["df_error"] = "Error df"
    measures: dict[str, str] = {}
    # Deviances at different dispersions, or with random effects, cannot be subtracted.
    if _has_one_parameter(model) and model.design.sampling.correlation is None:
        measures |= {"df_resid": "Residual df", "deviance": "Deviance"}
    if model.has_likelihood:
        measures["aic"] = "AIC"

    records = []
    for part, term, without, with_it, test in tests:
        shown = with_it if is_sequential else without
        numbers = {n: v for n, v in test._asdict().items() if n in (*columns, "p_value")}
        fit = {
            n: getattr(shown, n)
            for n in ("df_resid", "deviance", "aic")
            if n != "deviance" or n in measures
        }
        records.append({"part": part, "term": term_name(term), **numbers, **fit})
    data = pd.DataFrame(records)

    def cells(source: object, names: Iterable[str]) -> list[str]:
        decimals = {"df": 0, "df_resid": 0, "df_error": 1}
        return [fixed(getattr(source, name), decimals.get(name, 2)) for name in names]

    first, base = ("(no terms)", tests[0].without) if is_sequential else ("(all terms)", model)
    rows = [[first, *[""] * (len(columns) + 1), *cells(base, measures)]]
    names = pd.Series([naming.term(test.term) for test in tests])
    for term_text, row in zip(names, data.itertuples(), strict=True):
        name = f"{row.part} part: {term_text}" if len(model.design.parts) > 1 else term_text
        rows.append([name, *cells(row, columns), p_text(row.p_value), *cells(row, measures)])
    title = "Each term added in turn" if is_sequential else "Each term dropped in turn"
    header = ["Term", *columns.values(), "p", *measures.values()]
    return Table(title, header, rows, _anova_notes(model, data.assign(term=names)), data)


@working("Testing")
def overdispersion_test(model: Result, method: str = "likelihood_ratio") -> Table:
    """Test whether the counts vary more than the Poisson (or binomial) version of a model allows.

    `method` is "likelihood_ratio" (against the negative binomial), "pearson", "deviance" or
    "regression" (Cameron and Trivedi's test). Only "pearson" can allow for clusters, time or survey
    weights. Its p-value also allows for small means, where the chi-square would be wrong.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> round(ck.overdispersion_test(model).statistic, 2)
    20.62
    """
    require_models(model)
    require_choice("method", method, ["likelihood_ratio", "pearson", "deviance", "regression"])
    simple, symbol = assumptions.without_dispersion(model, method), "χ²"
    notes = [f"Null hypothesis: the {simple.family} model's variance is right."]
    if method == "likelihood_ratio":
        found = assumptions.against_overdispersed(simple, model)
        numbers = _numbers(found.test)
        notes.append(f"Likelihood ratio against {found.large.family}. {_boundary_note(found)}")
    elif method == "regression":
        z, p_value = assumptions.regression_test(simple)
        symbol, numbers = "z", {"statistic": z, "p_value": p_value}
        notes.append("Cameron and Trivedi's one-sided test, against variance μ + αμ².")
    elif method == "deviance":
        numbers = _numbers(assumptions.deviance_test(simple))
        if not np.isnan(numbers["p_value"]):
            notes.append("The deviance against chi-square.")
    else:
        numbers, allowed = _numbers(assumptions.pearson_test(simple)), "small means"
        if relation := assumptions.related_by(model):
            allowed += f" and for the {relation}"
        notes.append(f"Pearson's test, with a p-value that allows for {allowed}.")
    if np.isnan(numbers["p_value"]):
        notes.append(_TOO_SMALL)
    dispersion = simple.spread.value
    shown = {dispersion_name(simple): fixed(dispersion, 2)}
    numbers["dispersion"] = dispersion
    return _one_test("Test for overdispersion", symbol, numbers, notes, shown)


@working("Testing")
def excess_zeros_test(model: Result) -> Table:
    """Test whether there are more zeros than this model, without inflation, can account for.

    >>> model = ck.fit("articles ~ mentor_articles", ck.load("phd_articles"))
    >>> ck.excess_zeros_test(model).observed
    275
    """
    found, observed, expected = assumptions.zeros_test(model)
    notes = [
        f"Null hypothesis: the {found.small.family} model accounts for the zeros.",
        f"Likelihood ratio against a constant share of structural zeros. {_boundary_note(found)}",
    ]
    kernel = model.distribution.kernel
    if not kernel.dispersion:
        wider = overdispersed_kernel(kernel).name
        notes.append(f"Overdispersion alone also makes extra zeros: test the {wider} model too.")
    numbers = _numbers(found.test) | {"observed": observed, "expected": expected}
    shown = {"Zeros": f"{observed:,}", "Expected": fixed(expected, 1)}
    return _one_test("Test for excess zeros", "χ²", numbers, notes, shown)


def _numbers(test: JointTest) -> dict[str, float]:
    return {"statistic": test.statistic, "df": test.df, "p_value": test.p_value}


def _one_test(
    title: str,
    symbol: str,
    test: Mapping[str, float],
    notes: Sequence[str],
    leading: Mapping[str, str] | None = None,
) -> Table:
    cells = {**(leading or {}), symbol: fixed(test["statistic"], 2)}
    if "df" in test:
        cells["df"] = f"{test['df']:,}"
    cells["p"] = p_text(test["p_value"])
    data = pd.Series(test, dtype=object)
    return Table(title, list(cells), [list(cells.values())], notes, data, text_columns=0)


def _boundary_note(found: NestedTest) -> str:
    """How the p-value of a test on a boundary was found."""
    small, large, boundaries, test = found
    if test.statistic == 0:
        return "The larger model fits no better than the smaller one, so the p-value is 1."
    if test.p_value == terms.least_p_value(small, large) > 0:
        return "Events are so rare that the p-value is the chance of so many of them sharing rows."
    rule = "is halved"
    if test.df > 1:
        rule = f"is the average of those on {test.df - 1} and {test.df} df"
    if terms.small_sample_allowance(small, large):
        rule += ", after an allowance for the small sample"
    if boundaries > 1:
        rule += ". With more than one boundary, that is a little too large"
    return f"The smaller model is on the larger one's boundary, so the p-value {rule}."


def _anova_notes(model: Result, data: pd.DataFrame) -> list[str]:
    covariance, notes = model.covariance, [_describe(model)]
    if not covariance.trusts_likelihood:
        notes += [f"Wald tests, with {covariance.description}.", *covariance.cautions()]
    else:
        if covariance.df == np.inf:
            notes.append("Likelihood-ratio tests.")
        notes += [*covariance.test_notes(), *_trust(model)]
    if untested := list(data.term[data.p_value.isna() & (data.df > 0)]):
        notes.append(
            f"There is no test of {listing(untested)}: a coefficient has no finite estimate, or "
            f"{covariance.why_withheld()}."
        )
    if len(model.design.parts) == 2:
        notes.append("While one part's terms are tested, the other part keeps all of its own.")
    elif len(model.design.parts) > 2:
        notes.append("While one part's terms are tested, the other parts keep all of their own.")
    return notes


def _has_one_parameter(model: Result) -> bool:
    family = model.distribution
    return len(family.parameters) == 1 and not (family.changes_zeros or model.design.groups)


def _describe(model: Result) -> str:
    design, facts = model.design, [model.family]
    if design.exposure:
        facts.append(f"exposure {design.exposure}")
    if coding := design.codings.get("dispersion"):
        facts.append(f"dispersion ~ {coding.side.text}")
    return f"{model.formula} ({', '.join(facts)})"


def _trust(model: Result) -> list[str]:
    if not model.is_overdispersed:
        return []
    return [f"The dispersion is {model.spread.value:.2f}, so p-values here are likely too small."]
