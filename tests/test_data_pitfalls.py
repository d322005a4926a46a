"""Awkward data: each gives the right fit with a note, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import FAMILIES, ONE_PART, TRUNCATED, assert_same_fit, fit_simulated, simulated

import coursekit as ck

every_family = pytest.mark.parametrize("family", FAMILIES)
UNDERDISPERSED = pd.DataFrame(
    {"y": [2, 3, 3, 4, 3, 5, 6, 5, 5, 4] * 3, "x": ([0] * 5 + [1] * 5) * 3}
)


def shown(model):
    return " ".join(repr(model).split())


def changed(family, row, **values):
    data = simulated(family).astype(dict.fromkeys(values, object))
    data.loc[row, list(values)] = list(values.values())
    return data


@every_family
@pytest.mark.parametrize(("count", "advice"), [(-1, ""), (np.inf, ""), (2.5, "rates.*exposure")])
def test_an_impossible_count_names_its_row(family, count, advice):
    if (family, count) == ("quasipoisson", 2.5):
        family = "poisson"  # quasi-Poisson takes amounts: see test_outcomes.py
    with pytest.raises(ck.InputError, match=f"^y is {count} in row 7.*{advice}"):
        fit_simulated(family, changed(family, 7, y=count))


@every_family
@pytest.mark.parametrize("time", [-1, 0, np.inf])
def test_an_impossible_exposure_names_its_row(family, time):
    with pytest.raises(ck.InputError, match=r"exposure \(time\).*row 7"):
        fit_simulated(family, changed(family, 7, y=3, time=time))


@every_family
def test_no_exposure_and_no_count_is_dropped_and_reported(family):
    model = fit_simulated(family, changed(family, 7, y=0, time=0))
    assert_same_fit(model, fit_simulated(family, simulated(family).drop(7)))
    assert "1 for zero exposure and a zero count" in shown(model)


def test_ships_without_service():
    ships = ck.load("ships")
    model = ck.fit("incidents ~ type + offset(log(months))", ships)
    assert "Rows used: 34 of 40" in shown(model)
    assert (model.predict(ships).estimate[ships.months == 0] == 0).all()


@every_family
def test_missing_values_are_reported_by_column(family):
    data = changed(family, 1, x=None, group=" ")
    data.loc[2, "x"] = np.nan
    model = fit_simulated(family, data)
    assert "2 for missing values (x 2, group 1)" in shown(model)
    assert model.predict(data).estimate.isna().to_numpy().nonzero()[0].tolist() == [1, 2]


@every_family
@pytest.mark.parametrize("text", ["1,5", "n/a", "007", "12%"])
def test_an_odd_number_in_text_is_named(family, text):
    with pytest.raises(ck.InputError, match=f"'site' has '{text}' in row 7"):
        fit_simulated(family, changed(family, 7, site=text), "y ~ site")


def test_decimal_commas_throughout_are_not_categories():
    data = pd.DataFrame({"y": [1, 2, 3, 4], "dose": ["1,5", "2,5", "1,5", "2,5"]})
    with pytest.raises(ck.InputError, match="'dose' has '1,5'"):
        ck.fit("y ~ dose", data)
    assert np.exp(ck.fit("y ~ factor(dose)", data).params.iloc[1]) == pytest.approx(6 / 4)


@every_family
def test_plain_numbers_in_text_are_numbers(family):
    data = simulated(family)
    model = fit_simulated(family, data.assign(site=" " + data.site.astype(str)), "y ~ site")
    assert_same_fit(model, fit_simulated(family, data, "y ~ site"))
    assert "read as numbers" in shown(model)


@every_family
@pytest.mark.parametrize("dtype", [str, "category"])
def test_spellings_of_one_word_are_one_level(family, dtype):
    data = simulated(family).assign(group=lambda d: np.where(d.group == "b", "yes", "no"))
    messy = data.group.mask(data.site < 9, data.group.str.title()).mask(
        data.site > 30, data.group + " "
    )
    model = fit_simulated(family, data.assign(group=messy.astype(dtype)))
    assert_same_fit(model, fit_simulated(family, data))
    assert "'Yes' and 'yes' were read as one level" in shown(model)
    assert_allclose(model.predict(data.assign(group=messy)), model.predict(data))


def test_case_that_may_be_the_meaning_is_not_merged():
    data = pd.DataFrame({"y": [1, 2, 3], "genotype": ["AA", "Aa", "aa"]})
    with pytest.raises(ck.InputError, match="differ only in case"):
        ck.fit("y ~ genotype", data)
    assert_allclose(
        ck.fit("y ~ genotype", data.astype({"genotype": "category"})).fittedvalues, data.y
    )


@every_family
def test_an_emptied_level_is_not_the_reference(family):
    data = simulated(family).astype({"group": "category"})
    model = fit_simulated(family, data.assign(x=data.x.mask(data.group == "a")))
    assert list(model.params.index[:3]) == ["Intercept", "x", "group[T.c]"]
    assert_same_fit(model, fit_simulated(family, simulated(family).query("group != 'a'")))


@every_family
def test_a_duplicate_column_is_dropped_and_reported(family):
    data = simulated(family).assign(copy=lambda d: 1000 - 3 * d.x)
    model = fit_simulated(family, data, "y ~ x + copy + group")
    assert_same_fit(model, fit_simulated(family))
    assert "duplicate of other columns: copy" in shown(model)
    with pytest.warns(UserWarning, match="say nothing about"):
        assert model.predict(data[:1].assign(copy=0)).isna().all(axis=None)


@pytest.mark.parametrize("family", ONE_PART + TRUNCATED)
def test_a_group_at_the_lowest_count_has_no_finite_estimate(family):
    data = simulated(family)
    data.loc[data.group == "c", "y"] = int(family in TRUNCATED)
    model = fit_simulated(family, data)
    row = model.tidy().set_index("term").loc["group[T.c]"]
    assert row.estimate == -np.inf
    assert row[["std_error", "p_value", "conf_low", "conf_high"]].isna().all()
    assert "No finite estimate exists for group[T.c]" in shown(model)
    rest = fit_simulated(family, data.query("group != 'c'"))
    assert_allclose(model.params[:3], rest.params, rtol=1e-6)
    assert_allclose(model.bse[:3], rest.bse, rtol=1e-4)
    assert_allclose(model.conf_int()[:3], rest.conf_int(), rtol=1e-4)
    assert model.dispersion == pytest.approx(rest.dispersion, rel=1e-5)


@pytest.mark.parametrize("family", ["zip", "zinb", "hurdle_poisson", "hurdle_negbin"])
def test_an_all_zero_group_in_both_parts(family):
    data = simulated(family).assign(y=lambda d: d.y * (d.group != "c"))
    model = fit_simulated(family, data, zero="~ group")
    rest = fit_simulated(family, data.query("group != 'c'"), zero="~ group")
    assert not np.isfinite(model.params[["group[T.c]", "zero_group[T.c]"]]).any()
    assert_allclose(model.params[rest.params.index], rest.params, rtol=1e-5)
    assert_allclose(model.bse[rest.params.index], rest.bse, rtol=1e-4)
    assert (model.predict().estimate[data.group == "c"] < 1e-6).all()


def test_an_all_zero_reference_group_still_allows_other_contrasts():
    data = pd.DataFrame({"y": [0, 0, 2, 4, 5, 7], "group": list("aabbcc")})
    model = ck.fit("y ~ group", data)
    assert model.params.tolist() == [-np.inf, np.inf, np.inf]
    ratio = ck.contrast(model, {"group": "c"}, {"group": "b"}).data.iloc[0]
    assert (ratio.estimate, ratio.std_error) == pytest.approx((2, np.sqrt(1 / 6 + 1 / 12)))
    # Two zeros have log-likelihood -2 mu.
    upper = model.tidy(True, "profile").conf_high[0]
    assert upper == pytest.approx(stats.chi2.ppf(0.95, 1) / 4, rel=1e-4)


@pytest.mark.parametrize("family", ["zip", "zinb", "hurdle_poisson", "hurdle_negbin"])
def test_a_zero_part_that_separates(family):
    data = simulated(family).assign(z=lambda d: np.abs(d.z) * np.where(d.y > 0, 1, -1))
    model = fit_simulated(family, data)
    assert model.params["zero_z"] == (np.inf if "hurdle" in family else -np.inf)
    assert np.isnan(model.pvalues["zero_z"])
    assert "the zero part separates" in shown(model)
    assert np.isfinite(model.bse[:4]).all()


@pytest.mark.parametrize(
    ("family", "simpler", "sentence"),
    [
        ("negbin", "poisson", "no overdispersion"),
        ("negbin1", "poisson", "no overdispersion"),
        ("truncated_negbin", "truncated_poisson", "no overdispersion"),
        ("hurdle_negbin", "hurdle_poisson", "no overdispersion"),
        ("zip", "poisson", "no excess zeros"),
        ("zinb", "poisson", "no excess zeros"),
    ],
)
def test_a_boundary_fit_is_the_simpler_model(family, simpler, sentence):
    model, expected = (ck.fit("y ~ x", UNDERDISPERSED, name) for name in (family, simpler))
    assert model.llf == pytest.approx(expected.llf, abs=1e-8)
    assert_allclose(model.tidy().iloc[:2, 2:], expected.tidy().iloc[:2, 2:], rtol=1e-4)
    assert_allclose(model.predict(), expected.predict(), rtol=1e-4)
    assert sentence in shown(model)
    assert model.alpha == 0 or family == "zip"


def test_theta_at_zero_is_the_logarithmic_distribution():
    y = np.array([1] * 30 + [2] * 4 + [3, 9, 40, 150])
    model = ck.fit("y ~ 1", pd.DataFrame({"y": y}), "truncated_negbin")
    best = optimize.minimize_scalar(
        lambda p: -stats.logser.logpmf(y, p).sum(), bounds=(0.5, 0.9999)
    )
    assert model.llf == pytest.approx(-best.fun, abs=1e-4)
    assert (model.theta, model.params["Intercept"]) == (0, -np.inf)
    assert model.predict().estimate[0] == pytest.approx(y.mean())
    assert model.predict(kind="mu").estimate[0] == 0
    assert "logarithmic distribution" in shown(model)


@pytest.mark.parametrize("call", [ck.lrt, ck.compare])
def test_models_of_different_rows_are_not_compared(call):
    data = changed("poisson", 1, z=None)
    with pytest.raises(ck.InputError, match=r"different rows.*lack z"):
        call(ck.fit("y ~ x", data), ck.fit("y ~ x + z", data))
    # The same number of rows, and the same counts, but not the same rows.
    data = pd.DataFrame({"y": [1, 1, 3, 6], "a": [None, 1, 2, 4], "b": [2, None, 1, 3]})
    with pytest.raises(ck.InputError, match="different rows"):
        call(ck.fit("y ~ a", data), ck.fit("y ~ b", data))


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (("y ~ site", "poisson"), ("y ~ x + group", "poisson")),
        (("y ~ x + offset(log(time))", "poisson"), ("y ~ x + group", "poisson")),
        (("y ~ x", "negbin"), ("y ~ x + group", "poisson")),
        (("y ~ x", "negbin"), ("y ~ x + group", "negbin1")),
        (("y ~ x", "zip"), ("y ~ x + group", "hurdle_poisson")),
        (("y ~ x | z", "zip"), ("y ~ x + group | 1", "zip")),
    ],
)
def test_models_that_are_not_nested_are_not_tested(small, large):
    models = [ck.fit(formula, simulated("zip"), family) for formula, family in (small, large)]
    with pytest.raises(ck.InputError, match="not nested"):
        ck.lrt(*models)


def test_the_boundary_halves_the_p_value():
    sharks = ck.load("sharks")
    poisson, negbin = (
        ck.fit("attacks ~ year", sharks, f, exposure="population") for f in ONE_PART[::2]
    )
    statistic = 2 * (142.3796191 - 132.0683624)  # R's log-likelihoods
    assert ck.lrt(poisson, negbin).p_value == pytest.approx(
        stats.chi2.sf(statistic, 1) / 2, rel=1e-5
    )


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda: fit_simulated("poisson", formula="y ~ gruop"), "group"),
        (lambda: fit_simulated("poisson", exposure="tiem"), "time"),
        (lambda: fit_simulated("poisson", formula="y ~ lgo(time)"), "log"),
        (lambda: fit_simulated("poison"), "poisson"),
        (lambda: fit_simulated("negative binomial"), "negbin"),
        (lambda: ck.load("shark"), "sharks"),
    ],
)
def test_a_misspelling_gets_the_nearest_name(call, meant):
    with pytest.raises(ck.InputError, match=f"Did you mean '{meant}'"):
        call()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x +", {}, "Cannot read"),
        ("y ~ log(x", {}, "brackets"),
        ("y = x", {}, "not a formula"),
        ("y ~ x * (1 | site)", {}, "each as a term of its own"),
        ("y ~ x + x^2", {}, r"inside I\(\)"),
        ("y ~ C(group, Sum)", {}, "relevel"),
        ("y ~ Y", {}, "same column"),
        ("y ~ x + I(X^2)", {}, "same column"),
        ("y ~ x + offset(log(Time))", {}, "same column"),
        ("y ~ y", {}, "both sides"),
        ("y ~ log(x)", {}, "no finite value in row"),
        ("y ~ log(group)", {}, "needs numbers"),
        ("y ~ ns(x, 0)", {}, "df must be"),
        ("y ~ I(group == 'B ')", {}, "Did you mean 'b'"),
        ("y ~ relevel(group, 'q')", {}, "no level of group"),
        ("y ~ I(time > 0)", {}, "in every row"),
        ("y ~ x + offset(log(time))", {}, "both exposure= and offset"),
        ("y ~ factor(x) * factor(z)", {}, "limits are"),
        ("y ~ x", {"weights": "time"}, "what kind of weights"),
        ("y ~ x", {"exposure": np.ones(3)}, "name of a column"),
        ("y ~ x", {"se": "cluster"}, "needs the column"),
        ("I(0 * y) ~ x", {}, "Every count"),
    ],
)
def test_bad_requests_name_the_cause(formula, options, message):
    with pytest.raises(ck.InputError, match=message):
        fit_simulated("poisson", formula=formula, **options)


@pytest.mark.parametrize("rows", [2_000, 110_000])
def test_an_id_column_is_refused_as_a_predictor_but_serves_as_a_cluster(rows):
    data = pd.DataFrame({"y": np.arange(rows) % 3, "person": [f"p{row}" for row in range(rows)]})
    with pytest.raises(ck.InputError, match=r"person.*belongs in cluster="):
        ck.fit("y ~ person", data)
    error = ck.fit("y ~ 1", data, cluster="person").bse.iloc[0]
    assert error == pytest.approx(data.y.sem() / data.y.mean())


def test_a_hurdle_invents_no_mean_for_a_group_without_positive_counts():
    y = [0, 2, 3, 5, 0, 4, 0, 6, 3, 7, 4, 0] + [0] * 6
    data = pd.DataFrame({"g": np.repeat(list("abc"), 6), "y": y})
    model = ck.fit("y ~ g | 1", data, "hurdle_poisson")
    with pytest.warns(UserWarning, match="say nothing about"):
        assert model.predict().estimate.isna().equals(data.g == "c")
    assert np.isnan(ck.contrast(model, {"g": "c"}, {"g": "a"}, part="mean").estimate[0])
    assert model.predict(k=0).estimate.tolist() == pytest.approx([10 / 18] * 18)
    with pytest.raises(ck.InputError, match="no count above zero"):
        model.frequencies()
    assert ck.fit("y ~ g | g", data, "zip").predict(k=0).estimate[17] == 1


@pytest.mark.parametrize("formula", ["y ~ I(dose > 0.2)", "y ~ factor(dose)"])
def test_single_precision_decimals_are_the_decimals_typed(formula):
    data = pd.DataFrame({"dose": [0.1, 0.2, 0.3] * 2, "y": [1, 4, 6, 2, 2, 9]})
    single = ck.fit(formula, data.astype({"dose": "float32"}))
    assert_allclose(single.predict(data), ck.fit(formula, data).predict())


@pytest.mark.parametrize("form", [lambda d: d, lambda d: d.date, lambda d: d.to_period()])
def test_dates_are_not_categories(form):
    data = pd.DataFrame({"day": form(pd.date_range("2020-01-01", periods=3)), "y": [1, 2, 4]})
    with pytest.raises(ck.InputError, match=r"'day' holds .* plain numbers"):
        ck.fit("y ~ day", data)


def test_an_offset_without_its_log_is_named():
    with pytest.raises(ck.ConvergenceError, match=r"offset\(log"):
        ck.fit("attacks ~ year + offset(population)", ck.load("sharks"))


def test_headings_in_another_case_give_the_same_fit():
    data = simulated("poisson")[["y", "x", "group", "time"]]
    shouted = data.rename(columns=lambda name: f" {name.upper()}")
    for formula in ("y ~ x + group", "y ~ ."):
        assert_same_fit(fit_simulated("poisson", shouted, formula), fit_simulated("poisson"))
    with pytest.raises(ck.InputError, match="2 columns called 'x'"):
        fit_simulated("poisson", shouted.assign(X=1))
