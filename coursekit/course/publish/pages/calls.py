"""What a cell's code calls, read without running it."""

import ast

from nbformat import NotebookNode


def statements(cell: NotebookNode) -> list[ast.stmt]:
    """None for Markdown, or for code that is not plain Python."""
    try:
        return ast.parse(cell.source).body if cell.cell_type == "code" else []
    except SyntaxError:
        return []


def calls(cell: NotebookNode, name: str) -> list[ast.Call]:
    """Each call in the cell of `ck.NAME`."""
    nodes = (node for statement in statements(cell) for node in ast.walk(statement))
    return [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == f"ck.{name}"]


def only_call(cell: NotebookNode, name: str) -> ast.Call | None:
    """The call of `ck.NAME`, if that is all that the cell holds."""
    match statements(cell):
        case [ast.Expr(ast.Call() as call)] if ast.unparse(call.func) == f"ck.{name}":
            return call
    return None


def first_argument(call: ast.Call) -> str:
    """As text, if it is written out. Otherwise "", which names nothing."""
    match call.args:
        case [ast.Constant(value), *_]:
            return str(value)
    return ""
