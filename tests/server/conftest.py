import contextlib
import re

import httpx2
import pytest
from starlette.testclient import TestClient

import streamlearn as sl

from ..cli.conftest import _in_empty_folder, cli, refused, spawn, train  # noqa: F401
from .support import Client


@pytest.fixture
def serve():
    """Makes a server in this process, by default of a new linear classifier, and gives a client."""
    with contextlib.ExitStack() as stack:

        def start(model=None, **options):
            model = sl.LinearClassifier() if model is None else model
            server = stack.enter_context(sl.Server(model, **options))
            return Client(stack.enter_context(TestClient(server)), server)

        yield start


@pytest.fixture
def launch(spawn):  # noqa: F811
    """Starts the command, and gives a client once it has said where it listens."""
    with contextlib.ExitStack() as stack:

        def start(command, **options):
            process, said = spawn(command, **options), ""
            while not (found := re.search(r"(?:Serving|Metrics) on http://[\d.]+:(\d+)", said)):
                said += (line := process.stderr.readline().decode())
                assert line, said
            http = httpx2.Client(
                base_url=f"http://127.0.0.1:{found[1]}", trust_env=False, timeout=300
            )
            client = Client(stack.enter_context(http), process)
            client.said, client.port = said, int(found[1])
            return client

        yield start
