"""What every distribution of counts provides, before anything is done about its zeros.

A new kernel needs its names, `log_pmf`, `derivatives` and `variance` and, if it has a dispersion,
a range and a starting value for that. Everything else has a default that is worked out from those.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coursekit.errors import InputError
from coursekit.families.parameters import (
    MEAN,
    Curvatures,
    Derivatives,
    Linear,
    Numbers,
    Parameter,
    as_columns,
    finite_exp,
    on_rows,
)

_CELLS_AT_ONCE = 200_000
_MOST_TERMS = 1_000_000
_FAR = 12  # standard deviations


@dataclass(frozen=True)
class Kernel(ABC):
    """A distribution on 0, 1, 2, ..., whose mean is by default exp of the count predictor."""

    name: ClassVar[str]  # as typed in `fit`
    title: ClassVar[str]  # as it stands inside a sentence
    notation: ClassVar[str]
    inflated_name: ClassVar[str | None] = None
    location: ClassVar[Parameter] = MEAN
    dispersion: ClassVar[Parameter | None] = None
    # The kernel that is left without the dispersion, and whether that is the end of its range.
    simpler: ClassVar["Kernel | None"] = None
    simpler_is_boundary: ClassVar[bool] = True
    has_trials: ClassVar[bool] = False
    # Whether, without its zeros, it tends to the logarithmic distribution as the spread grows.
    has_logarithmic_limit: ClassVar[bool] = False
    advice_if_unfitted: ClassVar[str] = "try fewer terms, or a simpler family"

    @abstractmethod
    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray: ...

    @abstractmethod
    def derivatives(self, y: Numbers, at: Linear) -> Derivatives: ...

    @abstractmethod
    def variance(self, at: Linear) -> np.ndarray: ...

    def mean(self, at: Linear) -> np.ndarray:
        return finite_exp(at["count"])

    def log_mean(self, at: Linear) -> Numbers:
        return at["count"]

    def mean_slope(self, at: Linear) -> np.ndarray:
        """The derivative of the mean with respect to the count predictor."""
        return self.mean(at)

    def log_zero(self, at: Linear) -> np.ndarray:
        return self.log_pmf(0.0, at)

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        """P(Y <= y) for y >= 0, by adding up probabilities."""
        reach = _FAR * np.sqrt(self.variance(at)) + 50
        start = np.maximum(np.floor(np.minimum(self.mean(at), y) - reach), 0)
        return self._total_probability(start, y, at)

    def above(self, y: np.ndarray, at: Linear) -> np.ndarray:
        """P(Y > y) for y >= 0, accurate where it is small."""
        above = 1 - self.at_most(y, at)
        is_far = above < 1e-7
        far, start = on_rows(at, is_far), y[is_far] + 1
        reach = np.ceil(_FAR * np.sqrt(self.variance(far))) + 50
        above[is_far] = self._total_probability(start, start + reach, far)
        return above

    def dispersion_range(self, y: np.ndarray, known: Linear) -> tuple[float, float]:
        """The ends of the dispersion's predictor. Beyond them the likelihood does not change."""
        raise NotImplementedError

    def dispersion_start(self, excess: float, weights: np.ndarray, at: Linear) -> float:
        """A first value for the dispersion's predictor, given the `simpler` kernel's fit `at`.

        The counts vary about that fit by 1 + `excess` times its variance.
        """
        raise NotImplementedError

    def dispersion_values(self, linear: float) -> dict[str, float]:
        """The dispersion by each name that it is known by."""
        if self.dispersion is None:
            return {}
        return {self.dispersion.name: float(self.dispersion.value(linear))}

    def count_derivatives(self, y: np.ndarray, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivative in the count predictor alone. Override it for speed."""
        first, second = self.derivatives(y, at)
        return first["count"], second["count", "count"]

    def curvature_slopes(
        self, y: np.ndarray, at: Linear, second: Curvatures
    ) -> tuple[Curvatures, Curvatures] | None:
        """`Family.curvature_slopes` in closed form, if there is one."""
        return None

    def expected_curvature(self, at: Linear) -> np.ndarray | None:
        """Each row's expected information on the count predictor, if R's errors are from that."""
        return None

    def require_valid(self, at: Linear, weights: np.ndarray) -> None:
        """Refuse a fit at which the formula is not a distribution."""
        return None

    def cautions(self, at: Linear, weights: np.ndarray) -> Iterator[str]:
        yield from ()

    def _total_probability(self, start: np.ndarray, end: np.ndarray, at: Linear) -> np.ndarray:
        """P(start <= Y <= end) for each row."""
        if (end - start).max(initial=0) > _MOST_TERMS:
            raise InputError(
                f"The tails of a {self.title} are added up count by count, for at most "
                f"{_MOST_TERMS:,} counts a row. These counts vary more: use another family."
            )
        totals, done = np.zeros(len(end)), 0
        rows = np.flatnonzero(start <= end)
        while len(rows):
            longest = int((end - start)[rows].max()) + 1 - done
            width = min(max(_CELLS_AT_ONCE // len(rows), 1), longest)
            counts = start[rows, None] + done + np.arange(width)
            chances = np.exp(self.log_pmf(counts, as_columns(on_rows(at, rows))))
            totals[rows] += np.where(counts <= end[rows, None], chances, 0).sum(axis=1)
            done += width
            rows = rows[start[rows] + done <= end[rows]]
        return totals


@dataclass(frozen=True)
class OneParameterKernel(Kernel):
    """A kernel whose mean fixes its variance. Every search starts from one of these."""

    # Whether its estimating equations also suit amounts, whatever their unit.
    accepts_amounts: ClassVar[bool] = False
    statsmodels_name: ClassVar[str]

    @abstractmethod
    def first_guess(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, known: Linear
    ) -> np.ndarray:
        """A count predictor for each row that is near its own count, and finite."""

    @abstractmethod
    def skew(self, at: Linear) -> Numbers:
        """The third cumulant over the variance."""

    @abstractmethod
    def room_to_vary(self, at: Linear) -> Numbers:
        """The variance of a squared residual that its residual does not explain, over 2 V²."""

    @abstractmethod
    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, known: Linear) -> np.ndarray: ...
