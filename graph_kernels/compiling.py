"""Fills numba's cache on several cores. Run as a module, it returns once that is done."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_MOST_PROCESSES = 4
_PACKAGE = Path(__file__).parent


@contextmanager
def compilers(cores: int) -> Iterator[None]:
    """Further processes, beside one that loads the kernels in order. Each works backwards from a place."""
    count, names = min(cores, _MOST_PROCESSES), _modules_with_kernels()
    with ExitStack() as stack:
        for number in range(2, count + 1):
            share = names[: len(names) * number // count]
            # -P keeps the user's own modules off the import path.
            command = [sys.executable, "-P", "-c", f"import {', '.join(reversed(share))}"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield


def _modules_with_kernels() -> list[str]:
    paths = (path for path in sorted(_PACKAGE.rglob("*.py")) if b"\n@kernel" in path.read_bytes())
    names = (".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts) for path in paths)
    return [name for name in names if not name.startswith("graph_kernels.learning.")]


if __name__ == "__main__":
    from graph_kernels.jit import load_all_kernels

    with compilers(os.cpu_count() or 1):
        load_all_kernels()
