"""The usual mistakes, each worked out from the right answer."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coursekit.course.practice.reading import as_frame
from coursekit.errors import InputError
from coursekit.model import Model

Change = Callable[[pd.DataFrame], pd.DataFrame]
_ESTIMATES = ["estimate", "conf_low", "conf_high"]


@dataclass(frozen=True)
class Working:
    """A right answer, and what its author has said about where it came from."""

    answer: object
    model: Model | None
    read: Callable[[Model], object] | None
    per: float

    def changed(self, change: Change, only: list[str] = _ESTIMATES) -> pd.DataFrame:
        """The numbers after `change`; in a table of estimates, just the columns in `only`."""
        if isinstance(self.answer, Model):
            raise InputError("it applies to numbers and tables, not to a fitted model")
        frame = as_frame(self.answer)
        columns = [name for name in only if name in frame] or list(frame)
        with np.errstate(all="ignore"):
            frame[columns] = change(frame[columns])
        return frame

    def reversed(self, change: Change) -> pd.DataFrame:
        """As `changed`, where the change also swaps the ends of an interval."""
        frame, ends = self.changed(change), _ESTIMATES[1:]
        for side in (frame.columns, frame.index):
            if set(ends) <= set(side):
                swap = dict(zip(ends, ends[::-1], strict=True))
                return frame.rename(index=swap, columns=swap)
        return frame

    def fitted(self) -> Model:
        if self.model is None:
            raise InputError("it needs model=, the fit that the answer came from")
        return self.model

    def with_offset(self, change: Callable[[np.ndarray], np.ndarray]) -> object:
        model = self.answer if isinstance(self.answer, Model) else self.fitted()
        count = model.design.parts["count"]
        if not count.offset.any():
            raise InputError("the model has no exposure")
        parts = {**model.design.parts, "count": replace(count, offset=change(count.offset))}
        if model is self.answer:
            # Marking reads only the design, and an unlogged offset often cannot be fitted.
            unfitted = copy.copy(model)
            unfitted.design = replace(model.design, parts=parts)
            return unfitted
        if self.read is None:
            raise InputError("it needs read=, the function that takes the answer from the model")
        return self.read(model.refit(parts=parts))

    def errors_times_phi(self, power: float) -> pd.DataFrame:
        return self.changed(lambda x: x * self.fitted().dispersion ** power, ["std_error"])

    def with_every_row_a_degree_of_freedom(self) -> object:
        model, answer = self.fitted(), np.asarray(self.answer)
        if np.isclose(answer, model.df_resid).all():
            return model.nobs
        if np.isclose(answer, model.dispersion).all():
            return self.changed(lambda x: x * model.df_resid / model.nobs)
        raise InputError("alone, it suits only a model's dispersion or residual degrees of freedom")


_BACKWARDS = (
    "You have read the zero part backwards. A zero-inflated model describes the chance of a "
    "structural zero, and a hurdle model the chance of a count above zero. Which is asked for?"
)

USUAL: dict[str, tuple[Callable[[Working], object], str]] = {
    "not_exponentiated": (
        lambda w: w.changed(np.log),
        "This is still on the log scale. What undoes the model's link?",
    ),
    "exponentiated": (
        lambda w: w.changed(np.exp),
        "You have exponentiated once too often. Which scale does the question ask for?",
    ),
    "upside_down": (
        lambda w: w.reversed(lambda x: 1 / x),
        "The ratio is upside down. Which group is the reference, and so goes underneath?",
    ),
    "wrong_sign": (
        lambda w: w.reversed(np.negative),
        "The subtraction is the wrong way round. Which is being compared with which?",
    ),
    "no_offset": (
        lambda w: w.with_offset(np.zeros_like),
        "The exposure is missing, so this compares counts and not rates. "
        "Did every row have the same opportunity for events?",
    ),
    "offset_not_logged": (
        lambda w: w.with_offset(np.exp),
        "The offset has not been logged. It is added to log μ, so it must be on that scale too.",
    ),
    "theta_for_alpha": (
        lambda w: w.changed(lambda x: 1 / x),
        "That is θ, and the question asks for α. Which of them grows with the extra variance?",
    ),
    "alpha_for_theta": (
        lambda w: w.changed(lambda x: 1 / x),
        "That is α, and the question asks for θ. Which of them shrinks as the variance grows?",
    ),
    "phi_not_root": (
        lambda w: w.errors_times_phi(0.5),
        "You have scaled the standard error by φ. It is the variance that φ multiplies.",
    ),
    "phi_ignored": (
        lambda w: w.errors_times_phi(-0.5),
        "That is the plain Poisson standard error, with no allowance for the dispersion.",
    ),
    "per_person": (
        lambda w: w.changed(lambda x: x / w.per),
        "That is per single unit of exposure. Look again at the units that the question asks for.",
    ),
    "percent": (
        lambda w: w.changed(lambda x: 100 * x),
        "That is a percentage, and the question asks for a proportion.",
    ),
    "zero_backwards_probability": (lambda w: w.reversed(lambda x: 1 - x), _BACKWARDS),
    "zero_backwards_odds": (lambda w: w.reversed(lambda x: 1 / x), _BACKWARDS),
    "zero_backwards_coefficient": (lambda w: w.reversed(np.negative), _BACKWARDS),
    "wrong_df": (
        Working.with_every_row_a_degree_of_freedom,
        "The degrees of freedom are wrong. A fit has its rows less its coefficients; "
        "a comparison of two fits has the number of parameters by which they differ.",
    ),
}
