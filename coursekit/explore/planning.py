"""An explorer of the size of a study."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import special

from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, ORANGE, Z, legend_beside, title
from coursekit.plot.style import GREY

_RATE, _RATIO = 2, 0.75  # events a year on placebo, and the drug's rate ratio


def _percent_power(patients: ArrayLike, years: ArrayLike, alpha: float) -> np.ndarray:
    """The chance that a 95% Wald interval lies below 1: Zhu and Lakkis (2014), approach 2."""
    variance = ((1 + 1 / _RATIO) / np.multiply(_RATE, years) + 2 * alpha) / np.asarray(patients)
    return 100 * special.ndtr(-np.log(_RATIO) / np.sqrt(variance) - Z)


def _shown(percent: float) -> str:
    return "over 99%" if percent >= 99.5 else f"{percent:.0f}%"


def power() -> Explorer:
    """Which adds more power to a trial: twice the patients, or twice the follow-up?

    >>> ck.explore.power()
    The power of a planned... Run this cell in Jupyter to move the sliders.
    """
    times = np.linspace(1, 6, 51)
    double = 10  # the place of 2 in `times`

    def draw(ax: Axes, patients: int, years: float, alpha: float) -> str:
        recruited = _percent_power(patients * times, years, alpha)
        followed = _percent_power(patients, years * times, alpha)
        ax.plot(times, recruited, "o-", color=BLUE, label="More patients", markevery=[double], ms=9)
        ax.plot(
            times, followed, "s--", color=ORANGE, label="Longer follow-up", markevery=[double], ms=9
        )
        ax.plot([1, 6], [80, 80], ":", color=GREY, linewidth=1.5, label="80% power")
        ax.set(xlim=(1, 6), ylim=(0, 104), ylabel="Power (%)")
        ax.set_xlabel("Person-time, as a multiple of the plan's")
        title(ax, f"{_RATE} events a year on placebo, and a true ratio of {_RATIO}")
        legend_beside(ax)
        return (
            f"Power {_shown(recruited[0])}. Twice the patients: {_shown(recruited[double])}. "
            f"Twice the follow-up: {_shown(followed[double])}"
        )

    return Explorer(
        draw,
        "The power of a planned trial as its person-time grows, either by more patients or by "
        "longer follow-up.",
        patients=slider("Patients in each arm", (25, 50, 75, 100, 150, 200, 300), 100),
        years=slider("Years of follow-up", (0.1, 0.25, 0.5, 1, 2, 4), 1),
        alpha=slider("Overdispersion, α", (0, 0.1, 0.25, 0.5, 1, 2), 0.5),
    )
