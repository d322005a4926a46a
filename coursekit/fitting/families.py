"""The ten families: a count distribution, and one of four ways to treat its zeros.

In each, P(y) for y > 0 is the kernel's probability times a factor that does not depend on y.
That factor and P(0) give the likelihood, mean, variance and tails of all ten.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from coursekit.errors import InputError, listing, unknown
from coursekit.fitting.kernels import Derivatives, Kernel, NegativeBinomial, Poisson

# Linear predictors by name: "count" is log mu, "zero" a logit, "alpha" log alpha.
Linear = Mapping[str, Any]


@dataclass(frozen=True)
class Family:
    """A family that leaves the kernel's zeros as they are."""

    name: str
    title: str
    kernel: Kernel
    quasi: bool = False
    zeros = "plain"
    zero_event = ""  # what the zero part gives the probability of, if there is one
    is_proportional = True  # whether twice the exposure means twice the expected count

    def kernel_at(self, at: Linear) -> tuple[np.ndarray, Any]:
        """The kernel's mu and alpha. The clip keeps a diverging predictor finite."""
        return np.exp(np.clip(at["count"], -150, 150)), np.exp(at.get("alpha", -np.inf))

    def log_factor(self, at: Linear) -> Any:
        return 0.0

    def log_zero(self, at: Linear) -> np.ndarray:
        return self.kernel.log_zero(*self.kernel_at(at))

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        return self.kernel.derivatives(y, *self.kernel_at(at))

    def log_pmf(self, y: Any, at: Linear) -> np.ndarray:
        kernel = self.kernel.log_pmf(y, *self.kernel_at(at))
        if self.zeros == "plain":
            return kernel
        return np.where(y == 0, self.log_zero(at), kernel + self.log_factor(at))

    def mean(self, at: Linear) -> np.ndarray:
        return np.exp(self.log_factor(at)) * self.kernel_at(at)[0]

    def variance(self, at: Linear) -> np.ndarray:
        (mu, alpha), factor = self.kernel_at(at), np.exp(self.log_factor(at))
        return np.maximum(factor * (self.kernel.variance(mu, alpha) + (1 - factor) * mu**2), 0)

    def tails(self, y: Any, at: Linear) -> tuple[np.ndarray, np.ndarray]:
        """P(Y <= y) and P(Y > y), each accurate where it is small."""
        kernel = self.kernel.distribution(*self.kernel_at(at))
        factor = np.exp(self.log_factor(at))
        below = np.exp(self.log_zero(at)) + factor * (kernel.cdf(y) - kernel.cdf(0))
        return np.where(y < 0, 0.0, below), self.above(y, at)

    def above(self, y: Any, at: Linear) -> np.ndarray:
        kernel = self.kernel.distribution(*self.kernel_at(at))
        return np.where(y < 0, 1.0, np.exp(self.log_factor(at)) * kernel.sf(y))

    def require_distribution(self, what: str) -> None:
        if self.quasi:
            raise InputError(
                f"Quasi-Poisson has no {what}: it models a mean and a variance, not a "
                'distribution. Use family="negbin1", whose variance has the same form.'
            )

    def relative(self, kernel: Kernel | None = None, zeros: str | None = None) -> "Family":
        """The family that differs from this one only as given."""
        wanted = (kernel or self.kernel, zeros or self.zeros)
        return next(f for f in [*FAMILIES.values(), _ZINB1] if (f.kernel, f.zeros) == wanted)


class Inflated(Family):
    zeros = "inflated"
    zero_event = "a structural zero"

    def log_factor(self, at: Linear) -> np.ndarray:
        return _log_expit(-at["zero"])

    def log_zero(self, at: Linear) -> np.ndarray:
        zero, kernel = at["zero"], super().log_zero(at)
        return np.maximum(zero, kernel) - _log_expit(np.abs(zero - kernel)) + self.log_factor(at)

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        first, second = super().derivatives(y, at)
        # The chance that a row is a structural zero, before and after seeing its count.
        prior = expit(at["zero"])
        log_odds = np.where(y == 0, at["zero"] - super().log_zero(at), -np.inf)
        structural, at_risk = expit(log_odds), expit(-log_odds)
        doubt = structural * at_risk
        second = {(a, b): at_risk * h + doubt * first[a] * first[b] for (a, b), h in second.items()}
        second |= {(a, "zero"): -doubt * score for a, score in first.items()}
        second["zero", "zero"] = doubt - prior * (1 - prior)
        first = {a: at_risk * score for a, score in first.items()}
        return Derivatives(first | {"zero": structural - prior}, second)


class Truncated(Family):
    zeros = "truncated"
    is_proportional = False

    def log_factor(self, at: Linear) -> np.ndarray:
        return -np.log(-np.expm1(Family.log_zero(self, at)))

    def log_zero(self, at: Linear) -> np.ndarray:
        return np.full(np.shape(at["count"]), -np.inf)

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        mu, alpha = self.kernel_at(at)
        first, second = self.kernel.derivatives(y, mu, alpha)
        first_0, second_0 = self.kernel.derivatives(0, mu, alpha)
        log_zero = self.kernel.log_zero(mu, alpha)
        odds = np.exp(log_zero) / -np.expm1(log_zero)
        return Derivatives(
            {a: score + odds * first_0[a] for a, score in first.items()},
            {
                (a, b): h + odds * (second_0[a, b] + (1 + odds) * first_0[a] * first_0[b])
                for (a, b), h in second.items()
            },
        )


class Hurdle(Truncated):
    zeros = "hurdle"
    zero_event = "a count above zero"

    def log_factor(self, at: Linear) -> np.ndarray:
        return _log_expit(at["zero"]) + super().log_factor(at)

    def log_zero(self, at: Linear) -> np.ndarray:
        return _log_expit(-at["zero"])

    def derivatives(self, y: np.ndarray, at: Linear) -> Derivatives:
        first, second = super().derivatives(y, at)
        crossed, chance = y > 0, expit(at["zero"])
        return Derivatives(
            {a: score * crossed for a, score in first.items()} | {"zero": crossed - chance},
            {pair: h * crossed for pair, h in second.items()}
            | {("zero", "zero"): -chance * (1 - chance)},
        )


def _log_expit(x: Any) -> np.ndarray:
    """SciPy's log_expit, several times faster."""
    return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))


POISSON, NB1, NB2 = Poisson(), NegativeBinomial(1), NegativeBinomial(2)
FAMILIES = {
    family.name: family
    for family in (
        Family("poisson", "Poisson", POISSON),
        Family("quasipoisson", "Quasi-Poisson", POISSON, quasi=True),
        Family("negbin", "Negative binomial", NB2),
        Family("negbin1", "Negative binomial (NB1)", NB1),
        Inflated("zip", "Zero-inflated Poisson", POISSON),
        Inflated("zinb", "Zero-inflated negative binomial", NB2),
        Hurdle("hurdle_poisson", "Hurdle Poisson", POISSON),
        Hurdle("hurdle_negbin", "Hurdle negative binomial", NB2),
        Truncated("truncated_poisson", "Zero-truncated Poisson", POISSON),
        Truncated("truncated_negbin", "Zero-truncated negative binomial", NB2),
    )
}
# Only the test of an NB1 model for excess zeros fits this one.
_ZINB1 = Inflated("zinb1", "Zero-inflated NB1", NB1)
# What other programs and books call them. The nearest spelling is often a different model.
_OTHER_NAMES = {
    "negbin": "nb nb2 nbinom nbinom2 nbreg negbin2 negbinom negbinomial negativebinomial",
    "negbin1": "nb1 nbinom1",
    "quasipoisson": "quasi qp quasipoisson",
    "zip": "zipoisson zeroinflatedpoisson zeroinflated",
    "zinb": "zinegbin zinb2 zeroinflatednegbin zeroinflatednegativebinomial",
    "hurdle_poisson": "hurdle hp zap hurdlepoisson",
    "hurdle_negbin": "hnb zanb hurdlenb hurdlenegbin hurdlenegbinomial hurdlenegativebinomial",
    "truncated_poisson": "ztp tpoisson ztpoisson pospoisson truncatedpoisson zerotruncatedpoisson",
    "truncated_negbin": "ztnb tnb tnbreg ztnegbin posnegbinomial truncatednb truncatednbinom2 "
    "truncatednegbin zerotruncatednegbin zerotruncatednegativebinomial",
}


def find_family(name: str) -> Family:
    if isinstance(name, str) and name.lower() in FAMILIES:
        return FAMILIES[name.lower()]
    letters = "".join(filter(str.isalnum, str(name).lower()))
    for meant, others in _OTHER_NAMES.items():
        if letters in others.split():
            raise InputError(f"There is no family {name!r}. Did you mean {meant!r}?")
    if letters in ("binomial", "logit", "logistic", "gaussian", "normal", "gamma"):
        raise InputError(
            f"There is no family {name!r}. Choose from {listing(map(repr, FAMILIES))}."
        )
    raise unknown("family", name, FAMILIES)
