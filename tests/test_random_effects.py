"""What a mixed model must not depend on, its boundary, and its refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from grouped import grouped
from numpy.testing import assert_allclose
from scipy import stats

import coursekit as ck

DATA = grouped()
FORMULA = "y ~ x + (1 | site)"
MODEL = ck.fit(FORMULA, DATA)


def assert_same(first, second):
    assert first.llf == pytest.approx(second.llf, abs=1e-6)
    assert_allclose(first.params, second.params, atol=1e-4)
    assert_allclose(first.bse, second.bse, rtol=2e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("effects", ["(1 | region / site)", "(1 | site) + (1 | arm)", "(x | site)"])
def test_the_order_of_rows_and_of_labels_does_not_matter(effects, seed):
    data = grouped(seed)
    labels = np.random.default_rng(seed).permutation(30)
    shuffled = data.assign(site=labels[data.site]).sample(frac=1, random_state=seed)
    assert_same(ck.fit(f"y ~ x + {effects}", data), ck.fit(f"y ~ x + {effects}", shuffled))


LABELS = {
    "text": "s" + DATA.site.astype(str),
    "unused categories": pd.Categorical(DATA.site, range(50)),
    "dates": pd.to_datetime(DATA.site, unit="D"),
    "long numbers": DATA.site + 10**17,
    "1.1 and 1.10": [f"{site // 15}.{site % 15}" for site in DATA.site],
}


@pytest.mark.parametrize("kind", LABELS)
def test_any_labels_name_the_groups(kind):
    data = DATA.assign(site=LABELS[kind])
    model = ck.fit(FORMULA, data)
    assert_same(model, MODEL)
    assert_allclose(model.predict(data[100:103]), MODEL.predict(DATA[100:103]), rtol=1e-4)


def test_frequency_weights_are_repeated_rows():
    weighted = ck.fit(FORMULA, DATA, "negbin", weights="weight", weight_kind="frequency")
    assert_same(weighted, ck.fit(FORMULA, DATA.loc[DATA.index.repeat(DATA.weight)], "negbin"))


def test_a_slope_on_calendar_years_fits_as_a_centred_one():
    years = ck.fit("y ~ visit + (visit | site)", DATA.assign(visit=DATA.visit + 2000))
    centred = ck.fit("y ~ visit + (visit | site)", DATA)
    assert years.llf == pytest.approx(centred.llf, abs=1e-6)
    assert years.bse["visit"] == pytest.approx(centred.bse["visit"], rel=1e-3)


def test_identical_groups_give_the_fit_without_them():
    data = pd.concat([DATA[:8].assign(site=site) for site in range(10)], ignore_index=True)
    model = ck.fit(FORMULA, data)
    assert model.group_sd["site"] == 0
    assert "boundary" in " ".join(model.notes)
    assert_same(model, ck.fit("y ~ x", data))


def test_a_variance_is_tested_on_its_boundary():
    test = ck.lrt(ck.fit("y ~ x", DATA), MODEL)
    assert_allclose(test.p_value, stats.chi2.sf(test.statistic, 1) / 2, rtol=1e-6)


def test_a_level_of_zeros_leaves_the_other_estimates_alone():
    formula, others = "y ~ x + arm + (1 | site)", DATA.arm != "c"
    model, without = ck.fit(formula, DATA.assign(y=DATA.y * others)), ck.fit(formula, DATA[others])
    assert model.params["arm[T.c]"] == -np.inf
    assert_allclose(model.params[without.params.index], without.params, atol=1e-4)


def test_a_new_group_has_only_an_average_or_a_typical_prediction():
    new = DATA[:2].assign(site=99)
    with pytest.raises(ck.InputError, match="a new group"):
        MODEL.predict(new)
    average, typical = (MODEL.predict(new, groups=g).estimate for g in ("average", "typical"))
    assert_allclose(average / typical, np.exp(MODEL.group_sd["site"] ** 2 / 2))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + (1 | same)", "one group only"),
        ("y ~ x + (x | row)", "cannot show a slope"),
        ("y ~ x + (1 | site / region)", "cannot be told apart"),
        ("y ~ x + 1 | site", "needs its brackets"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(ck.InputError, match=message):
        ck.fit(formula, DATA.assign(same=1))


def test_too_many_groups_are_refused():
    with pytest.raises(ck.InputError, match=r"limit .* 100,000"):
        ck.fit("y ~ (1 | site)", pd.DataFrame({"y": 1, "site": np.arange(100_001)}))


def test_a_small_sd_is_found_though_zero_is_a_stationary_point():
    data = pd.DataFrame({"y": [59, 98, 63, 129], "x": [0, 1, 0, 1], "g": range(4)})
    model = ck.fit("y ~ x + (1 | g)", data)
    assert model.llf == pytest.approx(-14.6147, abs=1e-4)  # glmmTMB
    assert model.group_sd["g"] == pytest.approx(0.0551, abs=1e-4)


@pytest.mark.parametrize("terms", ["(1 | a)", "(1 | a) + (1 | b)", "(1 + x | a)"])
def test_groups_that_do_not_differ_always_give_a_fit(terms):
    random = np.random.default_rng(0)
    for _ in range(25):
        data = pd.DataFrame(random.integers(6, size=(240, 2)), columns=["a", "b"])
        data = data.assign(x=random.normal(size=240), y=random.poisson(3, 240))
        assert ck.fit(f"y ~ x + {terms}", data).llf > ck.fit("y ~ x", data).llf - 1e-6


def test_a_crossed_model_can_be_pickled():
    model = ck.fit("hires ~ temp_c + (1 | day) + (1 | hour)", ck.load("bike_hires")[:500])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(), model.predict())


def test_a_zero_part_does_not_use_up_the_groups_degrees_of_freedom():
    random = np.random.default_rng(3)
    site = np.arange(690) % 23
    arm = site % 2
    mu = np.exp(1 - 1.5 * arm + random.normal(0, 0.3, 23)[site])
    y = random.poisson(random.gamma(1, mu)) * (random.uniform(size=690) > 0.1 + 0.5 * arm)
    data = pd.DataFrame({"y": y, "arm": arm, "site": site})
    row = ck.fit("y ~ arm + (1 | site)", data, "zinb", zero="~ arm").tidy().iloc[1]
    # With 23 normal groups, the exact multiplier would be t(21) √(23 / 21) = 2.18.
    assert 1.96 < (row.conf_high - row.estimate) / row.std_error < 2.4


def test_fits_that_say_nothing_are_refused_or_flagged():
    data = pd.DataFrame({"row": range(120), "g": np.arange(120) % 20}).assign(y=lambda d: d.g % 2)
    with pytest.raises(ck.InputError, match="one yes or no"):
        ck.fit("y ~ 1 + (1 | row)", data, "binomial")
    one_group_has_events = data.assign(y=data.row * (data.g == 3))
    assert "differ enormously" in " ".join(ck.fit("y ~ 1 + (1 | g)", one_group_has_events).notes)
    with pytest.raises(ck.InputError, match=r"'new'.*a new group"):
        ck.fit("row ~ 1 + (1 | g)", data).predict(pd.DataFrame({"g": ["new"]}))
