"""What a mixed model must not depend on, its boundary, and its refusals."""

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


@pytest.mark.parametrize("seed", [0, 2])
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
