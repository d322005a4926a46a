"""Flashcards, which open in a notebook without a script and export to Anki."""

import html
import io
import sqlite3
import tempfile
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path

from coursekit.course.practice.lookup import choose_lesson, course_files
from coursekit.course.practice.markup import folded, to_html
from coursekit.course.practice.overview import lesson_called
from coursekit.errors import InputError
from coursekit.writing import WriteError, write_file

_FILES = "flashcards/*.toml"
# Anki knows a note type and a deck by these numbers, so they must never change.
_ANKI_MODEL, _ANKI_FIRST_DECK = 1_730_418_265, 1_730_419_000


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
        cards = (folded(to_html(card.front), to_html(card.back)) for card in self.cards)
        heading = f"<strong>Flashcards: {html.escape(self.title)}.</strong>"
        advice = "Say your answer, then click to turn the card."
        return "\n".join([f"<p>{heading} {advice}</p>", *cards])


def flashcards(lesson: str | int) -> Deck:
    """A lesson's cards. Name the lesson as "10_doctors", "doctors" or 10.

    >>> ck.flashcards(0).title
    'Start here'
    """
    try:
        path = choose_lesson(lesson, course_files(_FILES))
    except InputError:
        if not (called := lesson_called(lesson)):
            raise
        path = choose_lesson(called.stem, course_files(_FILES))
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        title = content.pop("title")
        return Deck(path.stem, title, tuple(Card(name, **card) for name, card in content.items()))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path.name} needs a title, then for each card an [id], a front and a back: {error}"
        ) from None


def all_decks() -> list[Deck]:
    return [flashcards(path.stem) for path in course_files(_FILES)]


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
        place = int(number) if number.isdecimal() else zlib.crc32(deck.lesson.encode())
        exported.append(genanki.Deck(_ANKI_FIRST_DECK + place, name))
        for card in deck.cards:
            fields = [to_html(side, (r"\(", r"\)")) for side in (card.front, card.back)]
            guid = genanki.guid_for("coursekit", deck.lesson, card.id)
            exported[-1].add_note(genanki.Note(model, fields, guid=guid))
    content = io.BytesIO()
    try:
        genanki.Package(exported).write_to_file(content)
    except sqlite3.OperationalError as error:  # genanki builds the deck in a temporary database
        raise WriteError(
            f"{path} was not written, and is as it was: there may be no room in "
            f"{tempfile.gettempdir()} ({error})."
        ) from None
    write_file(path, content.getvalue(), advice="Delete it, or give another name with -o FILE.")
