"""JSON logs and OpenTelemetry traces. Neither holds keys, arguments or users' data."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from logging.handlers import WatchedFileHandler

import orjson
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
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
    provider, _ = _tracing()
    if settings.otlp_endpoint:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        exporter = OTLPSpanExporter(f"{settings.otlp_endpoint.rstrip('/')}/v1/traces")
        provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1000))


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
