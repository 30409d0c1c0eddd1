"""Progress events. The library only reports them; whoever listens may draw them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

#: Called with the name of the work, the steps done and the steps in all (None if unknown).
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listen(listener: Listener | None) -> Iterator[None]:
    """Send the progress of work started in this block, in this thread, to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(steps: Iterable[T], name: str | None, total: int | None) -> Iterator[T]:
    """Yield `steps`, reporting each as done when the next is asked for. No name, no report."""
    listener = _listener.get()
    if listener is None or name is None:
        yield from steps
        return
    done = 0
    listener(name, done, total)
    for done, step in enumerate(steps, 1):
        yield step
        listener(name, done, total)
    if total is None:
        listener(name, done, done)
