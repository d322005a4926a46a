"""Every table, plot and test, on every registered family and every way of relating its rows.

A call either works, or is refused with an InputError that is listed here with its reason.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import coursekit as ck
from coursekit.families.registry import FAMILIES

CEILING = 12
NEW = pd.DataFrame(
    {"x": [0.0, 1.0], "g": ["a", "b"], "time": [1.0, 2.0], "n": CEILING, "site": [0, 1]}
)
KINDS = {
    "plain": {},
    "dispersion": {"dispersion": "~ g"},
    "groups": {},
    "cluster": {"cluster": "site"},
    "survey": {"weights": "w", "weight_kind": "survey", "cluster": "site", "strata": "stratum"},
    "hac": {"se": "hac", "time": "t", "lags": 2},
    "gee": {"cluster": "site", "correlation": "exchangeable"},
}
BY_SANDWICH = {"cluster", "survey", "hac", "gee"}


def can_be_fitted(name, kind):
    family = FAMILIES[name]
    if kind == "dispersion":
        return "dispersion" in family.parameters
    if kind == "gee":
        return len(family.parameters) == 1 and not family.changes_zeros
    return kind != "groups" or family.has_likelihood


CASES = [(name, kind) for name in FAMILIES for kind in KINDS if can_be_fitted(name, kind)]
# Plots are slow, so each family has one set, and each kind of error has one more.
PLOTTED = [(name, "plain") for name in FAMILIES]
PLOTTED += [("zinb", "groups"), ("betabinomial", "dispersion"), ("binomial", "gee")]
PLOTTED += [("poisson", "survey"), ("negbin", "hac")]


@cache
def sample(name):
    """Simulated counts in 30 sites, with more spread and more zeros than a Poisson has."""
    random, rows, family = np.random.default_rng(4), 300, FAMILIES[name]
    site = np.arange(rows) % 30
    data = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "g": random.choice(["a", "b", "c"], rows),
            "time": random.uniform(1, 2, rows),
            "n": CEILING,
            "site": site,
            "stratum": site % 5,
            "w": random.uniform(1, 3, rows),
            "t": np.arange(rows),
        }
    )
    linear = 0.3 * data.x + 0.4 * (data.g == "b") + random.normal(0, 0.4, 30)[site]
    linear += random.normal(0, 0.6, rows)
    if family.kernel.has_trials:
        return data.assign(y=random.binomial(CEILING, special.expit(linear - 0.5)))
    data["y"] = random.poisson(3 * data.time * np.exp(linear)) * (random.uniform(size=rows) > 0.2)
    return data[~family.why_impossible(data.y.to_numpy())[0]]


@cache
def fitted(name, kind, terms="x + g"):
    size = {"trials": "n"} if FAMILIES[name].kernel.has_trials else {"exposure": "time"}
    formula = f"y ~ {terms}" + (" + (1 | site)" if kind == "groups" else "")
    return ck.fit(formula, sample(name), name, **size, **KINDS[kind])


def works_or_says_why(call, *refusals):
    """The call's result; or None, if a refusal's condition holds and its words are given."""
    for applies, words in refusals:
        if applies:
            with pytest.raises(ck.InputError, match=words):
                call()
            return None
    return call()


def assert_inside(table):
    assert (table["conf_low"] < table["estimate"]).all()
    assert (table["estimate"] < table["conf_high"]).all()


@pytest.mark.parametrize(
    ("name", "kind"), [(n, k) for n in FAMILIES for k in KINDS if not can_be_fitted(n, k)]
)
def test_a_model_that_has_no_meaning_is_refused(name, kind):
    words = {"dispersion": "no dispersion", "gee": "only the mean", "groups": "need a likelihood"}
    with pytest.raises(ck.InputError, match=words[kind]):
        fitted(name, kind)


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_tables(name, kind):
    model, family = fitted(name, kind), FAMILIES[name]
    assert_inside(model.tidy())
    for table in (model.table(), model.summary(), ck.compare(model, fitted(name, kind, "x"))):
        assert family.title in repr(table)
        assert "nan" not in repr(table).split()
        assert table.to_latex().count("{") == table.to_latex().count("}")
    if family.has_likelihood:
        assert family.kernel.notation in repr(model.equation(estimates=True))
    assert model.equation().to_latex().count("{") == model.equation().to_latex().count("}")
    assert model.cov_params().shape == (len(model.params),) * 2
    assert model.deviance < model.null_deviance


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_predictions_and_margins(name, kind):
    model, data = fitted(name, kind), sample(name)
    assert_inside(model.predict(NEW))
    assert_inside(model.predict(NEW, per=10))
    assert_allclose(model.predict().estimate, model.fittedvalues, rtol=1e-6)
    weights, rows = data.w if kind == "survey" else None, data.drop(columns="site")

    def average(**changes):
        return np.average(
            model.predict(rows.assign(**changes), level=None).estimate, weights=weights
        )

    means, by_hand = ck.margins(model, "g"), np.array([average(g=level) for level in "abc"])
    assert_inside(means)
    assert_allclose(means.estimate, by_hand, rtol=1e-7)
    differences = ck.margins(model, "g", compare="difference")
    assert_allclose(differences.estimate, by_hand[1:] - by_hand[0], rtol=1e-6)
    ratio = ck.contrast(model, {"g": "b"}, {"g": "a"}, part="mean")
    same_ratio = ck.margins(model, "g", compare="ratio").data.iloc[:1]
    for column in ("estimate", "conf_low", "p_value"):
        assert_allclose(ratio[column], same_ratio[column], rtol=1e-5)
    slope = ck.slopes(model, "x")
    assert_inside(slope)
    assert_allclose(
        slope.estimate, (average(x=rows.x + 1e-4) - average(x=rows.x - 1e-4)) / 2e-4, rtol=1e-5
    )
    assert_allclose(ck.contrast(model, {"x": 1}, {"x": 0}).estimate, np.exp(model.params["x"]))


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_the_distribution(name, kind):
    model, data = fitted(name, kind), sample(name)
    for residual in ("response", "pearson", "standardized", "deviance"):
        assert np.isfinite(model.residuals(residual)).all()
    assert model.leverage().between(0, 1).all()
    assert (model.cooks_distance() >= 0).all()
    assert model.score(data).mean_deviance > 0
    calls = [
        lambda: model.probabilities(NEW, 1500),
        lambda: model.predict(NEW, interval="prediction"),
        model.frequencies,
        lambda: model.simulate(
            1, newdata=NEW.loc[[1] * 2000], groups="own" if kind == "groups" else None
        ),
        lambda: model.residuals("quantile"),
    ]
    no_distribution = (not FAMILIES[name].has_likelihood, "not a distribution")
    chances, interval, frequencies, draws, residuals = (
        works_or_says_why(call, no_distribution) for call in calls
    )
    if chances is None:
        return
    counts = np.arange(1501)
    assert_allclose(chances.sum(axis=1), 1, rtol=1e-7)
    assert_allclose(chances @ counts, model.predict(NEW).estimate, rtol=1e-6)
    assert_allclose(chances[2], model.predict(NEW, k=2).estimate, rtol=1e-8)
    low, high = interval.iloc[1][["conf_low", "conf_high"]]
    assert chances.loc[1, low:high].sum() > 0.945
    assert_allclose(frequencies.expected.sum(), frequencies.observed.sum())
    assert abs(draws.mean() - chances.loc[1] @ counts) < 4 * draws.std() / np.sqrt(len(draws))
    assert np.isfinite(residuals).all()
    if kind in ("plain", "dispersion"):
        assert_allclose(-model.score(data).log_score * len(data), model.llf, rtol=1e-8)


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_tests(name, kind):
    model, family = fitted(name, kind), FAMILIES[name]
    terms = ck.anova(model, "drop").data
    assert terms.p_value.between(0, 1).all()
    assert terms.query("part == 'count' and term == 'x'").p_value.item() < 0.05
    by_sandwich = (kind in BY_SANDWICH, "trusts the likelihood")
    related = (kind in BY_SANDWICH, "simple independent sample")
    test = works_or_says_why(lambda: ck.lrt(fitted(name, kind, "g"), model), by_sandwich)
    assert test is None or test.p_value < 0.01
    profile = works_or_says_why(
        lambda: ck.contrast(model, {"x": 1}, {"x": 0}, ci="profile"), by_sandwich
    )
    if profile is not None:
        assert_allclose(profile.conf_low, np.exp(model.conf_int().loc["x", "conf_low"]), rtol=0.02)
    assert ck.overdispersion_test(model, "pearson").p_value < 0.05
    test = works_or_says_why(lambda: ck.overdispersion_test(model), related)
    assert test is None or test.p_value < 0.01
    test = works_or_says_why(
        lambda: ck.excess_zeros_test(model),
        (not family.has_likelihood, "not a distribution"),
        related,
        (not family.kernel_gives_zeros, "none to test|by construction"),
    )
    assert test is None or 0 <= test.p_value <= 1


@pytest.mark.parametrize(("name", "kind"), PLOTTED)
def test_plots(name, kind):
    model = fitted(name, kind)
    no_distribution = (not FAMILIES[name].has_likelihood, "not a distribution")
    for plot in (ck.plot.counts, ck.plot.rootogram, ck.plot.qq):
        ax = works_or_says_why(lambda plot=plot: plot(model), no_distribution)
        assert ax is None or ax.has_data()
    assert len(ck.plot.residuals(model).axes) == 4
    assert ck.plot.mean_variance(model).has_data()
    assert ck.plot.forest(model, fitted("poisson", "plain")).has_data()
    x, heights = ck.plot.predictions(model, x="x", per=1).lines[0].get_data()
    assert_allclose(heights[0], ck.margins(model, "x", values=x[0], per=1).estimate, rtol=1e-3)


@pytest.mark.parametrize("name", [name for name, f in FAMILIES.items() if f.has_likelihood])
def test_derivatives_are_those_of_the_log_probability(name):
    family, y = FAMILIES[name], np.array([0.0, 1, 2, 7])
    y = y[~family.why_impossible(y)[0]]
    at = {part: np.linspace(0.2, 0.9, len(y)) for part in family.parameters} | {"trials": CEILING}

    def slope(function, part, step=1e-5):
        up, down = (function(at | {part: at[part] + change}) for change in (step, -step))
        return (up - down) / (2 * step)

    first, second = family.derivatives(y, at)
    for part in family.parameters:
        assert_allclose(first[part], slope(lambda a: family.log_pmf(y, a), part), atol=1e-7)
    for (one, other), bend in second.items():
        expected = slope(lambda a, one=one: family.derivatives(y, a).first[one], other)
        assert_allclose(bend, expected, atol=1e-7)
    assert_allclose(family.count_derivatives(y, at), [first["count"], second["count", "count"]])
    chances = np.exp([family.log_pmf(float(count), at) for count in range(1000)])
    mean = np.arange(1000) @ chances
    assert_allclose(family.mean(at), mean)
    assert_allclose(family.variance(at), np.arange(1000) ** 2 @ chances - mean**2)
    for count in (1, 5, 40):
        counts = np.full(len(y), float(count))
        assert_allclose(family.at_most(counts, at), chances[: count + 1].sum(axis=0))
        assert_allclose(family.above(counts, at), chances[count + 1 :].sum(axis=0), rtol=1e-6)
