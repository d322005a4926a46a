"""A fitted model's numbers: estimates, their covariance, intervals and measures of fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from coursekit.design.build import Design
from coursekit.design.coding import Regressor
from coursekit.design.predictor import Predictor
from coursekit.errors import InputError, require_choice
from coursekit.fitting import deviance
from coursekit.fitting.families import NB2, Family
from coursekit.fitting.likelihood import Likelihood
from coursekit.fitting.profile import profile_limit
from coursekit.fitting.search import maximise
from coursekit.inference.choice import covariance_type
from coursekit.inference.covariance import Uncertainty
from coursekit.inference.dispersion import Dispersion
from coursekit.inference.estimate import Estimate
from coursekit.rows import row_name
from coursekit.working import working


class Result:
    """The maximum likelihood fit of a family to a design."""

    def __init__(self, design: Design, family: Family, se: str = "model") -> None:
        if family.zeros == "truncated" and not design.y.all():
            raise InputError(
                f"{design.response.text} is 0 in {row_name(design.index, int(design.y.argmin()))}, "
                f"but {family.name} is for counts that cannot be zero. To model the zeros too, "
                f'use the hurdle family "{family.name.replace("truncated", "hurdle")}".'
            )
        self.distribution, self.se = family, se
        self.solution = maximise(Likelihood(family, design.y, design.weights, design.parts))
        # The search may have put the same columns on a better basis.
        self.design = replace(design, parts=self.solution.likelihood.parts)
        self.estimate = Estimate(self.design, family, self.solution)
        self.spread = Dispersion(self.estimate)
        self.covariance = covariance_type(se, family)(self.estimate, self.spread)
        if self.spread.df <= 0 and (family.quasi or se != "model"):
            raise InputError(
                "The model has a coefficient for every row that has a count, so no residuals are "
                "left from which to estimate the spread. Use fewer terms."
            )

    @working("Fitting")
    def refit(
        self,
        family: Family | None = None,
        parts: Mapping[str, Predictor] | None = None,
        se: str | None = None,
    ) -> Self:
        """Another family, other columns or other errors, on the same rows."""
        design = replace(self.design, parts=parts or self.design.parts)
        return type(self)(design, family or self.distribution, se or self.se)

    @property
    def family(self) -> str:
        return self.distribution.name

    @property
    def formula(self) -> str:
        sides = " | ".join(coding.side.text for coding in self.design.codings.values())
        return f"{self.design.response.text} ~ {sides}"

    @property
    def measure(self) -> str:
        """What the count part's exponentiated coefficients are."""
        is_risk = self.design.is_yes_or_no and self.distribution.zeros == "plain"
        return "Risk ratio" if is_risk else "Rate ratio"

    @property
    def has_likelihood(self) -> bool:
        return not self.distribution.quasi and self.design.has_counts and not self.design.is_survey

    @property
    def has_distribution(self) -> bool:
        return self.design.has_counts and not (self.distribution.quasi or self._describes_risks)

    def require_distribution(self, what: str) -> None:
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
        return self.design.nobs

    @property
    def df_resid(self) -> int:
        return self.nobs - len(self.coefficients)

    @property
    def parameter_count(self) -> int:
        return len(self.coefficients) + self.distribution.kernel.has_alpha

    @property
    def llf(self) -> float:
        return self.solution.point.llf if self.has_likelihood else np.nan

    @property
    def aic(self) -> float:
        return -2 * self.llf + 2 * self.parameter_count

    @property
    def bic(self) -> float:
        return float(-2 * self.llf + np.log(self.nobs) * self.parameter_count)

    @cached_property
    def deviance(self) -> float:
        return float(self.design.weights @ deviance.by_row(self.solution))

    @cached_property
    def null_deviance(self) -> float:
        return deviance.of_null_model(self.solution)

    @property
    def alpha(self) -> float:
        """The negative binomial's alpha: 0 on the Poisson boundary, NaN for other families."""
        if not self.distribution.kernel.has_alpha:
            return np.nan
        if self.solution.logarithmic:
            return np.inf
        return float(np.exp(self.solution.at.get("alpha", -np.inf)))

    @property
    def theta(self) -> float:
        """1 / alpha for NB2. NB1 has no single theta: its size is mu / alpha."""
        if self.distribution.kernel != NB2:
            return np.nan
        return 1 / self.alpha if self.alpha else np.inf

    @property
    def theta_se(self) -> float:
        if not 0 < self.theta < np.inf:
            return np.nan
        return float(self.theta * np.sqrt(self.covariance.matrix[-1, -1]))

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.estimate.moments

    @property
    def fittedvalues(self) -> pd.Series:
        """Expected counts, exposure included."""
        return pd.Series(self.moments[0], self.design.index, name="fitted", copy=True)

    @property
    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom."""
        return self.spread.pearson

    @property
    def is_overdispersed(self) -> bool:
        """Whether a model with Poisson variance leaves clearly more spread than it allows."""
        return not self.distribution.quasi and self.spread.is_over

    @property
    def scale(self) -> float:
        """What the family's variance is multiplied by: phi for quasi-Poisson, otherwise 1."""
        return self.covariance.scale

    @property
    def params(self) -> pd.Series:
        return pd.Series(self._estimates, self._names(), copy=True)

    @property
    def bse(self) -> pd.Series:
        return pd.Series(self.coefficient_uncertainty.std_error, self._names(), copy=True)

    @property
    def pvalues(self) -> pd.Series:
        return pd.Series(self.coefficient_uncertainty.p_value(self._estimates), self._names())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals for `params`, as statsmodels gives them."""
        return self.tidy(level=1 - alpha)[["conf_low", "conf_high"]].set_axis(self._names())

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`; NaN for those that have no standard error."""
        rows = np.where(self.bse.notna().to_numpy()[:, None], self._rows, np.nan)
        return pd.DataFrame(rows @ self.covariance.matrix @ rows.T, self._names(), self._names())

    def tidy(
        self, exponentiate: bool = False, ci: str = "wald", level: float = 0.95
    ) -> pd.DataFrame:
        """One row per regression coefficient. `std_error` stays on the log scale."""
        names = {
            "part": [part for part, _ in self.coefficients],
            "term": [regressor.name for _, regressor in self.coefficients],
        }
        known = self.coefficient_uncertainty
        numbers = self.infer(self._rows, self._estimates, exponentiate, ci, level, known)
        return pd.DataFrame(names | numbers)

    def combinations(self, part: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows on a part's basis as rows on all parameters, and their estimates."""
        solution = self.solution
        full = np.zeros((len(rows), solution.likelihood.size))
        full[:, solution.likelihood.blocks[part]] = rows
        estimates = full @ solution.point.parameters + solution.limits(part, rows)
        if solution.logarithmic and part == "count":
            constant = rows @ self.design.parts[part].coordinates(np.ones(len(self.design.y)))
            moves = np.abs(constant) > 1e-7 * np.linalg.norm(rows, axis=1)
            estimates[moves] = -np.sign(constant[moves]) * np.inf
        return full, estimates

    @working("Finding standard errors")
    def uncertainty(self, rows: np.ndarray, estimates: np.ndarray) -> Uncertainty:
        """Of combinations of the parameters; NaN for those with no finite estimate."""
        is_known = np.isfinite(estimates) & np.isfinite(rows).all(axis=1)
        if is_known.all():
            return self.covariance.uncertainty(rows)
        spread_out = np.full((len(Uncertainty._fields), len(rows)), np.nan)
        for values, found in zip(
            spread_out, self.covariance.uncertainty(rows[is_known]), strict=True
        ):
            values[is_known] = found
        return Uncertainty(*spread_out)

    @cached_property
    def coefficient_uncertainty(self) -> Uncertainty:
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
        """Tests and intervals for combinations of the parameters."""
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
        zero = [regressor.name for part, regressor in self.coefficients if part == "zero"]
        # A predictor of the count part may itself be called zero_x.
        prefix = "zero_part:" if any(f"zero_{name}" in taken for name in zero) else "zero_"
        return [(prefix if part == "zero" else "") + r.name for part, r in self.coefficients]

    def _profile(self, rows: np.ndarray, estimates: np.ndarray, side: int, level: float) -> Any:
        if not self.covariance.trusts_likelihood:
            raise InputError(
                f"A profile interval trusts the likelihood, which {self.covariance.description} "
                'set aside. Use ci="wald".'
            )

        def limit(row: np.ndarray, estimate: float) -> float:
            if np.isnan(estimate) or estimate == side * np.inf or not row.any():
                return estimate
            is_finite = bool(np.isfinite(estimate))
            cutoff = self.covariance.profile_cutoff(level, is_finite)
            return profile_limit(self.solution, row, side, cutoff, is_finite)

        return np.array([limit(*pair) for pair in zip(rows, estimates, strict=True)])
