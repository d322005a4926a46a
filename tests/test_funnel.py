import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coursekit as ck
from coursekit.analysis.control_limits import control_limits, spread_of_rates


def smrs(by="county", **options):
    return ck.rates(ck.load("melanoma"), "deaths", exposure="expected", by=by, **options)


@pytest.mark.parametrize("spread", [0, 1e-4, 0.3, 2])
@pytest.mark.parametrize("mean", [1e-4, 0.02, 0.9, 7, 250, 1e5])
def test_a_count_is_outside_just_when_the_exact_test_rejects(mean, spread):
    law = stats.nbinom(spread**-2, 1 / (1 + mean * spread**2)) if spread else stats.poisson(mean)
    low, high = control_limits(np.array([mean]), 0.998, spread).ravel()
    counts = np.maximum(np.floor([[low], [high]]) + np.arange(-2, 4), 0).ravel()
    np.testing.assert_array_equal(counts > high, law.sf(counts - 1) < 0.001)
    np.testing.assert_array_equal(counts < low, law.cdf(counts) < 0.001)


@pytest.mark.parametrize("is_pooled", [True, False])
def test_the_spread_of_simulated_rates_is_recovered(is_pooled):
    rng = np.random.default_rng(1)
    expected = rng.uniform(2, 80, 20_000)
    events = rng.poisson(expected * rng.gamma(16, 1 / 16, len(expected)))
    assert spread_of_rates(events, expected, is_pooled) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("per", [1, 100])
def test_the_marked_groups_are_those_whose_interval_excludes_the_target(per):
    table = smrs(level=0.998, per=per)
    ax = ck.plot.funnel(table, target=per)
    excludes = (table.conf_low > per) | (table.conf_high < per)
    for points, rows in zip(ax.collections, [~excludes, excludes], strict=True):
        np.testing.assert_allclose(points.get_offsets(), table[rows][["exposure", "estimate"]])
    assert f"{excludes.sum()} of 354" in ax.get_title("left")
    assert len(ax.texts) == 8


def test_the_curves_are_in_the_units_of_the_table():
    table = ck.rates(ck.load("car_claims"), "claims", exposure="years", by="area", per=100)
    ax = ck.plot.funnel(table, levels=0.95, log=True)
    centre, _, upper = ax.lines
    pooled = table.events.sum() / table.exposure.sum()
    assert centre.get_ydata()[0] == pytest.approx(100 * pooled)
    years, rate = upper.get_data()
    assert np.abs(rate / 100 * years - stats.poisson.ppf(0.975, pooled * years) - 0.5).max() <= 0.5
    assert ax.get_ylabel() == "Claims per 100 policy-years"


def test_overdispersion_widens_the_limits_only_if_there_is_some():
    assert len(ck.plot.funnel(smrs(), overdispersion=True).collections[1].get_offsets()) == 0
    even = ck.rates(pd.DataFrame({"g": range(6), "y": [9, 10, 11] * 2}), "y", by="g")
    assert "not widened" in ck.plot.funnel(even, overdispersion=True).get_title("left")


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize("by", ["nation", "region", "county"])
def test_no_line_runs_through_a_name(by, log):
    ax = ck.plot.funnel(smrs(by), log=log)
    ax.figure.canvas.draw()
    lines = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
    assert ax.texts
    for text in ax.texts:
        box = text.get_window_extent()
        is_crossed = any(line.intersects_bbox(box, filled=False) for line in lines)
        assert not is_crossed or text.get_bbox_patch(), text.get_text()


def test_names_are_words_and_stay_text():
    assert "West Germany" in [text.get_text() for text in ck.plot.funnel(smrs("nation")).texts]
    data = pd.DataFrame({"g": ["none", "a", "$x^$"], "y": [0, 10, 90], "t": [0, 1, 1]})
    ax = ck.plot.funnel(ck.rates(data, "y", exposure="t", by="g"), target=10)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [r"\$x^\$"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (lambda: smrs().data, {}, "table that ck.rates returns"),
        (lambda: smrs(None), {}, "compares groups"),
        (lambda: smrs("region", standardize="nation"), {}, "no exact control limits"),
        (smrs, {"target": 0}, "above zero"),
        (smrs, {"levels": [95]}, "between 0 and 1"),
        (smrs, {"levels": []}, "one to three"),
        (lambda: ck.rates(pd.DataFrame({"g": [1, 2], "y": 0}), "y", by="g"), {}, "any events"),
        (
            lambda: ck.rates(ck.load("doll_hill"), "deaths", by="smoker"),
            {"overdispersion": True},
            "at least 5 groups",
        ),
    ],
)
def test_bad_input_is_explained(table, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.plot.funnel(table(), **options)
