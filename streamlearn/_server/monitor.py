"""A run's vitals and latencies for Prometheus, and the routes that any monitored run has."""

from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from .._runs.vitals import Vitals
from .guard import Guard
from .responses import http_error

SECONDS = [digits * 10.0**power for power in range(-5, 1) for digits in (10, 25, 50)]

# The metrics' names, each with its field of `Vitals` and what it means.
_COUNTERS = {
    "rows_learned": ("learned", "Rows learned in this run."),
    "rows_predicted": ("predicted", "Rows predicted in this run."),
    "rows_skipped": ("skipped", "Rows that could not be learned."),
    "drift_events": ("drifts", "Times that the model was reversed or restarted for drift."),
}
_GAUGES = {
    "error": ("error", "The error rate or the RMSE of the run's predictions."),
    "recent_error": ("recent_error", "The same over the last 1,000 rows learned, or so."),
    "recent_loss": ("recent_loss", "The log loss or the mean squared error over those rows."),
    "risk_gap": ("gap", "The online risk, less a lower bound on the best in the ball."),
    "risk_bound": ("bound", "The bound on that gap, 6GDR/sqrt(n)."),
}


class Monitor(Collector):
    """`vitals` is called at each scrape, and gives None while the run has not begun."""

    def __init__(self, vitals: Callable[[], Vitals | None]) -> None:
        self._vitals, self._registry = vitals, CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.latency = Histogram(
            "streamlearn_latency_seconds",
            "The time taken over a request, or in training over a batch.",
            ["action"],
            registry=self._registry,
            buckets=[float(f"{bound:.2g}") for bound in SECONDS],
        )

    def collect(self) -> Iterator[Metric]:
        if (vitals := self._vitals()) is None:
            return
        for family, metrics in (CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES):
            for name, (field, meaning) in metrics.items():
                yield family(f"streamlearn_{name}", meaning, getattr(vitals, field))
        late = dict(vitals.late)
        yield GaugeMetricFamily("streamlearn_rows_waiting", "Rows held now.", late.pop("waiting"))
        meaning = "Labels matched and unmatched, and rows defaulted and dropped."
        outcomes = CounterMetricFamily("streamlearn_late_labels", meaning, labels=["outcome"])
        for outcome, total in late.items():
            outcomes.add_metric([outcome], total)
        yield outcomes

    def app(self, token: str | None, is_local: bool, routes: Sequence[Route] = ()) -> Starlette:
        """An app with these routes, /metrics and /health, behind a `Guard`."""
        return Starlette(
            routes=[*routes, Route("/metrics", self._metrics), Route("/health", _health)],
            middleware=[Middleware(Guard, token, is_local)],
            exception_handlers={HTTPException: http_error},
        )

    def _metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"Content-Type": content_type})


async def _health(_: Request) -> Response:
    return JSONResponse({"status": "ok"})
