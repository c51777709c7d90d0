"""The Ray Serve deployment."""

import gc
import logging
from typing import Any

from ray import serve

from actors.installation import Installation
from actors.ray_private import controller_options


def deploy(installation: Installation) -> None:
    """Returns once every replica is listening."""

    @serve.deployment(
        name="ingress",
        num_replicas=installation.settings.replicas,
        ray_actor_options={"num_cpus": 0},
        # Each open stream counts as a request.
        max_ongoing_requests=100_000,
        health_check_period_s=0.5,
        logging_config={"enable_access_log": False, "log_level": "WARNING"},
    )
    @serve.ingress()
    class Ingress:
        async def __serve_build_asgi_app__(self) -> Any:
            # Only the replicas need the web stack. Importing it makes no garbage worth collecting.
            gc.disable()
            from serve_app.replica import replica_app

            gc.freeze()
            gc.enable()
            return await replica_app(installation)

    logging.getLogger("ray.serve").disabled = True
    address = {"host": installation.settings.host, "port": installation.settings.port}
    serve.start(http_options=address, controller_options=controller_options())
    serve.run(Ingress.bind(), name="graphray")  # type: ignore[attr-defined]
