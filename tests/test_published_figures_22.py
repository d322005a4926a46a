"""The figures from R that lesson 22 reproduces, at the precision printed."""

import numpy as np
from test_published_figures import assert_prints_as

import coursekit as ck


def test_nhanes_with_its_design(nhanes):
    design = {"weights": "weight", "weight_kind": "survey", "strata": "stratum", "cluster": "psu"}
    model = ck.fit("days ~ exercise + smoker + sex + age + poverty", nhanes, **design)
    term = "exercise[T.yes]"
    figures = [np.exp(model.params[term]), model.bse[term], model.df_resid]
    assert_prints_as(figures, "0.712 0.0704 28")


def test_takeover_bids_are_underdispersed():
    formula = "bids ~ premium + legal_defence + white_knight + log(size_billions)"
    firms = ck.load("takeover_bids")
    poisson, general = ck.fit(formula, firms), ck.fit(formula, firms, "genpoisson")
    assert_prints_as([poisson.dispersion, poisson.llf, general.llf], "0.781 -187.88 -185.66")
