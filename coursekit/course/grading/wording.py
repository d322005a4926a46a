"""A question's text, made true for one student: its figures, and the order of its options."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

import numpy as np

from coursekit.course.practice.marking import Key, variants

# Numbers that only name something, and are never replaced.
_LABELS = (
    r"""(?m:^#+ +\d+\.)|(?i:\b(?:exercises?|lessons?|questions?|sets?) \d+)"""
    r"""|["'][a-z]+-t?\d+["']|\]\([^)]*\)|round\((?:\w+, )?\d+\)"""
)
_OPTION = re.compile(r"^- \*\*\((\w)\)\*\*(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_LEANS_ON_ORDER = re.compile(
    r"(?<!\w)\([a-h]\)"
    r"|\b(?:(?:all|none|both|neither) of (?:the above|these)|(?:previous|next) option)"
)


def replaced(text: str, figures: Mapping[str, str], *, is_code: bool = False) -> str:
    """The text with each figure replaced, where it is no part of a longer number."""
    if not figures:
        return text
    any_figure = "|".join(map(re.escape, sorted(figures, key=len, reverse=True)))
    before, after = r"(?<![\w.])", r"(?!\d|[._]\d)"
    if not is_code:  # where a comma groups digits
        before, after = before + r"(?<!\d,)", after + r"(?!,\d{3})"
    pattern = rf"{_LABELS}|{before}(?P<figure>{any_figure}){after}"
    return re.sub(pattern, lambda match: figures.get(match["figure"], match[0]), text)


def appears(figure: str, text: str, *, is_code: bool = False) -> bool:
    return replaced(text, {figure: "\0"}, is_code=is_code) != text


def written_like(figure: str, value: float | str) -> str:
    """The value, with the decimals, commas and per cent sign of the figure that it replaces."""
    if isinstance(value, str):
        return value
    digits, comma = figure.removesuffix("%"), "," if "," in figure else ""
    text = f"{value:{comma}.{len(digits.partition('.')[2])}f}".replace("-", "−")
    return text + figure[len(digits) :]


def one_of(low: float, high: float, step: float, rng: np.random.Generator) -> str:
    first, last, gap = (Decimal(str(number)) for number in (low, high, step))
    return f"{first + gap * int(rng.integers(int((last - first) / gap) + 1)):f}"


def unexplained_figures(prose: str, code: str, known: Iterable[float]) -> list[str]:
    """The numbers in a question that its working does not use, and so may describe the data."""
    used = {abs(float(text)) for text in re.findall(r"\d+(?:_\d+)*(?:\.\d+)?", code)}
    used |= {number + 1 for number in used}  # the working for "31 or more" has 30
    used |= {0, 1, 1.96, 95, *range(1800, 2100), *known}
    bare = re.sub(rf"{_LABELS}|`[^`]*`", " ", prose)
    figures = re.findall(r"(?<![\w.^])\d+(?:,\d{3})*(?:\.\d+)?", bare)
    return [text for text in dict.fromkeys(figures) if float(text.replace(",", "")) not in used]


def can_be_shuffled(prose: str) -> bool:
    """Not if one option speaks of the others, as "none of the above" does."""
    return not any(_LEANS_ON_ORDER.search(text.lower()) for _, text in _OPTION.findall(prose))


def new_letters(key: Key, public: str, rng: np.random.Generator) -> dict[str, str]:
    """Each option's letter for one student. The public key's letter goes to a wrong option."""
    letters = list(key["options"])
    right = {variant["answer"] for variant in variants(key)}
    # Of two options, always swapping would give every student the same letter.
    must_move = len(letters) > 2 and len(right) < len(letters)
    while True:
        moved = dict(zip(letters, map(str, rng.permutation(letters)), strict=True))
        if not must_move or public not in map(moved.get, right):
            return moved


def with_options_moved(prose: str, letters: Mapping[str, str]) -> str:
    """The list of options in its new order, and any mention of a letter changed to suit."""
    options = iter(sorted((letters[old], text) for old, text in _OPTION.findall(prose)))
    return _OPTION.sub(
        lambda _: "- **({})**{}".format(*next(options)), _with_letters_moved(prose, letters)
    )


def key_with_options_moved(key: Key, letters: Mapping[str, str]) -> Key:
    options = {
        letters[old]: _with_letters_moved(why, letters) for old, why in key["options"].items()
    }
    right = [letters[variant["answer"]] for variant in variants(key)]
    return {
        **key,
        "answer": right[0],
        "also": [{"answer": letter} for letter in right[1:]],
        "options": dict(sorted(options.items())),
        "original_letters": {new: old for old, new in letters.items()},
    }


def option_texts(prose: str) -> dict[str, str]:
    return {letter: " ".join(text.split()) for letter, text in _OPTION.findall(prose)}


def _with_letters_moved(text: str, letters: Mapping[str, str]) -> str:
    return re.sub(r"(?<!\w)\((\w)\)", lambda match: f"({letters.get(match[1], match[1])})", text)
