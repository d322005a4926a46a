"""Imports run one way, as docs/contributing.md describes."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the bottom up. A part imports only itself and the parts on earlier lines.
LAYERS = [
    ["errors"],
    ["rows", "working", "writing"],
    ["families"],
    ["design"],
    ["fitting", "reading"],
    ["inference"],
    ["result"],
    ["analysis"],
    ["tables"],
    ["model", "data"],
    ["plot"],
    ["explore"],
    ["course"],
    ["cli"],
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "coursekit").rglob("*.py"))
}


def imported_names(module):
    """In full, with those imported inside a function or only for a type."""
    path = FILES[module]
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


NAMES = {
    module: [name for name in imported_names(module) if name.split(".")[0] == "coursekit"]
    for module in FILES
}
IMPORTS = {
    module: {name if name in FILES else name.rpartition(".")[0] for name in names}
    for module, names in NAMES.items()
}


def modules_of(part):
    return [module for module in FILES if module.split(".")[1:2] == [part]]


def test_every_part_has_a_layer():
    assert {module.split(".")[1] for module in FILES if module != "coursekit"} == set(HEIGHTS)


@pytest.mark.parametrize("part", HEIGHTS)
def test_a_part_imports_only_from_below(part):
    below = [other for other in HEIGHTS if HEIGHTS[other] < HEIGHTS[part]]
    allowed = {module for other in [part, *below] for module in modules_of(other)}
    upward = [(module, name) for module in modules_of(part) for name in IMPORTS[module] - allowed]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)


def test_only_the_command_line_and_the_public_names_import_the_course():
    course = set(modules_of("course"))
    importers = {module for module in FILES.keys() - course if IMPORTS[module] & course}
    assert importers == {"coursekit", "coursekit.cli"}


def test_no_private_name_is_imported():
    names = [name for module in FILES for name in NAMES[module]]
    assert [name for name in names if name.rpartition(".")[2].startswith("_")] == []
