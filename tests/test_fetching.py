"""Set-up fetches the downloaded files when it can, and carries on when it cannot."""

import hashlib
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pooch
import pytest

from coursekit import data
from coursekit.course import fetching

ROOT = Path(__file__).parents[1]
NAMES = ["needles", "nhanes"]
# pooch leaves a failed response open.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server in place of both addresses. Each made-up file holds its own name."""
    site = SimpleNamespace(asked=[], altered=[], answering=threading.Event(), cache=tmp_path)
    site.answering.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(name := self.path[1:])
            site.answering.wait()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"Please log in" if name in site.altered else name.encode())

    site.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=site.server.serve_forever, args=[0.01], daemon=True).start()
    for name in NAMES:
        url = f"http://127.0.0.1:{site.server.server_port}/{name}"
        download = {"file": name, "url": url, "sha256": hashlib.sha256(name.encode()).hexdigest()}
        monkeypatch.setitem(data.catalogue()[name], "download", download)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("COURSEKIT_DATA", raising=False)
    before = set(threading.enumerate())
    yield site
    site.answering.set()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    site.server.shutdown()
    site.server.server_close()


def test_both_files_are_fetched_once(site):
    assert fetching.fetch_all(60) == fetching.fetch_all(60) == []
    assert sorted(site.asked) == NAMES
    assert [(site.cache / name).read_text() for name in NAMES] == NAMES


def test_an_altered_file_is_not_kept_and_does_not_stop_the_other(site):
    site.altered.append("needles")
    assert fetching.fetch_all(60) == ["needles"]
    assert [path.name for path in site.cache.iterdir()] == ["nhanes"]


def test_a_server_that_never_answers_is_not_waited_for(site):
    site.answering.clear()
    assert fetching.fetch_all(0.05) == NAMES


def test_with_no_network_the_command_names_both_files_and_succeeds(site, capsys):
    site.server.shutdown()
    site.server.server_close()
    runpy.run_path(fetching.__file__, run_name="__main__")
    assert capsys.readouterr().out.count("was not fetched") == 2


@pytest.mark.parametrize("installed", [True, False])
def test_the_launcher_fetches_only_after_an_install_and_survives_a_failure(installed):
    main, calls = runpy.run_path(str(ROOT / "course.py"))["main"], []
    main.__globals__.update(
        prepare=lambda: installed,
        succeeds=lambda *arguments: bool(calls.append(arguments)),
        start=lambda extra: 0,
    )
    assert main(["start"]) == 0
    assert calls == [("-m", fetching.__name__)] * installed
