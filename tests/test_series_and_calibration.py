"""The plots of counts over time and of calibration, and the two explorers that go with them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from test_explore import heights, line, move
from test_family_contract import PLOTTED, fitted, sample

import coursekit as ck
from coursekit.explore.forecasting import simulated_rows, simulated_series

BELTS = ck.load("seat_belts")
FORMULA = "drivers_killed ~ law + t + sin(2 * pi * month / 12) + cos(2 * pi * month / 12)"
# acf(resid(glm(..., family = poisson), "pearson")) in R
R_ACF = [0.385841747, 0.032477926, -0.052586191, 0.011505427, 0.198770430, 0.290340125]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def segments(ax):
    return np.array(ax.collections[0].get_segments())


@pytest.mark.parametrize("way", ["predictor", "fit", "dates", "text", "periods"])
def test_autocorrelations_are_rs_whatever_the_order_of_the_rows(way):
    dates = pd.date_range("1969-01-01", periods=192, freq="MS")
    table = BELTS.assign(dates=dates, text=dates.astype(str), periods=dates.to_period("M"))
    table = table.sample(frac=1, random_state=0)
    model = ck.fit(FORMULA, table, **({"se": "hac", "time": "dates"} if way == "fit" else {}))
    options = {"predictor": {"time": "t"}, "fit": {}}.get(way, {"time": way, "data": table[::-1]})
    ax = ck.plot.autocorrelation(model, **options)
    assert len(segments(ax)) == 22  # R's default
    assert_allclose(segments(ax)[:6, 1, 1], R_ACF, atol=1e-6)
    assert_allclose(ax.patches[0].get_y(), -1.959964 / np.sqrt(192))
    assert "gap" not in ax.get_title("left")
    assert_allclose(
        ck.plot.time_series(model, **options).lines[0].get_ydata(), BELTS.drivers_killed
    )


def test_gaps_and_an_assumed_order_are_named():
    model = ck.fit(FORMULA, BELTS.drop([5, 50, 51]))
    assert "2 gaps" in ck.plot.autocorrelation(model, time="t").get_title("left")
    assert "order" in ck.plot.autocorrelation(model).get_title("left")


def test_the_counterfactual_and_its_band_are_those_of_statsmodels():
    ax = ck.plot.time_series(
        ck.fit("drivers_killed ~ law + t", BELTS, exposure="distance"),
        time="t",
        counterfactual={"law": 0},
        per=1000,
    )
    x = sm.add_constant(BELTS[["law", "t"]])
    glm = sm.GLM(BELTS.drivers_killed, x, sm.families.Poisson(), exposure=BELTS.distance).fit()
    without = 1000 * glm.get_prediction(x.assign(law=0)).summary_frame()[169:]
    observed, fit, other = (mark.get_ydata() for mark in ax.lines)
    assert_allclose(observed, 1000 * BELTS.drivers_killed / BELTS.distance)
    assert_allclose(fit, 1000 * glm.mu / BELTS.distance, rtol=1e-6)
    assert np.isnan(other[:169]).all()
    assert_allclose(other[169:], without["mean"], rtol=1e-6)
    band = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    assert_allclose(band.agg(["min", "max"]), without[["mean_ci_lower", "mean_ci_upper"]], 1e-5)


def test_a_long_series_is_drawn_as_means():
    table = pd.DataFrame({"t": np.arange(12_001), "y": np.arange(12_001) % 7})
    ax = ck.plot.time_series(ck.fit("y ~ t", table), time="t")
    assert_allclose(ax.lines[0].get_ydata(), table.groupby(table.t // 3).y.mean())
    assert "3 neighbouring rows" in ax.get_title("left")


def test_calibration_pools_events_over_exposure_and_keeps_ties_together():
    cars = ck.load("car_claims")
    train, test = cars[:4000], cars[4000:8000].copy()
    test.loc[4000, "claims"] = np.nan
    model = ck.fit("claims ~ C(car_age)", train, exposure="years")
    ax = ck.plot.calibration(model, data=test, per=100)
    sums = [rows.dropna().groupby("car_age")[["claims", "years"]].sum() for rows in (train, test)]
    rates = np.column_stack([100 * total.claims / total.years for total in sums])
    assert_allclose(ax.lines[0].get_xydata(), rates[rates[:, 0].argsort()], rtol=1e-5)
    assert "1 row could not be used" in " ".join(ax.get_title("left").split())


def test_calibration_groups_have_equal_exposure():
    table = pd.DataFrame({"x": [0, 1, 2, 3], "y": [3, 2, 5, 9], "time": [3, 1, 1, 1]})
    ax = ck.plot.calibration(ck.fit("y ~ x", table, exposure="time"), bins=2)
    assert_allclose(ax.lines[0].get_ydata(), [1, 16 / 3])


def test_calibration_bars_are_exact_and_widen_with_extra_spread():
    even, wild = (pd.DataFrame({"y": y * 50, "n": 20}) for y in ([5, 5], [0, 10]))
    bars = [segments(ck.plot.calibration(ck.fit("y ~ 1", t)))[0, :, 1] for t in (even, wild)]
    assert_allclose(bars[0], stats.chi2.ppf([0.025, 0.975], [1000, 1002]) / 200)
    assert_allclose(np.diff(bars[1]), 2 * 1.96 * wild.y.sem(), rtol=0.04)
    ax = ck.plot.calibration(ck.fit("y ~ 1", even, "binomial", trials="n"))
    assert_allclose(segments(ax)[0, :, 1], stats.binomtest(500, 2000).proportion_ci())


def test_frequency_weights_are_repeated_rows():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 7, 1, 9], "w": [5, 2, 3, 4]})
    weighted = ck.fit("y ~ x", table, weights="w", weight_kind="frequency")
    repeated = ck.fit("y ~ x", table.loc[table.index.repeat(table.w)])
    assert_allclose(*(segments(ck.plot.calibration(m)) for m in (weighted, repeated)), rtol=1e-5)
    with pytest.raises(ck.InputError, match="frequency weights"):
        ck.plot.time_series(weighted)


@pytest.mark.parametrize(("name", "kind"), [*PLOTTED, ("poisson", "cluster")])
def test_every_family_and_kind_of_error_is_drawn(name, kind):
    model, table = fitted(name, kind), sample(name)
    _, (first, second, third) = plt.subplots(1, 3)
    ck.plot.autocorrelation(model, time="t", data=table, lags=3, ax=first)
    assert_allclose(segments(first)[:, 1, 1], sm.tsa.acf(model.residuals(), nlags=3)[1:])
    ck.plot.time_series(model, time="t", data=table, counterfactual={"g": "a"}, ax=second)
    expected = model.predict(table.assign(g="a")).where(table.g != "a")
    assert_allclose(second.lines[2].get_ydata(), expected.estimate)
    corners = np.concatenate([path.vertices for path in second.collections[0].get_paths()])
    assert_allclose(corners[:, 1].max(), expected.conf_high.max(), rtol=1e-6)
    ck.plot.calibration(model, data=table, bins=1, ax=third)
    score, (predicted, observed) = model.score(table), third.lines[0].get_xydata()[0]
    assert_allclose(observed / predicted, score.observed / score.predicted)
    assert segments(third)[0, 0, 1] < observed < segments(third)[0, 1, 1]


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        ("autocorrelation", {"time": "month"}, "repeated times: row 0 and row 12"),
        ("autocorrelation", {"time": "date"}, "with data="),
        ("autocorrelation", {"lags": 192}, "from 1 to 191"),
        ("time_series", {"time": "t", "data": BELTS[:9]}, "cannot be found"),
        ("time_series", {"time": "t", "data": BELTS.assign(t=BELTS.t.shift())}, "no time in row 0"),
        ("time_series", {"counterfactual": {"lwa": 0}}, "Did you mean 'law'"),
        ("time_series", {"counterfactual": {"law": [0, 1]}}, "one value"),
        ("time_series", {"counterfactual": "law"}, "dictionary"),
        ("time_series", {"per": 100}, "no exposure"),
        ("calibration", {"bins": 0}, "from 1 to"),
        ("calibration", {"data": BELTS[["t", "law", "month"]]}, "need their counts"),
        ("calibration", {"data": BELTS[:0]}, "No row is complete"),
    ],
)
def test_bad_input_is_refused_before_anything_is_drawn(plot, options, message):
    with pytest.raises(ck.InputError, match=message):
        getattr(ck.plot, plot)(ck.fit(FORMULA, BELTS), **options)
    assert not plt.get_fignums()


def test_a_perfect_fit_has_no_autocorrelation():
    with pytest.raises(ck.InputError, match="every row exactly"):
        ck.plot.autocorrelation(ck.fit("front ~ C(t)", BELTS[:6]))


@pytest.mark.parametrize("rho", [-0.3, 0, 0.5])
def test_the_autocorrelation_explorer_follows_theory(rho):
    explorer, counts = ck.explore.autocorrelation(), simulated_series(rho)
    move(explorer, rho=rho)
    assert_allclose([counts.mean(), counts.var()], 50, rtol=0.02)
    assert_allclose(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1], rho, atol=0.01)
    theory = 200 * stats.norm.sf(1.96 * np.sqrt((1 - rho) / (1 + rho)))
    assert abs(float(explorer.headline.split("%")[0].split()[-1]) - theory) < 0.5 + theory / 5
    glm = sm.GLM(counts[:, 0], sm.add_constant(np.arange(120) // 60), sm.families.Poisson()).fit()
    assert f"{glm.pvalues[1]:.3f}" in explorer.figure.axes[0].get_title("left")
    drawn = heights(explorer, "Autocorrelation")
    assert_allclose(drawn, sm.tsa.acf(glm.resid_pearson, nlags=12)[1:].clip(0), atol=1e-7)


def test_the_overfitting_explorer_scores_new_rows():
    explorer, new = ck.explore.overfitting(), simulated_rows(2000)
    x, y = line(explorer, "_Rows")
    glm = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    training, held_out = (line(explorer, name)[1] for name in ("Training rows", "New rows"))
    assert_allclose(training[0], glm.deviance / 25)
    means = glm.predict(sm.add_constant(new.x))
    assert_allclose(held_out[0], glm.family.deviance(new["count"], means) / 2000, rtol=1e-5)
    assert training.argmin() > 8 > 4 > held_out.argmin() > 0
