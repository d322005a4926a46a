"""Mistakes that the underlying libraries make, which must not come through."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import (
    FAMILIES,
    TRUNCATED,
    TWO_PART,
    WITH_LIKELIHOOD,
    assert_same_fit,
    fit_simulated,
    simulated,
)

import coursekit as ck
from coursekit.fitting import newton

every_family = pytest.mark.parametrize("family", FAMILIES)


def textbook_log_pmf(family, data, parameters, y):
    """The likelihood of `y ~ x + group | z` with exposure `time`, from SciPy's distributions."""
    columns = np.column_stack([np.ones(len(data)), data.x, data.group == "b", data.group == "c"])
    mu, alpha = data.time.to_numpy() * np.exp(columns @ parameters[:4]), np.exp(parameters[-1])
    size = mu / alpha if family == "negbin1" else 1 / alpha
    is_poisson = "poisson" in family or family == "zip"
    counts = stats.poisson(mu) if is_poisson else stats.nbinom(size, size / (size + mu))
    chance = counts.pmf(y)
    if family in TWO_PART:
        share = stats.logistic.cdf(parameters[4] + parameters[5] * data.z.to_numpy())
    if family in ("zip", "zinb"):
        chance = (y == 0) * share + (1 - share) * chance
    elif family.startswith("hurdle"):
        chance = np.where(y == 0, 1 - share, share * chance / counts.sf(0))
    elif family in TRUNCATED:
        chance = np.where(y == 0, 0, chance / counts.sf(0))
    with np.errstate(divide="ignore"):
        return np.log(chance)


def parameters_of(model):
    return np.append(model.params, [] if np.isnan(model.alpha) else np.log(model.alpha))


@every_family
def test_unscaled_columns_reach_the_same_maximum(family):
    data = simulated(family).assign(year=lambda d: 2000 + 10 * d.x)
    scaled = fit_simulated(family, data, "y ~ x + I(x^2)")
    unscaled = fit_simulated(family, data, "y ~ year + I(year^2)")
    assert_allclose(unscaled.fittedvalues, scaled.fittedvalues, rtol=1e-6)
    assert unscaled.bse.iloc[2] * 100 == pytest.approx(scaled.bse.iloc[2], rel=1e-4)


@every_family
def test_a_fit_that_stops_short_is_never_returned(family, monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    with pytest.raises(ck.ConvergenceError, match="did not reach a maximum"):
        fit_simulated(family)


@pytest.mark.parametrize("family", [f for f in WITH_LIKELIHOOD if f != "negbin"])
def test_errors_come_from_the_full_observed_information(family):
    data, model = simulated(family), fit_simulated(family)
    peak = parameters_of(model)

    def llf(shift):
        return textbook_log_pmf(family, data, peak + shift, data.y.to_numpy()).sum()

    steps = 1e-4 * np.eye(len(peak))
    hessian = [[llf(a + b) - llf(a - b) - llf(b - a) + llf(-a - b) for a in steps] for b in steps]
    errors = np.sqrt(np.diag(np.linalg.inv(-np.array(hessian) / 4e-8)))
    assert model.llf == pytest.approx(llf(0), abs=1e-8)
    assert_allclose([llf(step) - llf(-step) for step in steps], 0, atol=1e-7)
    assert_allclose(model.bse, errors[: len(model.bse)], rtol=1e-4)
    assert model.aic == pytest.approx(-2 * llf(0) + 2 * len(peak))


@pytest.mark.parametrize("family", WITH_LIKELIHOOD)
def test_predictions_use_the_new_rows_exposure_and_zero_part(family):
    model, new = (
        fit_simulated(family),
        simulated(family, 12, seed=2).assign(time=lambda d: 2 * d.time),
    )
    counts = np.arange(2000)[:, None]
    chances = np.exp(textbook_log_pmf(family, new, parameters_of(model), counts))
    mean = (counts * chances).sum(axis=0)
    assert_allclose(model.predict(new).estimate, mean, rtol=1e-7)
    assert_allclose(model.predict(new, per=100).estimate, 100 * mean / new.time, rtol=1e-7)
    assert_allclose(model.predict(new, k=0).estimate, chances[0], rtol=1e-7)
    assert_allclose(model.probabilities(new, 5), chances[:6].T, rtol=1e-7)


@every_family
def test_prediction_without_the_exposure_names_it(family):
    with pytest.raises(ck.InputError, match="no column 'time'"):
        fit_simulated(family).predict(simulated(family).drop(columns="time"))


@every_family
def test_fitted_values_are_expected_counts(family):
    model = fit_simulated(family)
    assert_allclose(model.fittedvalues, model.predict(simulated(family)).estimate)
    assert_allclose(model.fittedvalues, model.predict().estimate)
    if family in ("poisson", "quasipoisson", "truncated_poisson"):  # by their score equations
        assert model.fittedvalues.sum() == pytest.approx(simulated(family).y.sum())


@every_family
def test_exposure_is_the_offset_of_its_log(family):
    with_offset = fit_simulated(family, formula="y ~ x + group + offset(log(time))", exposure=None)
    assert_same_fit(fit_simulated(family), with_offset)


@pytest.mark.parametrize("family", TRUNCATED)
def test_a_zero_under_truncation_suggests_a_hurdle(family):
    with pytest.raises(ck.InputError, match=r"is 0 in row 'b'.*hurdle_"):
        ck.fit("y ~ 1", pd.DataFrame({"y": [2, 0, 1]}, index=list("abc")), family)


@every_family
def test_prediction_intervals_hold_their_estimates(family):
    predicted = fit_simulated(family).predict()
    assert predicted.eval("0 < conf_low < estimate < conf_high").all()


@pytest.mark.parametrize("kernel", ["poisson", "negbin"])
def test_a_hurdle_is_a_logit_fit_and_a_truncated_fit(kernel):
    import statsmodels.formula.api as smf

    data, hurdle = simulated("zip"), fit_simulated(f"hurdle_{kernel}")
    logit = smf.logit("any ~ z", data.assign(any=1 * (data.y > 0))).fit(disp=False)
    truncated = fit_simulated(f"truncated_{kernel}")
    assert_allclose(hurdle.params, [*truncated.params, *logit.params], rtol=1e-6)
    assert_allclose(hurdle.bse, [*truncated.bse, *logit.bse], rtol=1e-4)


@pytest.mark.parametrize("family", TWO_PART)
def test_a_bar_opens_the_zero_part(family):
    barred = fit_simulated(family, formula="y ~ x + group | z", zero=None)
    assert_same_fit(barred, fit_simulated(family))


def test_a_bar_without_a_zero_part_is_an_error():
    with pytest.raises(ck.InputError, match="no zero part"):
        fit_simulated("poisson", formula="y ~ x | z")


@pytest.mark.parametrize("power", ["site^2 + 1", "site^(1/2)", "-site^2", "2^(site/9)"])
def test_a_caret_is_a_power(power):
    data = simulated("poisson").eval(f"made = {power.replace('^', '**')}")
    by_hand = fit_simulated("poisson", data, "y ~ made")
    assert_same_fit(fit_simulated("poisson", data, f"y ~ I({power})"), by_hand)


def test_negative_binomial_estimates_alpha_and_counts_it():
    model = ck.fit("attacks ~ year", ck.load("sharks"), "negbin", exposure="population")
    assert model.alpha == pytest.approx(1 / 5.429471, rel=1e-5)  # R's glm.nb
    assert model.aic == pytest.approx(2 * 132.0683624 + 2 * 3)


def test_quasipoisson_has_no_likelihood_and_uses_t():
    model = ck.fit("y ~ 1", pd.DataFrame({"y": [1, 2, 9, 4]}), "quasipoisson")
    row, error = model.tidy().iloc[0], np.sqrt(38 / 4 / 3 / 16)
    assert np.isnan([model.llf, model.aic, model.bic]).all()
    assert row.p_value == pytest.approx(2 * stats.t.sf(np.log(4) / error, 3))
    assert row.conf_high == pytest.approx(np.log(4) + stats.t.ppf(0.975, 3) * error)
    assert "AIC" not in repr(model)


@pytest.mark.parametrize("kind", ["HC2", "HC3"])
def test_sandwiches_that_are_not_computed_are_not_offered(kind):
    with pytest.raises(ck.InputError, match="'robust'"):
        fit_simulated("poisson", se=kind)


@every_family
@pytest.mark.parametrize("options", [{}, {"se": "robust"}, {"se": "HC1"}, {"cluster": "site"}])
def test_weights_are_repeated_rows(family, options):
    data = simulated(family).assign(times=lambda d: d.site % 4)
    formula = "y ~ ns(x, 3) + poly(z, 2) + scale(time)"
    weighted = fit_simulated(
        family, data, formula, weights="times", weight_kind="frequency", **options
    )
    repeated = fit_simulated(family, data.loc[data.index.repeat(data.times)], formula, **options)
    assert_same_fit(weighted, repeated)
    assert_allclose(weighted.conf_int(), repeated.conf_int(), rtol=1e-4, atol=1e-6)
    assert_allclose(weighted.bic, repeated.bic)
    assert weighted.null_deviance == pytest.approx(repeated.null_deviance, rel=1e-6)


def test_null_deviance_without_an_intercept_has_only_the_offset():
    y, time = np.array([1, 4, 2, 7]), np.array([1.0, 2, 3, 4])
    data = pd.DataFrame({"y": y, "time": time, "x": [1, 2, 1, 3]})
    model = ck.fit("y ~ 0 + x", data, exposure="time")
    assert model.null_deviance == pytest.approx(2 * np.sum(y * np.log(y / time) - y + time))


@every_family
@pytest.mark.parametrize("spline", ["ns(x, 3)", "bs(x, 4)", "rcs(x, 4)", "lspline(x, c(-1, 1))"])
def test_splines_skip_missing_values_and_remember_their_knots(family, spline):
    data = simulated(family)
    model = fit_simulated(family, data.assign(x=data.x.mask(data.index == 3)), f"y ~ {spline}")
    assert_same_fit(model, fit_simulated(family, data.drop(3), f"y ~ {spline}"))
    assert_allclose(model.predict(data[:2]).estimate, model.fittedvalues[:2])
    beyond = model.predict(data.loc[[0, 0, 0]].assign(x=[4, 4.5, 5]), "mu").estimate
    bend = np.diff(np.log(beyond), 2)[0]
    assert np.isfinite(bend) if spline.startswith("bs") else abs(bend) < 1e-9


@every_family
@pytest.mark.parametrize(
    "dtypes",
    [
        {"group": "string", "y": "Int64", "x": "Float64", "time": "Float64"},
        {"group": object, "y": object, "x": object, "time": object},
        {"group": "category", "y": "uint8", "site": "int8"},
        {"y": "category", "site": str, "time": str},
    ],
)
def test_dtypes_make_no_difference(family, dtypes):
    data, formula = simulated(family), "y ~ x + group + I(site * site * site)"
    model = fit_simulated(family, data, formula)
    assert_same_fit(fit_simulated(family, data.astype(dtypes), formula), model)
    assert_allclose(model.predict(data.astype(dtypes)), model.predict(data))


@every_family
def test_a_new_level_is_named(family):
    with pytest.raises(ck.InputError, match="level of group called 'd'"):
        fit_simulated(family).predict(simulated(family).assign(group="d"))


@every_family
def test_one_row_mask_serves_every_input(family):
    data = simulated(family).assign(times=lambda d: 1 + d.site % 2)
    holed = data.convert_dtypes()
    for row, column in enumerate(["y", "x", "group", "time", "site", "times", "z"]):
        holed.loc[row, column] = pd.NA
    options = {"cluster": "site", "weights": "times", "weight_kind": "frequency"}
    complete = data[7 if family in TWO_PART else 6 :]
    model = fit_simulated(family, holed, **options)
    assert_same_fit(model, fit_simulated(family, complete, **options))
    assert model.predict().index.equals(complete.index)
