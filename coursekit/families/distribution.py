"""What predictions, residuals and simulations ask of a distribution of counts."""

from abc import ABC, abstractmethod

import numpy as np

from coursekit.families.parameters import Linear, Numbers, on_rows

_LARGEST_COUNT = 2.0**52


class Distribution(ABC):
    """Each method takes the linear predictors `at` of some rows, and answers for each row."""

    @abstractmethod
    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray: ...

    @abstractmethod
    def log_zero(self, at: Linear) -> np.ndarray: ...

    @abstractmethod
    def log_mean(self, at: Linear) -> np.ndarray: ...

    @abstractmethod
    def variance(self, at: Linear) -> np.ndarray: ...

    @abstractmethod
    def above(self, y: Numbers, at: Linear) -> np.ndarray:
        """P(Y > y), accurate where it is small."""

    def mean(self, at: Linear) -> np.ndarray:
        return np.exp(self.log_mean(at))

    def upper_quantile(self, chance: Numbers, at: Linear) -> np.ndarray:
        """The least count that is exceeded with at most this chance, by bisection."""
        mean, sd = self.mean(at), np.sqrt(self.variance(at))
        chance = np.broadcast_to(chance, mean.shape)
        # Cantelli's inequality puts the answer above `low`. The upper end is found by doubling.
        with np.errstate(divide="ignore", invalid="ignore"):
            low = np.fmax(np.floor(mean - sd * np.sqrt(chance / (1 - chance))) - 1, -1)
        high, stride = np.full(len(mean), np.inf), np.ceil(sd) + 1
        rows = np.flatnonzero(mean < _LARGEST_COUNT)
        while len(rows):
            has_end = high[rows] < np.inf
            trial = np.where(has_end, np.floor((low + high)[rows] / 2), (low + stride)[rows])
            is_enough = self.above(trial, on_rows(at, rows)) <= chance[rows]
            high[rows[is_enough]], low[rows[~is_enough]] = trial[is_enough], trial[~is_enough]
            stride[rows] *= 2
            rows = rows[(high[rows] - low[rows] > 1) & (low[rows] < _LARGEST_COUNT)]
        return high

    def sample(self, at: Linear, random: np.random.Generator) -> np.ndarray:
        """A count for each row, each from one uniform number."""
        return self.upper_quantile(1 - random.uniform(size=np.size(at["count"])), at)
