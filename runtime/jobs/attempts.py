"""Runs one attempt at a job. It reads the mapped version and stages its changes; it never commits."""

import time

from runtime.config import Settings
from runtime.faults import explain
from runtime.jobs.progress import Report, ignore_progress
from runtime.jobs.records import Attempt, Outcome
from runtime.learning.training import Trainers
from runtime.replies import Reply
from runtime.sessions.graphs import OpenGraphs
from runtime.store.database import Database
from runtime.telemetry import span
from runtime.tools.context import Allowance, Context
from runtime.tools.declaration import Tool


def execute(
    tool: Tool,
    attempt: Attempt,
    graphs: OpenGraphs,
    report: Report = ignore_progress,
    database: Database | None = None,
    settings: Settings | None = None,
    trainers: Trainers | None = None,
) -> Outcome:
    started = time.process_time()
    store = (database, attempt.session.scope) if database else None
    context = Context(graphs, attempt.session.id, attempt.manifest, attempt.token, report, store, settings)
    context.allowance = Allowance(attempt.call.job_id, attempt.threads, trainers)
    with span(f"task {tool.name}", attempt.call.traceparent, job_id=attempt.call.job_id):
        try:
            result = tool.function(context, tool.arguments.model_validate(attempt.call.arguments))
            return Outcome(
                Reply.of(result),
                context.changes,
                time.process_time() - started + context.delegated_cpu_seconds,
            )
        except Exception as error:
            return Outcome(Reply.failure(explain(error)), cpu_seconds=time.process_time() - started)
