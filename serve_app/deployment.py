"""The Ray Serve deployment."""

import logging
from typing import Any

from ray import serve

from actors.installation import ON_HEAD, Installation
from actors.nodes import nodes_share_a_machine
from actors.ray_private import controller_options
from runtime.starting import uncollected

APPLICATION_NAME = "graphray"


def deploy(installation: Installation) -> None:
    """Returns once every replica is listening."""
    settings = installation.settings
    logging.getLogger("ray.serve").disabled = True
    address = {"host": settings.host, "port": settings.port}
    if settings.address:
        serve.start(
            # Nodes on one machine cannot each have the port.
            proxy_location="HeadOnly" if nodes_share_a_machine() else "EveryNode",
            http_options=address,
            # On a busy node, Serve's own patience ends before its proxy has started.
            controller_options={"runtime_env": {"env_vars": {"RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60"}}},
        )
    else:
        serve.start(http_options=address, controller_options=controller_options())
    serve.run(ingress(installation), name=APPLICATION_NAME)


def ingress(installation: Installation) -> Any:
    must_stay = installation.settings.address and not installation.is_spread

    @serve.deployment(
        name="ingress",
        num_replicas=installation.settings.replicas,
        ray_actor_options={"num_cpus": 0} | (ON_HEAD if must_stay else {}),
        # Each open stream counts as a request.
        max_ongoing_requests=100_000,
        health_check_period_s=0.5,
        # Streams never end by themselves, and can be resumed.
        graceful_shutdown_wait_loop_s=0.2,
        graceful_shutdown_timeout_s=2,
        logging_config={"enable_access_log": False, "log_level": "WARNING"},
    )
    @serve.ingress()
    class Ingress:
        async def __serve_build_asgi_app__(self) -> Any:
            # Only the replicas need the web stack.
            with uncollected():
                from serve_app.replica import replica_app

            return await replica_app(installation)

    return Ingress.bind()  # type: ignore[attr-defined]
