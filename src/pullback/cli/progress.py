"""Progress bars on standard error, drawn from the library's progress events."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pullback.core.progress import listen

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.3


class _Bars:
    """One bar for each piece of work under way. The display exists only while there is one."""

    def __init__(self) -> None:
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._starts: dict[str, float] = {}

    def update(self, name: str, done: int, total: int | None) -> None:
        if done == 0:
            self._starts[name] = time.monotonic()
        # Short steps inside longer work would only flicker, and drawing them takes time.
        is_inner = self._tasks and name not in self._tasks
        if is_inner and time.monotonic() - self._starts.get(name, 0) < _QUIET_SECONDS:
            return
        if self._display is None:
            self._display = _new_display()
            self._display.start()
        if name not in self._tasks:
            self._tasks[name] = self._display.add_task(name, total=total)
        self._display.update(self._tasks[name], completed=done, total=total)
        if done == total:
            self._display.remove_task(self._tasks.pop(name))
        if not self._tasks:
            self.clear()

    def clear(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display, self._tasks = None, {}


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


_bars = _Bars()


@contextmanager
def shown() -> Iterator[None]:
    """Draw the progress of the work in this block, if standard error is a terminal."""
    try:
        with listen(_bars.update if sys.stderr.isatty() else None):
            yield
    finally:
        clear()


def clear() -> None:
    """Take the bars off the terminal, so that a result can be printed. Later work redraws them."""
    _bars.clear()
