"""Bytes to text."""

from pathlib import Path

from pullback.core.errors import InputError
from pullback.core.limits import TEXT_BYTES
from pullback.io.guards import reading

# Offered more legacy code pages than one, a detector misreads short files with a single accent.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path, notes: list[str] | None = None) -> str:
    """The text of a Unicode or Western Windows file, with "\\n" for every kind of line end."""
    return read_utf8(path, notes).decode()


def read_utf8(path: Path, notes: list[str] | None = None) -> bytes:
    """The same text as UTF-8."""
    with reading(path, "text"):
        TEXT_BYTES.check(path.stat().st_size, str(path))
        data = path.read_bytes()
    # Most files are plain ASCII, and take less time to parse than a detector takes to load.
    if not data.isascii() or b"\0" in data:
        encoding = _encoding(data)
        try:
            data = data.decode(encoding or "utf-8").encode()
        except UnicodeError:
            raise InputError(f"{path} is not Unicode or Western text; save it as UTF-8") from None
        if encoding == "cp1252" and notes is not None:
            notes.append("read as Western Windows text; if names look garbled, save it as UTF-8")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _encoding(data: bytes) -> str | None:
    import chardet

    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )
    return found["encoding"]
