"""Serving on a Ray cluster: from `graphray serve --address`, or as the application of a RayService."""

from collections.abc import Callable
from typing import Any

from pydantic import SecretStr
from ray import serve

from actors import cluster
from actors.installation import Installation
from graph_kernels.errors import CodedError
from runtime.config import Settings, load_settings
from runtime.data_folder import drop_doubtful_cache
from runtime.sealing import root_key
from runtime.store.migrate import prepare_store
from serve_app.deployment import APPLICATION_NAME, deploy, ingress


def application(_arguments: dict[str, Any]) -> Any:
    """For Serve's `import_path`. The settings come from the environment."""
    return ingress(_started(load_settings(address="auto")))


def serve_until_stopped(settings: Settings, when_ready: Callable[[], None]) -> None:
    with cluster.joined_ray(settings):
        installation = _started(settings)
        try:
            deploy(installation)
            when_ready()
            cluster.wait_until_replaced()
        except BaseException:
            cluster.stop_actors()
            is_alone = serve.status().applications.keys() <= {APPLICATION_NAME}
            serve.shutdown() if is_alone else serve.delete(APPLICATION_NAME)
            raise
    raise CodedError("REPLACED", "Another graphray server has taken over on this cluster.")


def _started(settings: Settings) -> Installation:
    if not settings.admin_key:
        raise CodedError("INVALID_SETTING", "On a cluster, set GRAPHRAY_ADMIN_KEY to a long random key.")
    cluster.check_shared_store(settings)
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Otherwise each node would make up a key of its own.
    settings = settings.model_copy(update={"secret_key": SecretStr(root_key(settings))})
    installation = Installation(settings, prepare_store(settings, may_upgrade=False))
    drop_doubtful_cache(installation.blobs.cache)
    cluster.start_actors(installation)
    return installation
