"""Fitted objects to and from a JSON tree plus one block of array bytes.

None, booleans, integers, finite floats and strings stand for themselves. Every other value is a
list whose first item says what it is; docs/saved-models.md has the table.
"""

import dataclasses
import functools
import inspect
import math
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.core.parallel import spans
from pullback.storage.classes import is_allowed

_ALIGNMENT = 16
#: Kinds of dtype whose bytes are the values themselves, and hold no pointer.
_RAW_KINDS = "biufcSUMm"
_CONTAINERS = {"list": list, "tuple": tuple}
#: From this length on, a list of like objects or arrays is stored as a few arrays.
_MANY = 16
_CHUNK_BYTES = 1 << 20


class Encoder:
    """Turns values into JSON trees, and gathers the classes and arrays that they refer to."""

    def __init__(self) -> None:
        #: The module of each class met, by the class's name.
        self.classes: dict[str, str] = {}
        #: Arrays that lie end to end, by group. Holding them also keeps their ids from reuse.
        self._groups: list[list[NDArray[Any]]] = []
        self._offsets: dict[int, int] = {}
        self._size = 0

    def encode(self, value: Any) -> Any:
        kind: type = type(value)
        if kind in (np.ndarray, np.memmap):
            return self._array(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else ["float", repr(value)]
        if kind is list and len(value) >= _MANY and (node := self._alike(value)):
            return node
        if kind in (list, tuple):
            return [kind.__name__, *map(self.encode, value)]
        if _unsaved_names(kind) is not None:
            return self._object(value)
        if isinstance(value, np.generic):
            return ["scalar", self._array(np.asarray(value))]
        if isinstance(value, Mapping):
            return ["dict", *([self.encode(k), self.encode(v)] for k, v in value.items())]
        if kind is bytes:
            return ["bytes", value.hex()]
        name = getattr(value, "__qualname__", kind.__qualname__)
        raise InputError(
            f"it holds {name}, which is not part of pullback, and a saved model contains no code; "
            "use a built-in one, or keep the model with pickle"
        )

    def array_bytes(self) -> Iterator[memoryview | bytes]:
        """The block of bytes into which the encoded arrays point, piece by piece."""
        for group in self._groups:
            size = sum(map(attrgetter("nbytes"), group))
            for span in spans(len(group), _CHUNK_BYTES * len(group) // (size + 1) + 1):
                first, *others = part = group[span]
                array = np.concatenate(part, dtype=first.dtype) if others else first
                yield array.ravel("F" if _is_fortran(first) else "C").view(np.uint8).data
            yield bytes(-size % _ALIGNMENT)

    def _place(self, group: list[NDArray[Any]], size: int) -> int:
        """The offset at which `size` bytes of arrays will lie."""
        self._groups.append(group)
        offset = self._size
        self._size += size + -size % _ALIGNMENT
        return offset

    def _array(self, array: NDArray[Any]) -> list[Any]:
        if array.dtype.kind not in _RAW_KINDS:
            return ["objects", array.shape, *map(self.encode, array.ravel().tolist())]
        if id(array) not in self._offsets:
            self._offsets[id(array)] = self._place([array], array.nbytes)
        return ["array", array.dtype.str, array.shape, self._offsets[id(array)], _flags(array)]

    def _object(self, value: Any) -> list[Any]:
        kind: type = type(value)
        state = {field: getattr(value, field) for field in _declared(kind)}
        state.update(getattr(value, "__dict__", {}))
        unsaved = _unsaved_names(kind) or ()
        nodes = {k: self.encode(v) for k, v in state.items() if k not in unsaved}
        return ["object", self._name(kind), nodes]

    def _name(self, kind: type) -> str:
        if self.classes.setdefault(kind.__name__, kind.__module__) != kind.__module__:
            raise TypeError(f"two classes that are saved share the name {kind.__name__}")
        return kind.__name__

    def _alike(self, items: list[Any]) -> list[Any] | None:
        """One node for all the items, if they allow it. `map` keeps the loops over them in C."""
        kinds = set(map(type, items))
        if kinds <= {bool, int, str, NoneType}:
            return ["list", *items]
        if len(kinds) == 2 and NoneType in kinds:
            places = [at for at, item in enumerate(items) if item is not None]
            present = self.encode([items[at] for at in places])
            return ["gaps", len(items), self._array(np.array(places)), present]
        if len(kinds) > 1:
            return None
        kind = kinds.pop()
        return self._slices(items) if kind is np.ndarray else self._columns(kind, items)

    def _columns(self, kind: type, items: list[Any]) -> list[Any] | None:
        unsaved = _unsaved_names(kind)
        if unsaved is None or not (fields := _declared(kind)):
            return None
        held = set(chain.from_iterable(map(getattr, items, repeat("__dict__"), repeat(()))))
        if held - unsaved - fields.keys():
            return None
        columns = {field: self.encode(list(map(attrgetter(field), items))) for field in fields}
        return ["columns", self._name(kind), columns]

    def _slices(self, items: list[NDArray[Any]]) -> list[Any] | None:
        ids = np.fromiter(map(id, items), np.uint64, len(items))
        # An array that recurs is stored once, at its first place, whatever its address.
        _, firsts, ranks = np.unique(ids, return_index=True, return_inverse=True)
        kept = np.sort(firsts)
        group = list(map(items.__getitem__, kept.tolist()))
        first, shapes = group[0], set(map(attrgetter("shape"), group))
        forms = set(map(attrgetter("dtype", "flags.c_contiguous", "flags.writeable"), group))
        if forms != {(first.dtype, True, first.flags.writeable)}:
            return None
        if first.dtype.kind not in _RAW_KINDS or () in shapes or len({s[1:] for s in shapes}) > 1:
            return None
        bounds = np.append(0, np.fromiter(map(len, group), np.int64, len(group)).cumsum())
        shape = (int(bounds[-1]), *first.shape[1:])
        offset = self._place(group, math.prod(shape) * first.itemsize)
        joined = ["array", first.dtype.str, shape, offset, _flags(first)]
        picks = np.searchsorted(kept, firsts)[ranks]
        return ["slices", joined, self._array(bounds), self._array(picks)]


class Decoder:
    """Rebuilds values from JSON trees. Objects get their attributes; no constructor is run."""

    def __init__(self, classes: Mapping[str, type], array_bytes: NDArray[np.uint8]) -> None:
        self._classes = classes
        self._bytes = array_bytes

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        match node:
            case ["array", dtype, shape, offset, flags]:
                return self._array(np.dtype(dtype), shape, offset, flags)
            case ["object", name, state]:
                row = {key: [self.decode(value)] for key, value in state.items()}
                return _instances(self._classes[name], row, 1)[0]
            case ["columns", name, state]:
                columns = {key: self.decode(value) for key, value in state.items()}
                (count,) = set(map(len, columns.values()))
                return _instances(self._classes[name], columns, count)
            case ["slices", joined, bounds, picks]:
                ends = self.decode(bounds).tolist()
                parts = list(map(self.decode(joined).__getitem__, map(slice, ends, ends[1:])))
                return list(map(parts.__getitem__, self.decode(picks).tolist()))
            case ["gaps", count, places, present]:
                found = dict(zip(self.decode(places).tolist(), self.decode(present), strict=True))
                return list(map(found.get, range(count)))
            case ["list" | "tuple" as container, *items]:
                is_plain = list not in map(type, items)
                return _CONTAINERS[container](items if is_plain else map(self.decode, items))
            case ["dict", *pairs]:
                return {self.decode(key): self.decode(value) for key, value in pairs}
            case ["objects", shape, *items]:
                return np.fromiter(map(self.decode, items), object, len(items)).reshape(shape)
            case ["scalar", array]:
                return self.decode(array)[()]
            case ["float", text]:
                return float(text)
            case ["bytes", digits]:
                return bytes.fromhex(digits)
        raise ValueError("a value of an unknown kind")

    def _array(self, dtype: np.dtype, shape: list[int], offset: int, flags: Any) -> NDArray[Any]:
        if dtype.kind not in _RAW_KINDS or offset < 0:
            raise ValueError("an array that is not plain data")
        array: NDArray[Any] = np.ndarray(shape, dtype, self._bytes, offset, order=flags[0])
        array.flags.writeable = flags[1] == "w"
        return array


def _instances(kind: type, columns: dict[str, Any], count: int) -> list[Any]:
    """Objects with one value of each column as their attributes."""
    for name, default in _declared(kind).items():
        if name not in columns:
            # A parameter that was added after the file was written takes its default.
            if default is dataclasses.MISSING or default is inspect.Parameter.empty:
                raise ValueError(f"{kind.__name__} has no {name}")
            columns[name] = repeat(default)
    instances: list[Any] = list(map(object.__new__, repeat(kind, count)))
    for name, values in columns.items():
        if name.startswith("__"):
            raise ValueError(f"an attribute called {name}")
        deque(map(object.__setattr__, instances, repeat(name), values), maxlen=0)
    return instances


def _flags(array: NDArray[Any]) -> str:
    """Kept because Numba compiles anew for each combination, and BLAS rounds differently."""
    return ("F" if _is_fortran(array) else "C") + ("w" if array.flags.writeable else "r")


def _is_fortran(array: NDArray[Any]) -> bool:
    return array.ndim > 1 and array.flags.fnc


@functools.cache
def _unsaved_names(kind: type) -> frozenset[str] | None:
    """The cached properties of an allowed class; None for any other class."""
    if not is_allowed(kind):
        return None
    members = inspect.getmembers_static(kind, lambda m: isinstance(m, functools.cached_property))
    return frozenset(name for name, _ in members)


@functools.cache
def _declared(kind: type) -> dict[str, Any]:
    """The fields of a dataclass, or the parameters of an estimator, with their defaults."""
    if dataclasses.is_dataclass(kind):
        return {field.name: field.default for field in dataclasses.fields(kind)}
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}
