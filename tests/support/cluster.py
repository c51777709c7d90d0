"""A Ray cluster on loopback, as quiet as an embedded one. Run as a script, this is one of its nodes."""

import os
import secrets
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from actors.launcher import NODE_TUNING, QUIET
from tests.support.server import eventually, is_alive


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {**QUIET, **NODE_TUNING, "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        self.address = ""
        self.nodes = []
        # A socket's path must be short.
        self._scratch = tempfile.mkdtemp(prefix="graphray-cluster-", dir="/tmp")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            self.kill(node)
        for logs in Path(self._scratch).glob("session_2*/logs"):
            shutil.move(logs, self.folder)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def add_node(self, cores):
        """Each has a data folder of its own, so none can read another's files."""
        folder = self.folder / f"node-{len(self.nodes)}"
        folder.mkdir()
        own = {"GRAPHRAY_DATA_DIR": str(folder / "data"), "PYTHONPATH": str(Path(__file__).parents[2])}
        command = [sys.executable, "-m", __name__, self._scratch, self.address, str(cores)]
        with (folder / "output.txt").open("w") as output:
            environment = {**os.environ, **self.environment, **own}
            node = psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        self.nodes.append(node)
        ready = folder / "address"
        eventually(lambda: node.poll() is not None or (ready.exists() and ready.read_text()), 120)
        assert node.poll() is None, (folder / "output.txt").read_text()
        self.address = ready.read_text()
        return node

    def kill(self, node):
        victims = [node, *node.children(recursive=True)] if is_alive(node) else []
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()
        eventually(lambda: not any(map(is_alive, victims)))


def _be_node(scratch, address, cores):
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    from actors.ray_private import quieten_nodes

    quieten_nodes()
    # A dead node is noticed in 2 s, not 15.
    health = {
        "health_check_period_ms": 500,
        "health_check_failure_threshold": 4,
        "health_check_initial_delay_ms": 0,
    }
    place = {"gcs_address": address} if address else {"_system_config": health, "include_dashboard": False}
    ports = {
        "min_worker_port": 0,
        "max_worker_port": 0,
        "node_manager_port": 0,
        "dashboard_agent_listen_port": 0,
    }
    sizes = {"num_cpus": int(cores), "num_gpus": 0, "object_store_memory": 128 * 2**20}
    node = Node(RayParams(temp_dir=scratch, **place, **ports, **sizes), head=not address)
    Path("address").write_text(node.gcs_address)
    signal.pause()


if __name__ == "__main__":
    _be_node(*sys.argv[1:])
