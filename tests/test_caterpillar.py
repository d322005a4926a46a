"""The caterpillar plot draws what `group_effects` gives, for few groups and for many."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import coursekit as ck


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def simulated(groups, sd=0.5):
    random = np.random.default_rng(groups)
    means = np.repeat(8 * np.exp(random.normal(0, sd, groups)), 3)
    sites = np.repeat([f"${number}-$x^" for number in range(groups)], 3)
    return ck.fit("y ~ (1 | site)", pd.DataFrame({"y": random.poisson(means), "site": sites}))


def intervals(ax):
    return np.array(ax.collections[0].get_segments())[:, :, 0]


@pytest.mark.parametrize("groups", [5, 30, 31, 5000])
def test_every_estimate_is_drawn_in_order_and_no_labels_overlap(groups):
    model = simulated(groups)
    effects = model.group_effects(True, 0.9).sort_values("estimate", kind="stable")
    ax = ck.plot.caterpillar(model, level=0.9)
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_xdata(), effects["estimate"])
    assert len(intervals(ax)) == min(groups, 120)
    assert_allclose(intervals(ax)[[0, -1]], effects[["conf_low", "conf_high"]].iloc[[0, -1]])
    names = [label.get_text().replace("\\", "") for label in ax.get_yticklabels()]
    assert (names == list(effects["group"])) == (groups <= 30)
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert ("Only 120" in ax.get_title("left").replace("\n", " ")) == (groups > 120)


def test_a_slope_on_given_axes():
    model = ck.fit("seizures ~ period + (1 + period | patient)", ck.load("seizures"))
    ax = plt.subplots()[1]
    assert ck.plot.caterpillar(model, term="period", labels={"period": "time"}, ax=ax) is ax
    slopes = model.group_effects(True).query("term == 'period'")["estimate"]
    assert_allclose(ax.lines[0].get_xdata(), np.sort(slopes))
    assert "step of 1 in time" in ax.get_xlabel()


def test_labels_rename_the_grouping_and_its_groups():
    model = ck.fit("deaths ~ (1 | nation)", ck.load("melanoma"), exposure="expected")
    ax = ck.plot.caterpillar(model, labels={"nation": ("Country", {"Denmark": "DK"})})
    assert (ax.get_ylabel(), ax.get_yticklabels()[-1].get_text()) == ("Country", "DK")


def test_groups_that_do_not_vary():
    model = ck.fit("y ~ (1 | g)", pd.DataFrame({"y": [2, 5] * 6, "g": np.repeat(range(6), 2)}))
    ax = ck.plot.caterpillar(model)
    ax.figure.canvas.draw()
    assert "do not seem to vary" in ax.get_title("left")


def test_bad_input_is_named_and_opens_no_figure():
    melanoma = ck.load("melanoma")
    nested = ck.fit("deaths ~ (1 | nation / region)", melanoma, exposure="expected")
    for model, options, complaint in [
        (ck.fit("deaths ~ uvb", melanoma, cluster="nation"), {}, "no random effects"),
        (melanoma, {}, "model"),
        (nested, {}, 'grouping="nation" or grouping="region in nation"'),
        (nested, {"grouping": "natoin"}, "'nation'"),
        (nested, {"grouping": ["nation"]}, "one name"),
        (nested, {"grouping": "nation", "term": "uvb"}, "uvb"),
        (nested, {"grouping": "nation", "level": 950}, "level"),
    ]:
        with pytest.raises(ck.InputError, match=complaint):
            ck.plot.caterpillar(model, **options)
    assert not plt.get_fignums()
