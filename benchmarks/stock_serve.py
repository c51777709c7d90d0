"""The baseline for look-ups: Ray Serve with its default tuning, making one empty call to an actor."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from starlette.responses import JSONResponse

from actors.launcher import embedded_ray
from runtime.config import Settings


def main(port, data_dir):
    with suppress(KeyboardInterrupt), embedded_ray(Settings(port=port, data_dir=data_dir), tuning={}):
        import ray
        from ray import serve

        from actors.ray_private import prepare_replica

        @ray.remote(num_cpus=0)
        class Empty:
            def nothing(self):
                pass

        @serve.deployment(ray_actor_options={"num_cpus": 0})
        class Ingress:
            def __init__(self):
                # Keeps the replica's gRPC port on loopback; requests still come through Serve's proxy.
                prepare_replica()
                self.actor = Empty.remote()

            async def __call__(self):
                await self.actor.nothing.remote()
                return JSONResponse({})

        serve.start(http_options={"host": "127.0.0.1", "port": port})
        serve.run(Ingress.bind())
        time.sleep(600)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
