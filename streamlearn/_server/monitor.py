"""A run's vitals and latencies for Prometheus, and the routes that any monitored run has."""

import functools
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from .._runs.vitals import Vitals

SECONDS = [float(f"{digits}e{power}") for power in range(-4, 2) for digits in (1, 2.5, 5)]

# The metrics' names, each with its field of `Vitals` and what it means.
_COUNTERS = {
    "rows_learned": ("learned", "Rows learned in this run."),
    "rows_predicted": ("predicted", "Rows predicted in this run."),
    "rows_skipped": ("skipped", "Rows that could not be learned."),
    "rows_defaulted": ("defaulted", "Rows that got the default label."),
    "rows_dropped": ("dropped", "Rows that waited for a label, and will never be learned."),
    "labels_matched": ("matched", "Late labels that found their row."),
    "labels_unmatched": ("unmatched", "Late labels that found none."),
    "drift_events": ("drifts", "Times that the model was reversed or restarted for drift."),
}
_GAUGES = {
    "rows_waiting": ("waiting", "Rows that are held now."),
    "error": ("error", "The error rate or the RMSE of the run's predictions."),
    "recent_error": ("recent_error", "The same over the last 1,000 rows learned, or so."),
    "recent_loss": ("recent_loss", "The log loss or the mean squared error over those rows."),
    "risk_gap": ("gap", "The online risk, less a lower bound on the best in the ball."),
    "risk_bound": ("bound", "The bound on that gap, 6GDR/sqrt(n)."),
}


class Monitor(Collector):
    """`vitals` gives None while the run has not begun, and `fault` while it is healthy."""

    def __init__(
        self, vitals: Callable[[], Vitals | None], fault: Callable[[], str | None] = lambda: None
    ) -> None:
        self._vitals, self._fault, self._registry = vitals, fault, CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        latencies = Histogram(
            "streamlearn_latency_seconds",
            "The time taken over a request, or in training over a batch.",
            ["action", "outcome"],
            registry=self._registry,
            buckets=SECONDS,
        )
        self._latency = functools.cache(latencies.labels)

    def collect(self) -> Iterator[Metric]:
        if (vitals := self._vitals()) is None:
            return
        for family, metrics in (CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES):
            for name, (field, meaning) in metrics.items():
                yield family(f"streamlearn_{name}", meaning, getattr(vitals, field))

    def observe(self, action: str, outcome: str, seconds: float) -> None:
        self._latency(action, outcome).observe(seconds)

    def routes(self) -> list[Route]:
        return [Route("/metrics", self._metrics), Route("/health", self._health)]

    def _metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"Content-Type": content_type})

    async def _health(self, _: Request) -> Response:
        if fault := self._fault():
            return JSONResponse({"status": "failing", "error": fault}, 503)
        return JSONResponse({"status": "ok"})
