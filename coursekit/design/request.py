"""What `fit` was asked for besides the formula, the data and the family."""

from dataclasses import dataclass

from coursekit.errors import InputError, listing, require_choice, require_count
from coursekit.families.family import Family
from coursekit.families.registry import FAMILIES

CORRELATIONS = ("exchangeable", "ar1", "independence")


@dataclass(frozen=True)
class Request:
    """The arguments of `fit` that shape the design, under the same names."""

    exposure: str | None = None
    trials: str | None = None
    zero: str | None = None
    dispersion: str | None = None
    weights: str | None = None
    weight_kind: str | None = None
    cluster: str | None = None
    strata: str | None = None
    time: str | None = None
    correlation: str | None = None
    lags: int | None = None

    @property
    def columns(self) -> dict[str, str | None]:
        """The arguments that name a column."""
        names = ("exposure", "trials", "weights", "cluster", "strata", "time")
        return {name: getattr(self, name) for name in names}

    @property
    def is_survey(self) -> bool:
        return self.weight_kind == "survey" or self.strata is not None

    def check(self, family: Family) -> None:
        """Refuse arguments that are of the wrong kind, or that cannot go together."""
        for argument, name in self.columns.items():
            if name is not None and not isinstance(name, str):
                advice = f" For the same in every row, add one: data.assign(n={name})."
                raise InputError(
                    f"{argument}= takes the name of a column of the data, in quotes."
                    + (advice if argument == "trials" and isinstance(name, int) else "")
                )
        if self.trials is not None and not family.kernel.has_trials:
            choices = listing((n for n, f in FAMILIES.items() if f.kernel.has_trials), last="or")
            raise InputError(
                f"{family.name} has no ceiling, so it takes no trials=. Choose {choices}; or, for "
                "a rate, use exposure=."
            )
        if self.strata is not None and self.weight_kind == "frequency":
            raise InputError('strata= describes a survey, whose weights are weight_kind="survey".')
        if self.lags is not None:
            require_count(self.lags, "lags")
        if self.correlation is not None:
            self._check_correlation(family)

    def _check_correlation(self, family: Family) -> None:
        require_choice("working correlation", self.correlation, CORRELATIONS)
        if self.cluster is None:
            raise InputError('correlation= is within clusters: add cluster="their column".')
        if len(family.parameters) > 1 or family.changes_zeros:
            choices = [n for n, f in FAMILIES.items() if len(f.parameters) == 1]
            choices = [name for name in choices if not FAMILIES[name].changes_zeros]
            raise InputError(
                "GEE models only the mean, and measures the spread from the clusters, so it has no "
                f"use for {family.name}. Choose {listing(choices, last='or')}; or leave out "
                "correlation=, and keep cluster=."
            )
        if self.weights is not None or self.strata is not None:
            raise InputError(
                "A working correlation is between the rows that were seen, so GEE takes no weights "
                "or strata. Leave out correlation=, and keep cluster=."
            )
