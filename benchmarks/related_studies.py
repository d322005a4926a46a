"""Null studies for random effects, GEE, stratified surveys, series and margins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from null_studies import Study, Verdicts, by_limits, by_p, counts

import coursekit as ck
from coursekit.analysis import margins
from coursekit.analysis.averages import Population
from coursekit.analysis.terms import nested_test
from coursekit.fitting.estimate import Estimate


@dataclass(frozen=True)
class GroupStudy(Study):
    """Each cluster has a normal effect on the link scale, and the model has random effects."""

    sd: float = 0.0
    slope_sd: float = 0.0  # of each cluster's own slope in x
    crossed: int = 0  # the number of groups in a second set, crossed with the clusters
    nested: int = 0  # the number of groups inside each cluster

    def __str__(self) -> str:
        extras = {
            "SD": self.sd,
            "slope SD": self.slope_sd,
            "crossed": self.crossed,
            "nested": self.nested,
        }
        return ", ".join(
            [super().__str__(), *(f"{n} {v:g}" for n, v in extras.items() if v or n == "SD")]
        )

    def plan(self, random: np.random.Generator) -> pd.DataFrame:
        plan = super().plan(random)
        other = random.integers(max(self.crossed, self.nested, 1), size=len(plan))
        return plan.assign(other=other + self.nested * plan.unit)

    def outcomes(self, plan: pd.DataFrame, random: np.random.Generator) -> Iterator[np.ndarray]:
        mu, unit, other, x = (plan[name].to_numpy() for name in ("mu", "unit", "other", "x"))
        while True:
            intercepts, slopes = random.normal(0, [[self.sd], [self.slope_sd]], (2, unit[-1] + 1))
            effects = intercepts[unit] + slopes[unit] * x
            if self.crossed or self.nested:
                effects += random.normal(0, 0.3, other.max() + 1)[other]
            yield counts(self.noise, mu * np.exp(effects), random).astype(float)

    @property
    def formula(self) -> str:
        groups = "(1 + x | unit)" if self.slope_sd else "(1 | unit)"
        return f"{super().formula} + {groups}" + (
            " + (1 | other)" if self.crossed or self.nested else ""
        )

    @property
    def options(self) -> dict[str, object]:
        return super().options | {"cluster": None}


@dataclass(frozen=True)
class GEEStudy(Study):
    correlation: str = "exchangeable"

    def __str__(self) -> str:
        return f"{super().__str__()}, {self.correlation}"

    @property
    def options(self) -> dict[str, object]:
        return super().options | {"correlation": self.correlation}


@dataclass(frozen=True)
class StratifiedStudy(Study):
    """Units fall into strata of `per_stratum`: within the arms or, if `across`, across them."""

    per_stratum: int = 2
    across: bool = False

    def __str__(self) -> str:
        where = "across" if self.across else "within"
        return f"{super().__str__()}, strata of {self.per_stratum} {where} arms"

    def plan(self, random: np.random.Generator) -> pd.DataFrame:
        plan, units = super().plan(random), sum(self.arms)
        order = random.permutation(units) if self.across else np.arange(units)
        return plan.assign(stratum=order[plan.unit] // self.per_stratum)

    @property
    def options(self) -> dict[str, object]:
        return super().options | {"strata": "stratum"}


@dataclass(frozen=True)
class SeriesStudy(Study):
    """The arms follow each other in time, x is the time, and the rate wanders with SD 0.3."""

    autocorrelation: float = 0.0
    lags: int | None = None

    def __str__(self) -> str:
        return f"{super().__str__()}, autocorrelation {self.autocorrelation:g}, lags {self.lags}"

    def plan(self, random: np.random.Generator) -> pd.DataFrame:
        plan = super().plan(random)
        return plan.assign(x=plan.unit / len(plan) - 0.5)

    def outcomes(self, plan: pd.DataFrame, random: np.random.Generator) -> Iterator[np.ndarray]:
        lags = np.abs(np.subtract.outer(plan.unit.to_numpy(), plan.unit.to_numpy()))
        root = 0.3 * np.linalg.cholesky(self.autocorrelation**lags)
        while True:
            rates = np.exp(root @ random.normal(size=len(plan)) - 0.3**2 / 2)
            yield counts(self.noise, plan.mu.to_numpy() * rates, random).astype(float)

    @property
    def options(self) -> dict[str, object]:
        return super().options | {"time": "unit", "lags": self.lags}


def variance(study: Study, model: ck.Model) -> Verdicts:
    """The test of a random intercept, and the check of the spread that is left within groups."""
    if not study.sd:
        without = Estimate.of(replace(model.design, groups=()), model.distribution)
        yield "variance", by_p(nested_test(ck.Model(without), model).test.p_value)
    if model.family == "poisson":
        yield "note", model.is_overdispersed
        yield "likelihood_ratio", by_p(ck.overdispersion_test(model).p_value)


def averages(study: Study, model: ck.Model) -> Verdicts:
    """The differences between the arms' averages, all pairs of them at once, and x's slope."""

    def question(variable: str) -> margins.Question:
        return margins.Question(model, variable, (), Population.fitted(model), None, 0.95)

    found = margins.margins(question("g"), None, "difference", pairs=True).numbers
    yield "difference", by_p(found.p_value.min())
    if study.slope:
        slope = margins.slopes(question("x")).numbers.iloc[0]
        yield "slope", by_limits(slope.conf_low, slope.conf_high, 0)
