"""Time each explorer's redraw, PNG included, at every position of every slider.

Run `python benchmarks/sliders.py`. It fails if an explorer's median is over the budget.
"""

import sys
from statistics import median
from time import perf_counter

import coursekit as ck

BUDGET = 0.15  # seconds


def redraw_times(name: str) -> list[float]:
    times = []
    for slider in getattr(ck.explore, name)().sliders.values():
        start = slider.index
        for position in [*range(len(slider.options)), start]:
            if position != slider.index:
                began = perf_counter()
                slider.index = position
                times.append(perf_counter() - began)
    return times


def main() -> int:
    print(f"{'explorer':<16}{'moves':>6}{'median (s)':>12}{'slowest (s)':>13}")
    medians = []
    for name in ck.explore.__all__:
        times = redraw_times(name)
        medians.append(median(times))
        print(f"{name:<16}{len(times):>6}{medians[-1]:>12.3f}{max(times):>13.3f}")
    return int(max(medians) > BUDGET)


if __name__ == "__main__":
    sys.exit(main())
