"""Each lesson from the top in a new kernel: its time, start-up included, and its peak memory."""

import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
PEAK_KILOBYTES = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"  # Linux


def main() -> None:
    print("| Lesson | Seconds | Peak memory (MB) |\n|:--|--:|--:|")
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        lesson = nbformat.read(path, 4)
        lesson.cells.append(nbformat.v4.new_code_cell(PEAK_KILOBYTES))
        client = NotebookClient(lesson, extra_arguments=["--log-level=ERROR"])
        start = time.perf_counter()
        try:
            client.execute(cwd=NOTEBOOKS)
        except CellExecutionError as error:
            print(f"| {path.stem} | failed: {error.ename} | |")
            continue
        megabytes = int(lesson.cells[-1].outputs[0].text) / 1024
        print(f"| {path.stem} | {time.perf_counter() - start:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
