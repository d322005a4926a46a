"""Margins and slopes against what algebra gives, and against averages made by hand."""

import numpy as np
import pytest
from grouped import grouped
from numpy.testing import assert_allclose

import coursekit as ck

DATA = grouped()
MODEL = ck.fit("y ~ x + arm", DATA, exposure="time")


def test_a_saturated_model_gives_crude_rates_and_their_poisson_errors():
    totals = DATA.groupby("arm")[["y", "time"]].sum()
    rates = ck.margins(ck.fit("y ~ arm", DATA, exposure="time"), "arm", per=100)
    assert_allclose(rates.estimate, 100 * totals.y / totals.time, rtol=1e-6)
    assert_allclose(rates.std_error, 100 * np.sqrt(totals.y) / totals.time, rtol=1e-5)


def test_a_saturated_binomial_gives_shares_and_their_errors():
    totals = DATA.groupby("arm")[["y", "tries"]].sum()
    share = totals.y / totals.tries
    found = ck.margins(ck.fit("y ~ arm", DATA, "binomial", trials="tries"), "arm", per=1)
    assert_allclose(found.estimate, share, rtol=1e-6)
    assert_allclose(found.std_error, np.sqrt(share * (1 - share) / totals.tries), rtol=1e-5)


@pytest.mark.parametrize("effects", ["", "+ (1 | site)"])
def test_without_interactions_a_ratio_of_margins_is_the_rate_ratio(effects):
    model = ck.fit(f"y ~ x + arm {effects}", DATA, "negbin", exposure="time")
    ratios, names = ck.margins(model, "arm", compare="ratio"), ["arm[T.b]", "arm[T.c]"]
    assert_allclose(ratios.estimate, np.exp(model.params[names]), rtol=1e-6)
    assert_allclose(ratios.std_error / ratios.estimate, model.bse[names], rtol=1e-4)


def test_a_poisson_slope_is_its_coefficient_times_the_mean_count():
    assert_allclose(ck.slopes(MODEL, "x").estimate, MODEL.params["x"] * DATA.y.mean(), rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * arm | x", {"family": "hurdle_negbin"}),
        ("y ~ x + arm + (x | site)", {}),
        ("y ~ x + arm + (1 | site)", {"family": "binomial", "trials": "tries"}),
        ("y ~ x * arm", {"weights": "weight", "strata": "region"}),
    ],
)
def test_margins_and_slopes_are_averages_of_predictions(formula, options):
    model = ck.fit(formula, DATA, **options)

    def average(**setting):
        predicted = model.predict(DATA.drop(columns="site").assign(**setting), level=None).estimate
        return np.average(predicted, weights=DATA.weight if "weights" in options else None)

    assert_allclose(ck.margins(model, "arm").estimate, [average(arm=a) for a in "abc"], rtol=1e-6)
    slope = (average(x=DATA.x + 1e-3) - average(x=DATA.x - 1e-3)) / 2e-3
    assert_allclose(ck.slopes(model, "x").estimate, slope, rtol=1e-4)


def test_all_pairs_are_adjusted_by_bonferroni():
    plain = ck.margins(MODEL, "arm", compare="difference")
    pairs = ck.margins(MODEL, "arm", compare="difference", pairs=True)
    assert_allclose(pairs.p_value[:2], np.minimum(3 * plain.p_value, 1))


def test_refusals():
    with pytest.raises(ck.InputError, match="no complete rows"):
        ck.margins(MODEL, "arm", data=DATA[:0])
    with pytest.raises(ck.InputError, match="needs compare="):
        ck.margins(MODEL, "arm", pairs=True)
    with pytest.raises(ck.InputError, match="in steps"):
        ck.slopes(ck.fit("y ~ I(x > 0)", DATA), "x")
