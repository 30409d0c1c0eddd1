"""The errors of the libtiff inside Pillow, which it prints, and after some of which it goes on."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from PIL import Image

#: Takes the name of libtiff's function, a printf format and its `va_list`.
_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)
# A damaged page may give an error for each of its rows.
_MOST_ERRORS = 100
_listening = threading.local()
_installing = threading.Lock()


@contextmanager
def libtiff_errors(notes: list[str]) -> Iterator[None]:
    """Raise if pixels could not be decoded in this block, and add other errors to `notes`."""
    with _installing:
        _install_handler()
    errors = _listening.errors = list[str]()
    try:
        yield
    except OSError as error:
        # Pillow's own message is only a number.
        raise OSError(errors[0] if errors else error) from error
    finally:
        _listening.errors = None
    for message in errors:
        if "Decode" in message.partition(":")[0]:
            raise OSError(message)
        notes.append(f"it may be damaged, as libtiff reports: {message}")


@cache
def _install_handler() -> Any:
    """There is one handler a process, so errors in other code are passed on to the earlier one."""
    earlier = None

    @_HANDLER
    def handler(function: bytes | None, template: bytes, values: int) -> None:
        errors = getattr(_listening, "errors", None)
        if errors is None and earlier:
            earlier(function, template, values)
        elif errors is not None and len(errors) < _MOST_ERRORS:
            text = ctypes.create_string_buffer(200)
            size = ctypes.c_size_t(len(text))
            ctypes.pythonapi.PyOS_vsnprintf(text, size, template, ctypes.c_void_p(values))
            errors.append((b"%s: %s" % (function or b"libtiff", text.value)).decode("latin-1"))

    # Pillow for Windows has libtiff built in, with its functions hidden.
    with suppress(AttributeError):
        install = ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler
        install.restype = _HANDLER
        earlier = install(handler)
    # The cache keeps it alive.
    return handler
