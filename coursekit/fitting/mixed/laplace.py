"""The likelihood with the groups' effects integrated out, by Laplace's approximation.

It is f - log det(H) / 2, where f is the rows' log-likelihood less u'u / 2, at its mode in u. The
mode moves with the parameters, so its derivatives come from the implicit function theorem; and one
adjoint solve saves working out its second derivatives (Kristensen et al. 2016).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from coursekit import working
from coursekit.families.parameters import Curvatures, Derivatives, Numbers, pair
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.mixed.curvature import Curvature
from coursekit.fitting.mixed.layout import Entries, Layout
from coursekit.fitting.mixed.modes import Modes, find_modes, standardise

_NEGLIGIBLE_STEP = 5e-4
_NUDGE = 0.01
_LONGEST_STEP = 0.6  # of an entry of Λ


@dataclass(frozen=True, eq=False)
class Effects:
    """The groups' effects at one value of the parameters. Slopes have a column for each."""

    parameters: np.ndarray
    root: np.ndarray
    modes: Modes
    curvature: Curvature
    weighted: Entries  # Z'WZ
    values: np.ndarray  # b
    mode_slopes: np.ndarray  # of u
    value_slopes: np.ndarray  # of b
    fixed_score_slopes: np.ndarray  # of the groups' scores, if their effects stood still
    row_variances: np.ndarray  # of each row's sum of effects, given the parameters


@dataclass(frozen=True, eq=False)
class LaplacePoint(Point):
    effects: Effects

    @cached_property
    def llf(self) -> float:
        likelihood, effects = self.likelihood, self.effects
        at = likelihood.linear(effects.parameters) | {"count": effects.modes.predictor}
        u = effects.modes.standardised
        try:
            log_determinant = effects.curvature.log_determinant
        except np.linalg.LinAlgError:
            return -np.inf
        with np.errstate(all="ignore"):
            rows = likelihood.weights @ likelihood.family.log_pmf(likelihood.y, at)
        gain = self.gradient @ (self.parameters - effects.parameters) / 2  # of a last, small step
        return float(rows - (u @ u + log_determinant) / 2 + gain)

    @cached_property
    def group_effects(self) -> np.ndarray:
        moved = self.parameters - self.effects.parameters
        return self.effects.values + self.effects.value_slopes @ moved

    @property
    def at(self) -> dict[str, Numbers]:
        """Each row's predictors, with the effects of its own groups."""
        at = self.likelihood.linear(self.parameters)
        return at | {
            "count": at["count"] + self.effects.curvature.layout.design @ self.group_effects
        }


@dataclass(frozen=True, eq=False)
class LaplaceLikelihood(Likelihood):
    """After the family's parameters come the entries of Λ, in the block "groups"."""

    layout: Layout
    # The effects last found, from which the next search for the modes starts.
    _latest: list[Effects] = field(default_factory=list, init=False)

    def independent(self) -> Likelihood:
        return Likelihood(self.family, self.y, self.weights, self.parts, self.known)

    def __call__(self, parameters: np.ndarray) -> Point:
        working.step()
        with np.errstate(all="ignore"):  # the search refuses a point that is not finite
            try:
                point = self._evaluate(parameters)
            except np.linalg.LinAlgError:
                point = None
        if point is None:
            nowhere = np.full((self.size, self.size), np.nan)
            informative = {name: np.ones(len(self.y), bool) for name in self.parts}
            return Point(self, parameters, nowhere[0], nowhere, informative)
        self._latest[:] = [point.effects]
        return point

    def value(self, parameters: np.ndarray) -> float:
        point = self(parameters)
        return point.llf if isinstance(point, LaplacePoint) else -np.inf

    def is_negligible(self, step: np.ndarray) -> bool:
        # The approximation's own error is far larger than what such a step does to the errors.
        return bool(np.abs(step).max() < _NEGLIGIBLE_STEP)

    def way_off_a_saddle(self, point: Point) -> np.ndarray | None:
        # An SD and its negative are the same model, so the gradient vanishes at zero in any case.
        block = self.blocks["groups"]
        curvatures, directions = np.linalg.eigh(point.information[block, block])
        slope = point.gradient[block] @ directions[:, 0]
        if curvatures[0] > -1e-6 or abs(slope) > _NUDGE * -curvatures[0]:
            return None
        step = np.zeros(self.size)
        step[block] = np.copysign(_NUDGE, slope) * directions[:, 0]
        return step

    def safe_share(self, point: Point, step: np.ndarray) -> float:
        block = self.blocks["groups"]
        entries, moves = point.parameters[block], step[block]
        longest = np.full(len(entries), _LONGEST_STEP * max(np.abs(entries).max(), 0.5))
        # A leap from an SD to its negative would gain nothing, so stop just past zero.
        is_sd = self.layout.units.trace(axis1=1, axis2=2) > 0
        may_leap = is_sd & (entries * moves < 0) & (np.abs(entries) > _NUDGE)
        longest[may_leap] = np.minimum(longest, 1.3 * np.abs(entries))[may_leap]
        share = (longest / np.maximum(np.abs(moves), longest)).min()
        return min(super().safe_share(point, step), float(share))

    def information_for_errors(self, point: Point) -> np.ndarray:
        return point.information

    def start_modes_at(self, standardised: np.ndarray) -> None:
        """Give the first search for the modes a better start than zero."""
        self._first_modes[:] = standardised

    @cached_property
    def _first_modes(self) -> np.ndarray:
        return np.zeros(self.layout.size)

    def _widths(self) -> dict[str, int]:
        return super()._widths() | {"groups": len(self.layout.units)}

    @cached_property
    def _row_bases(self) -> dict[str, np.ndarray]:
        """The bases stored row by row, as sparse products need them."""
        return {name: np.ascontiguousarray(basis) for name, basis in self.bases.items()}

    def _modes(
        self, parameters: np.ndarray, root: np.ndarray, at: dict[str, Numbers]
    ) -> Modes | None:
        def derivatives(predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            score, bend = self.family.count_derivatives(self.y, at | {"count": predictor})
            return (
                (self.weights * score, self.weights * bend) if self.has_weights else (score, bend)
            )

        start, fixed = self._first_modes, np.asarray(at["count"])
        for last in self._latest:
            # Follow the tangent of b, which bends less than that of u when a variance changes.
            moved = parameters - last.parameters
            start = last.modes.standardised + last.mode_slopes @ moved
            if np.abs(root.diagonal()).min() > 0.05:
                start = self.layout.scale(
                    np.linalg.inv(root), last.values + last.value_slopes @ moved
                )
        modes = find_modes(self.layout, root, fixed, derivatives, start)
        if modes is None and start.any():
            return find_modes(self.layout, root, fixed, derivatives, np.zeros(len(start)))
        return modes

    def _evaluate(self, parameters: np.ndarray) -> LaplacePoint | None:
        layout, blocks, groups = self.layout, self.blocks, self.blocks["groups"]
        root, units, at = layout.root(parameters[groups]), layout.units, self.linear(parameters)
        modes = self._modes(parameters, root, at)
        if modes is None:
            return None
        at["count"], u = modes.predictor, modes.standardised
        derivatives = self.family.derivatives(self.y, at)
        slopes = self.family.curvature_slopes(self.y, at, derivatives.second)
        third, fourth = (self.weighted(Derivatives({}, each)).second for each in slopes)
        first, second = derivatives = self.weighted(derivatives)
        count = ("count", "count")

        # How the effects, and with them each row's count predictor, move with each parameter.
        weighted = layout.weighted_entries(-second[count])
        curvature = Curvature.of(layout, standardise(layout, root, weighted))
        weighted_matrix, group_scores = layout.matrix(weighted), layout.transposed @ first["count"]
        fixed_score_slopes = np.zeros((layout.size, self.size))
        # A hurdle's zero part has no bearing on the groups.
        related = {n: basis for n, basis in self._row_bases.items() if pair("count", n) in second}
        for name, basis in related.items():
            by_row = second[pair("count", name)][:, None] * basis
            fixed_score_slopes[:, blocks[name]] = layout.transposed @ by_row
        stretches = layout.scale_by_each(units, u)
        pulls = fixed_score_slopes.copy()
        pulls[:, groups] = -(weighted_matrix @ stretches)
        pulls = layout.scale(root.T, pulls)
        pulls[:, groups] += layout.scale_by_each(units.mT, group_scores)
        mode_slopes = curvature.solve(pulls)
        value_slopes = layout.scale(root, mode_slopes)
        value_slopes[:, groups] += stretches
        row_slopes = layout.design @ value_slopes
        row_slopes[:, blocks["count"]] += self._row_bases["count"]

        gradient = np.empty(self.size)
        for name, basis in self.bases.items():
            gradient[blocks[name]] = first[name] @ basis
        gradient[groups] = group_scores @ stretches

        # The determinant, through the weights of the rows and through Λ.
        weight_slopes = -third[count][:, None] * row_slopes
        for name in related.keys() - {"count"}:
            weight_slopes[:, blocks[name]] -= third["count", name][:, None] * self._row_bases[name]
        determinant = _Determinant(self, root, curvature, weighted, weight_slopes)
        gradient -= determinant.gradient / 2
        variances = determinant.row_variances

        # The rest of the Hessian is that of a Lagrangian, which holds u at its mode.
        determinant_scores = layout.transposed @ (variances * third[count] / 2)
        adjoint = curvature.solve(layout.scale(root.T, determinant_scores))
        shift = layout.design @ layout.scale(root, adjoint)
        bends = {
            key: second[key] + shift * third[key] + variances * fourth[key] / 2 for key in second
        }
        hessian = self._through_rows(bends, row_slopes) - mode_slopes.T @ mode_slopes
        all_scores = (
            group_scores + determinant_scores - weighted_matrix @ layout.scale(root, adjoint)
        )
        score_slopes = fixed_score_slopes - weighted_matrix @ value_slopes
        through_root = np.zeros((self.size, self.size))
        through_root[groups] = layout.scale_by_each(units.mT, all_scores).T @ mode_slopes
        through_root[groups] += layout.scale_by_each(units, adjoint).T @ score_slopes
        hessian += through_root + through_root.T - determinant.hessian / 2

        effects = Effects(
            parameters=parameters,
            root=root,
            modes=modes,
            curvature=curvature,
            weighted=weighted,
            values=layout.scale(root, u),
            mode_slopes=mode_slopes,
            value_slopes=value_slopes,
            fixed_score_slopes=fixed_score_slopes,
            row_variances=variances,
        )
        informative = self.informative(derivatives)
        return LaplacePoint(self, parameters, gradient, -hessian, informative, effects)

    def _through_rows(self, bends: Curvatures, row_slopes: np.ndarray) -> np.ndarray:
        """The sum over rows of these second derivatives, taken to the parameters."""
        slopes = self._row_bases | {"count": row_slopes}
        blocks = self.blocks | {"count": slice(None)}
        hessian = np.zeros((self.size, self.size))
        for (a, b), bend in bends.items():
            block = slopes[a].T @ (bend[:, None] * slopes[b])
            hessian[blocks[a], blocks[b]] += block
            if a != b:
                hessian[blocks[b], blocks[a]] += block.T
        return hessian


class _Determinant:
    """The derivatives of log det(H), but for those through the weights' own second derivatives."""

    def __init__(
        self,
        likelihood: LaplaceLikelihood,
        root: np.ndarray,
        curvature: Curvature,
        weighted: Entries,
        weight_slopes: np.ndarray,
    ) -> None:
        layout, groups, size = likelihood.layout, likelihood.blocks["groups"], likelihood.size
        units = layout.units
        self.gradient, self.hessian = np.zeros(size), np.zeros((size, size))
        changes, covariances = [], []
        for pairing, entries, slopes, inverse in zip(
            layout.pairings,
            weighted,
            layout.weighted_entries(weight_slopes),
            curvature.inverse_entries(),
            strict=True,
        ):
            # A cell of H is one of Z'WZ times `scale`, which is quadratic in the entries of Λ.
            scale = pairing.congruence(root, root)
            scale_slopes = pairing.congruence(units, root) + pairing.congruence(root, units)
            scale_bends = pairing.congruence(units[:, None], units)
            scale_bends = scale_bends + scale_bends.swapaxes(0, 1)
            cells, width = entries.shape

            change = (scale.T @ slopes) if width > 1 else scale * slopes
            change[..., groups] += np.einsum("ce,jef->cfj", entries, scale_slopes)
            changes.append(change)
            covariances.append(inverse @ scale.T)

            inverse = pairing.times * inverse
            self.gradient += inverse.ravel() @ change.reshape(cells * width, size)
            moments = (inverse.T @ slopes.reshape(cells, -1)).reshape(width, width, size)
            mixed = np.einsum("jef,fep->jp", scale_slopes, moments)
            self.hessian[groups] += mixed
            self.hessian[:, groups] += mixed.T
            self.hessian[groups, groups] += np.einsum(
                "jkef,ef->jk", scale_bends, entries.T @ inverse
            )
        self.hessian -= curvature.traces(changes)
        self.row_variances = layout.row_forms(covariances)
