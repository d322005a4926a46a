"""The figures from R that lesson 17 reproduces, at the precision printed."""

import pandas as pd
from test_published_figures import assert_prints_as

import coursekit as ck


def test_the_doctors_crude_and_standardised_rates():
    doctors = ck.load("doll_hill")
    options = {"exposure": "person_years", "by": "smoker", "per": 10_000}
    assert_prints_as(ck.rates(doctors, "deaths", **options).estimate, "25.75 44.29")
    standardised = ck.rates(doctors, "deaths", standardize="age", **options)
    assert_prints_as(standardised.estimate, "30.06 42.67")


def test_exact_limits_for_an_smr_with_few_deaths_or_none():
    villages = pd.DataFrame({"village": ["A", "B"], "deaths": [3, 0], "expected": [0.9, 2.5]})
    table = ck.rates(villages, "deaths", exposure="expected", by="village")
    assert_prints_as(table.data[["conf_low", "conf_high"]], "0.69 9.74 0.00 1.48")
