"""Runs a server in the foreground."""

import os
import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from actors.installation import Installation
from actors.launcher import check_ports, embedded_ray
from graph_kernels.compiling import compilers
from runtime.config import Settings
from runtime.data_folder import admin_key, claimed, drop_doubtful_cache
from runtime.locations import address_path, admin_key_path
from runtime.store.database import database_url, left_in_one_file
from runtime.store.migrate import prepare_store
from runtime.tenancy.tickets import TICKET_MINUTES, sign_in_path
from runtime.workspace.sandbox import unavailable_because

_USUAL_START_SECONDS = 10
_SLOW_START = "Starting. The first start compiles the kernels for this machine, which takes a minute or two."


def serve(settings: Settings, say: Callable[[str], None]) -> None:
    """Returns after Ctrl-C or SIGTERM, leaving no process."""
    with suppress(KeyboardInterrupt):
        (_serve_on_cluster if settings.address else _serve_embedded)(settings, say)


def _serve_on_cluster(settings: Settings, say: Callable[[str], None]) -> None:
    # Read when Ray is imported.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    from serve_app.on_cluster import serve_until_stopped

    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    address_path(settings.data_dir).write_text(settings.url())
    serve_until_stopped(settings, lambda: say(_greeting(settings)))


def _serve_embedded(settings: Settings, say: Callable[[str], None]) -> None:
    with claimed(settings.data_dir):
        check_ports(settings)
        address_path(settings.data_dir).write_text(settings.url())
        blobs = prepare_store(settings)
        admin_key(settings)
        drop_doubtful_cache(blobs.cache)
        with left_in_one_file(database_url(settings)), embedded_ray(settings):
            # These import Ray, which must wait for the launcher.
            from actors.supervision import Supervisor
            from serve_app.deployment import deploy

            installation = Installation(settings, blobs)
            supervisor = Supervisor(installation)
            with _helping_if_slow(settings.cores, say):
                deploy(installation)
            if reason := unavailable_because():
                say(f"Agents have no run_command, because {reason}.")
            say(_greeting(settings))
            supervisor.watch()


@contextmanager
def _helping_if_slow(cores: int, say: Callable[[str], None]) -> Iterator[None]:
    """The first worker is compiling, and the other cores are idle."""
    has_started = threading.Event()

    def help_out() -> None:
        if not has_started.wait(_USUAL_START_SECONDS):
            say(_SLOW_START)
            with compilers(cores):
                has_started.wait()

    threading.Thread(target=help_out, daemon=True).start()
    try:
        yield
    finally:
        has_started.set()


def _greeting(settings: Settings) -> str:
    urls = [settings.url(replica) for replica in range(1 if settings.address else settings.replicas)]
    key_file = shlex.quote(str(admin_key_path(settings.data_dir)))
    key = "$GRAPHRAY_ADMIN_KEY" if settings.admin_key else f"$(cat {key_file})"
    return (
        f"graphray is ready at {' and '.join(urls)}\n"
        f"  Console: {urls[0]}{sign_in_path(admin_key(settings))}\n"
        f"           (works once, within {TICKET_MINUTES} minutes; `graphray console` prints another)\n"
        f"  MCP:     {urls[0]}/mcp\n"
        f'  Sign in: curl -H "Authorization: Bearer {key}" {urls[0]}/tools\n'
        f"  Data:    {settings.data_dir}\n"
        "Press Ctrl-C to stop."
    )
