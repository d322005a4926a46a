"""The Laplace approximation, against its definition worked with dense matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import coursekit as ck
from coursekit.fitting.mixed import curvature

TERMS = [
    "(1 | a)",
    "(1 + x | a)",
    "(1 + x || a)",
    "(1 | a) + (1 | b)",
    "(1 | top / a)",
    "(1 + x | a) + (1 + x | b) + (1 | top)",
]


def sample(rows=600, groups=20, others=8, seed=2):
    """Simulated overdispersed counts in crossed and nested groups, with extra zeros."""
    random = np.random.default_rng(seed)
    a, b, x = (
        random.integers(groups, size=rows),
        random.integers(others, size=rows),
        random.normal(size=rows),
    )
    linear = 1 + 0.3 * x + random.normal(0, 0.5, groups)[a % 5]
    for codes in (a, b):
        intercepts, slopes = random.normal(0, [[0.5], [0.3]], (2, codes.max() + 1))
        linear += intercepts[codes] + slopes[codes] * x
    y = random.poisson(random.gamma(4, np.exp(linear) / 4)) * (random.uniform(size=rows) > 0.15)
    return pd.DataFrame({"y": y, "x": x, "a": a, "b": b, "top": a % 5, "n": y.max()})


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("family", ["poisson", "negbin", "zinb", "betabinomial"])
def test_the_gradient_and_information_are_the_derivatives_of_the_value(family, terms):
    options = {"trials": "n", "dispersion": "~ x"} if family == "betabinomial" else {}
    solution = ck.fit(f"y ~ x + {terms}", sample(), family, **options).solution
    likelihood, random = solution.likelihood, np.random.default_rng(0)
    place = solution.point.parameters + random.normal(0, 0.03, likelihood.size)
    point, step = likelihood(place), 1e-4 * random.normal(size=likelihood.size)
    up, down = likelihood(place + step), likelihood(place - step)
    assert (up.llf - down.llf) / 2 == pytest.approx(point.gradient @ step, rel=1e-4, abs=1e-7)
    assert_allclose(
        (down.gradient - up.gradient) / 2, point.information @ step, rtol=1e-4, atol=2e-6
    )


def test_the_value_for_crossed_intercepts():
    data = sample()
    model = ck.fit("y ~ x + (1 | a) + (1 | b)", data)
    z = np.hstack([pd.get_dummies(data[name], dtype=float) * model.group_sd[name] for name in "ab"])
    fixed = model.params["Intercept"] + model.params["x"] * data.x.to_numpy()

    def curvature_at(u):
        return np.eye(len(u)) + (z.T * np.exp(fixed + z @ u)) @ z

    u = optimize.root(
        lambda u: u - z.T @ (data.y - np.exp(fixed + z @ u)),
        np.zeros(z.shape[1]),
        jac=curvature_at,
        method="lm",
    ).x
    joint = stats.poisson.logpmf(data.y, np.exp(fixed + z @ u)).sum() - u @ u / 2
    assert model.llf == pytest.approx(joint - np.linalg.slogdet(curvature_at(u))[1] / 2, abs=1e-6)
    effects = model.group_effects()
    assert_allclose(effects.estimate, u * model.group_sd[effects.grouping], atol=1e-6)


@pytest.mark.parametrize("terms", ["(1 | a) + (1 | b)", "(1 | b / a)"])
def test_the_methods_for_many_groups_agree_with_the_exact_ones(terms, monkeypatch):
    data = sample(rows=3000, groups=150, others=120)
    data = data.assign(a=data.a % 3) if "/" in terms else data
    exact = ck.fit(f"y ~ x + {terms}", data, "negbin")
    monkeypatch.setattr(curvature, "_MOST_DIRECT", 50)
    large = ck.fit(f"y ~ x + {terms}", data, "negbin")
    assert large.llf == pytest.approx(exact.llf, abs=1e-3)
    assert_allclose(large.params / exact.bse, exact.params / exact.bse, atol=5e-3)
    assert_allclose(large.bse, exact.bse, rtol=5e-3)
    assert_allclose(large.group_sd, exact.group_sd, rtol=5e-3)


def test_many_crossed_groups_need_no_dense_matrix(monkeypatch):
    data = sample(rows=15_000, groups=600, others=600)
    with monkeypatch.context() as patch:
        patch.delattr(curvature._SchurCurvature, "_dense")
        estimated = ck.fit("y ~ x + (1 | a) + (1 | b)", data, "negbin").llf
    monkeypatch.setattr(curvature, "_MOST_ERROR", 0)
    exact = ck.fit("y ~ x + (1 | a) + (1 | b)", data, "negbin").llf
    assert 0 < abs(estimated - exact) < 0.005
