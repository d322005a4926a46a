"""An explorer on the site: sliders that choose among pictures, which are drawn beforehand."""

import ast
import hashlib
import html
import json
from importlib.metadata import version
from pathlib import Path

from nbformat import NotebookNode

from coursekit import explore
from coursekit.course.practice.lookup import COURSE
from coursekit.course.publish.pages.calls import statements
from coursekit.errors import plural
from coursekit.explore import frames
from coursekit.explore.explorer import HEIGHT, WIDTH, Explorer

Opening = tuple[str, dict[str, object]]  # an explorer's name, and the sliders that the cell sets


def shown_in(cell: NotebookNode, variables: dict[str, Opening]) -> Opening | None:
    """The explorer that ends the cell. `variables` holds those that earlier cells have named."""
    last = None
    for statement in statements(cell):
        last = None
        match statement:
            case ast.Assign([ast.Name(variable)], value):
                if opening := _opening(value, variables):
                    variables[variable] = opening
                else:
                    variables.pop(variable, None)
            case ast.Assign(
                [
                    ast.Attribute(
                        ast.Subscript(ast.Attribute(owner, "sliders"), ast.Constant(str(slider))),
                        "value",
                    )
                ],
                value,
            ) if opening := _opening(owner, variables):
                try:
                    opening[1][slider] = ast.literal_eval(value)
                except ValueError:  # worked out by code, which is not run here
                    continue
            case ast.Expr(value):
                last = _opening(value, variables)
    return last


def _opening(node: ast.expr, variables: dict[str, Opening]) -> Opening | None:
    match node:
        case ast.Name(variable):
            return variables.get(variable)
        case ast.Call(ast.Attribute(owner, name), [], []) if name in explore.__all__:
            return (name, {}) if ast.unparse(owner).split(".")[-1] == "explore" else None
    return None


class Gallery:
    """The frames of every explorer on the site. `files` has them by their paths.

    Those that the site in `earlier` holds are not drawn again, if the same code drew them.
    """

    def __init__(self, earlier: Path) -> None:
        self.files: dict[str, bytes] = {}
        self._earlier, self._edition = earlier, _edition()
        self._headlines: dict[str, dict[str, str]] = {}

    def markup(self, opening: Opening, top: str) -> str:
        """The explorer's HTML, for a page from which `top` leads to the top of the site."""
        name, settings = opening
        explorer, folder = getattr(explore, name)(), f"_frames/{name}-{self._edition}"
        scales = frames.scales(explorer, settings)
        headlines = self._draw(explorer, scales, folder)
        start = _key(tuple(scale.start for scale in scales))
        data = {"folder": top + folder, "description": explorer.description, "frames": headlines}
        alt = html.escape(f"{explorer.description} {headlines[start]}")
        return (
            f'<div class="ck-explorer" data-explorer="{html.escape(json.dumps(data))}">'
            f'<div class="ck-sliders">{"".join(map(_slider, scales))}</div>'
            f'<div class="ck-frame"><img src="{top}{folder}/{start}.webp" alt="{alt}" '
            f'width="{WIDTH}" height="{HEIGHT}" class="dark-light"></div>'
            f'<p class="ck-headline" role="status">{html.escape(headlines[start])}</p>'
            '<button type="button" class="ck-enlarge" aria-pressed="false" hidden>'
            "Enlarge the picture</button>"
            "<noscript><p>The sliders need JavaScript.</p></noscript></div>"
        )

    def _draw(self, explorer: Explorer, scales: list[frames.Scale], folder: str) -> dict[str, str]:
        index = f"{folder}/headlines.json"
        known = self._headlines.setdefault(folder, {})
        try:
            earlier = json.loads((self._earlier / index).read_bytes())
        except (OSError, ValueError):
            earlier = {}
        wanted = {_key(position): position for position in frames.positions(scales)}
        if missing := wanted.keys() - known.keys() - earlier.keys():
            print(f"Drawing {plural(len(missing), 'frame')} in {folder}", flush=True)
        for key, position in wanted.items():
            file = f"{folder}/{key}.webp"
            if key in known:
                continue
            if key in earlier and (self._earlier / file).is_file():
                known[key], self.files[file] = earlier[key], (self._earlier / file).read_bytes()
            else:
                known[key], self.files[file] = frames.draw(explorer, position)
        self.files[index] = json.dumps(known, sort_keys=True).encode()
        return {key: known[key] for key in wanted}


def _slider(scale: frames.Scale) -> str:
    """Disabled until the script takes it over, so that it never disagrees with the picture."""
    label, shown = html.escape(scale.label), html.escape(scale.stops[scale.start])
    stops = html.escape(json.dumps([*scale.stops.items()]))
    return (
        f'<label><span>{label}: <b aria-hidden="true">{shown}</b></span>'
        f'<input type="range" min="0" max="{len(scale.stops) - 1}" '
        f'value="{[*scale.stops].index(scale.start)}" aria-label="{label}" '
        f'aria-valuetext="{shown}" data-stops="{stops}" autocomplete="off" disabled></label>'
    )


def _key(position: frames.Position) -> str:
    return "-".join(map(str, position))


def _edition() -> str:
    """Changes with anything that could change a frame: the code, the data or the libraries."""
    package = Path(explore.__file__).parents[1]
    code = (path for path in package.rglob("*.py") if not path.is_relative_to(package / "course"))
    libraries = ("matplotlib", "numpy", "pandas", "scipy", "statsmodels")
    digest = hashlib.sha256(" ".join(map(version, libraries)).encode())
    for path in sorted([*code, *(COURSE / "datasets").glob("*.*")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]
