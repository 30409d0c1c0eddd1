"""What stands between a damaged or oversized file and the libraries that read it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from pullback.core.errors import InputError, PullbackError
from pullback.core.limits import EXPANDED_BYTES, Limit


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a format's reader raises into an error that names the file."""
    try:
        yield
    except PullbackError:
        raise
    # Readers of binary formats raise almost anything on damaged input.
    except Exception as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise InputError(f"{path} cannot be opened: {error.strerror}") from error
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}); export or copy it again"
        ) from error


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Make sure that errors raised in this block name `subject`."""
    try:
        yield
    except InputError as error:
        if str(subject) in str(error):
            raise
        # A case is called by the end of its file's path, which need not be said twice.
        parts = Path(str(subject)).parts
        ends = ("/".join(parts[at:]) for at in range(len(parts)))
        end = next((end for end in ends if str(error).startswith(end)), None)
        rest = f": {error}" if end is None else str(error).removeprefix(end)
        raise type(error)(f"{subject}{rest}") from error


@contextmanager
def noting_log(library: str, notes: list[str]) -> Iterator[None]:
    """Add what `library` logs about a damaged file to `notes`, so that it is not printed."""
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        is_ours = record.thread == thread and record.levelno >= logging.WARNING
        if is_ours:
            notes.append(f"it may be damaged, as {library} reports: {record.getMessage()[:200]}")
        return not is_ours

    logger = logging.getLogger(library)
    logger.addFilter(divert)
    try:
        yield
    finally:
        logger.removeFilter(divert)


def check_zip(path: Path, limit: Limit = EXPANDED_BYTES) -> None:
    """Refuse an archive that unpacks to more than `limit`. No member yields more than it states."""
    with reading(path, "a zip archive"), ZipFile(path) as archive:
        limit.check(sum(member.file_size for member in archive.infolist()), str(path))
