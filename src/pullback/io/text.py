"""Bytes to text."""

from pathlib import Path

from pullback.core.errors import InputError
from pullback.core.limits import TEXT_BYTES
from pullback.io.guards import reading

# Offered more legacy code pages than one, a detector misreads short files with a single accent.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path, notes: list[str] | None = None) -> str:
    """The text of a Unicode or Western Windows file, with "\\n" for every kind of line end."""
    with reading(path, "text"):
        TEXT_BYTES.check(path.stat().st_size, str(path))
        data = path.read_bytes()
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise InputError(f"{path} is not Unicode or Western text; save it as UTF-8") from None
    if encoding == "cp1252" and notes is not None:
        notes.append("read as Western Windows text; if names look garbled, save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encoding_of(data: bytes) -> str:
    # Most files are plain ASCII, and take less time to parse than a detector takes to load.
    if data.isascii() and b"\0" not in data:
        return "ascii"
    import chardet

    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )
    return found["encoding"] or "utf-8"
