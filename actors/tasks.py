"""What runs in a worker process."""

import os
import resource
import sys
import time
from dataclasses import replace
from functools import cache, partial
from typing import Any

import psutil
import pyarrow as pa
import ray
import sqlalchemy as sa

from actors.helpers import RayHelpers
from actors.installation import NAMESPACE, Installation, keep_pandas_unloaded
from graph_kernels.spread import CREW
from runtime.jobs.attempts import execute
from runtime.jobs.crew import ClusterCrew
from runtime.jobs.progress import Metrics
from runtime.jobs.records import Attempt, Outcome
from runtime.scheduling.admission import Lane
from runtime.sessions.graphs import OpenGraphs
from runtime.starting import uncollected
from runtime.store.database import Database, database_url
from runtime.telemetry import start_telemetry
from runtime.tools.catalog import CATALOG

_LANE_VARIABLE = "GRAPHRAY_WORKER_LANE"
# Has torch ask for huge pages, which spares large tensors most of their page faults.
_TORCH_VARIABLE = "THP_MEM_ALLOC_ENABLE"
_WITH_TORCH = "GRAPHRAY_WORKER_WITH_TORCH"
# Not the lowest: a cancelled worker needs a moment on a core to die, even while its successor starts.
_HEAVY_NICENESS = 10

_graphs: OpenGraphs | None = None


def lane_options(lane: Lane, *, with_torch: bool = False) -> dict[str, Any]:
    """Ray keeps a pool of workers for each environment, so actors and the other lane never take these.

    Those with torch are a pool apart. They start on first use, and the next training finds one warm.
    """
    # Otherwise OpenMP threads spin after each kernel, on cores that requests need.
    variables = {_LANE_VARIABLE: lane.value, "GOMP_SPINCOUNT": "30000"}
    variables |= {_WITH_TORCH: "1", _TORCH_VARIABLE: "1"} if with_torch else {}
    return {"num_cpus": 0, "max_retries": 0, "runtime_env": {"env_vars": variables}}


def warm_up(installation: Installation, hold_seconds: float) -> int:
    """Holds the worker briefly, so that several of these at once reach several workers."""
    prepare_process(installation)
    time.sleep(hold_seconds)
    return os.getpid()


def run_attempt(installation: Installation, attempt: Attempt, owner_name: str) -> Outcome:
    if _graphs is None:
        _owner(owner_name).bear_with_cold_worker.remote(attempt.call.job_id)
    graphs = _prepare_task(installation, attempt.threads)
    tool, settings, trainers = CATALOG[attempt.call.tool], installation.settings, None
    report = partial(_report, owner_name, (attempt.session, attempt.call.job_id, attempt.generation))
    if tool.uses_torch:
        from actors.trainers import run_trials

        trainers = partial(run_trials, installation, report)
    run = partial(
        execute, tool, attempt, graphs, report, _database(database_url(settings)), settings, trainers
    )
    if not installation.is_spread:
        return run()
    prepare = partial(_prepare_task, installation)
    helpers = RayHelpers(attempt.call.job_id, prepare, lane_options(Lane.HEAVY), report)
    token = CREW.set(ClusterCrew(helpers, graphs, attempt.threads, settings.spread_after_seconds))
    try:
        outcome = run()
    finally:
        CREW.reset(token)
        helpers.dismiss()
    return replace(outcome, cpu_seconds=(outcome.cpu_seconds or 0) + helpers.cpu_seconds)


def _prepare_task(installation: Installation, threads: int) -> OpenGraphs:
    import numba

    graphs = prepare_process(installation)
    graphs.close_deleted()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    pa.set_cpu_count(threads)
    return graphs


def _report(
    owner_name: str, job: tuple[object, ...], progress: float, message: str, metrics: Metrics | None = None
) -> None:
    if os.environ[_LANE_VARIABLE] == Lane.HEAVY:
        _owner(owner_name).report.remote(*job, progress, message, metrics)


@cache
def _database(url: sa.URL) -> Database:
    """It connects only once a tool reads a data set or a model."""
    return Database(url)


@cache
def _owner(name: str) -> Any:
    return ray.get_actor(name, NAMESPACE)


def prepare_process(installation: Installation) -> OpenGraphs:
    global _graphs
    if _graphs is None:
        from graph_kernels.jit import load_all_kernels

        installation = installation.on_this_machine()
        settings = installation.settings
        start_telemetry(settings)
        keep_pandas_unloaded()
        # The server's first worker compiles what numba's cache lacks, before any other is started.
        with uncollected():
            if _WITH_TORCH not in os.environ:
                load_all_kernels()
        # Only now: on a busy server, loading at that priority would keep a job waiting for a minute.
        if os.environ[_LANE_VARIABLE] == Lane.HEAVY:
            os.nice(_HEAVY_NICENESS)
        if sys.platform == "linux":
            # A job that outgrows this gets a MemoryError of its own, instead of the kernel picking a victim.
            limit = psutil.Process().memory_info().data + settings.job_memory_bytes
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        _graphs = OpenGraphs(installation.blobs, may_build=True)
    return _graphs
