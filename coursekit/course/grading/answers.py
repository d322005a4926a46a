"""An answer as it is saved in a notebook's output, where it can be marked without being run."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from coursekit.course.practice import models, reading
from coursekit.course.practice.feedback import UnreadableError
from coursekit.course.practice.marking import Key, ModelTotals, read_letter, variants

# Jupyter saves every form of an output, and shows the best one that it knows.
MEDIA_TYPE = "application/vnd.coursekit.answer+json"
VERSION = 1
Form = dict[str, Any]
Saved = dict[str, Any]


def form_of(key: Key) -> Form:
    """What an answer must look like. It is the only part of a key that a student gets."""
    if key["kind"] == "choice":
        return {"kind": "choice", "options": sorted(key["options"])}
    if key["kind"] in ("model", "written"):
        return {"kind": key["kind"]}
    layouts: list[Form] = []
    for variant in variants(key):
        layout = {side: variant.get(side, []) for side in ("rows", "columns")}
        layout["shape"] = list(np.shape(variant["answer"]))
        if layout not in layouts:
            layouts.append(layout)
    is_rounded = not (key.get("whole") or "tolerance" in key)
    return {"kind": key["kind"], "layouts": layouts, "needs_figures": is_rounded}


def as_saved(answer: object, form: Form) -> Saved:
    """The answer as plain data. One of the wrong form raises `UnreadableError`."""
    if form["kind"] == "choice":
        return {"letter": read_letter(answer, form)}
    if form["kind"] == "model":
        return {"model": models.signature(answer), "columns": models.column_totals(answer)}
    readings, refusals = [], []
    for number, layout in enumerate(form["layouts"]):
        blank = {"kind": form["kind"], "answer": np.zeros(layout["shape"])} | layout
        try:
            readings.append({"layout": number, "values": reading.read(answer, blank).tolist()})
        except UnreadableError as error:
            refusals.append(error)
    if not readings:
        raise refusals[0]
    return {"numbers": readings}


def restore(saved: Saved, key: Key) -> list[str | ModelTotals | pd.DataFrame]:
    """Something that is marked as the answer was, for each way in which it could be read."""
    if key["kind"] == "choice":
        return [read_letter(saved["letter"], key)]
    if key["kind"] == "model":
        return [ModelTotals(saved["model"], saved["columns"])]
    layouts = form_of(key)["layouts"]
    frames = []
    for each in saved["numbers"][: len(layouts)]:
        layout = layouts[each["layout"]]
        values = np.array(each["values"], dtype=float).reshape(layout["shape"])
        frames.append(pd.DataFrame(values, layout["rows"] or None, layout["columns"] or None))
    return frames


def in_words(saved: Saved) -> str:
    if "letter" in saved:
        return f"({saved['letter']})"
    if "model" in saved:
        return f"a {saved['model']['family']} model of {saved['model']['rows']:,} rows"
    return numbers_in_words(saved["numbers"][0]["values"])


def numbers_in_words(values: list[list[float]]) -> str:
    rows = [", ".join(f"{value:.6g}" for value in row) for row in values]
    return ("; " if len(values[0]) > 1 else ", ").join(rows)


def source_digest(source: str) -> str:
    """By this, a cell that was edited after it last ran can be told."""
    return hashlib.sha256("".join(source.split()).encode(errors="replace")).hexdigest()[:12]
