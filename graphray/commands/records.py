"""`graphray sessions`, `jobs` and `keys`. Alone, each lists."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graph_kernels.errors import CodedError, quoted
from graphray.commands import shell
from graphray.commands.shell import AsJson, DataDir, SessionId

if TYPE_CHECKING:
    from graphray import Client, Job

sessions = typer.Typer(help="List, make, show and delete sessions.")
jobs = typer.Typer(help="List, wait for and cancel jobs.")
keys = typer.Typer(help="List, make and revoke API keys.")

_MOST_JOBS = 100_000


def _lists(group: typer.Typer) -> Callable[[Callable[..., None]], None]:
    """The command `list`, which the group also runs when given none."""

    def register(command: Callable[..., None]) -> None:
        group.command("list")(command)
        group.callback(invoke_without_command=True)(command)

    return register


@_lists(sessions)
def list_sessions(context: typer.Context, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List your sessions."""
    if context.invoked_subcommand is None:
        with shell.connected(data_dir, as_json) as client:
            shell.show_list(
                "sessions", client.sessions(), "session_id title graph_version created_at", as_json
            )


@sessions.command("create")
def create_session(
    title: Annotated[str | None, typer.Argument(show_default=False)] = None,
    agent: str = "analyst",
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a session, and print its id."""
    with shell.connected(data_dir, as_json) as client:
        session = client.create_session(title, agent_name=agent)
        if as_json:
            shell.print_json(session.info())
        else:
            typer.echo(session.id)


@sessions.command("show")
def show_session(session_id: str, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Show a session with its files and artifacts."""
    with shell.connected(data_dir, as_json) as client:
        session = client.session(session_id)
        shell.show_reply(
            session.info() | {"files": session.files(), "artifacts": session.artifacts()}, as_json
        )


@sessions.command("download")
def download(session_id: str, artifact_id: str, output: Path, data_dir: DataDir = None) -> None:
    """Save an artifact, such as a report."""
    with shell.connected(data_dir) as client:
        shell.say(f"Saved {client.session(session_id).download(artifact_id, output)}")


@sessions.command("delete")
def delete_sessions(session_ids: list[str], as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Delete sessions with their graphs, files and results."""
    with shell.connected(data_dir, as_json) as client:
        named = [client.session(session_id) for session_id in dict.fromkeys(session_ids)]
        # First, so that a mistyped id changes nothing.
        deleted = [session.info()["session_id"] for session in named]
        for session in named:
            session.delete()
        shell.show_reply({"success": True, "deleted": deleted}, as_json)


@_lists(jobs)
def list_jobs(
    context: typer.Context,
    session_id: SessionId = None,
    status: Annotated[str | None, typer.Option(help="Such as running or failed.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=_MOST_JOBS)] = 20,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """List the newest jobs of a session, or of all."""
    if context.invoked_subcommand is None:
        with shell.connected(data_dir, as_json) as client:
            rows = [
                job | {"session_id": each}
                for each in _session_ids(client, session_id)
                for job in client.session(each).call("list_jobs", status=status, limit=limit).rows
            ]
            rows = sorted(rows, key=lambda job: -job["created_at"])[:limit]
            shell.show_list("jobs", rows, "job_id tool status progress created_at", as_json)


@jobs.command("show")
def show_job(
    job_id: str, session_id: SessionId = None, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Show a job as it is now."""
    with shell.connected(data_dir, as_json) as client:
        _show_job(_found(client, session_id, job_id).info(), as_json)


@jobs.command("wait")
def wait_for_job(
    job_id: str, session_id: SessionId = None, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Wait for a job, and print its result. Ctrl-C leaves it running."""
    with shell.connected(data_dir, as_json) as client:
        shell.show_reply(_found(client, session_id, job_id).result(), as_json)


@jobs.command("cancel")
def cancel_job(
    job_id: str, session_id: SessionId = None, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Stop a job."""
    with shell.connected(data_dir, as_json) as client:
        _show_job(_found(client, session_id, job_id).cancel(), as_json)


def _show_job(job: dict[str, Any], as_json: bool) -> None:
    brief = job | {"result": None, "error": (job["result"] or {}).get("error")}
    shell.show_reply({"success": True, "job": job} if as_json else brief, as_json)


def _session_ids(client: "Client", session_id: str | None) -> list[str]:
    return [session_id] if session_id else [session["session_id"] for session in client.sessions()]


def _found(client: "Client", session_id: str | None, job_id: str) -> "Job":
    for each in _session_ids(client, session_id):
        job = client.session(each).job(job_id)
        try:
            job.info()
            return job
        except CodedError as error:
            if error.code != "JOB_NOT_FOUND":
                raise
    raise CodedError("JOB_NOT_FOUND", f"There is no job {quoted(job_id)}. `graphray jobs` lists them.")


@_lists(keys)
def list_keys(context: typer.Context, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List the keys that you manage."""
    if context.invoked_subcommand is None:
        with shell.connected(data_dir, as_json) as client:
            shell.show_list("keys", client.keys(), "key_id tenant user role created_at expires_at", as_json)


@keys.command("create")
def create_key(
    tenant: str | None = None,
    user: str | None = None,
    role: Annotated[str, typer.Option(help="member, tenant_admin or metrics.")] = "member",
    gateway: Annotated[bool, typer.Option("--gateway", help="Takes its scope from headers.")] = False,
    expires_at: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"],
            metavar="DATE",
            help="Local time, unless it has a zone.",
        ),
    ] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key, and print it. It is never shown again."""
    with shell.connected(data_dir, as_json) as client:
        wanted: dict[str, Any] = {
            "role": role,
            "gateway": gateway,
            "expires_at": expires_at and expires_at.astimezone(),
        }
        key = client.create_key(tenant, user, **wanted)
        if as_json:
            shell.print_json(key)
        else:
            typer.echo(key["key"])
            shell.say(f"Its id is {key['key_id']}. The key is not shown again.")


@keys.command("revoke")
def revoke_key(key_id: str, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """End a key, on every replica."""
    with shell.connected(data_dir, as_json) as client:
        client.revoke_key(key_id)
        shell.show_reply({"success": True, "revoked": key_id}, as_json)
