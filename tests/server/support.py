import shutil
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families


class Client:
    def __init__(self, http, server):
        self.http, self.server = http, server

    def post(self, route, body):
        response = self.http.post(route, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def predict(self, features, **fields):
        return self.post("/predict", {"features": features, **fields})

    def learn(self, label, features=None, **fields):
        """The label's status, whether or not it was taken."""
        body = {"label": label, "features": features, **fields}
        return self.http.post("/learn", json=body).json()["status"]

    def teach(self, rows):
        self.post("/learn", [{"features": x, "label": y} for x, y in rows])

    def refusal(self, route, body):
        response = self.http.post(route, json=body)
        assert 400 <= response.status_code < 500, response.text
        return response.json()

    def status(self):
        return self.http.get("/status").json()

    def metrics(self):
        """By name and labels, without the prefix."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return {
            " ".join(
                [sample.name.removeprefix("streamlearn_"), *sample.labels.values()]
            ): sample.value
            for family in families
            for sample in family.samples
        }


def orders(n, *, quantity=False, seed=0):
    rng = np.random.default_rng(seed)
    rows = []
    for amount, noise, country in zip(
        *rng.normal(size=(2, n)), rng.choice(["FR", "NO"], n), strict=True
    ):
        score = 3 * amount + (country == "FR") + noise
        y = round(float(score), 3) if quantity else "fraud" if score > 1 else "ok"
        rows.append(({"amount": round(100 + 10 * float(amount), 2), "country": str(country)}, y))
    return rows


def as_after_a_kill(client, name, copy):
    """Copy a checkpoint's files as they are on disk, while its server has them open."""
    with client.server._service._lock:
        for suffix in "", ".journal", ".journal-wal":
            if Path(name + suffix).exists():
                shutil.copy(name + suffix, copy + suffix)
    return copy
