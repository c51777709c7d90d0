"""Runs a server in the foreground."""

import shlex
import threading
from collections.abc import Callable
from contextlib import suppress

from actors.installation import Installation
from actors.launcher import check_ports, embedded_ray
from runtime.config import Settings
from runtime.data_folder import address_path, admin_key, admin_key_path, claimed, drop_doubtful_cache
from runtime.store.migrate import prepare_store
from runtime.workspace.sandbox import unavailable_because

_USUAL_START_SECONDS = 10
_SLOW_START = "Starting. The first start compiles the kernels for this machine, which takes about a minute."


def serve(settings: Settings, say: Callable[[str], None]) -> None:
    """Returns after Ctrl-C or SIGTERM, leaving no process."""
    with suppress(KeyboardInterrupt), claimed(settings.data_dir):
        check_ports(settings)
        address_path(settings.data_dir).write_text(settings.url())
        blobs = prepare_store(settings)
        admin_key(settings)
        drop_doubtful_cache(blobs.cache)
        with embedded_ray(settings):
            # These import Ray, which must wait for the launcher.
            from actors.supervision import Supervisor
            from serve_app.deployment import deploy

            installation = Installation(settings, blobs)
            supervisor = Supervisor(installation)
            explanation = threading.Timer(_USUAL_START_SECONDS, say, [_SLOW_START])
            explanation.daemon = True
            explanation.start()
            deploy(installation)
            explanation.cancel()
            if reason := unavailable_because():
                say(f"Agents have no run_command, because {reason}.")
            say(_greeting(settings))
            supervisor.watch()


def _greeting(settings: Settings) -> str:
    urls = [settings.url(replica) for replica in range(settings.replicas)]
    key_file = shlex.quote(str(admin_key_path(settings.data_dir)))
    key = "$GRAPHRAY_ADMIN_KEY" if settings.admin_key else f"$(cat {key_file})"
    return (
        f"graphray is ready at {' and '.join(urls)}\n"
        f"  MCP:     {urls[0]}/mcp\n"
        f'  Sign in: curl -H "Authorization: Bearer {key}" {urls[0]}/tools\n'
        f"  Data:    {settings.data_dir}\n"
        "Press Ctrl-C to stop."
    )
