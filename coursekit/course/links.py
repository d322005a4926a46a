"""Links in the course's Markdown: where they lead, and how to drop those that lead nowhere."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from coursekit.errors import InputError

_WORDS = r"(?:[^][]|\[[^][]*\])*"
_ADDRESS = r"<[^>]*>|(?:[^\s()]|\([^\s()]*\))+"
_CODE_OR_MATHS = r"(?P<ticks>`+)(?s:.+?)(?P=ticks)|\$\$(?s:.+?)\$\$|\$[^\s$](?:[^$\n]*[^\s$])?\$"
_FORMS = [
    rf"""!?\[(?P<words>{_WORDS})\]\((?P<url>{_ADDRESS})(?: +["'].*?["'])?\)""",
    r"""<a\s[^>]*?href=["'](?P<url>[^"']*)["'][^>]*>(?P<words>(?s:.*?))</a>""",
    r"""<img\s[^>]*?src=["'](?P<url>[^"']*)["'][^>]*>(?P<words>)""",
    r"""(?m:^\[[^]^][^]]*\]: +(?P<url>\S+)(?P<words>)(?: +".*")?$)""",  # defines a [reference]
]
# Code and maths are matched too, so that what looks like a link inside them is passed over.
_LINKS = [re.compile(f"{_CODE_OR_MATHS}|{form}") for form in _FORMS]


def link_target(url: str, folder: Path) -> Path | None:
    """The path that a link on a page in `folder` names; None for the web, or the page itself."""
    if re.match(r"[a-zA-Z][\w+.-]*:|//", url) or not (path := urlsplit(url).path):
        return None
    return Path(os.path.normpath(folder / unquote(path)))


def linked_file(url: str, folder: Path, course: Path) -> Path | None:
    """The file of the course that a link on a page in `folder` leads to, if it leads to one."""
    target = link_target(url, folder)
    return target if target and target.is_relative_to(course) and target.is_file() else None


def page_with_links(page: Path, keep: Callable[[Path], bool]) -> bytes:
    """A file's content, with each link to a path that `keep` refuses reduced to its words."""
    content = page.read_bytes()
    try:
        if page.suffix == ".md":
            return text_with_links(content.decode(), page.parent, keep).encode()
        if page.suffix == ".ipynb":
            return _notebook_with_links(json.loads(content), page.parent, keep) or content
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{page} cannot be read: {error}") from None
    return content


def _notebook_with_links(notebook: Any, folder: Path, keep: Callable[[Path], bool]) -> bytes | None:
    """None if nothing changes."""
    changed = False
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if (
            cell["cell_type"] == "markdown"
            and (new := text_with_links(source, folder, keep)) != source
        ):
            cell["source"], changed = new.splitlines(keepends=True), True
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode() if changed else None


def text_with_links(markdown: str, folder: Path, keep: Callable[[Path], bool]) -> str:
    """The Markdown, with plain words for each link to a file that is not kept."""

    def judged(match: re.Match[str]) -> str:
        target = link_target((match["url"] or "").strip("<>"), folder)
        return match[0] if target is None or keep(target) else match["words"]

    for form in _LINKS:
        markdown = form.sub(judged, markdown)
    return markdown
