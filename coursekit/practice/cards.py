"""Flashcards, which open in a notebook without a script and export to Anki."""

import html
import io
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from coursekit.errors import InputError
from coursekit.practice.generate import find_lesson
from coursekit.practice.keys import COURSE

FOLDER = COURSE / "flashcards"
# Anki knows a note type and a deck by these numbers, so they must never change.
_ANKI_MODEL, _ANKI_FIRST_DECK = 1_730_418_265, 1_730_419_000
# A grey that shows on light and dark pages alike. The text takes the theme's colour.
_LINE = "1px solid #888"


@dataclass(frozen=True)
class Card:
    id: str
    front: str
    back: str


@dataclass(frozen=True, repr=False)
class Deck:
    lesson: str
    title: str
    cards: tuple[Card, ...]

    def __repr__(self) -> str:
        cards = (f"Q: {card.front}\nA: {card.back}" for card in self.cards)
        return "\n\n".join([f"Flashcards: {self.title}", *cards])

    def _repr_html_(self) -> str:
        cards = (
            f'<details style="border:{_LINE};border-radius:8px;margin:0.5em 0;max-width:46em">'
            f'<summary style="cursor:pointer;padding:0.7em 1em">{to_html(card.front)}</summary>'
            f'<div style="border-top:{_LINE};padding:0.7em 1em;'
            f'background-color:rgba(128,128,128,0.15)">{to_html(card.back)}</div></details>'
            for card in self.cards
        )
        heading = f"<strong>Flashcards: {html.escape(self.title)}.</strong>"
        advice = "Say your answer, then click to turn the card."
        return "\n".join([f"<p>{heading} {advice}</p>", *cards])


def flashcards(lesson: str | int) -> Deck:
    """A lesson's cards. Name the lesson as "10_doctors", "doctors" or 10.

    >>> ck.flashcards(0).title
    'Start here'
    """
    path = find_lesson(lesson, FOLDER, ".toml")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8"))
        title = content.pop("title")
        return Deck(path.stem, title, tuple(Card(name, **card) for name, card in content.items()))
    except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"{path.name} needs a title, then for each card an [id], a front and a back: {error}"
        ) from None


def all_decks() -> list[Deck]:
    return [flashcards(path.stem) for path in sorted(FOLDER.glob("*.toml"))]


def to_html(text: str, maths: tuple[str, str] = ("$", "$")) -> str:
    """Plain text with `code` and $maths$, between the delimiters that the reader expects."""

    def mark_up(match: re.Match[str]) -> str:
        return f"<code>{match[1]}</code>" if match[1] else match[2].join(maths)

    return re.sub(r"`([^`]+)`|\$([^$]+)\$", mark_up, html.escape(text, quote=False))


def export_anki(path: Path, decks: list[Deck]) -> None:
    """Write a new .apkg file. Importing a later one updates the cards and keeps their history."""
    try:
        import genanki
    except ModuleNotFoundError:
        raise InputError("Exporting to Anki needs genanki. Run: pip install genanki") from None

    sides = {"qfmt": "{{Front}}", "afmt": '{{FrontSide}}<hr id="answer">{{Back}}'}
    model = genanki.Model(
        _ANKI_MODEL,
        "Regression for counts",
        fields=[{"name": "Front"}, {"name": "Back"}],
        templates=[{"name": "Card", **sides}],
        css=".card { font: 20px/1.5 sans-serif; max-width: 36em; margin: 1em auto; }",
    )
    exported = []
    for deck in decks:
        number = deck.lesson.partition("_")[0]
        name = f"Regression for counts::{number} {deck.title}"
        exported.append(genanki.Deck(_ANKI_FIRST_DECK + int(number), name))
        for card in deck.cards:
            fields = [to_html(side, (r"\(", r"\)")) for side in (card.front, card.back)]
            guid = genanki.guid_for("coursekit", deck.lesson, card.id)
            exported[-1].add_note(genanki.Note(model, fields, guid=guid))
    content = io.BytesIO()
    genanki.Package(exported).write_to_file(content)
    try:
        with path.open("xb") as file:
            file.write(content.getvalue())
    except FileExistsError:
        raise InputError(f"{path} already exists. Choose another name.") from None
