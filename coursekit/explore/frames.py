"""An explorer's picture at each position of its sliders, for pages that have no kernel."""

import io
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from coursekit.explore.explorer import Explorer

MOST_FRAMES = 300  # for one explorer: about 20 seconds of drawing, and 7 MB

Position = tuple[int, ...]  # for each slider, the place of its value among its options


@dataclass(frozen=True)
class Scale:
    """One slider: the text of each value that gets a frame, by its place among the options."""

    label: str
    stops: dict[int, str]
    start: int


def scales(explorer: Explorer, settings: Mapping[str, object]) -> list[Scale]:
    """The sliders, starting at `settings`, with every value unless that makes too many frames.

    Then the longest loses every other value, again and again. Its ends and its start stay.
    """
    found = []
    for name, slider in explorer.sliders.items():
        texts, values = zip(*slider.options, strict=True)
        start = values.index(settings[name] if settings.get(name) in values else slider.value)
        found.append(Scale(slider.description, dict(enumerate(texts)), start))
    while math.prod(len(scale.stops) for scale in found) > MOST_FRAMES:
        longest = max(range(len(found)), key=lambda place: len(found[place].stops))
        thinner = _thinned(found[longest])
        if thinner == found[longest]:
            break
        found[longest] = thinner
    return found


def _thinned(scale: Scale) -> Scale:
    places = [*scale.stops]
    kept = {places[0], *places[places.index(scale.start) % 2 :: 2], places[-1]}
    return Scale(scale.label, {place: scale.stops[place] for place in sorted(kept)}, scale.start)


def positions(sliders: list[Scale]) -> list[Position]:
    """Every combination of the sliders' stops."""
    return [*itertools.product(*(scale.stops for scale in sliders))]


def draw(explorer: Explorer, position: Position) -> tuple[str, bytes]:
    """The headline, and the picture as lossless WebP: the same pixels in under half the bytes."""
    from PIL import Image

    places = zip(explorer.sliders.items(), position, strict=True)
    png = explorer.frame(**{name: slider.options[place][1] for (name, slider), place in places})
    picture, webp = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.save(webp, "webp", lossless=True, method=1, quality=0)
    return explorer.headline, webp.getvalue()
