"""How a message names a row of the user's data.

A frame from `read` has an index that remembers where each row stood in the file. Only the
operations that pick or reorder rows pass this on. object other may give a label to a different row,
so its index forgets, and a message falls back on the label.
"""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd


class Source(NamedTuple):
    """Where the rows came from: the row labelled i is `unit` number `numbers[i]` of `file`."""

    file: str
    unit: str
    numbers: pd.Index


def row_name(index: pd.Index, position: int) -> str:
    """The row's place in its file if that is known, or else its label."""
    label = index[position : position + 1].tolist()[0]
    if source := _source_of(index):
        return f"{source.unit} {source.numbers[label]} of {source.file}"
    return f"row {label!r}" + ("" if index.is_unique else f" (position {position})")


def traced_index(source: Source) -> pd.Index:
    """The labels 0, 1, 2, ... for the rows of a file."""
    return _trace(pd.RangeIndex(len(source.numbers)), source)


def _source_of(index: object) -> Source | None:
    return index.source if isinstance(index, _Traced) else None


def _untraced(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.RangeIndex):
        return pd.RangeIndex(index.start, index.stop, index.step, name=index.name)
    return pd.Index(index.array, dtype=index.dtype, name=index.name)


def _trace(index: object, source: Source | None) -> object:
    if source is None or not isinstance(index, pd.Index):
        return index
    traced = _untraced(index)
    # pd.Index() chooses the class of its result, so a subclass cannot be constructed.
    traced.__class__ = FileRangeIndex if isinstance(index, pd.RangeIndex) else FileIndex
    traced.source = source
    return traced


def _picking(method: str) -> Callable[..., object]:
    """The pandas method of that name, passing the source on."""

    def pick(self: "_Traced", *args: object, **kwargs: object) -> object:
        return _trace(getattr(super(_Traced, self), method)(*args, **kwargs), self.source)

    return pick


def _combining(method: str) -> Callable[..., object]:
    """The pandas method of that name, forgetting the source if the other rows do not share it."""

    def combine(self: "_Traced", other: object, *args: object, **kwargs: object) -> object:
        if _source_of(other) is self.source:
            return getattr(super(_Traced, self), method)(other, *args, **kwargs)
        other = _untraced(other) if isinstance(other, _Traced) else other
        return getattr(_untraced(self), method)(other, *args, **kwargs)

    return combine


class _Traced(pd.Index):
    source: Source | None = None

    __getitem__ = _picking("__getitem__")
    _getitem_slice = _picking("_getitem_slice")
    copy = _picking("copy")
    delete = _picking("delete")
    take = _picking("take")
    view = _picking("view")

    intersection = _combining("intersection")
    join = _combining("join")
    union = _combining("union")

    def __reduce__(self) -> str | tuple[object, ...]:
        """A pickled frame opens without this package."""
        return _untraced(self).__reduce__()


class FileRangeIndex(_Traced, pd.RangeIndex):
    """Evenly spaced labels of a file's rows."""


class FileIndex(_Traced):
    """object other labels of a file's rows."""
