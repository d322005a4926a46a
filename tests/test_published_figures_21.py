"""The figures from R that lesson 21 reproduces, at the precision printed."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from test_published_figures import assert_prints_as

import coursekit as ck


@pytest.fixture
def people():
    data = ck.load("light_chains").query("days > 0")
    return data.assign(years=data["days"] / 365.25, top=(data["flc_decile"] == 10).astype(int))


def test_coxs_hazard_ratio_for_the_top_decile(people):
    model = smf.phreg("years ~ top + age + sex", people, status=people["died"], ties="efron")
    assert_prints_as(np.exp(model.fit().params[model.exog_names.index("top")]), "2.133")


def test_yearly_splits_give_nearly_the_same_ratio(people):
    yearly = ck.split_time(people, "years", "died", every=1)
    model = ck.fit("died ~ top + age + sex + years_band", yearly, exposure="years")
    assert_prints_as(np.exp(model.params["top"]), "2.138")
