"""`fit`, and the model that it returns."""

import pandas as pd

from coursekit.analysis import frequencies, groups, new_counts, prediction, residuals
from coursekit.design.build import build_design
from coursekit.design.request import Request
from coursekit.errors import InputError, require_choice
from coursekit.families.registry import find_family
from coursekit.fitting.estimate import Estimate
from coursekit.inference.choice import default_errors, requested_errors, require_suited_to_groups
from coursekit.result import Result
from coursekit.tables.cautions import cautions
from coursekit.tables.coefficients import model_table
from coursekit.tables.equation import Equation, equation
from coursekit.tables.labels import Labels
from coursekit.tables.scores import score_table
from coursekit.tables.table import Table
from coursekit.working import working


class Model(Result):
    """A fitted count regression, from `ck.fit`. It shows as its table of rate ratios.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), "negbin", exposure="population")
    >>> model.nobs, round(model.aic, 1), round(model.theta, 2)
    (54, 270.1, 5.43)
    """

    def table(
        self,
        exponentiate: bool = True,
        ci: str = "wald",
        level: float = 0.95,
        labels: Labels | None = None,
        digits: int | None = None,
    ) -> Table:
        """The table for a reader.

        Args:
            exponentiate: Shows ratios. False shows the coefficients, on the log or logit scale.
            ci: "wald" or "profile" intervals.
            level: The confidence level.
            labels: For a predictor, the outcome, the exposure or the groups: its label, a
                dictionary of words for its levels, or both as a pair.
            digits: The number of decimals in the estimates and their intervals. By default,
                enough to show each interval's width.

        >>> model = ck.fit("deaths ~ smoker", ck.load("doll_hill"), exposure="person_years")
        >>> table = model.table(labels={"smoker": ("Smoking", {"yes": "smokes"})}, digits=1)
        >>> table.rows[1][0], [cell.strip() for cell in table.rows[3]]
        ('Smoking', ['smokes', '1.7', '1.4 to 2.1', '<0.001'])
        """
        return model_table(self, exponentiate, ci, level, labels, digits)

    def summary(self) -> Table:
        """The coefficients on the log scale, as statsmodels and R print them.

        >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).summary().estimate.round(3).tolist()
        [-0.357]
        """
        return self.table(exponentiate=False)

    def equation(self, estimates: bool = False) -> Equation:
        """The model in symbols or, with `estimates=True`, with the fitted numbers.

        >>> ck.fit("attacks ~ year", ck.load("sharks"), exposure="population").equation()
        attacks ~ Poisson(μ)
          log μ = log(population) + β0 + β1 year
        """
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
        level: float | None = 0.95,
        interval: str = "confidence",
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Expected counts, exposure included, with confidence intervals.

        Args:
            newdata: The rows to predict for. By default, the fitted ones.
            kind: "mu" is the count part's mean, "zero_part" the zero part's probability, and
                "dispersion" the family's θ, α or φ.
            per: Gives rates per this many units of exposure, or events per this many trials.
            k: Gives P(Y = k).
            level: The confidence level. None leaves the intervals out, which is quicker.
            interval: "confidence" is for the expected count, and "prediction" for a new count.
            groups: With random effects: "own" for the group that each row names, "typical" for a
                group whose effects are zero, or "average" over groups. By default "own", or
                "average" if the rows name no group. The table's corner says which.

        >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
        >>> model.predict(pd.DataFrame({"year": [1946]}), per=1_000_000).round(2)
           estimate  conf_low  conf_high
        0      0.27      0.19       0.38
        """
        require_choice("kind of interval", interval, ["confidence", "prediction"])
        if interval == "confidence":
            return prediction.predict(self, newdata, kind, per, k, level, groups)
        if kind != "count" or per is not None or k is not None:
            raise InputError(
                'interval="prediction" is for a new count. Leave out kind=, per= and k=, and give '
                "the new rows their exposure."
            )
        return new_counts.prediction_interval(self, newdata, level, groups)

    def probabilities(
        self,
        newdata: pd.DataFrame | None = None,
        up_to: int | None = None,
        *,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """P(Y = 0), P(Y = 1), ... for each row, by default up to the largest count seen.

        >>> model = ck.fit("deaths ~ 1", ck.load("horse_kicks"))
        >>> model.probabilities(up_to=2).iloc[0].round(2).tolist()
        [0.5, 0.35, 0.12]
        """
        return prediction.probabilities(self, newdata, up_to, groups)

    def frequencies(self, up_to: int | None = None) -> pd.DataFrame:
        """Observed and expected numbers of each count. The last row is `up_to` or more.

        >>> ck.fit("deaths ~ 1", ck.load("horse_kicks")).frequencies(up_to=2).observed.tolist()
        [144, 91, 45]
        """
        return frequencies.frequencies(self, up_to)

    def simulate(
        self, seed: int = 0, *, newdata: pd.DataFrame | None = None, groups: str | None = None
    ) -> pd.Series:
        """A simulated count for each observation, or each row of `newdata`, from the fitted model.

        With random effects, each group gets a "new" effect, unless `groups` is "own" or "typical".

        >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
        >>> len(model.simulate(seed=1))
        54
        """
        return new_counts.simulate(self, seed, newdata, groups)

    def score(self, newdata: pd.DataFrame, *, groups: str | None = None) -> Table:
        """How well the model predicts rows that it was not fitted to. Lower is better.

        `deviance` and `mean_deviance` judge the predicted means, by the Poisson's deviance (or the
        binomial's), whatever the family. `log_score` judges the whole distribution: it is the
        average of minus the log of the probability given to each count.

        >>> sharks = ck.load("sharks")
        >>> early = ck.fit("attacks ~ year", sharks[:44], exposure="population")
        >>> early.score(sharks[44:]).nobs
        10
        """
        return score_table(self, new_counts.score(self, newdata, groups))

    @property
    def group_sd(self) -> pd.Series:
        """The standard deviation of each random effect, on the scale of the coefficients.

        >>> ck.fit("seizures ~ 1 + (1 | patient)", ck.load("seizures")).group_sd.round(2).to_dict()
        {'patient': 0.94}
        """
        return groups.standard_deviations(self)

    @property
    def group_correlations(self) -> pd.Series:
        """The correlations between a group's own effects, such as its intercept and its slope."""
        return groups.correlations(self)

    def group_effects(self, exponentiate: bool = False, level: float = 0.95) -> pd.DataFrame:
        """Each group's own effect, shrunk towards a typical group's, with its interval.

        With `exponentiate=True` they are ratios to a typical group. `std_error` stays on the log
        scale.

        >>> model = ck.fit("seizures ~ treatment + (1 | patient)", ck.load("seizures"))
        >>> list(model.group_effects().columns)
        ['grouping', 'group', 'term', 'estimate', 'std_error', 'conf_low', 'conf_high']
        """
        return groups.group_effects(self, exponentiate, level)

    def residuals(self, kind: str = "pearson", seed: int = 0) -> pd.Series:
        """Of kind "response", "pearson", "standardized", "deviance" or (seeded) "quantile".

        >>> model = ck.fit("deaths ~ 1", ck.load("horse_kicks"))
        >>> model.residuals("response").head(2).round(1).tolist()
        [-0.7, 1.3]
        """
        return pd.Series(residuals.residuals(self, kind, seed), self.design.index, name=kind)

    def leverage(self) -> pd.Series:
        """How far each row pulls the fit towards itself, from 0 to 1.

        >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
        >>> round(float(model.leverage().sum()), 6)  # the number of coefficients
        2.0
        """
        return pd.Series(residuals.leverage(self), self.design.index, name="leverage")

    def cooks_distance(self) -> pd.Series:
        """How much the coefficients would change without each row.

        >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
        >>> len(model.cooks_distance().nlargest(3))
        3
        """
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
    trials: str | None = None,
    zero: str | None = None,
    dispersion: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    se: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    correlation: str | None = None,
    time: str | None = None,
    lags: int | None = None,
) -> Model:
    """Fit a count regression.

    Args:
        formula: R's notation, such as "attacks ~ ns(year, 4)". Random effects are written
            (1 | site), (1 | nation / region) or (1 + x | site).
        data: A DataFrame. Rows with a missing value are dropped and reported.
        family: poisson, quasipoisson, negbin, negbin1, genpoisson, zip, zinb, hurdle_poisson,
            hurdle_negbin, truncated_poisson, truncated_negbin, binomial or betabinomial.
        exposure: The column of time or population at risk.
        trials: For binomial and betabinomial, the column of each count's maximum.
        zero: The zero part's formula, such as "~ age". By default a hurdle has the count
            part's terms and the log of the exposure, and a zero-inflated model has "~ 1".
        dispersion: A formula for the log of the family's θ, α or φ, such as "~ health".
        weights: A column of weights.
        weight_kind: "frequency" if a weight says how many times its row was seen, or "survey"
            if it says how many people its row stands for. A frequency table can do without it.
        se: "model"; "robust" for sandwich errors that are corrected for small samples; "HC0" or
            "HC1" for the uncorrected ones that textbooks print; or "hac" for Newey–West errors.
            By default "model", but "robust" for a 0/1 outcome whose ratios are of risks.
        cluster: The column that groups related rows, for cluster-robust errors.
        strata: The column of a survey's strata. Clusters may be numbered within them.
        correlation: With `cluster`, fits GEE: "exchangeable", "ar1" or "independence".
        time: The column that orders the rows, for se="hac" or correlation="ar1".
        lags: How many earlier rows Newey–West errors look at. By default, a rule of thumb.

    >>> model = ck.fit("deaths ~ smoker + age", ck.load("doll_hill"), exposure="person_years")
    >>> print(np.exp(model.params["smoker[T.yes]"]).round(4))
    1.4255
    """
    distribution = find_family(family)
    request = Request(
        exposure=exposure,
        trials=trials,
        zero=zero,
        dispersion=dispersion,
        weights=weights,
        weight_kind=weight_kind,
        cluster=cluster,
        strata=strata,
        time=time,
        correlation=correlation,
        lags=lags,
    )
    request.check(distribution)
    errors = requested_errors(se, request)
    # A fit that trusts no likelihood needs only the mean to be right, and so does not need counts.
    trusts_likelihood = distribution.has_likelihood and errors in (None, "model")
    allow_fractions = distribution.accepts_amounts and not trusts_likelihood
    design = build_design(formula, data, distribution, request, allow_fractions)
    errors = errors or default_errors(design, distribution)
    require_suited_to_groups(design, distribution, errors)
    return Model(Estimate.of(design, distribution), errors)
