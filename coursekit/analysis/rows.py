"""Rows to predict for, and any function of their predictors, with its gradient."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.design.columns import Values, matching_headings
from coursekit.design.counts import require_whole
from coursekit.design.design import require_finite_offset, require_frame
from coursekit.design.groups import Grouping
from coursekit.errors import InputError, require_choice
from coursekit.families.distribution import Distribution
from coursekit.families.family import Family
from coursekit.families.mixture import Mixture
from coursekit.families.parameters import Linear, Numbers
from coursekit.result import Result

# With random effects, what a prediction is for.
GROUP_CHOICES = {
    "own": "for each row's own group",
    "typical": "for a typical group",
    "average": "averaged over groups",
}
_INFINITE = 140.0  # stands for an infinite predictor
_OPEN = 0.2  # the share of that for one that could be anything: large, but outweighed by infinity
_STEP = 1e-5
Quantity = Callable[[Linear], Numbers]


class Evaluated(NamedTuple):
    """The gradient is NaN where the value rests on an infinite estimate, and the value is NaN
    where the data leave it open."""

    value: np.ndarray
    gradient: np.ndarray  # in the parameters
    group_variance: Numbers  # what the doubt about each row's own groups adds


class _OwnEffects(NamedTuple):
    values: np.ndarray
    gradient: np.ndarray
    variances: np.ndarray


class _Noise(NamedTuple):
    sd: np.ndarray
    gradient: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Each part's basis and offset. With random effects, the rows are of a typical group."""

    result: Result
    index: pd.Index
    bases: Mapping[str, np.ndarray]
    offsets: Mapping[str, Numbers]
    known: Mapping[str, np.ndarray]
    group_bases: dict[Grouping, np.ndarray] = field(default_factory=dict)
    own: _OwnEffects | None = None
    noise: _Noise | None = None

    @classmethod
    def fitted(cls, result: Result, groups: str = "own") -> "Rows":
        design = result.design
        rows = cls(
            result,
            design.index,
            {name: part.basis for name, part in design.parts.items()},
            {name: part.offset for name, part in design.parts.items()},
            design.known,
            {grouping: grouping.predictor.basis for grouping in design.groups},
        )
        return rows.for_groups(groups, {grouping: grouping.codes for grouping in design.groups})

    @classmethod
    def new(
        cls,
        result: Result,
        frame: Mapping[str, Values],
        index: pd.Index,
        with_denominator: bool = True,
    ) -> "Rows":
        """Without their denominators, the rows have one unit of exposure, or one trial."""
        design, offsets = result.design, {}
        for name, coding in design.codings.items():
            offsets[name] = np.zeros(len(index))
            if with_denominator or name != "count":
                offsets[name] = offset = coding.offset(frame, len(index))
                may_be_unexposed = name == "count" and result.distribution.is_proportional
                unexposed = (offset == -np.inf) & may_be_unexposed
                require_finite_offset(np.where(unexposed, 0, offset), coding.side, index)
        known = dict.fromkeys(design.known, np.ones(len(index)))
        if with_denominator and (trials := design.request.trials):
            advice = "It is the number of trials."
            known["trials"] = require_whole(np.asarray(frame[trials]), trials, index, advice)
        return cls(
            result,
            index,
            {
                n: p.to_basis(design.codings[n].matrix(frame, index))
                for n, p in design.parts.items()
            },
            offsets,
            known,
            {g: g.predictor.to_basis(g.coding.matrix(frame, index)) for g in design.groups},
        )

    def for_groups(self, choice: str, codes: dict[Grouping, np.ndarray] | None = None) -> "Rows":
        """The same rows, for one of `GROUP_CHOICES`. Their "own" groups are those of `codes`."""
        variation = self.result.estimate.groups
        if variation is None or choice == "typical":
            return self
        if choice == "average":
            return replace(self, noise=_Noise(*variation.spread(self.group_bases)))
        assert codes is not None
        own = variation.own_effects(variation.rows_matrix(codes, self.group_bases))
        return replace(self, own=_OwnEffects(*own))

    def distribution(self, family: Family | None = None) -> Distribution:
        """That of the rows' counts: by default, under the fitted family."""
        family = family or self.result.solution.family
        return Mixture(family) if self.noise else family

    @property
    def log_denominators(self) -> Numbers:
        with np.errstate(divide="ignore"):
            return np.log(self.known["trials"]) if self.known else self.offsets["count"]

    @property
    def log_ceilings(self) -> Numbers:
        """The log of the largest possible count."""
        return self.log_denominators if self.known else np.inf

    def linear(self) -> dict[str, Numbers]:
        solution = self.result.solution
        parameters, blocks = solution.point.parameters, solution.likelihood.blocks
        at: dict[str, Numbers] = dict(self.known)
        for name in solution.family.parameters:
            if name in self.bases:
                at[name] = self.bases[name] @ parameters[blocks[name]] + self.offsets[name]
            else:
                at[name] = solution.at[name]
        if self.own:
            at["count"] = at["count"] + self.own.values
        if self.noise:
            at["noise"] = self.noise.sd
        return at

    def evaluate(self, quantity: Quantity) -> Evaluated:
        solution, at = self.result.solution, self.linear()
        limits = {name: solution.row_limits(name, b, at[name]) for name, b in self.bases.items()}
        limits = {name: limit for name, limit in limits.items() if limit.any()}

        def at_limits(open_side: float) -> dict[str, Numbers]:
            signs = {n: np.nan_to_num(np.sign(limit), nan=open_side) for n, limit in limits.items()}
            return at | {n: np.where(s, s * _INFINITE, at[n]) for n, s in signs.items()}

        above = at_limits(_OPEN)

        def slope_in(name: str) -> np.ndarray:
            up, down = (quantity(above | {name: above[name] + h}) for h in (_STEP, -_STEP))
            slope = np.where(up == down, 0.0, (up - down) / (2 * _STEP))
            if name in limits:
                slope[(limits[name] != 0) & (np.abs(slope) > 1e-6)] = np.nan
            return slope

        with np.errstate(all="ignore"):
            value = np.asarray(quantity(above))
            if any(np.isnan(limit).any() for limit in limits.values()):
                other = quantity(at_limits(-_OPEN))
                # Beyond these, a mean is 0 and a probability 0 or 1 either way.
                agree = np.isclose(*np.clip([value, other], -60, 60))
                value = np.where(agree, value, np.nan)
            blocks = solution.likelihood.blocks
            slopes = {name: slope_in(name) for name in solution.family.parameters}
            gradient = np.zeros((len(value), solution.likelihood.size), order="F")
            for name, slope in slopes.items():
                np.multiply(
                    slope[:, None], self.bases.get(name, 1.0), out=gradient[:, blocks[name]]
                )
            if self.noise:
                gradient[:, blocks["groups"]] = slope_in("noise")[:, None] * self.noise.gradient
            if not self.own:
                return Evaluated(value, gradient, 0.0)
            gradient += slopes["count"][:, None] * self.own.gradient
            return Evaluated(value, gradient, slopes["count"] ** 2 * self.own.variances)

    def log_means(self) -> Evaluated:
        return self.evaluate(self.distribution().log_mean)


class NewData(NamedTuple):
    """A user's table of rows. Only the complete ones get numbers."""

    rows: Rows
    index: pd.Index
    complete: np.ndarray
    groups: str | None  # one of GROUP_CHOICES, if the model has random effects

    @classmethod
    def read(
        cls,
        result: Result,
        data: pd.DataFrame | None,
        groups: str | None,
        with_denominator: bool = True,
    ) -> "NewData":
        """None stands for the fitted rows."""
        design = result.design
        if data is not None:
            require_frame(data, "newdata")
        groups = group_choice(result, groups, _default_groups(result, data))
        if data is None:
            rows = Rows.fitted(result, groups or "typical")
            return cls(rows, design.index, np.ones(len(design.y), bool), groups)
        advice = 'Without it, ask for groups="average" or groups="typical".'
        keys = {g: g.read_keys(data, advice) for g in design.groups if groups == "own"}
        has_groups = np.ones(len(data), bool)
        for column in (column for columns in keys.values() for column in columns.values()):
            has_groups &= ~column.missing
        names = design.needed_columns(with_denominator)
        frame, complete = design.read_new(data, names, has_groups)
        index = data.index[complete]
        codes = {
            grouping: grouping.find({n: c.values[complete] for n, c in columns.items()}, index)
            for grouping, columns in keys.items()
        }
        rows = Rows.new(result, frame, index, with_denominator)
        return cls(rows.for_groups(groups or "typical", codes), data.index, complete, groups)

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        """Values for the complete rows, with NaN for the others."""
        full = np.full((len(self.index), *values.shape[1:]), np.nan)
        full[self.complete] = values
        return full


def group_choice(result: Result, groups: str | None, default: str) -> str | None:
    """The user's `groups=`, checked; None for a model without random effects."""
    if not result.design.groups:
        if groups is not None:
            raise InputError(
                "groups= is for a model with random effects, such as (1 | site). This has none."
            )
        return None
    if groups is not None:
        require_choice("choice of groups", groups, GROUP_CHOICES)
    return groups or default


def _default_groups(result: Result, data: pd.DataFrame | None) -> str:
    """A row that names its group is of that group; one that does not could be of any."""
    if data is None:
        return "own"
    names = (name for grouping in result.design.groups for name in grouping.keys)
    return "own" if any(matching_headings(list(data), name) for name in names) else "average"
