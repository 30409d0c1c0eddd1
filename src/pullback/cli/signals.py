"""Stopping promptly on Ctrl-C or a request to terminate."""

import os
import signal
import socket
import sys
import threading
import time

_GRACE_SECONDS = 1.0
_SHOW_CURSOR = "\x1b[?25h\n"

_received: list[int] = []


def stop_promptly() -> None:
    """Make SIGINT and SIGTERM unwind the command, and end the process if that takes too long.

    Python runs a signal's handler only between its own instructions, which a compilation or a
    large factorisation can put off for many seconds. The wake-up socket is written at once.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _unwind)
    threading.Thread(target=_watch, args=(reader,), daemon=True).start()


def exit_if_stopped() -> None:
    """End the process if it was told to stop, without waiting for workers to finish their tiles."""
    if _received:
        _exit(_received[0])


def _unwind(number: int, _frame: object) -> None:
    _received.append(number)
    # A second Ctrl-C must not break into the removal of drafts.
    if len(_received) == 1:
        # Raised inside a callback from LLVM, the exception would be printed and dropped.
        sys.unraisablehook = lambda _: None
        sys.excepthook = lambda *_: _exit(number)
        raise KeyboardInterrupt


def _watch(reader: socket.socket) -> None:
    while (number := reader.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    time.sleep(_GRACE_SECONDS)
    _exit(number)


def _exit(number: int) -> None:
    try:
        os.write(2, f"{_SHOW_CURSOR if os.isatty(2) else ''}stopped\n".encode())
    finally:
        os._exit(128 + number)
