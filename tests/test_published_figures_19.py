"""The figures from R's glmmTMB that lesson 19 reproduces, at the precision printed."""

import numpy as np

import coursekit as ck


def test_seizures_with_a_random_intercept():
    formula = "seizures ~ treatment + log(baseline) + period + (1 | patient)"
    model = ck.fit(formula, ck.load("seizures"))
    assert f"{np.exp(model.params['treatment[T.progabide]']):.3f}" == "0.716"
    assert f"{model.group_sd['patient']:.3f}" == "0.523"


def test_melanoma_with_regions_in_nations():
    formula = "deaths ~ uvb + (1 | nation / region)"
    model = ck.fit(formula, ck.load("melanoma"), exposure="expected")
    assert f"{np.exp(model.params['uvb']):.3f}" == "0.972"
    assert f"{model.group_sd['region in nation']:.3f}" == "0.220"
    assert f"{model.group_sd['nation']:.3f}" == "0.370"
