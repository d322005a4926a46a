"""What must hold for any data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from support import FAMILIES, WITH_LIKELIHOOD, assert_same_fit, fit_simulated, simulated

import coursekit as ck
from coursekit.families.negbin import NB1, NB2

families, seeds = st.sampled_from(FAMILIES), st.integers(0, 1000)


@given(families, seeds)
def test_row_order_and_index_make_no_difference(family, seed):
    data = simulated(family, seed=seed)
    shuffled = data.sample(frac=1, random_state=seed)
    shuffled.index = pd.MultiIndex.from_arrays([shuffled.group, shuffled.site])
    model = fit_simulated(family, shuffled, cluster="site")
    assert_same_fit(model, fit_simulated(family, data, cluster="site"))
    assert model.predict(shuffled).index.equals(shuffled.index)


@given(families, st.integers(-12, 12), st.integers(-10_000, 10_000))
def test_a_change_of_unit_only_rescales_the_slope(family, power, shift):
    data, unit = simulated(family), 10.0**power
    model = fit_simulated(family, data)
    moved = fit_simulated(family, data.assign(x=(data.x + shift) * unit, time=data.time * unit))
    assert moved.params["x"] * unit == pytest.approx(model.params["x"], rel=1e-6)
    assert moved.bse["x"] * unit == pytest.approx(model.bse["x"], rel=1e-4)
    assert_allclose(moved.predict(), model.predict(), rtol=1e-4)


@given(st.lists(st.integers(1, 10**9), min_size=2, max_size=8))
def test_group_means_and_their_errors_have_a_closed_form(counts):
    model = ck.fit("y ~ 0 + factor(row)", pd.DataFrame({"y": counts, "row": range(len(counts))}))
    assert_allclose(np.exp(model.params), counts, rtol=1e-7)
    assert_allclose(model.bse, np.power(counts, -0.5), rtol=1e-4)


@given(st.sampled_from([NB1, NB2]), st.integers(0, 60), st.floats(-3, 4), st.floats(-16, 3))
def test_negative_binomial_keeps_its_digits_as_alpha_vanishes(kernel, y, log_mu, log_alpha):
    mu, at = np.exp([log_mu]), {"count": np.array([log_mu]), "dispersion": log_alpha}
    size, below = np.ravel(kernel.size(mu, at))[0], np.arange(y)
    # For a whole y the gamma functions cancel to a finite sum.
    exact = np.log1p(below / size).sum() - (y + size) * np.log1p(mu / size) + mu
    assert_allclose(kernel.log_pmf(y, at), stats.poisson.logpmf(y, mu) + exact, atol=1e-8)
    score = (size / (size + below)).sum() - size * np.log1p(mu / size) - (y - mu) / (1 + mu / size)
    ours = kernel.derivatives(np.array([float(y)]), at).first["dispersion"]
    assert_allclose(ours, -score, atol=1e-11)


@pytest.mark.parametrize("family", WITH_LIKELIHOOD)
def test_moments_are_those_of_the_probabilities(family):
    model = fit_simulated(family)
    chances, counts = model.probabilities(up_to=700).to_numpy(), np.arange(701)
    mean = chances @ counts
    pearson = (simulated(family).y - mean) / np.sqrt(chances @ counts**2 - mean**2)
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(model.residuals("pearson"), pearson)
    table = model.frequencies(6)
    assert_allclose(table.expected[:-1], chances.sum(axis=0)[table.index[:-1]])
    assert table.expected.sum() == pytest.approx(table.observed.sum())


@pytest.mark.parametrize("family", WITH_LIKELIHOOD)
def test_quantile_residuals_of_simulated_counts_are_normal(family):
    data = simulated(family, rows=3000)
    drawn = fit_simulated(family, data).simulate()
    model = fit_simulated(family, data.assign(y=drawn))
    residuals = model.residuals("quantile")
    assert stats.kstest(residuals, "norm").pvalue > 0.05
    assert model.dispersion == pytest.approx(1, abs=0.1)
    assert residuals.equals(model.residuals("quantile"))
    assert not residuals.equals(model.residuals("quantile", seed=1))


@pytest.mark.parametrize("family", WITH_LIKELIHOOD)
def test_deviances_differ_as_likelihoods_do(family):
    model = fit_simulated(family)
    assert (model.residuals("deviance") ** 2).sum() == pytest.approx(model.deviance)
    assert 0 < model.deviance < model.null_deviance
    if np.isnan(model.alpha):
        null = fit_simulated(
            family, formula="y ~ 1", zero="~ 1" if "zero" in model.design.parts else None
        )
        assert model.null_deviance - model.deviance == pytest.approx(2 * (model.llf - null.llf))


@pytest.mark.parametrize("family", FAMILIES)
def test_sandwich_anova_is_the_square_of_the_wald_test(family):
    model = fit_simulated(family, cluster="site")
    table = ck.anova(model, "drop").data.set_index("term")
    assert table.p_value["x"] == pytest.approx(model.pvalues["x"], rel=1e-6)
    with pytest.raises(ck.InputError, match=r"cluster-robust errors .* set aside"):
        model.tidy(ci="profile")
    with pytest.raises(ck.InputError, match="Wald tests"):
        ck.lrt(fit_simulated(family, formula="y ~ x", cluster="site"), model)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_ratio_of_means_is_that_of_the_predictions(family):
    data, model = simulated(family), fit_simulated(family)
    b, a = (model.predict(data.assign(group=level)).estimate.mean() for level in "ba")
    ratio = ck.contrast(model, {"group": "b"}, {"group": "a"}, part="mean").data.iloc[0]
    assert ratio.estimate == pytest.approx(b / a)
    if "hurdle" not in family and "truncated" not in family:
        assert ratio.std_error == pytest.approx(model.bse["group[T.b]"], rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_test_works_or_says_why_not(family):
    model = fit_simulated(family)
    assert ck.overdispersion_test(model).p_value < 1e-6
    if family.startswith(("quasi", "hurdle", "truncated")):
        with pytest.raises(ck.InputError, match=r"distribution|by construction|cannot be zero"):
            ck.excess_zeros_test(model)
    else:
        assert ck.excess_zeros_test(model).p_value < 1e-6


def test_an_offset_can_be_tested_against_a_free_coefficient():
    fixed = fit_simulated("poisson")
    free = fit_simulated("poisson", formula="y ~ x + group + log(time)", exposure=None)
    assert ck.lrt(free, fixed).statistic == pytest.approx(2 * (free.llf - fixed.llf))


def test_a_linear_spline_has_a_slope_for_each_segment():
    x = np.arange(7.0)
    data = pd.DataFrame({"x": x, "y": [1, 2, 4, 8, 24, 72, 216]})
    assert_allclose(np.exp(ck.fit("y ~ lspline(x, 3)", data).params), [1, 2, 3])
    assert_allclose(np.exp(ck.fit("y ~ lspline(x, 3, marginal=TRUE)", data).params), [1, 2, 1.5])


def test_awkward_column_names():
    names = {"y": "n of visits", "x": "class", "group": "home.town", "time": "years (total)"}
    renamed = simulated("poisson").rename(columns=names)
    model = ck.fit("`n of visits` ~ class + home.town", renamed, exposure="years (total)")
    assert_same_fit(model, fit_simulated("poisson"))


def test_a_model_keeps_its_own_copy_of_the_data_and_can_be_pickled():
    data = simulated("zinb")
    model = fit_simulated("zinb", data, "y ~ ns(x, 3) + group")
    pd.testing.assert_frame_equal(data, simulated("zinb"))
    before = model.predict(data)
    data.loc[:, ["x", "time"]] = 1.0
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(simulated("zinb")), before)
    assert_allclose(model.predict(), before)


def test_a_contrast_does_not_ignore_a_product_made_by_hand():
    data = ck.load("doll_hill").assign(trend=lambda d: (d.smoker == "yes") * (d.age.cat.codes + 1))
    model = ck.fit("deaths ~ smoker + age + trend", data, exposure="person_years")
    with pytest.raises(ck.InputError, match="trend is zero throughout one level of smoker"):
        ck.contrast(model, {"smoker": "yes"}, {"smoker": "no"}, at={"age": "45-54"})
    ratio = ck.contrast(model, {"smoker": "yes", "trend": 2}, {"smoker": "no", "trend": 0})
    assert ratio.estimate[0] == pytest.approx(2.29, abs=0.005)  # published


def test_a_long_table_gives_the_fit_of_its_frequency_table():
    data = simulated("zinb").assign(times=60, copy=lambda d: 2 * d.x)
    long = data.loc[data.index.repeat(60)]  # more rows than one block holds
    formula = "y ~ x + copy + group"
    weighted = fit_simulated("zinb", data, formula, weights="times", weight_kind="frequency")
    assert_same_fit(fit_simulated("zinb", long, formula), weighted)


def test_a_column_that_only_looks_like_a_product_gets_a_note():
    model = ck.fit("articles ~ married + young_children", ck.load("phd_articles"))
    ratio = ck.contrast(model, {"married": "yes"}, {"married": "no"})
    assert abs(np.log(ratio.estimate[0])) == pytest.approx(abs(model.params.iloc[1]))
    assert "young_children is zero throughout one level of married" in ratio.notes[1]
