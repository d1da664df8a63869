"""Starts servers and posts to them. The client is a bare socket, so that it adds little time."""

import json
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

N_FEATURES = 10
SERVE = ["-m", "streamlearn", "serve", "--task", "classification", "--port", "0"]


def start(*arguments: str) -> tuple[subprocess.Popen[str], int]:
    """Python with these arguments, and the port that it says it serves on."""
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True)
    assert process.stderr
    said = []
    for line in process.stderr:
        if found := re.match(r"Serving on .*:(\d+)", line):
            threading.Thread(target=process.stderr.read, daemon=True).start()
            return process, int(found[1])
        said.append(line)
    raise RuntimeError("".join(said))


def rows(seed: int) -> Iterator[tuple[dict[str, float], bool]]:
    """An endless stream, whose label is noisy and not linear."""
    rng = np.random.default_rng(seed)
    while True:
        *x, noise = rng.normal(size=N_FEATURES + 1).round(4).tolist()
        yield {f"x{i}": value for i, value in enumerate(x)}, x[0] * x[1] + x[2] + noise / 2 > 0


def post(path: str, item: Any) -> bytes:
    body = json.dumps(item).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


class Connection:
    """Kept alive."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def ask(self, request: bytes) -> bytes:
        """The body of the response, whose status must be 200."""
        self._socket.sendall(request)
        response = self._read()
        while b"\r\n\r\n" not in response:
            response += self._read()
        head, _, body = response.partition(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        while len(body) < length:
            body += self._read()
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{head.decode()}\n{body.decode()}")
        return body

    def close(self) -> None:
        self._socket.close()

    def _read(self) -> bytes:
        if not (data := self._socket.recv(65_536)):
            raise ConnectionResetError
        return data
