"""Bytes to text."""

from pathlib import Path

import chardet

from pullback.core.errors import InputError
from pullback.io.guards import TEXT_BYTES, reading

# Offered more legacy code pages than one, a detector misreads short files with a single accent.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path) -> str:
    """The text of a Unicode or Western Windows file, with "\\n" for every kind of line end."""
    with reading(path, "text"):
        TEXT_BYTES.check(path.stat().st_size, str(path))
        data = path.read_bytes()
        encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        if encoding["encoding"] is None:
            raise InputError(f"{path} is not a text file; save it again as UTF-8 text")
        text = data.decode(encoding["encoding"])
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
