"""Plots for every family. Each takes `ax=` and returns its Axes, or returns its Figure."""

from coursekit.plot.calibration import calibration
from coursekit.plot.caterpillar import caterpillar
from coursekit.plot.diagnostics import mean_variance, qq, residuals
from coursekit.plot.diagram import diagram
from coursekit.plot.distribution import counts, rootogram
from coursekit.plot.effects import predictions
from coursekit.plot.forest import forest
from coursekit.plot.funnel import funnel
from coursekit.plot.series import autocorrelation, time_series
from coursekit.plot.splines import spline
from coursekit.plot.style import COLOURS, GREY, LIGHT_GREY, show, use_style
from coursekit.plot.wording import label

__all__ = [
    "COLOURS",
    "GREY",
    "LIGHT_GREY",
    "autocorrelation",
    "calibration",
    "caterpillar",
    "counts",
    "diagram",
    "forest",
    "funnel",
    "label",
    "mean_variance",
    "predictions",
    "qq",
    "residuals",
    "rootogram",
    "show",
    "spline",
    "time_series",
    "use_style",
]
