"""GEE, surveys and series: what they must not depend on, and their refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from grouped import grouped
from numpy.testing import assert_allclose

import coursekit as ck

DATA = grouped()
DESIGNS = {
    "exchangeable": {"cluster": "site", "correlation": "exchangeable"},
    "ar1": {"cluster": "site", "correlation": "ar1", "time": "visit"},
    "survey": {"weights": "weight", "strata": "region", "cluster": "site"},
    "series": {"se": "hac", "time": "row"},
}
DAYS = pd.date_range("2020-01-01", periods=len(DATA))


def fit(design, data=DATA):
    return ck.fit("y ~ x + arm", data, **DESIGNS[design])


def assert_same(first, second):
    columns = ["estimate", "std_error", "conf_low", "conf_high"]
    assert_allclose(first.tidy()[columns], second.tidy()[columns], atol=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("design", DESIGNS)
def test_the_order_of_rows_and_the_labels_do_not_matter(design, seed):
    data = grouped(seed)
    shuffled = data.assign(site="s" + data.site.astype(str)).sample(frac=1, random_state=seed)
    assert_same(fit(design, data), fit(design, shuffled))


@pytest.mark.parametrize("design", DESIGNS)
def test_a_pickled_model_is_the_same(design):
    model = fit(design)
    assert_same(model, pickle.loads(pickle.dumps(model)))


def test_gee_with_independence_has_the_cluster_errors():
    gee = ck.fit("y ~ x", DATA, cluster="site", correlation="independence")
    plain = ck.fit("y ~ x", DATA, cluster="site")
    assert_allclose(gee.params, plain.params, atol=1e-6)
    assert_allclose(gee.conf_int(), plain.conf_int(), atol=1e-6)


def test_a_survey_does_not_depend_on_the_weights_unit_or_how_units_are_numbered():
    other = DATA.assign(weight=DATA.weight * 1234.5, site=DATA.site % 5)
    assert_same(fit("survey"), fit("survey", other))


@pytest.mark.parametrize(
    "times", [DAYS, DAYS.date, DAYS.astype(str), DAYS.tz_localize("UTC"), DAYS.to_period("D")]
)
def test_dates_order_a_series(times):
    dated = DATA.assign(row=times).sample(frac=1, random_state=0)
    assert_same(fit("series"), fit("series", dated))


@pytest.mark.parametrize(
    ("design", "change", "message"),
    [
        ("survey", {"region": DATA.region.where(DATA.site > 0, 77)}, "one cluster only: '77'"),
        ("series", {"row": DATA.visit}, "repeated times"),
        ("series", {"row": DAYS.strftime("%d/%m/%Y")}, "order in time is not clear"),
        ("ar1", {"visit": DATA.visit // 2}, "repeated times"),
        ("exchangeable", {"site": 1}, "one cluster only"),
    ],
)
def test_refusals(design, change, message):
    with pytest.raises(ck.InputError, match=message):
        fit(design, DATA.assign(**change))


def test_a_cluster_outside_the_domain_still_counts_without_strata():
    data = pd.DataFrame({"y": [1, 2, 6, 9], "psu": range(4), "w": [1.0, 1, 1, 0]})
    model = ck.fit("y ~ 1", data, weights="w", weight_kind="survey", cluster="psu")
    # The four units' scores are -2, -1, 3 and 0, and the information is 9.
    assert model.bse.item() == pytest.approx(np.sqrt(4 / 3 * 14) / 9)
