"""Assigning and marking for a class of 200: python benchmarks/grading.py [SET ...]."""

import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from coursekit.course.grading import answers
from coursekit.course.grading.folder import Folder, read_record
from coursekit.course.practice.marking import Key

ROOT = Path(__file__).parents[1]
STUDENTS = 200
SETS = ["04_offsets", "12_needles", "midterm", "final"]


def timed(*arguments: str | Path) -> tuple[float, float, str]:
    """A command's seconds on the clock, its seconds of CPU on all cores, and what it printed."""
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "coursekit.cli", *map(str, arguments)]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])  # of child processes
    return time.perf_counter() - start, cpu, printed


def saved_answer(key: Key, is_right: bool) -> answers.Saved:
    if key["kind"] == "choice":
        return {"letter": key["answer"] if is_right else "a"}
    value = key["answer"] if is_right or not key["mistakes"] else key["mistakes"][0]["value"]
    if key["kind"] == "model":
        return {"model": value, "columns": []}
    return {"numbers": [{"layout": 0, "values": value}]}


def hand_in(path: Path, archive: Path) -> None:
    """Every third answer is wrong, and each written one has 100 words and a 40 kB picture."""
    folder = Folder.open(path)
    (name,) = folder.sets
    picture = {"output_type": "display_data", "data": {"image/png": os.urandom(20_000).hex()}}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for number, student in enumerate(folder.students):
            stored = read_record(folder.key(student, name))
            cells = {cell["id"]: cell for cell in stored["notebook"]["cells"]}
            for turn, (exercise, key) in enumerate(stored["keys"].items(), number):
                if key["kind"] == "written":
                    cells[f"text-{exercise}"]["source"] = "word " * 100
                    cells[f"code-{exercise}"].update(source="plot()", outputs=[picture])
                    continue
                record = {"version": answers.VERSION, "exercise": exercise, "time": turn}
                record |= {"copy": folder.copy_code(student, name)}
                data = {answers.MEDIA_TYPE: record | {"answer": saved_answer(key, turn % 3 > 0)}}
                cells[f"code-{exercise}"]["outputs"] = [picture | {"data": data}]
            packed.writestr(folder.notebook(student, name).name, json.dumps(stored["notebook"]))


def main(sets: list[str] = SETS) -> None:
    print(f"| Set, {STUDENTS} students | Assign (s) | CPU (s) | Grade (s) | CPU (s) |")
    print("|:--|--:|--:|--:|--:|")
    for name in sets:
        with tempfile.TemporaryDirectory() as scratch:
            roster, work, archive = (Path(scratch, each) for each in ("a.csv", "work", "in.zip"))
            roster.write_text("id\n" + "".join(f"s{n:03}\n" for n in range(STUDENTS)))
            assigning = timed("assign", name, "--roster", roster, "--output", work)
            hand_in(work, archive)
            grading = timed("grade", work, archive)
            if f"Marked {STUDENTS} of" not in grading[2]:
                raise RuntimeError(grading[2])
            seconds = " | ".join(f"{each:.1f}" for each in (*assigning[:2], *grading[:2]))
            print(f"| {name} | {seconds} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
