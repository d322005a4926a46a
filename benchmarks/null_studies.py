"""Simulated studies in which the null hypothesis is true, and how often each test rejects it.

In every study `g` (arms) and `x` (a measurement) have no effect, and the model's own assumptions
hold. The full grid is in error_rates.py, and the tests run a part of it.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

import coursekit as ck
from coursekit.analysis.contrasts import log_ratio
from coursekit.analysis.terms import likelihood_ratio, wald_test
from coursekit.design.build import build_design
from coursekit.design.design import Design
from coursekit.design.request import Request
from coursekit.families.registry import FAMILIES
from coursekit.fitting.estimate import Estimate
from coursekit.inference.choice import default_errors, requested_errors

TRIALS = 10
_STUDIES_A_PLAN = 25  # coding the rows takes longer than fitting them


@dataclass(frozen=True)
class Study:
    arms: tuple[int, ...]  # the number of units (rows or clusters) in each arm
    mean: float  # of a typical row
    noise: str = "poisson"  # a family, or "binary", "amount" or "skewed"
    cluster_size: int = 0  # typical rows a cluster; 0 for independent rows
    size_spread: float = 0.0  # the SD of log cluster size
    cluster_spread: float = 0.0  # the coefficient of variation of the clusters' own rates
    exposure_spread: float = 0.0  # the SD of log exposure
    weight_spread: float = 0.0  # the SD of log survey weight; 0 for no weights
    empty_arms: int = 0  # further arms, in which the rate is zero
    slope: bool = False  # whether the model has x too

    def __str__(self) -> str:
        units = f"clusters of {self.cluster_size}" if self.cluster_size else "rows"
        words = [f"{'+'.join(map(str, self.arms))} {units}", f"{self.noise} mean {self.mean:g}"]
        for name in ("size_spread", "cluster_spread", "exposure_spread", "weight_spread"):
            if value := getattr(self, name):
                words.append(f"{name.replace('_', ' ')} {value:g}")
        if self.empty_arms:
            words.append(f"{self.empty_arms} empty arms")
        if self.slope:
            words.append("with x")
        return ", ".join(words)

    def plan(self, random: np.random.Generator) -> pd.DataFrame:
        """The rows, with their means in `mu` and a stand-in for their counts in `y`."""
        arms = [*self.arms, *[self.arms[0]] * self.empty_arms]
        arm = np.repeat(np.arange(len(arms)), arms)
        sizes = np.ceil(max(self.cluster_size, 1) * random.lognormal(0, self.size_spread, len(arm)))
        unit = np.repeat(np.arange(len(arm)), sizes.astype(int))
        time = random.lognormal(0, self.exposure_spread, len(unit))
        columns = {
            "y": 1 + unit % 7,
            "n": TRIALS,
            "mu": self.mean * time * (arm[unit] < len(self.arms)),
            "g": pd.Categorical.from_codes(arm[unit], [f"arm{i}" for i in range(len(arms))]),
            "x": random.normal(size=len(unit)),
            "unit": unit,
            "time": time,
            "weight": random.lognormal(5, self.weight_spread, len(unit)),
        }
        return pd.DataFrame(columns)

    def outcomes(self, plan: pd.DataFrame, random: np.random.Generator) -> Iterator[np.ndarray]:
        mu, unit = plan.mu.to_numpy(), plan.unit.to_numpy()
        while True:
            rates = np.ones(unit[-1] + 1)
            if self.cluster_spread:
                shape = self.cluster_spread**-2
                rates = random.gamma(shape, 1 / shape, len(rates))
            yield counts(self.noise, mu * rates[unit], random).astype(float)

    @property
    def formula(self) -> str:
        return "y ~ g + x" if self.slope else "y ~ g"

    @property
    def options(self) -> dict[str, object]:
        return {
            "exposure": "time" if self.exposure_spread else None,
            "trials": "n" if self.noise.endswith("binomial") else None,
            "cluster": "unit" if self.cluster_size else None,
            "weights": "weight" if self.weight_spread else None,
            "weight_kind": "survey" if self.weight_spread else None,
        }

    def design(self, data: pd.DataFrame, family: str) -> Design:
        return build_design(self.formula, data, FAMILIES[family], Request(**self.options), False)


def counts(noise: str, mu: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """NB2 has theta 1.5 (0.15 if "skewed"), NB1 has variance 4 mu, and a zero part has 30%.

    The generalised Poisson has variance 0.7 mu. For a binomial, mu is the odds in each trial.
    """
    if noise == "genpoisson":
        return FAMILIES[noise].sample({"count": np.log(mu), "dispersion": np.log(0.7)}, random)
    if noise.endswith("binomial"):
        chance = mu / (1 + mu)
        if noise == "betabinomial":
            chance = random.beta(4 * chance, 4 * (1 - chance))
        return random.binomial(TRIALS, chance)
    if noise == "binary":
        return (random.uniform(size=len(mu)) < mu).astype(int)
    if noise == "amount":
        return random.gamma(mu / 2, 2)
    if noise.startswith(("hurdle", "truncated")):
        kernel = noise.partition("_")[2]
        y = counts(kernel, mu, random)
        while (again := (y == 0) & (mu > 0)).any():
            y[again] = counts(kernel, mu[again], random)
    elif noise in ("negbin", "zinb"):
        y = random.poisson(random.gamma(1.5, mu / 1.5))
    elif noise == "skewed":
        y = random.poisson(random.gamma(0.15, mu / 0.15))
    elif noise == "negbin1":
        y = random.poisson(random.gamma(mu / 3, 3))
    else:
        y = random.poisson(mu)
    if noise.startswith(("zi", "hurdle")):
        y *= random.uniform(size=len(mu)) > 0.3
    return y


# Each yields a test's name and whether it rejects at 5%; None if the package withheld it.
Verdicts = Iterator[tuple[str, bool | None]]


def by_p(p_value: float) -> bool | None:
    return None if np.isnan(p_value) else bool(p_value < 0.05)


def by_limits(low: float, high: float, truth: float) -> bool | None:
    return None if np.isnan(low) and np.isnan(high) else bool(low > truth or high < truth)


def effects(study: Study, model: ck.Model) -> Verdicts:
    """Tests and intervals for the last arm that has events, for x, and for that arm's mean.

    These are the numbers behind `tidy`, `predict`, `contrast` and `anova`, without their tables.
    """
    arm = f"arm{len(study.arms) - 1}"
    asked = []  # a name, the truth, and the combination of the parameters with its estimate
    for name, part in model.design.parts.items():
        columns = dict(zip((r.name for r in part.estimated), part.transform, strict=True))
        if f"g[T.{arm}]" in columns:
            asked.append((f"{name} arm", 0, model.combinations(name, columns[f"g[T.{arm}]"][None])))
        if "x" in columns:
            asked.append((f"{name} slope", 0, model.combinations(name, columns["x"][None])))
        if not model.distribution.changes_zeros:
            level = columns["Intercept"] + columns[f"g[T.{arm}]"]
            asked.append(("mean", np.log(study.mean), model.combinations(name, level[None])))
    if model.distribution.changes_zeros:
        asked.append(("ratio of means", 0, log_ratio(model, {"g": arm}, {"g": "arm0"}, "mean")))
    rows, estimates = (np.concatenate([item[2][i] for item in asked]) for i in (0, 1))
    found = model.infer(rows, estimates, False, "wald", 0.95)
    for (name, truth, _), low, high in zip(
        asked, found["conf_low"], found["conf_high"], strict=True
    ):
        yield name, by_limits(low, high, truth)

    count, by_likelihood = model.design.parts["count"], model.covariance.trusts_likelihood
    if study.empty_arms or (len(study.arms) == 2 and not by_likelihood):
        return
    # With two arms this is also the test that the profile interval inverts.
    others = [i for i, r in enumerate(count.regressors) if not r.name.startswith("g[")]
    if by_likelihood:
        small = model.refit(parts={**model.design.parts, "count": count.only(others)})
        yield "anova", by_p(likelihood_ratio(small, model, model).p_value)
    else:
        yield "anova", by_p(wald_test(model, "count", count.matrix[:, others]).p_value)


def assumptions(study: Study, model: ck.Model) -> Verdicts:
    """Tests for overdispersion and for excess zeros, where the family is the true one."""
    if model.family not in ("negbin", "negbin1"):
        methods = ["pearson"] if study.cluster_size else ["pearson", "likelihood_ratio"]
        if model.family == "poisson" and not study.cluster_size:
            methods += ["deviance", "regression"]
        for method in methods:
            yield method, by_p(ck.overdispersion_test(model, method).p_value)
        yield "note", model.is_overdispersed
    if not model.distribution.changes_zeros and not study.cluster_size:
        yield "excess zeros", by_p(ck.excess_zeros_test(model).p_value)


@dataclass(frozen=True)
class Case:
    study: Study
    family: str
    se: str | None = None
    tests: Callable[[Study, ck.Model], Verdicts] = effects

    def __str__(self) -> str:
        return f"{self.family}{f' {self.se}' if self.se else ''}; {self.study}"

    def verdicts(self, repeats: int) -> dict[str, list[bool | None]]:
        """By test. A study whose fit is refused gives no verdict."""
        random = np.random.default_rng(zlib.crc32(str(self).encode()))
        found = defaultdict(list)
        family = FAMILIES[self.family]
        for _ in range(repeats // _STUDIES_A_PLAN):
            plan = self.study.plan(random)
            planned = self.study.design(plan, self.family)
            for y in islice(self.study.outcomes(plan, random), _STUDIES_A_PLAN):
                if not y.any():
                    continue
                design = replace(planned, y=y)
                se = requested_errors(self.se, design.request) or default_errors(design, family)
                with suppress(ck.InputError, ck.ConvergenceError):
                    for name, rejects in self.tests(
                        self.study, ck.Model(Estimate.of(design, family), se)
                    ):
                        found[name].append(rejects)
        return found

    def rates(self, repeats: int) -> dict[str, tuple[float, float]]:
        """By test, the shares of all studies in which it rejected, and in which it was given."""
        return {
            name: (found.count(True) / repeats, (len(found) - found.count(None)) / repeats)
            for name, found in self.verdicts(repeats).items()
        }
