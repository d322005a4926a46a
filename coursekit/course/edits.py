"""Whether a notebook was edited. Opening it, running it and saving it are not edits."""

import hashlib
import json
from typing import Any

# What JupyterLab, VS Code and Colab note down by themselves. Any other metadata is somebody's work.
_AUTOMATIC = {
    *("kernelspec", "language_info", "widgets", "colab", "vscode"),
    *("collapsed", "scrolled", "jupyter", "jp-MarkdownHeadingCollapsed", "trusted"),
    *("execution", "executionInfo", "id", "outputId"),
}
# Written by merely looking at a cell in JupyterLab's property inspector.
_DEFAULTS = {"editable": True, "tags": [], "slideshow": {"slide_type": ""}}
# A notebook's metadata as the course ships it, with nothing of any one machine.
UNOPENED = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def cells_digest(content: bytes) -> str | None:
    """A digest of what a person typed into a notebook. None if the content is not a notebook."""
    try:
        notebook = json.loads(content)
        typed = [_by_hand(notebook["metadata"])]
        for cell in notebook["cells"]:
            # Shift+Enter in the last cell adds an empty one.
            if source := "".join(cell["source"]).strip():
                parts = {"type": cell["cell_type"], "source": source}
                parts |= {"attachments": cell.get("attachments") or {}}
                typed.append(parts | {"metadata": _by_hand(cell["metadata"])})
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return "cells-v1:" + hashlib.sha256(json.dumps(typed, sort_keys=True).encode()).hexdigest()


def before_opening(content: bytes) -> bytes:
    """A notebook's bytes as they were before a kernel wrote its details into it."""
    notebook = json.loads(content)
    notebook["metadata"] |= UNOPENED
    text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
    return text.encode(errors="replace")


def _by_hand(metadata: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in metadata.items()
        if name not in _AUTOMATIC and value != _DEFAULTS.get(name)
    }
