"""Progress bars: in a terminal, in a notebook, or through the caller's function."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from graphray.client.layout import printable

if TYPE_CHECKING:
    import rich.progress

# The share that is done, if known, and a message.
Report = Callable[[float | None, str], None]
# The same, after the name of the work.
OnProgress = Callable[[str, float | None, str], None]

# Quicker work shows no bar.
QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


def is_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Progress:
    def __init__(self, wanted: bool | OnProgress | None) -> None:
        self._listener = wanted if callable(wanted) else None
        is_watched = is_notebook() or bool(sys.stderr and sys.stderr.isatty())
        self.is_shown = is_watched if wanted is None else bool(wanted)

    @contextmanager
    def of(self, work: str, quiet_seconds: float = QUIET_SECONDS) -> Iterator[Report]:
        draw_at = time.monotonic() + quiet_seconds
        draw: Report | None = None

        def report(share: float | None, message: str) -> None:
            nonlocal draw, draw_at
            if self._listener:
                self._listener(work, share, message)
            elif self.is_shown and time.monotonic() >= draw_at:
                draw = draw or bars.enter_context(self._bar())
                draw(share, printable(f"{work}: {message}" if message else work))
                draw_at = time.monotonic() + _REDRAW_SECONDS

        with ExitStack() as bars:
            yield report

    def _bar(self) -> AbstractContextManager[Report]:
        return _notebook_bar() if is_notebook() else self._terminal_bar()

    @cached_property
    def _display(self) -> "rich.progress.Progress":
        """One for all the calls that run at once."""
        from rich import progress
        from rich.console import Console

        columns = [progress.BarColumn(24), progress.TaskProgressColumn(), progress.TimeElapsedColumn()]
        text = progress.TextColumn("{task.description}", markup=False)
        return progress.Progress(
            *columns, text, console=Console(stderr=True), transient=True, redirect_stdout=False
        )

    @contextmanager
    def _terminal_bar(self) -> Iterator[Report]:
        display = self._display
        task = display.add_task("", total=None)
        display.start()
        try:
            yield lambda share, text: display.update(
                task, total=1 if share else None, completed=share, description=text
            )
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


@contextmanager
def _notebook_bar() -> Iterator[Report]:
    """Plain HTML, which needs no widgets."""
    handle: Any = sys.modules["IPython.display"].display({"text/html": ""}, raw=True, display_id=True)

    def draw(share: float | None, text: str) -> None:
        value = f' value="{share:.3f}"' if share else ""
        handle.update(
            {"text/html": f"<progress{value}></progress> <code>{html.escape(text)}</code>"}, raw=True
        )

    try:
        yield draw
    finally:
        handle.update({"text/html": ""}, raw=True)
