"""A file server on loopback, for previews, tests and benchmarks of the site."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class FileServer(ThreadingHTTPServer):
    """Serves `directory` on 127.0.0.1 and `port`. Port 0 selects a free one."""

    def __init__(self, directory: Path, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), partial(_RequestHandler, directory=directory))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requested_paths: list[str] = []


class _RequestHandler(SimpleHTTPRequestHandler):
    server: FileServer

    def log_message(self, *_: object) -> None:
        """Print nothing."""

    def do_GET(self) -> None:
        self.server.requested_paths.append(self.path)
        super().do_GET()


@contextmanager
def serve_in_background(directory: Path) -> Iterator[FileServer]:
    """Serve `directory` from another thread, within the context."""
    with FileServer(directory) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
