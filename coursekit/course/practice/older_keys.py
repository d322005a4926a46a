"""Mark fairly with a version 1 key, which was made when `ck.fit` had other defaults.

Then a hurdle's zero part was constant, a 0/1 outcome had model-based errors, and sandwich errors
had no correction for leverage. The same call now gives another model, and is still right.
"""

import math
from collections.abc import Mapping
from typing import Any

from coursekit.course.practice import models, numbers
from coursekit.course.practice.marking import Key, variants

_ADVICE = (
    'This key was made by an earlier coursekit. To match it, write `se="HC0"` for robust errors, '
    '`se="HC1"` beside `cluster=`, `se="model"` for an outcome of only 0 and 1, and `zero="~ 1"` '
    "for a hurdle with no zero part in the question. Quasi-Poisson's profile intervals, and its φ "
    "for rare events, have changed too: for those, ask your instructor for a new key."
)


def brought_up_to_date(key: Key, current: Key | None) -> Key:
    """The key, with the answers that are right today. `current` is the package's for that id."""
    if current is not None and _is_same_exercise(key, current):
        # The hints and messages stay, since an instructor may have reworded them.
        also = [_without_extras(variant) for variant in variants(current)]
        return {**key, "also": also, "any_se": current.get("any_se", False)}
    if key["kind"] == "model":
        return {**key, "also": [{"answer": each} for each in _by_todays_defaults(key)]}
    return {**key, "advice": _ADVICE}


def _is_same_exercise(key: Key, current: Key) -> bool:
    if key["kind"] != current["kind"] or key["kind"] in ("choice", "written"):
        return False
    answers = [variant["answer"] for variant in variants(current)]
    if key["kind"] == "model":
        return any(not models.differences(key["answer"], answer) for answer in answers)
    return any(numbers.exactly(key["answer"], answer) for answer in answers)


def _without_extras(variant: Key) -> dict[str, Any]:
    """What says which answers are right, with the mistakes that are laid out like them."""
    layout = {"rows": [], "columns": [], "whole": False}
    kept = ("answer", "mistakes", *layout)
    return layout | {name: variant[name] for name in kept if name in variant}


def _by_todays_defaults(key: Key) -> list[Mapping[str, Any]]:
    """What the call that made the key's model fits today, unless the key calls that a mistake."""
    old = key["answer"]
    count, zero = old["parts"]["count"], old["parts"].get("zero")
    has_exposure = any(count["offset"])
    mean, mean_log = old["counts"]
    is_binary = math.isclose(mean_log, mean * math.log(2), rel_tol=1e-8)
    is_poisson = old["family"] in ("poisson", "quasipoisson")
    if old["family"].startswith("hurdle") and zero["rank"] == 1 and not any(zero["offset"]):
        # The key holds no rows, so the space that log exposure adds is known by its rank alone.
        terms = {"rank": count["rank"] + 1, "span": None} if has_exposure else count
        new = {**old, "parts": {"count": count, "zero": {**terms, "offset": zero["offset"]}}}
    elif is_binary and not has_exposure and is_poisson and old["se"] == "model":
        new = {**old, "se": "robust"}
    else:
        return []
    is_mistake = any(not models.differences(each["value"], new) for each in key["mistakes"])
    return [] if is_mistake else [new]
