"""How heavy work runs: on one thread, and with a sign of life if it takes long.

Design matrices are long and narrow, so more threads gain nothing; and on a busy machine, such as
a class's server, they wait on each other and make a fit many times slower.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from time import monotonic
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
R = TypeVar("R")
_QUIET_SECONDS = 2.0
_thread_controller = cache(ThreadpoolController)


class _Progress:
    def __init__(self, activity: str) -> None:
        self.activity, self.steps, self.line = activity, 0, ""
        self.started = monotonic()
        self.due = self.started + _QUIET_SECONDS

    def write(self, line: str) -> None:
        print(f"\r{line:<{len(self.line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self.line = line


_progress: ContextVar[_Progress | None] = ContextVar("progress", default=None)


def working(activity: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Mark a function as heavy work. Work inside other work counts as part of it."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            if _progress.get():
                return function(*args, **kwargs)
            token = _progress.set(progress := _Progress(activity))
            try:
                with _thread_controller().limit(limits=1, user_api="blas"):
                    return function(*args, **kwargs)
            finally:
                _progress.reset(token)
                if progress.line:
                    progress.write("")

        return wrapper

    return decorate


def step() -> None:
    """Count one pass over the rows, and say so once the work has run for two seconds."""
    if progress := _progress.get():
        progress.steps += 1
        if (now := monotonic()) >= progress.due:
            progress.due = now + 0.5
            status = f"step {progress.steps}, {now - progress.started:.0f} s"
            progress.write(f"{progress.activity}: {status} (interrupt to stop)")
