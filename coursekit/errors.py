"""The package's errors, and the wording that they share."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real


class _PlainError(ValueError):
    """An error whose message says all that the user needs."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the traceback. `%debug` still reaches the frames."""
        return [f"{type(self).__name__}: {self}", *getattr(self, "__notes__", ())]


class InputError(_PlainError):
    """The data or the request cannot be used as given.

    >>> try:
    ...     ck.load("shark")
    ... except ck.InputError as error:
    ...     print(error)
    There is no data set 'shark'. Did you mean 'sharks'?
    """


class ConvergenceError(_PlainError):
    """The search ended short of a maximum of the likelihood.

    Catch it to carry on with the next of many fits, as in a simulation.

    >>> try:
    ...     model = ck.fit("deaths ~ 1", ck.load("horse_kicks"), "zinb")
    ... except ck.ConvergenceError:
    ...     model = None
    """


def listing(items: Iterable[object], most: int = 12, last: str = "and") -> str:
    """Join items as "a, b and c", cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def unknown(what: str, name: object, valid: Iterable[object], advice: str = "") -> InputError:
    """An error for a name that does not exist, which offers the nearest one that does."""
    choices = [str(choice) for choice in valid]
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    offer = f"Choose from {listing(map(repr, choices))}."
    if nearest:
        offer = f"Did you mean {by_folded[nearest[0]]!r}?"
    return InputError(f"There is no {what} {name!r}. {offer} {advice}".rstrip())


def require_choice(what: str, name: object, valid: Iterable[str]) -> None:
    choices = list(valid)
    if not isinstance(name, str) or name not in choices:
        raise unknown(what, name, choices)


def require_level(level: object) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level={level!r} is not between 0 and 1. For 95%, write level=0.95.")


def require_per(per: object) -> None:
    if per is not None and not (isinstance(per, Real) and 0 < float(per) < math.inf):
        raise InputError(f"per={per!r} must be a number above zero, such as per=1000.")


def require_count(value: object, name: str) -> int:
    if not isinstance(value, Real) or not float(value).is_integer() or value < 0:
        raise InputError(f"{name}={value!r} must be one whole number, zero or more.")
    return int(float(value))
