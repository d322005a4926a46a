"""Every benchmark: python benchmarks/run.py. It takes about half an hour with R."""

import os
import platform
import shutil
from importlib.metadata import version
from importlib.util import find_spec

import fitting
import grading
import interfaces
import lessons
import mixed
import rates
import reading
import returning
import sliders


def main() -> None:
    peers = {"statsmodels": True, "pyfixest": find_spec("pyfixest"), "R": shutil.which("Rscript")}
    peers |= {name: find_spec(name) for name in mixed.PYTHON_PEERS}
    print(f"Python {platform.python_version()}, pandas {version('pandas')}, {os.cpu_count()} cores")
    print("Peers found:", ", ".join(name for name, found in peers.items() if found))
    print(
        "Peers not found:", ", ".join(name for name, found in peers.items() if not found) or "none"
    )
    print()
    fitting.main(list(fitting.SIZES))
    for benchmark in (mixed, interfaces, sliders, reading, rates, grading, returning, lessons):
        print(flush=True)
        benchmark.main()


if __name__ == "__main__":
    main()
