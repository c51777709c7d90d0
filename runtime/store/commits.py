"""The transactions of a session's owner. Each is fenced by the owner's epoch."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.jobs.progress import Metrics
from runtime.jobs.records import Call, Job, Outcome, Owner
from runtime.jobs.states import Status, Trigger
from runtime.sessions.manifest import Blob, Manifest
from runtime.store import artifacts, assets, events, jobs, ledger, manifests, receipts, sessions, tenants
from runtime.store.sessions import Fenced
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import SessionKey

_FREE_REPLY_BYTES = 16 * 1024


class Adopted(NamedTuple):
    owner: Owner
    manifest: Manifest
    queued: list[tuple[Job, Call]]
    quotas: Quotas


@dataclass(frozen=True)
class Commit:
    job_id: str
    generation: int
    # The head that the attempt began at, or None if it did not depend on the active version.
    head: int | None
    outcome: Outcome
    old: Manifest
    new: Manifest
    cache_key: str | None = None


def adopt(connection: sa.Connection, session: SessionKey, defaults: Quotas) -> Adopted:
    """Takes the session from any earlier owner, and puts what that owner was running back on the queue."""
    row = sessions.claim(connection, session)
    recovered = [
        # When the attempt died is unknown, so it is not charged.
        (jobs.advance(connection, job, call.interruption, usage=ledger.Usage()), call)
        for job, call in jobs.unfinished(connection, session)
    ]
    queued = [(job, call) for job, call in recovered if not job.has_ended]
    quotas = tenants.get(connection, session.scope.tenant).quotas_over(defaults) if queued else defaults
    return Adopted(Owner(session, row.epoch), manifests.of_session(connection, row), queued, quotas)


def submit(connection: sa.Connection, owner: Owner, call: Call, defaults: Quotas) -> tuple[Job, Quotas]:
    """Records the call as a queued job, or returns the job that it already is."""
    active_run = sessions.check_owner(connection, owner).run_id
    if call.run_id not in (None, active_run):
        raise CodedError("CANCELLED", "The run that made this call has ended.")
    tenant = tenants.get(connection, owner.session.scope.tenant)
    quotas = tenant.quotas_over(defaults)
    if job := jobs.find(connection, owner.session, call.job_id):
        receipts.check_same_request(job.fingerprint, call.fingerprint)
        # A caller who was told to try again does so under the same idempotency key.
        if not (call.fingerprint and job.reply and job.reply.may_pass_later):
            return job, quotas
        jobs.forget(connection, job)
    job = jobs.insert(connection, owner.session, call)
    backlog = jobs.backlog(connection, tenant.id)
    if backlog.jobs > quotas.max_queued_jobs:
        raise _too_much(f"max_queued_jobs of {quotas.max_queued_jobs:,}")
    if backlog.argument_bytes > quotas.max_queued_bytes:
        raise _too_much(f"max_queued_bytes of {quotas.max_queued_bytes:,}")
    if call.staged_bytes and backlog.staged_bytes > call.staged_bytes:
        tenants.check_stored_bytes(tenant.stored_bytes + backlog.staged_bytes, quotas)
    return job, quotas


def _too_much(quota: str) -> CodedError:
    return CodedError("QUOTA_EXCEEDED", f"The tenant has reached its {quota}. Wait for some jobs to end.")


def start(connection: sa.Connection, owner: Owner, job_id: str, threads: int, gpus: int) -> Job:
    """The job comes back running, unless a cancel was stored first."""
    sessions.check_owner(connection, owner)
    job = jobs.get(connection, owner.session, job_id)
    return jobs.advance(connection, replace(job, threads=threads, gpus=gpus), Trigger.START)


def interrupt(
    connection: sa.Connection, owner: Owner, job_id: str, trigger: Trigger = Trigger.INTERRUPT
) -> Job:
    sessions.check_owner(connection, owner)
    return jobs.advance(connection, jobs.get(connection, owner.session, job_id), trigger)


def report(
    connection: sa.Connection,
    owner: Owner,
    job_id: str,
    generation: int,
    progress: float,
    message: str,
    metrics: Metrics | None = None,
) -> None:
    sessions.check_owner(connection, owner)
    job = jobs.get(connection, owner.session, job_id)
    if (
        job.status is Status.RUNNING
        and job.generation == generation
        and (metrics or progress >= job.progress)
    ):
        # Trials run side by side, and a resumed one repeats some epochs. Their scores are news all the same.
        jobs.save(
            connection, replace(job, progress=max(progress, job.progress), message=message), metrics=metrics
        )


def may_continue(connection: sa.Connection, owner: Owner, job_id: str) -> bool:
    sessions.check_owner(connection, owner, lock=False)
    return jobs.get(connection, owner.session, job_id).status is Status.RUNNING


def finish(
    connection: sa.Connection, owner: Owner, commit: Commit, defaults: Quotas
) -> tuple[Job, list[str]]:
    """Writes the manifest, the receipt, the events and the ledger, or none of them.

    Returns the ended job and the blobs that it freed.
    """
    session, outcome = owner.session, commit.outcome
    head = sessions.check_owner(connection, owner).head
    job = jobs.get(connection, session, commit.job_id)
    if job.generation != commit.generation or head != commit.old.head:
        raise Fenced
    if not outcome.reply.failed:
        if job.status is not Status.RUNNING:
            raise CodedError("CANCELLED", "A cancel was stored before the job could commit.")
        if commit.head not in (None, head):
            raise Fenced

    stored = list(outcome.changes.blobs)
    if len(outcome.reply.body) > _FREE_REPLY_BYTES:
        # It lies in the job's row and not in a file, but counts towards the quota all the same.
        stored.append(Blob(job.id, len(outcome.reply.body), expires=True))
    saved = manifests.save(connection, session.id, commit.old, commit.new, stored)
    if outcome.changes.cited:
        manifests.exempt_from_retention(connection, session.id, outcome.changes.cited)
    if change := outcome.changes.asset:
        saved = saved._replace(
            added_bytes=saved.added_bytes + assets.apply(connection, session.scope, change)
        )
    if saved.added_bytes:
        tenant = tenants.add_stored_bytes(connection, session.scope.tenant, saved.added_bytes)
        if saved.added_bytes > 0:
            tenants.check_stored_bytes(tenant.stored_bytes, tenant.quotas_over(defaults))
    if commit.new.head != commit.old.head:
        events.append(connection, session, "graph_changed", job.id, graph_version=commit.new.active)
    for artifact in outcome.changes.artifacts:
        artifacts.record(connection, session, job.id, artifact)

    trigger = Trigger.FAIL if outcome.reply.failed else Trigger.SUCCEED
    usage = jobs.usage_of(job, outcome.cpu_seconds, saved.added_bytes)
    cache_key = None if outcome.reply.failed else commit.cache_key
    job = jobs.advance(connection, job, trigger, outcome.reply, usage, cache_key, **_what_changed(commit))
    return job, saved.freed_blobs


def delete_session(connection: sa.Connection, session: SessionKey) -> None:
    """Ends the session's jobs first, so that the ledger has their cost."""
    sessions.get(connection, session, lock=True)
    for job, _ in jobs.unfinished(connection, session):
        jobs.advance(connection, jobs.advance(connection, job, Trigger.CANCEL), Trigger.INTERRUPT)
    sessions.delete(connection, session)


def _what_changed(commit: Commit) -> dict[str, object]:
    changes = commit.outcome.changes
    facts = {
        "graph_version": commit.new.active,
        "removed_versions": sorted(commit.old.versions.keys() - commit.new.versions.keys()),
        "filename": changes.put_file.filename if changes.put_file else changes.remove_file,
    }
    if changes.asset:
        asset = changes.asset.asset
        facts |= {f"{asset.kind}_id": asset.id, "revision": asset.revision, "visibility": asset.visibility}
    return {name: value for name, value in facts.items() if value}
