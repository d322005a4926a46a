"""Random effects, dispersion formulas, GEE, surveys and series on data outside the course."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import REFERENCE, reference

import coursekit as ck


@pytest.mark.parametrize("case", reference("other_more"), ids=lambda c: f"{c['data']} {c['args']}")
def test_fit_agrees_with_r(case):
    data = pd.read_csv(REFERENCE / "other_data" / f"{case['data']}.csv")
    model, r = ck.fit(case["formula"], data, **case["args"]), case["r"]
    ours, errors = model.tidy().query("part == 'count'"), np.array(r["std_error"])
    assert_allclose(ours.estimate / errors, r["estimate"] / errors, atol=5e-3)
    assert_allclose(ours.std_error, errors, rtol=5e-3)
    for name in {"llf", "correlation", "df_resid"} & set(r):
        assert getattr(model, name) == pytest.approx(r[name], abs=1e-3)
    if "effects" in r:
        effects = model.group_effects()
        assert_allclose(effects.estimate, r["effects"]["estimate"], atol=1e-3)
        assert_allclose(effects.std_error, r["effects"]["std_error"], rtol=5e-3)
