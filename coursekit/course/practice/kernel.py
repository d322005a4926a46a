"""What a notebook's kernel tells us: whether a person runs the cell, and what the cell showed."""

import sys
from typing import TYPE_CHECKING, TypeVar

from coursekit.course.practice.feedback import Feedback, Note

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

Reply = TypeVar("Reply", Note, Feedback)
# The running cell's latest reply, by the call that made it, until somebody looks at it.
_unseen: dict[str, Note | Feedback] = {}


def _shell() -> "InteractiveShell | None":
    # A script has not imported IPython, and need not wait for it.
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def is_run_by_a_person() -> bool:
    """Whether this cell was sent by a program with somebody at its keyboard.

    A notebook's editor offers to answer `input()`. nbval, nbconvert and whatever else runs a
    notebook unattended say that they cannot, and unlike a variable, that is not inherited.
    """
    request = getattr(_shell(), "parent_header", None) or {}
    return bool(request.get("content", {}).get("allow_stdin"))


def always_shown(call: str, reply: Reply) -> Reply:
    """The reply, which a notebook shows once, wherever in its cell the call is."""
    if (shell := _shell()) is None:
        return reply
    _unseen.pop(call, None)  # a loop shows only its last try
    _show_unseen()  # first, to keep the order of the calls
    watched = (_WatchedNote if isinstance(reply, Note) else _WatchedFeedback)(**vars(reply))
    _unseen[call] = watched
    if _show_unseen not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _show_unseen)
    return watched  # type: ignore[return-value]


def _show_unseen(result: object = None) -> None:
    from IPython.display import display

    while _unseen:
        display(_unseen.popitem()[1])


class _Watched:
    """Notices being printed or displayed, both of which ask for the text."""

    def __repr__(self) -> str:
        if id(self) in map(id, _unseen.values()):
            _unseen.clear()
        return super().__repr__()


class _WatchedNote(_Watched, Note):
    pass


class _WatchedFeedback(_Watched, Feedback):
    pass
