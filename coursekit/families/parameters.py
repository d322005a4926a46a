"""A distribution's parameters, and the linear predictors that stand for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

Numbers = np.ndarray | float  # a value for each row, or one for all of them
# Each parameter's linear predictor, by the name of its part: "count", "zero" or "dispersion".
# What is known about a row, such as its "trials", travels with them.
Linear = Mapping[str, Numbers]
# Second derivatives, by pairs of parts in alphabetical order.
Curvatures = dict[tuple[str, str], np.ndarray]
_LARGEST_LOG = 150.0


class Derivatives(NamedTuple):
    """Of each row's log-likelihood, with respect to the linear predictors."""

    first: dict[str, np.ndarray]
    second: Curvatures


@dataclass(frozen=True)
class Parameter:
    """One parameter of a distribution. Its linear predictor is `sign` times its link.

    A dispersion's predictor always rises with the spread of the counts. For θ, which falls as
    they spread, the sign is therefore -1.
    """

    part: str
    name: str
    symbol: str
    link: Literal["log", "logit"]
    # A longer step could leap over a peak on to a plateau, where the gradient shows no way back.
    longest_step: float
    sign: int = 1
    meaning: str = ""

    def value(self, linear: Numbers) -> np.ndarray:
        return np.exp(self.sign * linear) if self.link == "log" else expit(self.sign * linear)


MEAN = Parameter("count", "mu", "μ", "log", longest_step=5.0)
CHANCE = Parameter("count", "p", "p", "logit", longest_step=4.0)
THETA = Parameter(
    "dispersion", "theta", "θ", "log", 2.0, sign=-1, meaning="a larger θ means less spread"
)


def finite_exp(linear: Numbers) -> np.ndarray:
    """exp, held short of 0 and infinity, so that a diverging predictor gives no NaN."""
    return np.exp(np.asarray(linear).clip(-_LARGEST_LOG, _LARGEST_LOG))


def expit(x: Numbers) -> np.ndarray:
    """SciPy's expit, several times faster."""
    return 1 / (1 + np.exp(np.minimum(-x, 700)))


def log_expit(x: Numbers) -> np.ndarray:
    """SciPy's log_expit, several times faster."""
    return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))


def on_rows(at: Linear, rows: np.ndarray | slice) -> dict[str, Numbers]:
    """The predictors of some of the rows."""
    return {
        name: value[rows] if isinstance(value, np.ndarray) else value for name, value in at.items()
    }


def as_columns(at: Linear) -> dict[str, Numbers]:
    """The predictors, shaped so that each row can meet many counts."""
    return {
        name: value[:, None] if isinstance(value, np.ndarray) else value
        for name, value in at.items()
    }


def pair(first: str, second: str) -> tuple[str, str]:
    """The key of a second derivative."""
    return (first, second) if first <= second else (second, first)
