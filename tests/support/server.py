"""A real `graphray serve`, started as a user would start it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.api import Api

GRAPHRAY = str(Path(sys.executable).with_name("graphray"))


def eventually(condition, seconds=60):
    give_up_at = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, psutil.NoSuchProcess):
            if value := condition():
                return value
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)


def free_ports(count):
    """Below the range from which the kernel picks ports, so that none of Ray's own can take them."""
    for first in range(20_000 + os.getpid() % 500 * 20, 32_000, count):
        with suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise RuntimeError("no free ports")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    def __init__(self, folder, replicas=1, wrapper=(), **settings):
        self.folder = Path(folder)
        self.data_dir = self.folder / "data"
        self.port = free_ports(replicas)
        self.urls = [f"http://127.0.0.1:{self.port + replica}" for replica in range(replicas)]
        self.output = self.folder / "output.txt"
        self.command = [
            *wrapper,
            GRAPHRAY,
            "serve",
            f"--port={self.port}",
            f"--data-dir={self.data_dir}",
            f"--replicas={replicas}",
        ]
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("GRAPHRAY_")
        }
        self.environment |= {f"GRAPHRAY_{name.upper()}": str(value) for name, value in settings.items()}
        self.process = self.admin = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        if self.admin:
            self.admin.close()
        self.kill()
        if (scratch := self.data_dir / "graphray-ray").exists():
            shutil.rmtree(scratch.resolve())

    def start(self):
        with self.output.open("w") as output:
            self.process = psutil.Popen(
                self.command, cwd=self.folder, env=self.environment, stdout=output, stderr=subprocess.STDOUT
            )
        # The first start on a machine compiles the kernels.
        eventually(lambda: "is ready" in self.output.read_text() or self.process.poll() is not None, 280)
        assert self.process.poll() is None, self.output.read_text()
        key = self.environment.get("GRAPHRAY_ADMIN_KEY") or (self.data_dir / "admin.key").read_text().strip()
        self.admin = self.admin or self.api(key)
        return self

    def api(self, key, replica=0, **headers):
        return Api(self.urls[replica], key, **headers)

    def processes(self, title=""):
        found = []
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                if is_alive(process) and title in " ".join(process.cmdline()[:1]):
                    found.append(process)
        return found

    def computing_workers(self, count):
        """Waits until this many workers are busy with a job."""

        def busy():
            workers = self.processes("ray::run_attempt")
            spent = [worker.cpu_times().user for worker in workers]
            time.sleep(0.2)
            workers = [
                w
                for w, before in zip(workers, spent, strict=True)
                if w.nice() and w.cpu_times().user > before
            ]
            return len(workers) == count and workers

        return eventually(busy)

    def wait_until_ready(self):
        for url in self.urls:
            eventually(lambda: self.admin.get(f"{url}/ready").is_success)  # noqa: B023

    def wait_until_idle(self):
        """Waits for the spare workers and actors to have started."""

        def is_idle():
            processes = self.processes()
            before = sum(sum(process.cpu_times()[:2]) for process in processes)
            time.sleep(1)
            return sum(sum(process.cpu_times()[:2]) for process in processes) - before < 0.25

        eventually(is_idle, 120)

    def kill(self, title=""):
        """kill -9 of the processes with this title, or of everything."""
        victims = self.processes(title) if self.process and is_alive(self.process) else []
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        eventually(lambda: not any(map(is_alive, victims)))
        if not title and self.process:
            self.process.wait()
        return victims

    def stop(self, stop_signal=signal.SIGINT):
        self.process.send_signal(stop_signal)
        return self.process.wait(30)
