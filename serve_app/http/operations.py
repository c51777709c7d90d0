"""Health, readiness and metrics."""

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import Response

from runtime.store import jobs
from serve_app.backend import Backend
from serve_app.http.wire import backend_of, caller_of, success
from serve_app.metrics import Figures

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> Response:
    return success({"status": "ok"})


@router.get("/ready")
async def ready(request: Request) -> Response:
    """Asks the store and Ray."""
    await _figures(backend_of(request))
    return success({"status": "ready"})


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    caller_of(request).require("metrics")
    backend = backend_of(request)
    return Response(backend.metrics.render(await _figures(backend)), media_type=CONTENT_TYPE_LATEST)


async def _figures(backend: Backend) -> Figures:
    return {"jobs": await backend.database.read(jobs.unfinished_by_status), **await backend.cluster_figures()}
