"""Every use of a private name of Ray. The version is pinned, and a test watches a server's sockets."""

import logging
import socket
from pathlib import Path
from typing import Any

import ray

from actors.installation import NAMESPACE


def quieten_nodes() -> None:
    from ray._private.node import Node

    # The API server asks three clouds' metadata addresses where it is, and no setting stops that. The
    # other two serve an autoscaler and a console that an embedded Ray does not have.
    for unwanted in ("start_api_server", "start_monitor", "start_log_monitor"):
        setattr(Node, unwanted, lambda *args, **kwargs: None)


def start_quiet_ray(scratch: Path, cores: int, object_store_bytes: int) -> None:
    quieten_nodes()
    ray.init(
        address="local",
        namespace=NAMESPACE,
        num_cpus=cores,
        object_store_memory=object_store_bytes,
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(scratch),
    )


def controller_options() -> dict[str, Any]:
    from ray._private.ray_constants import WORKER_PROCESS_SETUP_HOOK_ENV_VAR

    return {
        "runtime_env": {"env_vars": {WORKER_PROCESS_SETUP_HOOK_ENV_VAR: f"{__name__}.prepare_controller"}}
    }


def prepare_controller() -> None:
    """Beside direct ingress Serve would start a proxy, which takes the port, a second and 150 MB."""
    from ray.serve._private.proxy_state import ProxyStateManager

    ProxyStateManager._get_target_nodes = lambda *args: []  # type: ignore[method-assign]


def prepare_replica() -> None:
    """Call in a replica's constructor, before Serve opens the replica's ports."""
    from ray.serve._private import http_util, replica

    internals: Any = replica
    add_grpc_port, start_http_server = internals.add_port_to_grpc_server, internals.start_asgi_http_server

    async def start_restartable(app: Any, options: Any, *, event_loop: Any, **_: Any) -> Any:
        async def without_request_controls(scope: Any, receive: Any, send: Any) -> None:
            # Watching for a disconnect, Serve would cancel the handler and read any body into memory.
            headers = [pair for pair in scope["headers"] if not pair[0].startswith(b"x-request-")]
            scope["headers"] = [*headers, (b"x-request-disconnect-disabled", b"?1")]
            await app(scope, receive, send)

        return await start_http_server(
            without_request_controls, options, event_loop=event_loop, enable_so_reuseport=True
        )

    # Serve binds this port on every interface.
    internals.add_port_to_grpc_server = lambda server, _address: add_grpc_port(server, "127.0.0.1:0")
    internals.start_asgi_http_server = start_restartable
    # A restarted replica must get its port back at once. Unlike SO_REUSEPORT, this lets nobody share it.
    http_util.set_socket_reuse_port = _reuse_address  # type: ignore[assignment]


def _reuse_address(listener: socket.socket) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
