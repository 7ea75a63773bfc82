"""Downloads from a slow store, with the client's limit on a request scaled down from 30 seconds."""

import re
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from obstore import store

from fairrank import storage
from fairrank.errors import FairrankError

CONTENT = bytes(range(250)) * 40


@contextmanager
def slow_store(monkeypatch, stall_at=None):
    """Speaks enough of Azure's protocol to send one object, 100 bytes at a time."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            range_start = re.search(r"\d+", self.headers.get("Range", ""))
            start = int(range_start[0]) if range_start else 0
            self.send_response(206 if range_start else 200)
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
            self.send_header("ETag", '"1"')
            self.send_header("Last-Modified", self.date_time_string(0))
            self.end_headers()
            with suppress(ConnectionError):
                for offset in range(start, stall_at or len(CONTENT), 100):
                    self.wfile.write(CONTENT[offset : offset + 100])
                    time.sleep(0.01)
                time.sleep(1 if stall_at else 0)

        def log_message(self, *_):
            pass

    from_url = store.from_url
    monkeypatch.setattr(store, "from_url", lambda url: from_url(url, retry_config={"max_retries": 1}))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", f"http://127.0.0.1:{server.server_port}/hr")
        monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "hr")
        monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "a2V5")
        monkeypatch.setenv("AZURE_ALLOW_HTTP", "true")
        monkeypatch.setenv("AZURE_TIMEOUT", "250ms")
        try:
            yield "az://hiring/past.csv"
        finally:
            server.shutdown()


def test_a_download_may_take_as_long_as_it_flows(monkeypatch):
    with slow_store(monkeypatch) as location:
        assert storage.read(location) == CONTENT


def test_a_download_that_stands_still_fails_with_the_cause(monkeypatch):
    with slow_store(monkeypatch, stall_at=300) as location, pytest.raises(FairrankError, match=r"past\.csv: the down"):
        storage.read(location)
