"""Explorers of rates, which divide a count by its exposure."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from coursekit.data import load
from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import (
    BLUE,
    ORANGE,
    bars,
    interval,
    ratio_axis,
    reference_line,
    title,
    wald,
)
from coursekit.plot.style import LIGHT_GREY


def rate_ratio() -> Explorer:
    """Did smoking multiply doctors' coronary death rate by the same amount at every age?

    >>> ck.explore.rate_ratio()
    Coronary death rates of smoking... Run this cell in Jupyter to move the sliders.
    """
    doctors = load("doll_hill").pivot(index="age", columns="smoker")
    ages, deaths = list(doctors.index), doctors["deaths"]
    rates = 10_000 * deaths / doctors["person_years"]
    ratios = wald((rates["yes"] / rates["no"]).to_numpy(), (1 / deaths).sum(axis=1).to_numpy()).T

    def draw(left: Axes, right: Axes, age: str) -> str:
        heights = rates.loc[age, ["no", "yes"]].to_numpy()
        bars(left, [0, 1], heights, "Rates", facecolor=[BLUE, ORANGE], width=0.6)
        for x, height in enumerate(heights):
            left.text(x, height + 5, f"{height:.2f}", ha="center")
        left.set(xlim=(-0.6, 1.6), ylim=(0, 245), ylabel="Deaths per 10,000 person-years")
        left.set_xticks([0, 1], ["Non-smokers", "Smokers"])
        title(left, "Coronary deaths among doctors")
        for row, band in enumerate(ages):
            interval(right, ratios[row], row, band, color="black" if band == age else LIGHT_GREY)
        reference_line(right, 1)
        ratio_axis(right, 0.5, 30)
        right.set_yticks(range(len(ages)), ages)
        right.set_ylim(len(ages) - 0.5, -0.5)
        title(right, "Smokers ÷ non-smokers, by age")
        low, ratio, high = ratios[ages.index(age)]
        return f"Age {age}: rate ratio {ratio:.2f}, 95% interval {low:.2f} to {high:.2f}"

    return Explorer(
        draw,
        "Coronary death rates of smoking and non-smoking doctors in one age band, beside the "
        "rate ratio and its 95% interval in every band.",
        panels=2,
        age=slider("Age band", ages, ages[1], "{}"),
    )


def offset() -> Explorer:
    """Urban life multiplies the death rate by 1.3. When does a model with no offset say so?

    >>> ck.explore.offset()
    Deaths against person-years in simulated... Run this cell in Jupyter to move the sliders.
    """
    truth, rural_rate, each = 1.3, 0.005, 50
    random = np.random.default_rng(0)
    # Every position reuses these draws, so that only the exposure changes.
    rural_years, luck = random.uniform(500, 5000, each), random.uniform(size=(2, each))

    def draw(left: Axes, right: Axes, size: float) -> str:
        years = np.outer([1, size], rural_years)
        deaths = stats.poisson.ppf(luck, rural_rate * years * [[1], [truth]])
        left.plot(years[0] / 1000, deaths[0], "o", color=BLUE, alpha=0.7, label="Rural")
        left.plot(years[1] / 1000, deaths[1], "^", color=ORANGE, alpha=0.7, label="Urban")
        for group, (name, colour) in enumerate([("rural", BLUE), ("urban", ORANGE)]):
            ends = np.array([years[group].min(), years[group].max()])
            rate = deaths[group].sum() / years[group].sum()
            left.plot(ends / 1000, rate * ends, color=colour, label=f"_With offset, {name}")
            level = [deaths[group].mean()] * 2
            left.plot(ends / 1000, level, "--", color=colour, label=f"_No offset, {name}")
        left.plot([], [], color="black", label="Fit with offset")
        left.plot([], [], "--", color="black", label="Fit without")
        reach = max(size, 1)
        left.set(xlim=(0, 5.2 * reach), ylim=(0, 60 * reach))
        left.set(xlabel="Person-years (thousands)", ylabel="Deaths")
        left.legend(loc="upper left", ncols=2, borderaxespad=0, labelspacing=0.2)
        title(left, f"{2 * each} simulated regions")
        # With one binary predictor, Poisson regression has this closed form.
        totals = deaths.sum(axis=1)
        without = wald(totals[1] / totals[0], (1 / totals).sum())
        adjusted = without / size
        for height, limits, name in [(1, adjusted, "With offset"), (0, without, "No offset")]:
            interval(right, limits, height, name, color="black", markersize=7)
            right.text(limits[1], height + 0.15, name, ha="center", backgroundcolor="white")
        reference_line(right, truth)
        ratio_axis(right, 0.18, 9)
        right.set(ylim=(-0.5, 1.6), yticks=[])
        title(right, f"95% intervals; truth {truth} (dotted)")
        return f"Urban against rural: {adjusted[1]:.2f} with the offset, {without[1]:.2f} without"

    sizes = (0.25, 0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4)
    return Explorer(
        draw,
        "Deaths against person-years in simulated rural and urban regions, with the fits with "
        "and without an offset, beside the urban rate ratio that each fit estimates.",
        panels=2,
        size=slider("Urban person-years, relative to rural", sizes, 0.5, "× {:g}"),
    )
