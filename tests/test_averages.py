"""Averaged predictions, against predicting every row and averaging."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import FAMILIES, simulated

import coursekit as ck
from coursekit.analysis import averages
from coursekit.analysis.rows import Rows

SETTINGS = pd.DataFrame({"x": np.linspace(-2, 2, 15)})


def sample(family, rows=400, seed=1):
    random = np.random.default_rng(seed)
    data = simulated(family, rows, seed)
    return data.assign(t=random.uniform(0.5, 3, len(data)), w=random.integers(1, 4, len(data)))


def fit(formula, data, family="poisson"):
    table = data.loc[data.index.repeat(data.w)].reset_index(drop=True)
    return ck.fit(formula, table, family, exposure="t"), table


def row_by_row(model, data, settings):
    means = [model.predict(data.assign(**s)).estimate.mean() for s in settings.to_dict("records")]
    return np.log(means)


def numerical_gradient(model, setting):
    """By moving each parameter in turn, with every row set to `setting`."""
    design, likelihood = model.design, model.solution.likelihood
    frame = {**design.frame, **{n: np.full(len(design.y), v) for n, v in setting.items()}}
    rows, slopes = Rows.new(model, frame, design.index), []
    for change in 1e-5 * np.eye(likelihood.size):
        logs = []
        for sign in (1, -1):
            at = rows.linear()
            for name, block in likelihood.blocks.items():
                moved = rows.bases[name] @ change[block] if name in rows.bases else change[block]
                at[name] = at[name] + sign * moved
            logs.append(np.log(np.exp(likelihood.family.log_mean(at)).mean()))
        slopes.append((logs[0] - logs[1]) / 2e-5)
    return slopes


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("terms", ["ns(x, 3) + z", "x * group + z", "x * z", "I(x * z) + group"])
def test_pooling_rows_changes_nothing(family, terms):
    zero = " | x + group" if family.startswith(("zi", "hurdle")) and "*" not in terms else ""
    model, data = fit(f"y ~ {terms}{zero}", sample(family), family)
    logs, gradients = averages.log_averages(averages.Population.fitted(model), SETTINGS)
    assert_allclose(logs[::7], row_by_row(model, data, SETTINGS[::7]), atol=1e-10)
    assert_allclose(gradients[0], numerical_gradient(model, {"x": -2.0}), atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_approximate_pools_come_close(seed, monkeypatch):
    model, _ = fit("y ~ ns(x, 3) * z | x + z", sample("zinb", 3000, seed), "hurdle_poisson")
    exact = averages.log_averages(averages.Population.fitted(model), SETTINGS)
    monkeypatch.setattr(averages, "_MOST_EXACT", 0)
    logs, gradients = averages.log_averages(averages.Population.fitted(model), SETTINGS)
    assert 0 < np.abs(logs - exact[0]).max() < 1e-3
    errors = [model.infer(g, logs, True, "wald", 0.95)["std_error"] for g in (gradients, exact[1])]
    assert_allclose(*errors, rtol=0.02)


def test_frequencies_count_as_copies():
    data = sample("poisson")
    copied, _ = fit("y ~ x * group + z", data)
    weighted = ck.fit("y ~ x * group + z", data, exposure="t", weights="w", weight_kind="frequency")
    lines = [ck.plot.predictions(m, x="x", by="group", bins=5).lines for m in (copied, weighted)]
    for first, second in zip(*lines, strict=True):
        assert_allclose(first.get_xydata(), second.get_xydata())


def test_the_interval_is_that_of_statsmodels():
    data, formula = ck.load("doctor_visits"), "visits ~ insurance * chronic + age"
    ax = ck.plot.predictions(ck.fit(formula, data), x="insurance")
    theirs = smf.poisson(formula, data).fit(disp=False)
    for level, bar in zip(["no", "yes"], ax.collections[0].get_segments(), strict=True):
        found = theirs.get_prediction(data.assign(insurance=level), average=True)
        mean, error = np.ravel(found.predicted)[0], np.ravel(found.se)[0]
        assert_allclose(bar[:, 1], mean * np.exp(np.array([-1, 1]) * 1.959964 * error / mean), 1e-6)


def test_a_rate_is_total_events_over_total_exposure():
    data = ck.load("doll_hill")
    model = ck.fit("deaths ~ age * smoker", data, exposure="person_years")
    rates = (data.deaths / data.person_years).to_numpy().reshape(2, 5)
    standard = data.groupby("age").person_years.sum()
    curve, crude = ck.plot.predictions(model, x="smoker", per=1000).lines
    assert_allclose(curve.get_ydata(), 1000 * rates @ standard / standard.sum())
    assert_allclose(crude.get_ydata(), [1000 * 101 / 39_220, 1000 * 630 / 142_247])


def test_a_group_of_zeros_adds_nothing():
    data = sample("poisson")
    data.loc[data.group == "b", "y"] = 0
    model, table = fit("y ~ x + group", data)
    others = table[table.group != "b"]
    without = ck.fit("y ~ x + group", others, exposure="t")
    expected = row_by_row(without, others, SETTINGS) + np.log(len(others) / len(table))
    assert_allclose(
        averages.log_averages(averages.Population.fitted(model), SETTINGS)[0], expected, atol=1e-6
    )
    logs, _ = averages.log_averages(
        averages.Population.fitted(model), pd.DataFrame({"group": ["a", "b", "c"]})
    )
    assert np.isfinite(logs).tolist() == [True, False, True]
