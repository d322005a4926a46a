"""A set's code as statements, and which of them each one depends on.

An answer is worked out again for every student, so only what it needs is run: no plot, and no
simulation for a model answer. The same links say which questions a student's data can reach, and
which code the site can leave out of a solution.
"""

import ast
import dis
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

Place = tuple[int, int]  # a cell, and a statement in it
_MUTATORS = {"add", "append", "extend", "insert", "pop", "remove", "setdefault", "sort", "update"}


@dataclass(frozen=True)
class Step:
    """One top-level statement."""

    node: ast.stmt
    code: CodeType
    text: str


@lru_cache(maxsize=1024)
def steps_of(source: str) -> list[Step]:
    return [
        Step(node, compile(ast.Module([node], []), "<cell>", "exec"), ast.unparse(node))
        for node in ast.parse(source).body
    ]


def dependencies(steps: dict[Place, Step]) -> dict[Place, frozenset[Place]]:
    """For each statement, those that must run for it to have its value. It is one of them."""
    makers: dict[str, frozenset[Place]] = {}
    used_when_called: dict[str, set[str]] = {}
    needs = {}
    for place, step in steps.items():
        changed = set(_changed_in_place(step.node))
        bound = _names(step.code, "STORE_NAME")
        read = _names(step.code, "LOAD_NAME", "LOAD_GLOBAL") | changed
        if isinstance(step.node, ast.If | ast.Try | ast.While):  # which may leave a name as it was
            read |= bound
        # A function reads its globals when it is called, and they may have changed by then.
        while later := {x for name in read for x in used_when_called.get(name, ())} - read:
            read |= later
        needs[place] = frozenset([place]).union(*(makers.get(name, ()) for name in read))
        is_function = isinstance(step.node, ast.FunctionDef | ast.ClassDef) or isinstance(
            getattr(step.node, "value", None), ast.Lambda
        )
        for name in bound:
            used_when_called[name] = read if is_function else set()
        makers |= dict.fromkeys(bound | changed, needs[place])
    return needs


def _names(code: CodeType, *operations: str) -> set[str]:
    """From the compiled code, in which Python has already told local names from global ones."""
    found = {each.argval for each in dis.get_instructions(code) if each.opname in operations}
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return found.union(*(_names(each, *operations) for each in inner))


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield from _root(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            is_in_place = any(keyword.arg == "inplace" for keyword in call.keywords)
            if is_in_place or getattr(call.func, "attr", "") in _MUTATORS:
                yield from _root(call.func)


def _root(node: ast.expr) -> Iterator[str]:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id
