"""Random effects, GEE, surveys, series, further families and margins, against R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import alphabetical, reference

import coursekit as ck
from coursekit.analysis.averages import Population, log_averages

CASES = reference("r_more")


def cases(*kinds):
    chosen = [case for case in CASES if case["kind"] in kinds]
    return pytest.mark.parametrize("case", chosen, ids=lambda c: f"{c['formula']} {c['args']}")


def fit(case):
    return ck.fit(case["formula"], alphabetical(ck.load(case["data"])), **case["args"])


@cases("groups", "families", "gee", "survey", "serial")
def test_fit(case):
    model, r = fit(case), case["r"]
    ours, errors = model.tidy().query("part == 'count'"), np.array(r["count"]["std_error"])
    assert model.nobs == r["nobs"]
    assert_allclose(ours.estimate / errors, r["count"]["estimate"] / errors, atol=2e-3)
    assert_allclose(ours.std_error, errors, rtol=2e-3)
    if "llf" in r:
        assert model.llf == pytest.approx(r["llf"], abs=1e-4)
    if "group_sd" in r:
        sds = np.hstack(list(r["group_sd"].values()))
        assert_allclose(np.sort(model.group_sd), np.sort(sds), rtol=1e-3)
    if "correlation" in r:
        assert model.correlation == pytest.approx(r["correlation"], abs=1e-5)
    if "df" in r:
        assert model.df_resid == r["df"]
        assert f"t tests on {r['df']:,} df" in " ".join(model.table().notes)


@cases("margins")
def test_margins(case):
    model, r = fit(case), case["r"]
    means = ck.margins(model, **case["margins"])
    differences = ck.margins(model, **case["margins"], compare="difference")
    assert means[case["margins"]["variable"]].tolist() == r["means"]["term"]
    assert_allclose(means.estimate, r["means"]["estimate"], rtol=1e-6)
    assert_allclose(differences.estimate, r["differences"]["estimate"], rtol=1e-6)
    assert_allclose(differences.std_error, r["differences"]["std_error"], rtol=1e-3)
    if model.family != "hurdle_negbin":
        assert_allclose(means.std_error, r["means"]["std_error"], rtol=1e-5)
        return
    # This mean depends on theta, which pscl's covariance leaves out. Without it, we agree.
    settings = means.data[[case["margins"]["variable"]]]
    _, gradients = log_averages(Population.fitted(model), settings)
    gradients[:, model.solution.likelihood.constant_dispersion] = 0
    without_theta = means.estimate * model.covariance.uncertainty(gradients).std_error
    assert_allclose(without_theta, r["means"]["std_error"], rtol=1e-5)
