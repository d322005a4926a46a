"""Students type `?`, so every public name explains itself. pytest runs the examples as doctests."""

import doctest
import inspect
from functools import cached_property

import pytest

import coursekit as ck
from coursekit.tables.equation import Equation
from coursekit.tables.table import Table

CLASSES = (ck.Model, Table, Equation)
EXPORTED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ck, ck.plot, ck.explore)
    for name in module.__all__
}
MEMBERS = {
    f"{owner.__name__}.{name}": member
    for owner in CLASSES
    for name, member in inspect.getmembers(owner)
    if not name.startswith("_")
}
PUBLIC = EXPORTED | MEMBERS | {owner.__name__: owner for owner in CLASSES}
CALLABLE = [name for name, member in PUBLIC.items() if callable(member)]
DESCRIBED = [
    name
    for name, member in PUBLIC.items()
    if isinstance(member, property | cached_property) or inspect.ismodule(member)
]


@pytest.mark.parametrize("name", CALLABLE)
def test_a_function_or_class_has_an_example_that_runs(name):
    docstring = PUBLIC[name].__doc__ or ""
    examples = doctest.DocTestParser().get_examples(docstring)
    assert examples, f"{name} needs a docstring with an example"
    assert not docstring.lstrip().startswith(">>>"), "Say what it does before the example"
    assert not any(example.options.get(doctest.SKIP) for example in examples)


@pytest.mark.parametrize("name", DESCRIBED)
def test_a_property_or_module_has_a_docstring(name):
    assert PUBLIC[name].__doc__


def test_doctest_finds_every_example():
    """It passes over a function whose decorator hides where it was defined."""
    finder = doctest.DocTestFinder()
    modules = {inspect.getmodule(PUBLIC[name]) for name in CALLABLE}
    found = {test.docstring for module in modules for test in finder.find(module)}
    assert [name for name in CALLABLE if PUBLIC[name].__doc__ not in found] == []
