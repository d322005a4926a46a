"""Fetch the downloaded data sets during set-up, so that later lessons need no network."""

import threading
import time

from coursekit import data
from coursekit.errors import InputError


def fetch_all(patience: float = 10) -> list[str]:
    """Fetch what can be had in `patience` seconds, and return the names of the data sets left.

    >>> fetch_all()  # doctest: +SKIP
    []
    """
    wanted = [name for name, entry in data.catalogue().items() if "download" in entry]
    fetched: set[str] = set()

    def fetch(name: str) -> None:
        try:
            data._fetch(**data.catalogue()[name]["download"])
        except (InputError, OSError):
            return  # ck.load gives the cause and the remedy, when a lesson needs the file
        fetched.add(name)

    # A network that drops requests gives no answer, and Python does not wait for a daemon.
    threads = [threading.Thread(target=fetch, args=[name], daemon=True) for name in wanted]
    deadline = time.monotonic() + patience
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return [name for name in wanted if name not in fetched]


if __name__ == "__main__":
    for missing in fetch_all():
        print(f"The {missing} file was not fetched. A lesson that needs it will try again.")
