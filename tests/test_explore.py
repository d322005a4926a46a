"""Every slider goes to both ends, and what is drawn there is checked against mathematics."""

import base64
import itertools
import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy import integrate, stats

import coursekit as ck
from coursekit.explore.departures import _simulated_studies

ROOT = Path(__file__).parents[1]
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def move(explorer, **values):
    for name, value in values.items():
        explorer.sliders[name].value = value


def positions(explorer):
    """Visit the start and every combination of the sliders' ends, yielding the values."""
    sliders = explorer.sliders
    ends = [(slider.options[0][1], slider.options[-1][1]) for slider in sliders.values()]
    for values in [tuple(slider.value for slider in sliders.values()), *itertools.product(*ends)]:
        move(explorer, **dict(zip(sliders, values, strict=True)))
        yield values


def mark(explorer, label):
    marks = [m for ax in explorer.figure.axes for m in [*ax.lines, *ax.collections]]
    (found,) = [m for m in marks if m.get_label() == label]
    return found


def line(explorer, label):
    return mark(explorer, label).get_xydata().T


def heights(explorer, label):
    return np.array([bar.vertices[:, 1].max() for bar in mark(explorer, label).get_paths()])


def poisson_pmf(mean, size):
    return np.array([math.exp(-mean) * mean**k / math.factorial(k) for k in range(size)])


def two_groups(first, second, **options):
    """statsmodels' Poisson regression on an indicator of the second group."""
    group = np.repeat([0, 1], [len(first), len(second)])
    return sm.GLM(np.r_[first, second], sm.add_constant(group), sm.families.Poisson(), **options)


@pytest.mark.parametrize("name", ck.explore.__all__)
def test_an_explorer_is_a_widget_with_a_repeatable_still_picture(name, capsys):
    settings = dict(plt.rcParams)
    explorer = getattr(ck.explore, name)()
    data, metadata = explorer._repr_mimebundle_()
    assert set(data) == {WIDGET_VIEW, "image/png", "text/plain"}
    assert data[WIDGET_VIEW]["model_id"] == explorer.widget.model_id
    assert explorer.headline in metadata["image/png"]["alt"]
    assert ("simulated" in data["text/plain"]) == (
        name in {"autocorrelation", "offset", "overfitting", "overdispersion"}
    )
    assert base64.b64decode(data["image/png"]).startswith(b"\x89PNG")
    still = explorer.image.value
    assert data["image/png"] in still
    for slider in explorer.sliders.values():
        start = slider.index
        slider.index = 0 if start else len(slider.options) - 1
        assert explorer.image.value != still
        assert repr(explorer) == data["text/plain"]
        slider.index = start
        assert explorer.image.value == still
    assert capsys.readouterr() == ("", "")
    assert not plt.get_fignums()
    assert dict(plt.rcParams) == settings


@pytest.mark.parametrize("name", ck.explore.__all__)
def test_the_docs_ask_each_explorers_question(name):
    page = (ROOT / "docs" / "explorers.md").read_text(encoding="utf-8")
    assert getattr(ck.explore, name).__doc__.splitlines()[0] in page


@pytest.mark.parametrize("name", ck.explore.__all__)
def test_a_legend_stays_in_the_figure_and_covers_no_mark(name):
    explorer = getattr(ck.explore, name)()
    for values in positions(explorer):
        for ax in [ax for ax in explorer.figure.axes if ax.get_legend()]:
            box = ax.get_legend().get_window_extent()
            assert explorer.figure.bbox.contains(box.x1, box.y1), values
            if not box.overlaps(ax.bbox):
                continue
            points = [m.get_transform().transform(m.get_xydata()) for m in ax.lines]
            for collection in ax.collections:
                paths = collection.get_paths()
                points += [ax.transData.transform(path.vertices) for path in paths]
            assert box.count_contains(np.concatenate(points)) == 0, values


@pytest.mark.parametrize("name", ["poisson", "binomial", "gamma_mixture"])
def test_the_poisson_is_blue_wherever_it_appears(name):
    poisson = mark(getattr(ck.explore, name)(), "Poisson")
    colour = poisson.get_facecolor()[0] if name == "poisson" else poisson.get_color()
    assert to_hex(colour) == ck.plot.COLOURS[0].lower()


def test_committed_notebooks_hold_no_widget_view():
    # Once trusted, such a notebook opens with "model not found" in place of the picture.
    saved = [p.name for p in ROOT.glob("*/*.ipynb") if WIDGET_VIEW.encode() in p.read_bytes()]
    assert saved == []


def test_rate_ratio():
    explorer, doctors = ck.explore.rate_ratio(), ck.load("doll_hill")
    published = {"35-44": 5.74, "45-54": 2.14, "55-64": 1.47, "65-74": 1.36, "75-84": 0.90}
    for age, ratio in published.items():
        move(explorer, age=age)
        band = doctors[doctors["age"] == age].sort_values("smoker")
        assert_allclose(heights(explorer, "Rates"), 1e4 * band["deaths"] / band["person_years"])
        table = band[["deaths", "person_years"]].to_numpy()
        limits = sm.stats.confint_poisson_2indep(*table[1], *table[0], method="wald-log")
        assert_allclose(line(explorer, age)[0][::2], limits)
        assert mark(explorer, age).get_color() == "black"
        assert f"rate ratio {ratio:.2f}" in explorer.headline


def test_poisson():
    explorer = ck.explore.poisson()
    for (mean,) in positions(explorer):
        assert_allclose(heights(explorer, "Poisson"), poisson_pmf(mean, 37))
        x, y = line(explorer, "Normal, same mean and variance")
        normal = np.exp(-((x - mean) ** 2) / (2 * mean)) / math.sqrt(2 * math.pi * mean)
        assert_allclose(y, normal, atol=1e-12)
    for mean in (5, 5.5):
        move(explorer, mean=mean)
        assert f"{math.erfc(math.sqrt(mean / 2)) / 2:.2%}" in explorer.figure.axes[0].get_title(
            "left"
        )


def test_binomial():
    explorer = ck.explore.binomial()
    for n, mean in positions(explorer):
        p = mean / n
        exact = np.array([math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(15)])
        assert_allclose(heights(explorer, "Binomial"), exact)
        assert_allclose(line(explorer, "Poisson")[1], poisson_pmf(mean, 15))
        assert f"{abs(exact - poisson_pmf(mean, 15)).max():.4f}" in explorer.headline


def test_coefficients():
    explorer = ck.explore.coefficients()
    for intercept, slope in positions(explorer):
        (x, log_mean), (_, mean) = (ax.lines[0].get_data() for ax in explorer.figure.axes)
        assert_allclose(np.polyfit(x, log_mean, 1), [slope, intercept])
        assert_allclose(mean, math.exp(intercept) * math.exp(slope) ** x)


def test_likelihood():
    explorer = ck.explore.likelihood()
    for exposed, reference in positions(explorer):
        counts = np.array([[reference], [exposed]])

        def drop(ratio, counts=counts):
            means = counts.sum() * np.array([np.ones_like(ratio), ratio]) / (1 + ratio)
            return (stats.poisson.logpmf(counts, means) - stats.poisson.logpmf(counts, counts)).sum(
                0
            )

        ratio, profile = line(explorer, "Profile")
        assert_allclose(profile, drop(ratio), atol=1e-9)
        limits = line(explorer, "_Profile interval")[0]
        assert_allclose(-2 * drop(limits), [3.841459, 0, 3.841459], atol=1e-6)
        wald = sm.stats.confint_poisson_2indep(exposed, 1, reference, 1, method="wald-log")
        assert_allclose(line(explorer, "_Wald interval")[0][::2], wald)
        ratio, parabola = line(explorer, "Wald's parabola")
        assert_allclose(np.interp(np.log(wald), np.log(ratio), parabola), -1.9207, atol=1e-3)


def test_newton():
    explorer, counts = ck.explore.newton(), [0, 2, 4]
    for start, step in positions(explorer):
        # With a sample mean of 2, one step takes the mean m to m exp(2 / m − 1).
        means = [start]
        for _ in range(step):
            means.append(means[-1] * math.exp(2 / means[-1] - 1))
        for label, mean in [("This guess", means[-2]), ("Next guess", means[-1])]:
            height = np.log(poisson_pmf(mean, 5)[counts].prod())
            assert_allclose(line(explorer, label).ravel(), [math.log(mean), height])
        beta, curve = line(explorer, "Log-likelihood")
        assert_allclose(curve, 6 * beta - 3 * np.exp(beta) - math.log(48))
        parabola = np.polynomial.Polynomial.fit(*line(explorer, "Matching parabola"), 2)
        here, height = line(explorer, "This guess").ravel()
        matched = [parabola(here), parabola.deriv()(here), parabola.deriv(2)(here)]
        assert_allclose(matched, [height, 6 - 3 * means[-2], -3 * means[-2]], atol=1e-9)
        (top,) = parabola.deriv().roots()
        assert_allclose(line(explorer, "Top of the parabola").ravel(), [top, parabola(top)])


def test_newtons_first_step_passes_the_peak_only_from_below():
    explorer = ck.explore.newton()
    for _, start in explorer.sliders["start"].options:
        move(explorer, start=start)
        before, after = (line(explorer, name)[0][0] for name in ("This guess", "Next guess"))
        assert (before < math.log(2) < after) == (start < 2)


def test_leverage():
    explorer = ck.explore.leverage()
    for x, count in positions(explorer):
        assert line(explorer, "_Tenth point").ravel().tolist() == [x, count]
        xs, ys = np.c_[line(explorer, "_Nine points"), [x, count]]
        for label, size in [("Fit to the other nine", 9), ("Fit to all ten", 10)]:
            model = sm.GLM(ys[:size], sm.add_constant(xs[:size]), sm.families.Poisson())
            fitted = model.fit(tol=1e-12)
            grid, curve = line(explorer, label)
            assert_allclose(curve, fitted.predict(sm.add_constant(grid)), rtol=1e-6)
            assert f"{math.exp(fitted.params[1]):.2f} with" in explorer.headline
        weighted = model.exog * np.sqrt(fitted.mu)[:, None]
        hat = weighted @ np.linalg.pinv(weighted)
        # A fit stops within 1e-5 standard errors of the peak.
        assert_allclose(heights(explorer, "Leverage"), np.diag(hat), rtol=1e-5)


def test_offset():
    explorer = ck.explore.offset()
    for (size,) in positions(explorer):
        (rural_years, rural), (urban_years, urban) = (
            line(explorer, "Rural"),
            line(explorer, "Urban"),
        )
        assert_allclose(urban_years.sum() / rural_years.sum(), size)
        for label, exposure in [
            ("With offset", np.r_[rural_years, urban_years]),
            ("No offset", None),
        ]:
            expected = np.exp(
                two_groups(rural, urban, exposure=exposure).fit(tol=1e-12).conf_int()[1]
            )
            assert_allclose(line(explorer, label)[0][::2], expected, rtol=1e-6)
        for name, years, deaths in [("rural", rural_years, rural), ("urban", urban_years, urban)]:
            ends, fitted = line(explorer, f"_With offset, {name}")
            assert_allclose(fitted / ends, deaths.sum() / years.sum())
            assert_allclose(line(explorer, f"_No offset, {name}")[1], deaths.mean())
        low, _, high = line(explorer, "With offset")[0]
        assert low < 1.3 < high


def test_overdispersion():
    explorer = ck.explore.overdispersion()
    for phi, model in positions(explorer):
        counts, quasi = _simulated_studies(phi), model != "Poisson"
        assert_allclose([counts.mean(), counts.var()], [5, 5 * phi], rtol=0.03)
        covers, misses = (mark(explorer, label).get_segments() for label in ("Covers", "Misses"))
        assert len(covers) + len(misses) == 40
        assert all(low <= 1 <= high for (low, _), (high, _) in covers)
        assert not any(low <= 1 <= high for (low, _), (high, _) in misses)
        (first,) = [segment[:, 0] for segment in [*covers, *misses] if segment[0, 1] == 1]
        fitted = two_groups(*counts[0]).fit(scale="X2" if quasi else None, use_t=quasi, tol=1e-12)
        assert_allclose(first, np.exp(fitted.conf_int()[1]), rtol=1e-6)
        theory = math.erf(1.959964 / math.sqrt(2 * phi))
        assert_allclose(np.interp(phi, *line(explorer, "Poisson, in theory")), 100 * theory)
        expected = 0.95 if quasi else theory
        error = math.sqrt(expected * (1 - expected) / 2000)
        assert abs(line(explorer, "Simulated")[1][0] / 100 - expected) < 3 * error


def test_gamma_mixture():
    explorer = ck.explore.gamma_mixture()
    for theta, mean in positions(explorer):

        def gamma(x, shape=theta, rate=theta / mean):
            return np.exp(shape * np.log(rate * x) - rate * x - math.lgamma(shape)) / x

        x, density = line(explorer, "Gamma")
        assert_allclose(density, gamma(x), atol=1e-12)
        mixed = integrate.quad_vec(lambda x: gamma(x) * poisson_pmf(x, 17), 0, 100)[0]
        assert_allclose(heights(explorer, "Negative binomial"), mixed, atol=1e-7)


def test_zeros():
    explorer = ck.explore.zeros()
    for share, mean in positions(explorer):
        names = ("Zero-inflated Poisson", "Negative binomial", "Poisson hurdle")
        inflated, mixed, hurdle = (heights(explorer, name) for name in names)
        mu = 2 * hurdle[2] / hurdle[1]
        assert_allclose(
            hurdle, np.r_[share, (1 - share) * poisson_pmf(mu, 13)[1:] / -np.expm1(-mu)]
        )
        assert_allclose((1 - share) * mu / -np.expm1(-mu), mean)
        everything = stats.poisson.pmf(np.arange(1, 99), mu) * (1 - share) / -np.expm1(-mu)
        variance = np.arange(1, 99) ** 2 @ everything - mean**2
        assert f"variance {variance:.1f}" in explorer.figure.axes[2].texts[0].get_text()
        if share < math.exp(-mean):
            assert_allclose([inflated, mixed], [poisson_pmf(mean, 13)] * 2)
            continue
        assert_allclose(inflated, hurdle)
        # A negative binomial has (k + 1) P(k + 1) / P(k) = (θ + k) q, and mean θq / (1 − q).
        q, theta_q = np.polyfit(np.arange(12), np.arange(1, 13) * mixed[1:] / mixed[:-1], 1)
        assert_allclose([mixed[0], theta_q / (1 - q)], [share, mean])
        assert_allclose((1 - q) ** (theta_q / q), share)


def test_spline():
    explorer, sharks = ck.explore.spline(), ck.load("sharks")
    assert explorer.headline.endswith("set to 4: AIC 268.4")  # as R's glm.nb gives
    for (df,) in positions(explorer):
        year, rate = line(explorer, "Fit, with 95% band")
        knots = line(explorer, "Interior knots")[0]
        assert_allclose(knots, np.linspace(1946, 1999, df + 1)[1:-1])
        # A natural cubic spline's basis, in truncated powers.
        x, at = (year - 1946) / 53, np.linspace(0, 1, df + 1)[:-1]
        cubes = np.maximum(x[:, None] - at, 0) ** 3 / (1 - at)
        basis = np.c_[np.ones(54), x, cubes[:, :-1] - cubes[:, -1:]]
        millions = sharks["population"] / 1e6
        model = sm.NegativeBinomial(sharks["attacks"], np.linalg.qr(basis)[0], exposure=millions)
        fitted = model.fit(disp=False, gtol=1e-7, maxiter=500)
        assert_allclose(rate * millions, fitted.predict(), rtol=1e-4)
        assert_allclose(line(explorer, "Chosen").ravel(), [df, fitted.aic])
