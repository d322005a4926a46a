"""The site's page of flashcards."""

import html
import re
from pathlib import Path

from coursekit.course.practice.cards import Deck
from coursekit.course.practice.markup import folded, to_html
from coursekit.course.publish.pages.formulas import PageMaths

PAGE = "flashcards"
_OPENING = """# Flashcards

Say your answer aloud, or write it down. Then open the card to turn it over.
"""


def page(decks: list[Deck], lessons: list[Path], maths: PageMaths) -> str:
    """Markdown, with a section for each deck."""
    parts, names = [_OPENING], {lesson.stem for lesson in lessons}
    for deck in decks:
        number = deck.lesson.partition("_")[0]
        title = f"{number} {deck.title}" if number.isdecimal() else deck.title
        parts.append(f'<div id="{_anchor(deck)}"></div>\n\n## {_as_text(title)}\n')
        if deck.lesson in names:
            parts.append(f"From [lesson {number}](<notebooks/{deck.lesson}.ipynb>).\n")
        cards = "".join(folded(to_html(card.front), to_html(card.back)) for card in deck.cards)
        # On one line, since an empty one would end the HTML.
        cards = maths.in_html(cards).replace("\n", " ")
        parts.append(f'<div class="ck-deck">{cards}</div>\n')
    return "\n".join(parts)


def link(deck: Deck, top: str) -> str:
    """HTML that leads to a deck, from a page where `top` leads to the top of the site."""
    words = f"Flashcards: {html.escape(deck.title)} ({len(deck.cards)} cards)"
    return f'<p class="ck-cards-link"><a href="{top}{PAGE}.html#{_anchor(deck)}">{words}</a></p>'


def _anchor(deck: Deck) -> str:
    return "cards-" + re.sub(r"\W", "-", deck.lesson)


def _as_text(words: str) -> str:
    return re.sub(r"([^\w\s])", r"\\\1", words)
