"""What a table says of random effects."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from coursekit.analysis.groups import correlations, standard_deviations
from coursekit.errors import plural
from coursekit.result import Result
from coursekit.tables.labels import ModelNaming
from coursekit.tables.numbers import fixed, rounded

_FEW_GROUPS = 5
_HUGE_SD = 4.0


def variation_cells(model: Result, naming: ModelNaming, digits: int | None) -> dict[str, str]:
    """Each standard deviation and correlation as it is printed, by its label."""
    effects, pairs = [], []
    for grouping in model.design.groups:
        group, regressors = naming.grouping(grouping.name), grouping.predictor.estimated
        effects += [f"{group}: {naming.regressor(r)}" if r.term else group for r in regressors]
        names = map(naming.regressor, regressors)
        pairs += [f"{group}: {first} and {second}" for first, second in combinations(names, 2)]
    cells = {
        f"SD, {effect}": rounded(sd, digits)
        for effect, sd in zip(effects, standard_deviations(model), strict=True)
    }
    for pair, value in zip(pairs, correlations(model), strict=True):
        if not np.isnan(value):
            cells[f"Correlation, {pair}"] = fixed(value, 2 if digits is None else digits)
    return cells


def variation_heading(model: Result) -> str:
    link = model.distribution.kernel.location.link
    return f"Variation between groups, on the {link} scale"


def groups_note(model: Result, naming: ModelNaming) -> str:
    counts = {naming.grouping(g.name): g.count for g in model.design.groups}
    return f"Groups: {'; '.join(f'{count:,} ({name})' for name, count in counts.items())}."


def group_cautions(model: Result) -> Iterator[str]:
    variation = model.estimate.groups
    if variation is None:
        return
    for grouping in model.design.groups:
        rank, term = variation.rank(grouping), f"({grouping.term.side.text} | {grouping.name})"
        if rank == 0:
            yield (
                f"The likelihood is highest with no variation in {term}, so its variance is at its "
                "boundary, 0, and the estimates are those without it. The groups may still differ "
                "by more than these data can show."
            )
        elif rank < grouping.width:
            yield (
                f"The effects in {term} are at a boundary: one of them is fixed by the others, as "
                "with a correlation of 1 or −1. The data support fewer of them."
            )
        block = variation.layout.blocks[grouping]
        if np.linalg.norm(variation.root[block, block]) > _HUGE_SD:
            yield (
                f"The groups of {grouping.name} differ enormously, as when many have no events at "
                "all. The Laplace approximation is then poor, so do not trust these numbers. Look "
                "for a predictor that explains the difference, or use cluster= instead."
            )
    for name, count in {g.name: g.count for g in model.design.groups}.items():
        if count < _FEW_GROUPS:
            yield (
                f"{name} has only {plural(count, 'group')}, which say little about how groups "
                "vary. With so few, an ordinary term for them is usually better."
            )
    if model.design.is_yes_or_no and model.distribution.is_proportional:
        yield (
            f"A yes or no varies less than {model.distribution.kernel.title} counts do, so these "
            'intervals may be too wide and the SDs too small. Try family="binomial", or cluster=.'
        )
