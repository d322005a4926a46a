"""The explorers of shrinkage and power, against mathematics and simulated trials."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coursekit as ck
from coursekit.explore.frames import MOST_FRAMES


def line(explorer, label):
    (found,) = [m for m in explorer.figure.axes[0].lines if m.get_label() == label]
    return found.get_xydata().T


@pytest.mark.parametrize("make", [ck.explore.shrinkage, ck.explore.power])
def test_the_site_can_draw_every_position(make):
    assert math.prod(len(slider.options) for slider in make().sliders.values()) <= MOST_FRAMES


def test_a_shrunken_estimate_is_the_peak_of_likelihood_times_normal_density():
    explorer, effects = ck.explore.shrinkage(), np.linspace(-1, 1, 20_001)[:, None]
    for sd in [0.02, 0.5, 3]:
        explorer.frame(sd=sd)
        expected, own = line(explorer, "Observed ÷ expected")
        height = own * expected * effects - expected * np.exp(effects) - effects**2 / (2 * sd**2)
        peaks = np.exp(effects[height.argmax(axis=0), 0])
        assert_allclose(line(explorer, "Shrunken estimate")[1], peaks, rtol=1e-4)
        assert f"becomes {peaks[0]:.2f}" in explorer.headline


@pytest.mark.parametrize("alpha", [0, 0.5, 2])
def test_power_is_the_share_of_simulated_trials_that_show_a_benefit(alpha):
    explorer, random = ck.explore.power(), np.random.default_rng(24)
    explorer.frame(patients=100, years=1, alpha=alpha)
    for label, patients, years in [("More patients", 200, 1), ("Longer follow-up", 100, 2)]:
        shape = (2, 3000, patients)
        multipliers = random.gamma(1 / alpha, alpha, shape) if alpha else np.ones(shape)
        counts = random.poisson(np.reshape([2, 1.5], (2, 1, 1)) * years * multipliers)
        means = counts.mean(axis=2)
        se = np.sqrt((counts.var(axis=2, ddof=1) / patients / means**2).sum(axis=0))
        found = 100 * np.mean(np.log(means[1] / means[0]) + 1.96 * se < 0)
        assert np.interp(2, *line(explorer, label)) == pytest.approx(found, abs=3)
