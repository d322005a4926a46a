"""Three ways to change any kernel's zeros: add more, take them out, or model them apart."""

from collections.abc import Iterator

import numpy as np

from coursekit.families.family import Family, Submodel
from coursekit.families.parameters import (
    Derivatives,
    Linear,
    Numbers,
    Parameter,
    expit,
    log_expit,
    pair,
)


class _ChangedZeros(Family):
    """What follows from `log_zero` and `log_factor`."""

    changes_zeros = True
    count_part_meaning = "the count part's μ, not the overall mean"

    def log_pmf(self, y: Numbers, at: Linear) -> np.ndarray:
        positive = self.kernel.log_pmf(y, at) + self.log_factor(at)
        return np.where(y == 0, self.log_zero(at), positive)

    def mean(self, at: Linear) -> np.ndarray:
        return np.exp(self.log_factor(at)) * self.kernel.mean(at)

    def variance(self, at: Linear) -> np.ndarray:
        mu, factor = self.kernel.mean(at), np.exp(self.log_factor(at))
        return np.maximum(factor * (self.kernel.variance(at) + (1 - factor) * mu**2), 0)

    def at_most(self, y: np.ndarray, at: Linear) -> np.ndarray:
        positive = super().at_most(y, at) - super().at_most(np.zeros(len(y)), at)
        below = np.exp(self.log_zero(at)) + np.exp(self.log_factor(at)) * positive
        return np.where(y < 0, 0.0, below)

    def count_derivatives(self, y: np.ndarray, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.derivatives(y, at)
        return first["count"], second["count", "count"]


class Inflated(_ChangedZeros):
    """A structural zero with probability π, and otherwise a count from the kernel."""

    zero_parameter = Parameter("zero", "pi", "π", "logit", longest_step=4.0)
    zero_event = "a structural zero"

    @property
    def name(self) -> str:
        return self.kernel.inflated_name or f"zero-inflated {self.kernel.name}"

    @property
    def title(self) -> str:
        return f"Zero-inflated {self.kernel.title}"

    def submodels(self) -> Iterator[Submodel]:
        yield from super().submodels()
        yield Submodel(Family(self.kernel), "zero", is_boundary=True)

    def statements(self) -> list[tuple[str, str]]:
        return [("{}", f"= 0 with probability π, otherwise {self.kernel.notation}")]

    def log_factor(self, at: Linear) -> np.ndarray:
        return log_expit(-at["zero"])

    def log_zero(self, at: Linear) -> np.ndarray:
        zero, kernel = at["zero"], self.kernel.log_zero(at)
        return np.maximum(zero, kernel) - log_expit(np.abs(zero - kernel)) + self.log_factor(at)

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        first, second = self.kernel.derivatives(y, at)
        # The chance that a row is a structural zero, before and after seeing its count.
        prior = expit(at["zero"])
        odds = np.exp(np.minimum(at["zero"] - self.kernel.log_zero(at), 700)) * (y == 0)
        at_risk = 1 / (1 + odds)
        structural = odds * at_risk
        doubt = structural * at_risk
        second = {(a, b): at_risk * h + doubt * first[a] * first[b] for (a, b), h in second.items()}
        second |= {pair(a, "zero"): -doubt * score for a, score in first.items()}
        second["zero", "zero"] = doubt - prior * (1 - prior)
        first = {a: at_risk * score for a, score in first.items()}
        return Derivatives(first | {"zero": structural - prior}, second)


class Truncated(_ChangedZeros):
    """The kernel, given that the count is above zero."""

    kernel_gives_zeros = False
    count_part_meaning = "μ, the mean with the zeros put back"

    @property
    def name(self) -> str:
        return f"truncated_{self.kernel.name}"

    @property
    def title(self) -> str:
        return f"Zero-truncated {self.kernel.title}"

    def statements(self) -> list[tuple[str, str]]:
        return [("{}", f"~ {self.kernel.notation}, given that it is above 0")]

    def why_impossible(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        return y == 0, (
            f"{self.name} is for counts that cannot be zero. To model the zeros too, "
            f'use the hurdle family "{Hurdle(self.kernel).name}".'
        )

    def log_factor(self, at: Linear) -> np.ndarray:
        return -np.log(-np.expm1(self.kernel.log_zero(at)))

    def log_zero(self, at: Linear) -> np.ndarray:
        return np.full(np.shape(at["count"]), -np.inf)

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        first, second = self.kernel.derivatives(y, at)
        first_0, second_0 = self.kernel.derivatives(0.0, at)
        log_zero = self.kernel.log_zero(at)
        odds = np.exp(log_zero) / -np.expm1(log_zero)
        return Derivatives(
            {a: score + odds * first_0[a] for a, score in first.items()},
            {
                (a, b): h + odds * (second_0[a, b] + (1 + odds) * first_0[a] * first_0[b])
                for (a, b), h in second.items()
            },
        )


class Hurdle(_ChangedZeros):
    """A count above zero with probability p, and then one from the truncated kernel."""

    zero_parameter = Parameter("zero", "p", "p", "logit", longest_step=4.0)
    zero_event = "a count above zero"
    kernel_gives_zeros = False

    @property
    def name(self) -> str:
        return f"hurdle_{self.kernel.name}"

    @property
    def title(self) -> str:
        return f"Hurdle {self.kernel.title}"

    def statements(self) -> list[tuple[str, str]]:
        return [("P({} > 0)", "= p"), ("{} | {} > 0", f"~ {self.kernel.notation}, truncated at 0")]

    def reaches_count_part(self, y: np.ndarray) -> np.ndarray:
        return y > 0

    def log_factor(self, at: Linear) -> np.ndarray:
        return log_expit(at["zero"]) + Truncated(self.kernel).log_factor(at)

    def log_zero(self, at: Linear) -> np.ndarray:
        return log_expit(-at["zero"])

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        first, second = Truncated(self.kernel).derivatives(y, at)
        crossed, chance = (y > 0).astype(float), expit(at["zero"])
        return Derivatives(
            {a: score * crossed for a, score in first.items()} | {"zero": crossed - chance},
            {key: h * crossed for key, h in second.items()}
            | {("zero", "zero"): -chance * (1 - chance)},
        )
