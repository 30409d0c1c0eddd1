"""A check of the elements in a MATLAB v5 to v7 file.

SciPy's reader trusts their type codes, so that one damaged byte can crash the interpreter.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from pullback.core.limits import EXPANDED_BYTES

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CELL, _STRUCT, _OBJECT, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 5, 16, 17
#: How many plain elements come before the matrices that each kind of container holds.
_CONTAINERS = {_CELL: 3, _STRUCT: 5, _OBJECT: 6, _FUNCTION: 3, _OPAQUE: 4}
_COMPLEX = 1 << 11


def check_elements(data: bytes, name: str) -> None:
    """Raise ValueError on a damaged file, and LimitError on one that unpacks to too much."""
    order = "<" if data[126:128] == b"IM" else ">"
    unpacked = 0
    for kind, content in _elements(memoryview(data)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            (size,) = struct.unpack(f"{order}4xI", zlib.decompressobj().decompress(content, 8))
            unpacked += size
            EXPANDED_BYTES.check(unpacked, name)
            inflated = zlib.decompressobj().decompress(content, size + 8)
            kind, content = next(_elements(memoryview(inflated), order))
        _check_matrix(kind, content, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:
            yield kind & 0xFFFF, data[start + 4 : start + 4 + (kind >> 16)]
            start += 8
        elif start + 8 + size > len(data):
            raise ValueError("a variable is cut short")
        else:
            yield kind, data[start + 8 : start + 8 + size]
            start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_matrix(kind: int, content: memoryview, order: str) -> None:
    if kind != _MATRIX:
        raise ValueError("a variable is damaged")
    if not content:
        return
    parts = list(_elements(content, order))
    flags, _ = struct.unpack(f"{order}II", parts[0][1])
    family = flags & 0xFF
    plain = _CONTAINERS.get(family) or 4 + 2 * (family == _SPARSE) + bool(flags & _COMPLEX)
    members = 1 if family in (_FUNCTION, _OPAQUE) else 0
    if family != _OPAQUE:
        shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}i", parts[1][1])
        if (
            len(shape) < 2
            or min(shape) < 0
            or (family != _SPARSE and math.prod(shape) > len(content) + 1024)
        ):
            raise ValueError("a variable's size is damaged")
        if family == _CELL:
            members = math.prod(shape)
        elif family in (_STRUCT, _OBJECT):
            (name_bytes,) = struct.unpack(f"{order}i", parts[plain - 2][1])
            members = math.prod(shape) * (len(parts[plain - 1][1]) // max(name_bytes, 1))
    if len(parts) != plain + members or any(kind not in _PLAIN_TYPES for kind, _ in parts[:plain]):
        raise ValueError("a variable is damaged")
    for kind, member in parts[plain:]:
        _check_matrix(kind, member, order)
