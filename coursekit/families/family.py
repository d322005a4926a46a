"""A family: a kernel, with its zeros as they are. `zeros.py` has the ways to change them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from coursekit.errors import InputError
from coursekit.families.distribution import Distribution
from coursekit.families.kernel import Kernel, OneParameterKernel
from coursekit.families.parameters import Curvatures, Derivatives, Linear, Numbers, Parameter

_STEP = 1e-3  # of the count predictor, for numerical derivatives


class Submodel(NamedTuple):
    """What is left of a family when the parameter of one part is switched off."""

    family: "Family"
    part: str
    is_boundary: bool  # whether "off" is an end of that parameter's range


@dataclass(frozen=True)
class Family(Distribution):
    """P(y) for y > 0 is the kernel's, times a factor that does not depend on y.

    That factor and P(0) give the mean, variance and tails of every family. Here the factor is 1.
    """

    kernel: Kernel
    zero_parameter: ClassVar[Parameter | None] = None
    zero_event: ClassVar[str] = ""  # what the zero part gives the probability of
    changes_zeros: ClassVar[bool] = False
    kernel_gives_zeros: ClassVar[bool] = True
    has_likelihood: ClassVar[bool] = True
    # For a reader, what the count part's ratios are of, if that is not the mean count.
    count_part_meaning: ClassVar[str] = ""

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def title(self) -> str:
        return self.kernel.title[0].upper() + self.kernel.title[1:]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """By the name of each one's part."""
        found = (self.kernel.location, self.zero_parameter, self.kernel.dispersion)
        return {parameter.part: parameter for parameter in found if parameter}

    @property
    def is_proportional(self) -> bool:
        """Whether the mean is proportional to exp of the count predictor, and so to exposure."""
        return self.kernel_gives_zeros and self.kernel.location.link == "log"

    @property
    def accepts_amounts(self) -> bool:
        kernel = self.kernel
        is_simple = isinstance(kernel, OneParameterKernel) and kernel.accepts_amounts
        return is_simple and not self.changes_zeros

    @property
    def base_kernel(self) -> OneParameterKernel:
        """The kernel without its dispersion."""
        base = self.kernel.simpler or self.kernel
        assert isinstance(base, OneParameterKernel)
        return base

    def with_kernel(self, kernel: Kernel) -> "Family":
        return type(self)(kernel)

    def submodels(self) -> Iterator[Submodel]:
        if simpler := self.kernel.simpler:
            yield Submodel(self.with_kernel(simpler), "dispersion", self.kernel.simpler_is_boundary)

    def statements(self) -> list[tuple[str, str]]:
        """The distribution in symbols, as left and right halves. {} stands for the outcome."""
        return [("{}", f"~ {self.kernel.notation}")]

    def require_distribution(self, what: str) -> None:
        """Refuse to give `what` if the family has only a mean and a variance."""

    def why_impossible(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        """Which counts the family cannot give, and advice on them."""
        return np.zeros(len(y), bool), ""

    def reaches_count_part(self, y: np.ndarray) -> np.ndarray | bool:
        """Which rows say anything about the count part."""
        return True

    def log_factor(self, at: Linear) -> Numbers:
        return 0.0

    def log_zero(self, at: Linear) -> np.ndarray:
        return self.kernel.log_zero(at)

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        return self.kernel.log_pmf(y, at)

    def log_mean(self, at: Linear) -> np.ndarray:
        return np.add(self.log_factor(at), self.kernel.log_mean(at))

    def mean(self, at: Linear) -> np.ndarray:
        return self.kernel.mean(at)

    def variance(self, at: Linear) -> np.ndarray:
        return self.kernel.variance(at)

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        """P(Y <= y), accurate where it is small."""
        return np.where(y < 0, 0.0, self.kernel.at_most(np.maximum(y, 0), at))

    def above(self, y: Numbers, at: Linear) -> np.ndarray:
        counts = np.broadcast_to(np.maximum(y, 0), np.shape(at["count"]))
        return np.where(y < 0, 1.0, np.exp(self.log_factor(at)) * self.kernel.above(counts, at))

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        return self.kernel.derivatives(y, at)

    def count_derivatives(self, y: np.ndarray, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivative in the count predictor alone."""
        return self.kernel.count_derivatives(y, at)

    def curvature_slopes(
        self, y: np.ndarray, at: Linear, second: Curvatures
    ) -> tuple[Curvatures, Curvatures]:
        """The first and second derivatives of `second` in the count predictor.

        Only random effects need them.
        """
        if not self.changes_zeros and (exact := self.kernel.curvature_slopes(y, at, second)):
            return exact
        up, down = (
            self.derivatives(y, {**at, "count": at["count"] + step}).second
            for step in (_STEP, -_STEP)
        )
        return (
            {key: (up[key] - down[key]) / (2 * _STEP) for key in second},
            {key: (up[key] - 2 * second[key] + down[key]) / _STEP**2 for key in second},
        )


class Quasi(Family):
    """The kernel's mean, and a variance that is φ times the kernel's."""

    has_likelihood = False

    @property
    def name(self) -> str:
        return f"quasi{self.kernel.name}"

    @property
    def title(self) -> str:
        return f"Quasi-{self.kernel.title}"

    def with_kernel(self, kernel: Kernel) -> Family:
        return Family(kernel)

    def statements(self) -> list[tuple[str, str]]:
        return [("E({})", "= μ"), ("Var({})", "= φ μ")]

    def require_distribution(self, what: str) -> None:
        raise InputError(
            f"{self.title} has no {what}: it models a mean and a variance, not a "
            'distribution. Use family="negbin1", whose variance has the same form.'
        )
