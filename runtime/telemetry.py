"""JSON logs and OpenTelemetry traces. Neither holds keys, arguments or users' data."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from logging.handlers import WatchedFileHandler

import orjson
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from runtime.config import Settings

_log = logging.getLogger("graphray")
_propagator = TraceContextTextMapPropagator()


@cache
def _tracing() -> tuple[TracerProvider, trace.Tracer]:
    """Made on first use: a provider's fork hook can deadlock the launcher as it starts Ray's processes."""
    provider = TracerProvider(resource=Resource.create({"service.name": "graphray"}))
    return provider, provider.get_tracer("graphray")


def start_telemetry(settings: Settings) -> None:
    """Directs this process's logs and traces. A second call does nothing."""
    if _log.handlers:
        return
    handler = WatchedFileHandler(settings.data_dir / "graphray.log", encoding="utf-8")
    handler.setFormatter(_JsonFormatter())
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    _log.propagate = False
    _tracing()
    if settings.otlp_endpoint:
        _export(BatchSpanProcessor, settings.otlp_endpoint)


def export_runs(settings: Settings) -> None:
    """Call in a process that runs agents."""
    if settings.mlflow_url:
        _export(_RunSpans, settings.mlflow_url, {"x-mlflow-experiment-id": settings.mlflow_experiment_id})


def _export(processor: type[BatchSpanProcessor], url: str, headers: dict[str, str] | None = None) -> None:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    exporter = OTLPSpanExporter(f"{url.rstrip('/')}/v1/traces", headers=headers)
    _tracing()[0].add_span_processor(processor(exporter, schedule_delay_millis=1000))


class _RunSpans(BatchSpanProcessor):
    """MLflow is sent runs alone. It waits for a trace's root, so a run's span goes without its parent."""

    def on_end(self, span: ReadableSpan) -> None:
        operation = (span.attributes or {}).get("gen_ai.operation.name")
        if operation == "invoke_agent":
            kept = ("name", "context", "resource", "attributes", "start_time", "end_time", "status")
            span = ReadableSpan(**{name: getattr(span, name) for name in kept})
        if operation:
            super().on_end(span)


def log(event: str, **fields: object) -> None:
    _log.info(event, extra={"fields": fields})


@contextmanager
def span(name: str, parent: str | None = None, **attributes: str) -> Iterator[trace.Span]:
    """`parent` is a W3C traceparent; without one the span is a child of the current span."""
    context = _propagator.extract({"traceparent": parent}) if parent else None
    # An exception's message may quote users' data.
    with _tracing()[1].start_as_current_span(
        name, context, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        yield current


def traceparent() -> str | None:
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier.get("traceparent")


def trace_ids() -> dict[str, str | None]:
    context = trace.get_current_span().get_span_context()
    if not context.is_valid:
        return {"trace_id": None, "span_id": None}
    return {"trace_id": f"{context.trace_id:032x}", "span_id": f"{context.span_id:016x}"}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": record.created, "level": record.levelname, "event": record.getMessage()}
        entry |= {"pid": record.process, **trace_ids(), **getattr(record, "fields", {})}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(entry, default=str).decode()
