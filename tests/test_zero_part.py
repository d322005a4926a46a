"""What a zero part holds when the user does not say."""

import numpy as np
import pandas as pd
import pytest
from support import TWO_PART, assert_same_fit, fit_simulated, simulated

import coursekit as ck

hurdles = pytest.mark.parametrize("family", ["hurdle_poisson", "hurdle_negbin"])


@hurdles
def test_a_default_hurdle_gives_the_ratio_of_the_raw_means(family):
    data = simulated(family).assign(y=lambda d: d.y * ((d.group != "b") | (d.site < 9)))
    ratio = ck.contrast(
        ck.fit("y ~ group", data, family), {"group": "b"}, {"group": "a"}, part="mean"
    )
    means = data.groupby("group").y.mean()
    assert ratio.estimate[0] == pytest.approx(means["b"] / means["a"], rel=1e-6)


@hurdles
@pytest.mark.parametrize(
    ("formula", "exposure", "zero"),
    [
        ("y ~ x * group", None, "~ x * group"),
        ("y ~ 0 + group", None, "~ 0 + group"),
        ("y ~ 1", "time", "~ log(time)"),
        ("y ~ ns(x, 2)", "time", "~ ns(x, 2) + log(time)"),
        ("y ~ x + offset(log(time))", None, "~ x + log(time)"),
        ("y ~ x + offset(log(time) - 1)", None, "~ x + I(log(time) - 1)"),
        ("y ~ x + log(time)", "time", "~ x + log(time)"),
    ],
)
def test_it_has_the_count_parts_terms_and_the_log_exposure(family, formula, exposure, zero):
    data = simulated(family)
    default = ck.fit(formula, data, family, exposure=exposure)
    assert_same_fit(default, ck.fit(formula, data, family, exposure=exposure, zero=zero))
    assert not any("Dropped" in note for note in default.notes)
    assert_same_fit(default, ck.fit(default.formula, data, family, exposure=exposure))


def test_a_ship_with_more_service_is_less_likely_to_have_no_incident():
    model = ck.fit("incidents ~ 1", ck.load("ships"), "hurdle_poisson", exposure="months")
    short, long = model.predict(pd.DataFrame({"months": [1, 40_000]}), k=0).estimate
    assert short > 0.99
    assert long < 0.01


@pytest.mark.parametrize("family", ["zip", "zinb"])
def test_zero_inflation_stays_constant(family):
    assert fit_simulated(family, zero=None).formula.endswith("| 1")


@pytest.mark.parametrize("family", [*TWO_PART, "poisson"])
@pytest.mark.parametrize("formula", ["y ~ x + 1|site", "y ~ x + group + 1 | site"])
def test_a_random_intercept_without_brackets_is_not_a_zero_part(family, formula):
    with pytest.raises(ck.InputError, match=r"brackets: write \(1 \| site\)"):
        ck.fit(formula, simulated(family), family)


@pytest.mark.parametrize("family", TWO_PART)
@pytest.mark.parametrize("kind", ["sequential", "drop"])
@pytest.mark.parametrize("se", ["model", "robust"])
def test_anova_of_parts_without_an_intercept(family, kind, se):
    table = ck.anova(ck.fit("y ~ 0 + group | 0 + group", simulated(family), family, se=se), kind)
    assert table.df.tolist() == [3, 3]
    assert np.isfinite(table.p_value).all()


def test_a_column_named_like_a_zero_coefficient_keeps_its_own_name():
    model = ck.fit("y ~ zero_x | x", simulated("zip").eval("zero_x = z"), "zip")
    assert model.params.index.is_unique


@pytest.mark.parametrize(
    ("name", "meant"), [("ztnb", "truncated_negbin"), ("ZTP", "truncated_poisson")]
)
def test_a_truncated_family_is_not_told_the_opposite_one(name, meant):
    with pytest.raises(ck.InputError, match=f"Did you mean '{meant}'"):
        fit_simulated(name)


def test_one_exposure_says_nothing_of_the_zeros_at_another():
    data = pd.DataFrame({"y": np.random.default_rng(1).poisson(2, 200), "t": 2.0})
    model = ck.fit("y ~ 1", data, "hurdle_poisson", exposure="t")
    with pytest.warns(UserWarning, match="1 row"):
        chances = model.predict(pd.DataFrame({"t": [2, 1000]}), k=0).estimate
    assert chances[0] == pytest.approx((data.y == 0).mean())
    assert np.isnan(chances[1])


@pytest.mark.parametrize("sides", ["1 + x | subject", "x + 1 | subject/visit"])
def test_a_random_effect_without_brackets_is_not_a_zero_part(sides):
    data = pd.DataFrame({"subject": np.arange(60) // 3, "visit": np.arange(60) % 3})
    data = data.assign(x=np.arange(60) % 7, y=np.arange(60) % 4)
    with pytest.raises(ck.InputError, match=r"needs its brackets: write \(1 \| subject"):
        ck.fit(f"y ~ {sides}", data, "zinb")
    assert "zero_visit" in ck.fit("y ~ 1 + x | visit", data, "hurdle_poisson").params


def test_the_formula_of_a_default_zero_part_can_be_fitted_again():
    data = simulated("hurdle_poisson").rename(columns={"x": "wind speed"})
    model = ck.fit("y ~ `wind speed` * group + I(`wind speed`^2)", data, "hurdle_poisson")
    assert_same_fit(ck.fit(model.formula, data, "hurdle_poisson"), model)
