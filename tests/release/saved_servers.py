"""Servers whose checkpoints are kept, with a journal that holds requests as after a kill.

Their results also hold the routes to their fields and metrics. Each works in the current folder.
"""

import re
import shutil
from pathlib import Path

from starlette.testclient import TestClient

import streamlearn as sl
from tests.server.support import Client

from .recipes import FLOAT64
from .streams import stream


class ServerRun:
    tolerance = FLOAT64
    place = here = "/data"  # its files name no folder

    def __init__(self, model, outcome, **options):
        self.model, self.options = model, options
        rows, self.outcomes = stream(120, outcome, "typed")
        self.rows = [x | {"at": x["at"].isoformat(), "user": {"id": x["zip"]}} for x in rows]

    def begin(self):
        with self._server("live") as server:
            self._send(server, range(50))
        with self._server("live") as server:
            shutil.copy("live", "run")
            server._service._store.is_save_due = lambda: False
            self._send(server, range(50, 80))
            with server._service._lock:
                server._service._store.journal.sync()
                shutil.copy("live.journal", "run.journal")

    def go_on(self):
        assert Path("run.journal").exists()
        with self._server("run") as server:
            client = Client(TestClient(server), server)
            found = {"n_learned": client.status()["n_learned"], "retry": self._label(client, 74)}
            found["after"] = self._send(server, range(80, 120))
            names = (name for name in client.metrics() if not name.startswith("process_"))
            metrics = {name: True for name in names if not re.search("_bucket|_created", name)}
            return found | {"summary": client.status(), "metrics": metrics}

    def _server(self, checkpoint):
        return sl.Server(self.model, checkpoint=checkpoint, **self.options)

    def _send(self, server, ids):
        """Two labels in three come five rows late. Returns the last prediction."""
        client = Client(TestClient(server), server)
        for id in ids:
            reply = client.predict(self.rows[id], id=id, explain=2)
            if id % 3 and id >= 5:
                self._label(client, id - 5)
        return reply

    def _label(self, client, id):
        return client.post("/learn", {"id": id, "label": self.outcomes[id]})


SERVER_RUNS = {
    "server-waits": ServerRun(sl.LinearClassifier(), "classes", wait_rows=8, default_label="low"),
    "server-intervals": ServerRun(
        sl.ConformalRegressor(sl.LinearRegressor(), level=0.7, window=50), "value", max_waiting=20
    ),
}
