"""What marking needs to know of a model, whichever library fitted it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Part:
    """One linear predictor. `basis` spans the same space as `matrix`, and is well scaled."""

    matrix: np.ndarray
    basis: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True)
class Specification:
    """The family, errors, counts and predictors, named as `ck.fit` names them."""

    family: str
    se: str
    y: np.ndarray
    weights: np.ndarray
    parts: Mapping[str, Part]
    clusters: np.ndarray | None
    # Each random effect's groups, and the columns that vary between them.
    groups: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    # What else a model may have: a number for each row, and settings.
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    settings: Mapping[str, str | int] = field(default_factory=dict)
