"""Figures with sliders. Call one, with no arguments, as the last line of a notebook's cell."""

from coursekit.explore.departures import gamma_mixture, overdispersion, zeros
from coursekit.explore.distributions import binomial, poisson
from coursekit.explore.estimation import likelihood, newton
from coursekit.explore.forecasting import autocorrelation, overfitting
from coursekit.explore.groups import shrinkage
from coursekit.explore.planning import power
from coursekit.explore.rates import offset, rate_ratio
from coursekit.explore.regression import coefficients, leverage, spline

__all__ = [
    "autocorrelation",
    "binomial",
    "coefficients",
    "gamma_mixture",
    "leverage",
    "likelihood",
    "newton",
    "offset",
    "overdispersion",
    "overfitting",
    "poisson",
    "power",
    "rate_ratio",
    "shrinkage",
    "spline",
    "zeros",
]
