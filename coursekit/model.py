"""`fit`, and the model that it returns."""

from collections.abc import Mapping

import pandas as pd

from coursekit.analysis import frequencies, prediction, residuals
from coursekit.design.build import build_design
from coursekit.engine.families import find_family
from coursekit.errors import InputError, require_choice
from coursekit.render import Table
from coursekit.result import Result
from coursekit.tables.cautions import cautions
from coursekit.tables.coefficients import model_table
from coursekit.tables.equation import Equation, equation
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
        return pd.Series(residuals.leverage(self), self.design.index, name="leverage")

    def cooks_distance(self) -> pd.Series:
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
    se: str = "model",
    cluster: str | None = None,
) -> Model:
    """Fit a count regression by maximum likelihood.

    Args:
        formula: R's notation, such as "attacks ~ ns(year, 4)".
        data: A DataFrame. Rows with a missing value are dropped and reported.
        family: poisson, quasipoisson, negbin, negbin1, zip, zinb, hurdle_poisson,
            hurdle_negbin, truncated_poisson or truncated_negbin.
        exposure: The column of time or population at risk.
        zero: The zero part's formula, such as "~ age"; by default "~ 1".
        weights: A column that says how many times each row occurs.
        se: "model", or "robust" for sandwich errors.
        cluster: The column that groups related rows, for cluster-robust errors.

    >>> model = ck.fit("deaths ~ smoker + age", ck.load("doll_hill"), exposure="person_years")
    >>> print(np.exp(model.params["smoker[T.yes]"]).round(4))
    1.4255
    """
    distribution = find_family(family)
    require_choice("kind of standard error", se, ["model", "robust", "cluster"])
    if se == "cluster" and cluster is None:
        raise InputError('se="cluster" needs the column of groups: add cluster="its name".')
    design = build_design(
        formula,
        data,
        zero=zero,
        has_zero_part=bool(distribution.zero_event),
        exposure=exposure,
        weights=weights,
        cluster=cluster,
    )
    return Model(design, distribution, se if cluster is None else "cluster")
