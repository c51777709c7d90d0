"""Runs a shell command in bubblewrap, with no network and only the system's programs and a workspace in view.

No writable folder of the host is mounted. The workspace goes in and comes out as a tar stream, and lies
meanwhile in memory of a fixed size.
"""

import os
import selectors
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from graph_kernels.errors import CodedError
from runtime.workspace.archive import MAX_ARCHIVE_BYTES, MAX_BYTES, MAX_ENTRIES, too_large

MEMORY_BYTES = 2**30
MAX_PROCESSES = 128
KILLED = 128 + 9
# Of each output's start, and again of its end.
KEPT_OUTPUT_BYTES = 1700

# Files take whole pages.
_TMPFS_BYTES = MAX_BYTES + MAX_ENTRIES * 4096
_PACKING_SECONDS = 60
_WATCH_SECONDS = 0.25
_NOBODY = 65534
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    # A job has one slot, and a thread for each core would use up the limit on processes.
    "OMP_NUM_THREADS": "1",
}
# As the first process of its namespace, it outlives whatever the command does, and takes all with it.
_SUPERVISOR = """
seconds=$1 command=$2 archive=$3
[ -z "$4" ] || tar -xf - --no-same-owner --warning=none || exit
exec </dev/null {errors}>&2 2>/dev/null
timeout -s KILL "$seconds" bash -c "$command" 2>&"$errors" {errors}>&- {archive}>&-
status=$?
kill -KILL -1
chmod -R u+rwX /workspace
tar -cf - --format=gnu --hard-dereference -C /workspace . >&"$archive"
exit $status
"""


class Ran(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


class _Ends:
    """The start and the end of an output of any length."""

    def __init__(self) -> None:
        self._start = self._end = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        room = KEPT_OUTPUT_BYTES - len(self._start)
        self._start += chunk[:room]
        self._end = (self._end + chunk[room:])[-KEPT_OUTPUT_BYTES:]
        self._size += len(chunk)

    def text(self) -> str:
        skipped = self._size - len(self._start) - len(self._end)
        gap = f"\n[{skipped:,} bytes left out]\n".encode() if skipped else b""
        return (self._start + gap + self._end).decode(errors="replace")


@cache
def unavailable_because() -> str | None:
    """Tries the sandbox, since a kernel or a container may forbid what it needs."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            ran = run("true", _PACKING_SECONDS, None, nowhere, None)
    except (OSError, CodedError) as error:
        return str(error)
    return f"the sandbox does not start: {ran.stderr.strip()}" if ran.exit_code else None


def run(command: str, seconds: float, before: Path | None, after: IO[bytes], hidden: Path | None) -> Ran:
    """`before` is the workspace's archive, and `after` takes the new one. `hidden` is never in view."""
    stdout, stderr = _Ends(), _Ends()

    def keep(chunk: bytes) -> None:
        after.write(chunk)
        if after.tell() > MAX_ARCHIVE_BYTES:
            raise too_large()

    with ExitStack() as stack:
        archive_out, archive_in = os.pipe()
        stack.callback(os.close, archive_out)
        supervisor = [
            "bash",
            "-c",
            _SUPERVISOR,
            "bash",
            f"{seconds:f}",
            command,
            str(archive_in),
            "1" if before else "",
        ]
        with ExitStack() as handed_over:
            handed_over.callback(os.close, archive_in)
            # Root is exempt from the limit on processes, and owns the kernel's settings in /proc.
            user = _NOBODY if os.geteuid() == 0 else None
            process = subprocess.Popen(
                [*_bubblewrap(hidden), *supervisor],
                stdin=handed_over.enter_context(before.open("rb")) if before else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[archive_in],
                env=_ENVIRONMENT,
                cwd="/",
                user=user,
                group=user,
                extra_groups=[] if user else None,
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        assert process.stdout
        assert process.stderr
        readers: dict[int, Callable[[bytes], None]] = {
            process.stdout.fileno(): stdout.add,
            process.stderr.fileno(): stderr.add,
            archive_out: keep,
        }
        _read_to_end(readers, psutil.Process(process.pid), seconds + _PACKING_SECONDS)
        return Ran(process.wait(), stdout.text(), stderr.text())


def _bubblewrap(hidden: Path | None) -> list[str]:
    options = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--disable-userns"]
    options += [
        "--die-with-parent",
        "--new-session",
        "--as-pid-1",
        "--cap-drop",
        "ALL",
        "--hostname",
        "sandbox",
    ]
    for path in _SYSTEM:
        options += ["--ro-bind-try", path, path]
        if hidden and hidden.is_relative_to(real := Path(path).resolve()):
            in_view = str(path / hidden.relative_to(real))
            options += ["--tmpfs", in_view, "--remount-ro", in_view]
    options += ["--proc", "/proc", "--dev", "/dev"]
    for path in ("/workspace", "/tmp", "/dev/shm"):
        options += ["--size", str(_TMPFS_BYTES), "--tmpfs", path]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/workspace"]
    return [
        *options,
        "prlimit",
        f"--data={MEMORY_BYTES}",
        f"--nproc={MAX_PROCESSES}",
        "--nofile=1024",
        "--core=0",
    ]


def _read_to_end(
    readers: dict[int, Callable[[bytes], None]], sandbox: psutil.Process, seconds: float
) -> None:
    started = watched_at = time.monotonic()
    with selectors.DefaultSelector() as selector:
        for descriptor in readers:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select(_WATCH_SECONDS):
                if chunk := os.read(key.fd, 2**16):
                    readers[key.fd](chunk)
                else:
                    selector.unregister(key.fd)
            if (now := time.monotonic()) > started + seconds:
                raise CodedError("DEADLINE_EXCEEDED", "The command outran its time. It changed nothing.")
            if now > watched_at + _WATCH_SECONDS:
                watched_at = now
                _check_memory(sandbox)


def _check_memory(sandbox: psutil.Process) -> None:
    """The kernel's limit is for each process. This one is for all of them."""
    used = 0
    for process in sandbox.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used += process.memory_info().rss
    if used > MEMORY_BYTES:
        message = f"The command used over {MEMORY_BYTES // 2**20:,} MiB of memory. It changed nothing."
        raise CodedError("OUT_OF_MEMORY", message)
