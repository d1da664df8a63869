"""Runs an app on a socket, by uvicorn."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from .._storage.errors import naming_file

SECONDS_TO_FINISH = 10  # for the requests in hand at a stop


class Port:
    """It is claimed at once, so that a clash is found before any slow start."""

    def __init__(self, host: str, number: int) -> None:
        with naming_file(f"{host}:{number}"):
            found = socket.getaddrinfo(host, number, type=socket.SOCK_STREAM)
            family, kind, protocol, _, address = min(found)  # IPv4, if there are both
            self._socket = socket.socket(family, kind, protocol)
            try:
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                self._socket.bind(address)
            except OSError:
                self.close()
                raise

    @property
    def url(self) -> str:
        host, number, *_ = self._socket.getsockname()
        return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"

    @contextlib.contextmanager
    def serving(self, app: ASGIApp) -> Iterator[threading.Thread]:
        """Serve in a thread. Leaving the context finishes the requests that have begun."""
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        with naming_file(self.url):
            self._socket.listen(config.backlog)
        thread = threading.Thread(target=server.run, args=[[self._socket]], daemon=True)
        thread.start()
        try:
            yield thread
        finally:
            server.should_exit = True
            thread.join()

    def close(self) -> None:
        self._socket.close()
