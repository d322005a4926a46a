"""What a table says of random effects."""

from collections.abc import Iterator

from coursekit.analysis.groups import correlations, standard_deviations
from coursekit.errors import plural
from coursekit.result import Result
from coursekit.tables.numbers import fixed, significant

_FEW_GROUPS = 5


def variation_cells(model: Result) -> dict[str, str]:
    """Each standard deviation and correlation as it is printed, by its label."""
    cells = {f"SD, {name}": significant(sd) for name, sd in standard_deviations(model).items()}
    found = correlations(model).dropna()
    return cells | {f"Correlation, {name}": fixed(value, 2) for name, value in found.items()}


def variation_heading(model: Result) -> str:
    link = model.distribution.kernel.location.link
    return f"Variation between groups, on the {link} scale"


def groups_note(model: Result) -> str:
    counts = {grouping.name: grouping.count for grouping in model.design.groups}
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
