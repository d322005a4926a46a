"""For `.ci/released`: run the lessons and solutions in a folder, and mark their answers."""

import os
import re
import sys
import traceback
from pathlib import Path

import coursekit as ck
from coursekit.course.practice import generate


def lacks_its_download(notebook):
    cells = generate.read_notebook(notebook)["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    if not re.search(r"""^[^#\n]*\bload\(\s*["']needles["']""", code, re.MULTILINE):
        return False
    folder = os.environ.get("COURSEKIT_DATA")
    return not folder or not (Path(folder).expanduser() / "needle_sharing.csv").is_file()


def main(course):
    notebooks = sorted([*course.glob("notebooks/*.ipynb"), *course.glob("solutions/*.ipynb")])
    ran = marked = failures = 0
    for notebook in notebooks:
        name = notebook.relative_to(course).as_posix()
        if lacks_its_download(notebook):
            print(f"{name}: skipped, since needle_sharing.csv is not in COURSEKIT_DATA")
            continue
        try:
            exercises, _ = generate.run(notebook)
            verdicts = {
                exercise_id: ck.check(exercise_id, exercise.answer)
                for exercise_id, exercise in exercises.items()
                if exercise.key["kind"] != "written"
            }
        except Exception:
            print(f"{name}: FAILED\n{traceback.format_exc()}")
            failures += 1
            continue
        ran += 1
        marked += len(verdicts)
        for exercise_id, verdict in verdicts.items():
            if not verdict:
                print(f"{name}: REFUSED {exercise_id}: {verdict!r}")
                failures += 1
    print(
        f"Ran {ran} of {len(notebooks)} notebooks and marked {marked} answers: {failures} failed."
    )
    return 1 if failures or not marked else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
