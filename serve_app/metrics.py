"""Prometheus metrics. No label names a tenant, a user or a session."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

Figures = Mapping[str, Mapping[str, int]]

_SERVER_WIDE = {
    "session_actors": (GaugeMetricFamily, "graphray_session_actors", "state", "Actors in the pool."),
    "running": (GaugeMetricFamily, "graphray_lane_running", "lane", "Jobs that hold a worker."),
    "waiting": (GaugeMetricFamily, "graphray_lane_waiting", "lane", "Jobs that wait for a worker."),
    "admitted": (CounterMetricFamily, "graphray_lane_admitted", "lane", "Attempts given a worker."),
    "jobs": (GaugeMetricFamily, "graphray_jobs", "status", "Jobs that have not ended."),
}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "graphray_http_requests",
            "Requests to this replica.",
            ("route", "status"),
            registry=self._registry,
        )
        self._seconds = Histogram(
            "graphray_http_request_seconds",
            "Time until the reply ended.",
            ("route",),
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
            registry=self._registry,
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def render(self, figures: Figures) -> bytes:
        return generate_latest(self._registry) + generate_latest(_ServerWide(figures))


class _ServerWide(Collector):
    def __init__(self, figures: Figures) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        for key, (kind, name, label, description) in _SERVER_WIDE.items():
            family = kind(name, description, labels=[label])
            for value, count in self._figures[key].items():
                family.add_metric([str(value)], count)
            yield family
