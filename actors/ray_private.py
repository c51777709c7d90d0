"""Every use of a private name of Ray. The version is pinned, and a test watches a server's sockets."""

import logging
import os
import socket
import sys
from functools import partial
from pathlib import Path
from typing import Any

import ray

from actors.installation import NAMESPACE

# On a busy machine, or beside a slow GPU driver, the dashboard's agent takes longer to start than the raylet
# will wait. The raylet insists on a process in its place, and `cat` ends when the raylet does.
_NO_AGENT = (
    "--dashboard_agent_command=/bin/sh -c cat",
    "--dashboard_agent_listen_port=-1",
    "--metrics-agent-port=-1",
    "--metrics_export_port=-1",
)


def quieten_nodes() -> None:
    from ray._private import services
    from ray._private.node import Node

    # The API server asks three clouds' metadata addresses where it is, and no setting stops that. The
    # other two serve an autoscaler and a console that an embedded Ray does not have.
    for unwanted in ("start_api_server", "start_monitor", "start_log_monitor"):
        setattr(Node, unwanted, lambda *args, **kwargs: None)
    start_process = services.start_ray_process

    def start_without_agent(command: list[str], kind: str, *args: Any, **kwargs: Any) -> Any:
        return start_process([*command, *_NO_AGENT] if kind == "raylet" else command, kind, *args, **kwargs)

    services.start_ray_process = start_without_agent  # type: ignore[assignment]


def start_quiet_ray(scratch: Path, cores: int, gpus: int | None, object_store_bytes: int) -> None:
    from ray._private import worker

    quieten_nodes()
    # It would print an alarm for each cancelled worker, and whenever there are more workers than cores.
    worker.listen_error_messages = lambda *args: None
    # Ray's own would first report to a Ray that has been stopped by then, and exit without the traceback.
    sys.excepthook = worker.normal_excepthook
    ray.init(
        address="local",
        namespace=NAMESPACE,
        num_cpus=cores,
        num_gpus=gpus,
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
    from ray.serve._private.node_port_manager import PortAllocator
    from ray.serve._private.proxy_state import ProxyStateManager

    # Beside direct ingress Serve would start a proxy, which takes the port, a second and 150 MB.
    ProxyStateManager._get_target_nodes = lambda *args: []  # type: ignore[method-assign]
    # Serve gives a port up for good if it is once found in use, and a replica has no other.
    release = PortAllocator.release
    PortAllocator.release = lambda self, replica_id, port, block_port=False: release(self, replica_id, port)  # type: ignore[method-assign]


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


def lean_trainer(reservation: str, *arguments: Any, **options: Any) -> Any:
    """Ray Train's trainer, with a name for its placement group, and without two actors that outlive it.

    One would free the group after a crash, but needs the API server. The other would replace the
    directory's requests to an autoscaler, which sees a waiting group anyway.
    """
    from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
    from ray.train.v2._internal.execution.scaling_policy import FixedScalingPolicy
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    class Unannounced(FixedScalingPolicy):
        def after_controller_start(self, train_run_context: Any) -> None:
            from ray.train.v2._internal.execution.worker_group import worker_group

            internals: Any = worker_group
            internals.placement_group = partial(ray.util.placement_group, name=reservation)

        def _maybe_send_resource_request(self) -> None:
            pass

    class Trainer(DataParallelTrainer):
        def _initialize_and_run_controller(self, **parts: Any) -> Any:
            kept = [
                each for each in parts["callbacks"] if not isinstance(each, PlacementGroupCleanerCallback)
            ]
            scaling: Any = self.scaling_config
            parts |= {"callbacks": kept, "scaling_policy": Unannounced(scaling)}
            return super()._initialize_and_run_controller(**parts)

        def _register_sigint_handler(self, controller: Any) -> None:
            """It would hold on to the controller for as long as this worker lives."""

    # By default the controller notices the end only after up to 2 s.
    os.environ["RAY_TRAIN_HEALTH_CHECK_INTERVAL_S"] = "0.2"
    os.environ["RAY_TRAIN_METRICS_ENABLED"] = "0"
    return Trainer(*arguments, **options)
