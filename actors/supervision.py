"""The launching process's part: it owns the directory, and ends the server if Ray itself dies."""

import time
from typing import NoReturn

import psutil

from actors.agent_runners import start_runners
from actors.directory import start_directory
from actors.installation import Installation
from actors.launcher import scratch_link
from graph_kernels.errors import CodedError

_VITAL_PROCESSES = ("raylet", "gcs_server")


class Supervisor:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._logs = scratch_link(installation.settings)
        self._vital = [child for child in psutil.Process().children() if child.name() in _VITAL_PROCESSES]
        self._directory = start_directory(installation)

    def watch(self) -> NoReturn:
        """Call once the replicas are listening."""
        self._directory.begin_serving.remote()
        self._runners = start_runners(self._installation)
        while all(
            process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in self._vital
        ):
            time.sleep(0.5)
        raise CodedError("RAY_STOPPED", f"Ray has died; its logs are in {self._logs}. Start graphray again.")
