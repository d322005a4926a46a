"""A fitted model's numbers: estimates, their covariance, intervals and measures of fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from coursekit.design.coding import Regressor
from coursekit.design.predictor import Predictor
from coursekit.errors import InputError, require_choice
from coursekit.families.family import Family
from coursekit.fitting import deviance
from coursekit.fitting.estimate import Estimate
from coursekit.fitting.gee import EstimatingEquations
from coursekit.fitting.profile import profile_limit
from coursekit.inference.choice import covariance_for
from coursekit.inference.covariance import Uncertainty
from coursekit.inference.dispersion import Dispersion
from coursekit.working import working


class Result:
    """An estimate together with a kind of standard error."""

    def __init__(self, estimate: Estimate, se: str = "model") -> None:
        self.estimate, self.se = estimate, se
        self.design, self.solution = estimate.design, estimate.solution
        self.distribution = estimate.family
        self.spread = Dispersion(estimate)
        self.covariance = covariance_for(se, estimate, self.spread)

    @working("Fitting")
    def refit(
        self,
        family: Family | None = None,
        parts: Mapping[str, Predictor] | None = None,
        se: str | None = None,
    ) -> Self:
        """Another family, other columns or other errors, on the same rows.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> model.refit(se="HC0").se
        'HC0'
        """
        family, design = family or self.distribution, self.design
        parts = parts or design.parts
        parts = {name: parts[name] for name in family.parameters if name in parts}
        codings = {name: coding for name, coding in design.codings.items() if name in parts}
        design = replace(design, parts=parts, codings=codings)
        if se == "model":
            design = replace(design, sampling=replace(design.sampling, correlation=None))
        return type(self)(Estimate.of(design, family), se or self.se)

    @property
    def family(self) -> str:
        """The family's name, as `ck.fit` takes it."""
        return self.distribution.name

    @property
    def formula(self) -> str:
        """The formula, with the zero part after a bar."""
        sides = [self.design.formula.count_text]
        if zero := self.design.codings.get("zero"):
            sides.append(zero.side.text)
        return f"{self.design.response.text} ~ {' | '.join(sides)}"

    @property
    def measure(self) -> str:
        """What the count part's exponentiated coefficients are."""
        if self.distribution.kernel.location.link == "logit":
            return "Odds ratio"
        is_risk = self.design.is_yes_or_no and not self.distribution.changes_zeros
        return "Risk ratio" if is_risk else "Rate ratio"

    @property
    def has_likelihood(self) -> bool:
        """Whether the fit maximised a likelihood, and so has an AIC."""
        design = self.design
        is_by_equations = design.is_survey or design.sampling.correlation is not None
        return self.distribution.has_likelihood and design.has_counts and not is_by_equations

    @property
    def has_distribution(self) -> bool:
        """Whether the model gives each count a probability, and does not only describe a mean."""
        is_for_counts = self.design.has_counts and not self._describes_risks
        return is_for_counts and self.distribution.has_likelihood

    def require_distribution(self, what: str) -> None:
        """Refuse to give `what` unless the model has a distribution, and say why.

        >>> model = ck.fit("deaths ~ 1", ck.load("horse_kicks"), "quasipoisson")
        >>> model.require_distribution("probabilities")
        Traceback (most recent call last):
        coursekit.errors.InputError: ...
        """
        outcome = self.design.response.text
        if not self.design.has_counts:
            raise InputError(
                f"{outcome} has fractions, so the model describes only its mean and has no {what}."
            )
        if self._describes_risks:
            raise InputError(
                f"{outcome} is 0 or 1, so the model describes only its risk and has no {what}. "
                "predict() gives the risk. If these are counts that could have been larger, fit "
                'them with se="model".'
            )
        self.distribution.require_distribution(what)

    @property
    def _describes_risks(self) -> bool:
        return self.design.is_yes_or_no and self.distribution.is_proportional and self.se != "model"

    @cached_property
    def coefficients(self) -> list[tuple[str, Regressor]]:
        """The part and the design column of each regression coefficient."""
        return [(name, r) for name, part in self.design.parts.items() for r in part.estimated]

    @property
    def nobs(self) -> int:
        """The number of rows used, or the sum of their frequency weights."""
        return self.design.nobs

    @property
    def df_resid(self) -> int:
        """The observations less the coefficients; for a survey, the design's df, as in R."""
        return self.covariance.residual_df

    @property
    def parameter_count(self) -> int:
        """The coefficients, any dispersion, and the variances and covariances of random effects."""
        constants = self.distribution.parameters.keys() - self.design.parts.keys()
        variances = sum(grouping.parameter_count for grouping in self.design.groups)
        return len(self.coefficients) + len(constants) + variances

    @property
    def llf(self) -> float:
        """The log-likelihood; NaN if the model has none."""
        return self.solution.point.llf if self.has_likelihood else np.nan

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Among models of the same rows, lower is better."""
        return -2 * self.llf + 2 * self.parameter_count

    @property
    def bic(self) -> float:
        """Like the AIC, with a larger charge for each parameter."""
        return float(-2 * self.llf + np.log(self.nobs) * self.parameter_count)

    @cached_property
    def deviance(self) -> float:
        """Twice the log-likelihood short of a model that fits each row as well as it can."""
        return float(self.design.weights @ deviance.by_row(self.solution))

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the exposure and an intercept."""
        return deviance.of_null_model(self.solution)

    @cached_property
    def dispersion_values(self) -> dict[str, float]:
        """The family's dispersion parameter under each of its names, unless it has predictors."""
        if "dispersion" in self.design.parts:
            return {}
        linear = float(self.solution.at.get("dispersion", -np.inf))
        if self.solution.has_infinite_spread:
            linear = np.inf
        return self.distribution.kernel.dispersion_values(linear)

    @property
    def alpha(self) -> float:
        """The negative binomial's α: 0 on the Poisson boundary, and NaN for other families."""
        return self.dispersion_values.get("alpha", np.nan)

    @property
    def theta(self) -> float:
        """θ of the negative binomial (1 / α) or the beta-binomial. The larger, the less spread."""
        return self.dispersion_values.get("theta", np.nan)

    @property
    def phi(self) -> float:
        """The variance over the mean, for the generalised Poisson and quasi-Poisson."""
        if not self.distribution.has_likelihood:
            return self.scale
        return self.dispersion_values.get("phi", np.nan)

    @property
    def theta_se(self) -> float:
        """The standard error of `theta`."""
        place = self.solution.likelihood.constant_dispersion
        if place is None or not 0 < self.theta < np.inf:
            return np.nan
        return float(self.theta * np.sqrt(self.covariance.matrix[place, place]))

    @property
    def correlation(self) -> float:
        """GEE's estimate of the working correlation; NaN for other fits."""
        equations = self.solution.likelihood
        return equations.correlation.alpha if isinstance(equations, EstimatingEquations) else np.nan

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fitted mean and variance, as arrays."""
        return self.estimate.moments

    @property
    def fittedvalues(self) -> pd.Series:
        """Expected counts, with the exposure and the effects of each row's own groups."""
        return pd.Series(self.moments[0], self.design.index, name="fitted", copy=True)

    @property
    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom."""
        return self.spread.pearson

    @property
    def is_overdispersed(self) -> bool:
        """Whether a Poisson or binomial model leaves clearly more spread than it allows."""
        return self.distribution.has_likelihood and self.spread.is_over

    @property
    def scale(self) -> float:
        """What the family's variance is multiplied by: phi for quasi-Poisson, otherwise 1."""
        return self.covariance.scale

    @property
    def params(self) -> pd.Series:
        """The coefficients, on the log or logit scale."""
        return pd.Series(self._estimates, self._names(), copy=True)

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        return pd.Series(self.coefficient_uncertainty.std_error, self._names(), copy=True)

    @property
    def pvalues(self) -> pd.Series:
        """The two-sided p-values of `params`."""
        return pd.Series(self.coefficient_uncertainty.p_value(self._estimates), self._names())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals for `params`, as statsmodels gives them.

        >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).conf_int().round(2)
                   conf_low  conf_high
        Intercept      -0.5      -0.22
        """
        return self.tidy(level=1 - alpha)[["conf_low", "conf_high"]].set_axis(self._names())

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`; NaN for those that have no standard error.

        >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).cov_params().round(4)  # 1 / 196 deaths
                   Intercept
        Intercept     0.0051
        """
        rows = np.where(self.bse.notna().to_numpy()[:, None], self._rows, np.nan)
        return pd.DataFrame(rows @ self.covariance.matrix @ rows.T, self._names(), self._names())

    def tidy(
        self, exponentiate: bool = False, ci: str = "wald", level: float = 0.95
    ) -> pd.DataFrame:
        """One row per regression coefficient. `std_error` stays on the log scale.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> model.tidy(exponentiate=True).loc[[1], ["term", "estimate", "conf_low"]].round(2)
                    term  estimate  conf_low
        1  smoker[T.yes]      1.72      1.39
        """
        names = {
            "part": [part for part, _ in self.coefficients],
            "term": [regressor.name for _, regressor in self.coefficients],
        }
        known = self.coefficient_uncertainty
        numbers = self.infer(self._rows, self._estimates, exponentiate, ci, level, known)
        return pd.DataFrame(names | numbers)

    def combinations(self, part: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows on a part's basis as rows on all parameters, and their estimates.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> rows, estimates = model.combinations("count", model.design.parts["count"].transform)
        >>> np.allclose(estimates, model.params)
        True
        """
        solution, rows = self.solution, self.distribution.parameters[part].sign * rows
        full = np.zeros((len(rows), solution.likelihood.size))
        full[:, solution.likelihood.blocks[part]] = rows
        estimates = full @ solution.point.parameters + solution.limits(part, rows)
        if part == "count":
            limits = solution.logarithmic_limits(rows)
            estimates = np.where(limits, limits, estimates)
        return full, estimates

    @working("Finding standard errors")
    def uncertainty(self, rows: np.ndarray, estimates: np.ndarray) -> Uncertainty:
        """Of combinations of the parameters; NaN for those with no finite estimate.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> rows, estimates = model.combinations("count", model.design.parts["count"].transform)
        >>> np.allclose(model.uncertainty(rows, estimates).std_error, model.bse)
        True
        """
        is_known = np.isfinite(estimates) & np.isfinite(rows).all(axis=1)
        if is_known.all():
            return self.covariance.uncertainty(rows)
        fields = np.full((len(Uncertainty._fields), len(rows)), np.nan)
        for field, found in zip(fields, self.covariance.uncertainty(rows[is_known]), strict=True):
            field[is_known] = found
        return Uncertainty(*fields)

    @cached_property
    def coefficient_uncertainty(self) -> Uncertainty:
        """The errors and reference distributions of `params`."""
        return self.uncertainty(self._rows, self._estimates)

    @working("Finding intervals")
    def infer(
        self,
        rows: np.ndarray,
        estimates: np.ndarray,
        exponentiate: bool,
        ci: str,
        level: float,
        uncertainty: Uncertainty | None = None,
    ) -> dict[str, np.ndarray]:
        """Tests and intervals for combinations of the parameters.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> rows, estimates = model.combinations("count", model.design.parts["count"].transform)
        >>> model.infer(rows, estimates, True, "wald", 0.95)["conf_low"].round(2).tolist()
        [0.0, 1.39]
        """
        require_choice("interval method", ci, ["wald", "profile"])
        uncertainty = uncertainty or self.uncertainty(rows, estimates)
        std_error, p_value = uncertainty.std_error, uncertainty.p_value(estimates)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = estimates / std_error
        margin = uncertainty.margin(level)
        low, high = estimates - margin, estimates + margin
        if ci == "profile":
            low, high = (self._profile(rows, estimates, side, level) for side in (-1, 1))
        if exponentiate:
            with np.errstate(over="ignore"):
                estimates, low, high = np.exp([estimates, low, high])
        return {
            "estimate": estimates,
            "std_error": std_error,
            "statistic": statistic,
            "p_value": p_value,
            "conf_low": low,
            "conf_high": high,
        }

    @cached_property
    def _coefficient_combinations(self) -> tuple[np.ndarray, np.ndarray]:
        parts = [self.combinations(name, p.transform) for name, p in self.design.parts.items()]
        estimates = np.concatenate([estimates for _, estimates in parts])
        estimates[self.is_arbitrary] = np.nan
        return np.vstack([rows for rows, _ in parts]), estimates

    @property
    def is_arbitrary(self) -> np.ndarray:
        """For each coefficient, whether the design cannot tell it apart from others."""
        return np.concatenate([part.is_arbitrary for part in self.design.parts.values()])

    @property
    def _rows(self) -> np.ndarray:
        return self._coefficient_combinations[0]

    @property
    def _estimates(self) -> np.ndarray:
        return self._coefficient_combinations[1]

    def _names(self) -> list[str]:
        taken = {regressor.name for part, regressor in self.coefficients if part == "count"}
        prefixes = {"count": ""}
        for name in self.design.parts.keys() - {"count"}:
            # A predictor of the count part may itself be called zero_x.
            clashes = any(f"{name}_{r.name}" in taken for r in self.design.parts[name].estimated)
            prefixes[name] = f"{name}_part:" if clashes else f"{name}_"
        return [prefixes[part] + regressor.name for part, regressor in self.coefficients]

    def _profile(
        self, rows: np.ndarray, estimates: np.ndarray, side: int, level: float
    ) -> np.ndarray:
        if not self.covariance.trusts_likelihood:
            raise InputError(
                f"A profile interval trusts the likelihood, which {self.covariance.description} "
                'set aside. Use ci="wald".'
            )

        def limit(row: np.ndarray, estimate: float) -> float:
            if np.isnan(estimate) or estimate == side * np.inf or not row.any():
                return estimate
            is_finite = bool(np.isfinite(estimate))
            cutoff = self.covariance.profile_cutoff(level, row, is_finite)
            if np.isnan(cutoff):
                return np.nan
            return profile_limit(self.solution, row, side, cutoff, is_finite)

        return np.array([limit(*pair) for pair in zip(rows, estimates, strict=True)])
