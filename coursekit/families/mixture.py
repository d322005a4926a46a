"""A family whose count predictor has normal noise added to it, as a group's effect is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coursekit.families.distribution import Distribution
from coursekit.families.family import Family
from coursekit.families.parameters import Linear, Numbers
from coursekit.working import step

_REACH = 6.0  # standard deviations of the noise
_WIDEST_SPACING = 1.0  # at which the trapezoid rule is still good to eight digits
_SLIGHT = 0.1  # noise this much narrower than the integrand needs only two points
_MOST_POINTS = 4001
_MOST_FOR_TAILS = 2_500  # of a count; a tail is then nearly a step, and finer points gain little


@dataclass(frozen=True)
class Mixture(Distribution):
    """The average of `family` over that noise, whose standard deviation is at["noise"]."""

    family: Family

    def log_mean(self, at: Linear) -> np.ndarray:
        if self.family.is_proportional:
            return self.family.log_mean(at) + np.square(at["noise"]) / 2
        return _log_sum(share + self.family.log_mean(near) for share, near in _points(at, 1))

    def variance(self, at: Linear) -> np.ndarray:
        mean = self.mean(at)
        terms = (
            np.exp(share) * (self.family.variance(near) + (self.family.mean(near) - mean) ** 2)
            for share, near in _points(at, 1)
        )
        return sum(terms, np.zeros(len(mean)))

    def log_zero(self, at: Linear) -> np.ndarray:
        return _log_sum(share + self.family.log_zero(near) for share, near in _points(at, 1))

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        # A count far from its mean is explained by far noise, so the points must reach it.
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = (np.log(np.add(y, 1)) - np.log1p(self.family.mean(at))) / at["noise"]
        beyond = min(np.abs(distance[np.isfinite(distance)]).max(initial=0), 2 * _REACH)
        points = _points(at, y, beyond)
        return _log_sum(share + self.family.log_pmf(y, near) for share, near in points)

    def above(self, y: Numbers, at: Linear) -> np.ndarray:
        terms = (
            np.exp(share) * self.family.above(y, near)
            for share, near in _points(at, np.minimum(y, _MOST_FOR_TAILS))
        )
        return sum(terms, np.zeros(np.shape(at["count"])))


def _points(at: Linear, y: Numbers, beyond: float = 0.0) -> Iterator[tuple[float, Linear]]:
    """The log weight and the predictors at each point of the trapezoid rule.

    As a function of the predictor, the probability of a count y has a width of about 1 / √y.
    """
    noise = np.abs(at["noise"])
    sharpness = np.max(noise * np.sqrt(np.maximum(y, 0) + 4), initial=0)
    if sharpness < _SLIGHT and beyond == 0:
        places = np.array([-1.0, 1.0])
    else:
        reach = _REACH + max(np.max(noise), beyond)
        spacing = _WIDEST_SPACING / np.hypot(1, sharpness)
        places = np.linspace(-reach, reach, min(int(2 * reach / spacing) + 2, _MOST_POINTS))
    shares = -(places**2) / 2
    shares -= np.logaddexp.reduce(shares)
    for share, place in zip(shares, places, strict=True):
        step()
        yield share, {**at, "count": at["count"] + place * noise}


def _log_sum(terms: Iterator[np.ndarray]) -> np.ndarray:
    total = next(terms)
    for term in terms:
        total = np.logaddexp(total, term)
    return total
