"""Learn from a generator of raw events in batches, then save the model and serve from the file."""

import datetime
import itertools
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamlearn as sl


def deliveries(rng: random.Random) -> Iterator[tuple[dict[str, Any], float]]:
    """Simulated orders and the minutes that they took. Put your own source here."""
    time = datetime.datetime(2026, 1, 1)
    while True:
        time += datetime.timedelta(minutes=rng.expovariate(1 / 20))
        km, vehicle = rng.uniform(0.5, 12), rng.choice(["bike", "van"])
        is_rush_hour = time.weekday() < 5 and 16 <= time.hour < 19
        pace = 4.0 if vehicle == "bike" else 2.0 + 3 * is_rush_hour
        order = {"placed": time, "km": km if rng.random() > 0.01 else None, "vehicle": vehicle}
        yield order, 8 + pace * km + rng.gauss(0, 2)


model = sl.AutoRegressor()
events = deliveries(random.Random(0))
for _ in range(5):
    orders, minutes = zip(*itertools.islice(events, 2000), strict=True)
    served = model.test_then_train(orders, minutes)
    print(f"{model.n_learned:>6,} orders: off by {abs(served - minutes).mean():.1f} minutes")

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "deliveries.sl"))
    loaded = sl.load(Path(folder, "deliveries.sl"))
for hour in (11, 17):
    order = {"placed": datetime.datetime(2026, 5, 20, hour, 30), "km": 8, "vehicle": "van"}
    print(f"8 km by van at {hour}:30 takes {loaded.predict_one(order):.0f} minutes")
