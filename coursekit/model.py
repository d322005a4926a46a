"""`fit`, and the model that it returns."""

from collections.abc import Mapping

import pandas as pd

from coursekit.analysis import frequencies, prediction, residuals
from coursekit.design.build import build_design
from coursekit.fitting.families import find_family
from coursekit.inference.choice import default_errors, requested_errors
from coursekit.result import Result
from coursekit.tables.cautions import cautions
from coursekit.tables.coefficients import model_table
from coursekit.tables.equation import Equation, equation
from coursekit.tables.table import Table
from coursekit.working import working


class Model(Result):
    """A fitted count regression. It shows as its table of rate ratios."""

    def table(
        self,
        exponentiate: bool = True,
        ci: str = "wald",
        level: float = 0.95,
        labels: Mapping[str, str] | None = None,
    ) -> Table:
        """The table for a reader. `labels` maps variables to the names to print."""
        return model_table(self, exponentiate, ci, level, labels)

    def summary(self) -> Table:
        """The coefficients on the log scale, as statsmodels and R print them."""
        return self.table(exponentiate=False)

    def equation(self, estimates: bool = False) -> Equation:
        """The model in symbols or, with `estimates=True`, with the fitted numbers."""
        return equation(self, estimates)

    @property
    def notes(self) -> list[str]:
        """What to beware of in this fit; also shown under its table."""
        return cautions(self)

    def predict(
        self,
        newdata: pd.DataFrame | None = None,
        kind: str = "count",
        *,
        per: float | None = None,
        k: int | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Expected counts, exposure included, with confidence intervals.

        `per=1000` gives rates per 1,000 units of exposure, and `k=0` gives P(Y = 0).
        `kind="mu"` is the count part's mean, and `kind="zero_part"` the zero part's probability.

        >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
        >>> model.predict(pd.DataFrame({"year": [1946]}), per=1_000_000).round(2)
           estimate  conf_low  conf_high
        0      0.27      0.19       0.38
        """
        return prediction.predict(self, newdata, kind, per, k, level)

    def probabilities(
        self, newdata: pd.DataFrame | None = None, up_to: int | None = None
    ) -> pd.DataFrame:
        """P(Y = 0), P(Y = 1), ... for each row, by default up to the largest count seen."""
        return prediction.probabilities(self, newdata, up_to)

    def frequencies(self, up_to: int | None = None) -> pd.DataFrame:
        """Observed and expected numbers of each count. The last row is `up_to` or more."""
        return frequencies.frequencies(self, up_to)

    def simulate(self, seed: int = 0) -> pd.Series:
        """A simulated count for each observation, drawn from the fitted model."""
        return frequencies.simulate(self, seed)

    def residuals(self, kind: str = "pearson", seed: int = 0) -> pd.Series:
        """Of kind "response", "pearson", "standardized", "deviance" or (seeded) "quantile"."""
        return pd.Series(residuals.residuals(self, kind, seed), self.design.index, name=kind)

    def leverage(self) -> pd.Series:
        """How far each row pulls the fit towards itself, from 0 to 1."""
        return pd.Series(residuals.leverage(self), self.design.index, name="leverage")

    def cooks_distance(self) -> pd.Series:
        """How much the coefficients would change without each row."""
        return pd.Series(residuals.cooks_distance(self), self.design.index, name="cooks_distance")

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


@working("Fitting")
def fit(
    formula: str,
    data: pd.DataFrame,
    family: str = "poisson",
    *,
    exposure: str | None = None,
    zero: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    se: str | None = None,
    cluster: str | None = None,
) -> Model:
    """Fit a count regression by maximum likelihood.

    Args:
        formula: R's notation, such as "attacks ~ ns(year, 4)".
        data: A DataFrame. Rows with a missing value are dropped and reported.
        family: poisson, quasipoisson, negbin, negbin1, zip, zinb, hurdle_poisson,
            hurdle_negbin, truncated_poisson or truncated_negbin.
        exposure: The column of time or population at risk.
        zero: The zero part's formula, such as "~ age". By default a hurdle has the count
            part's terms and the log of the exposure, and a zero-inflated model has "~ 1".
        weights: A column of weights.
        weight_kind: "frequency" if a weight says how many times its row was seen, or "survey"
            if it says how many people its row stands for. A frequency table can do without it.
        se: "model"; "robust" for sandwich errors that are corrected for small samples; or
            "HC0" or "HC1" for the uncorrected ones that textbooks print. By default "model",
            but "robust" for a 0/1 outcome with no exposure, whose ratios are of risks.
        cluster: The column that groups related rows, for cluster-robust errors.

    >>> model = ck.fit("deaths ~ smoker + age", ck.load("doll_hill"), exposure="person_years")
    >>> print(np.exp(model.params["smoker[T.yes]"]).round(4))
    1.4255
    """
    distribution = find_family(family)
    errors = requested_errors(se, cluster, weight_kind)
    # These two need only the mean to be right, and so do not need counts.
    is_poisson_sandwich = distribution.name == "poisson" and errors not in (None, "model")
    design = build_design(
        formula,
        data,
        zero=zero,
        zeros=distribution.zeros,
        allow_fractions=distribution.quasi or is_poisson_sandwich,
        exposure=exposure,
        weights=weights,
        weight_kind=weight_kind,
        cluster=cluster,
    )
    return Model(design, distribution, errors or default_errors(design, distribution))
