"""Fitted objects to and from a JSON tree plus one block of array bytes.

None, booleans, integers, finite floats and strings stand for themselves. Every other value is a
list whose first item says what it is; docs/saved-models.md has the table.
"""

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
from pullback.data.stored import Stored
from pullback.storage.kinds import BY_TAG, Kind, State, kind_of

_ALIGNMENT = 16
#: Kinds of dtype whose bytes are the values themselves, and hold no pointer.
_RAW_KINDS = "biufcSUMm"
_CONTAINERS = {"list": list, "tuple": tuple}
#: From this length on, a list of like objects or arrays is stored as a few arrays.
_MANY = 16
_CHUNK_BYTES = 1 << 20


class Encoder:
    """Turns values into JSON trees, and gathers the kinds and arrays that they refer to."""

    def __init__(self) -> None:
        #: The state version of each kind met, by its tag.
        self.versions: dict[str, int] = {}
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
        if saved := kind_of(kind):
            return self._object(saved, value)
        if isinstance(value, np.generic):
            return ["scalar", self._array(np.asarray(value))]
        if isinstance(value, Mapping):
            return ["dict", *([self.encode(k), self.encode(v)] for k, v in value.items())]
        if kind is Stored:
            return self.encode(value.load())
        if kind is bytes:
            return ["bytes", value.hex()]
        name = getattr(value, "__qualname__", kind.__qualname__)
        raise InputError(
            f"it holds {name}, which is not part of pullback's saved kinds, and a saved model "
            "contains no code; use a built-in one, or keep the model with pickle"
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

    def _object(self, kind: Kind, value: Any) -> list[Any]:
        state = {field: getattr(value, field) for field in kind.declared} | _attributes(value)
        if missing := kind.missing(state):
            raise InputError(f"its {kind.tag} has no {missing[0]}; fit it again")
        nodes = {k: self.encode(v) for k, v in state.items() if k not in kind.cached}
        attached = {k: nodes.pop(k) for k in list(nodes) if k not in kind.fields}
        return ["object", self._tag(kind), nodes, *([attached] if attached else [])]

    def _tag(self, kind: Kind) -> str:
        self.versions[kind.tag] = kind.version
        return kind.tag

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
        return self._slices(items) if kind is np.ndarray else self._columns(kind_of(kind), items)

    def _columns(self, kind: Kind | None, items: list[Any]) -> list[Any] | None:
        if kind is None or not kind.declared:
            return None
        if set(chain.from_iterable(map(_attributes, items))) - kind.cached - set(kind.declared):
            return None
        columns = {name: self.encode(list(map(attrgetter(name), items))) for name in kind.declared}
        return ["columns", self._tag(kind), columns]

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

    def __init__(
        self, versions: Mapping[str, int], array_bytes: NDArray[np.uint8], strict: bool
    ) -> None:
        """Formats 1 and 2 are not `strict`: they mix attached attributes in with the fields."""
        self._versions = versions
        self._bytes = array_bytes
        self._strict = strict

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        match node:
            case ["array", dtype, shape, offset, flags]:
                return self._array(np.dtype(dtype), shape, offset, flags)
            case ["object", tag, state, *attached]:
                return self._object(BY_TAG[tag], *map(self._values, [state, *attached]))
            case ["columns", tag, state]:
                return self._objects(BY_TAG[tag], self._values(state))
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

    def _values(self, nodes: State) -> State:
        return {name: self.decode(node) for name, node in nodes.items()}

    def _object(self, kind: Kind, state: State, attached: State | None = None) -> Any:
        for upgrade in kind.upgrades[self._versions[kind.tag] - 1 :]:
            state = upgrade(state)
        self._check(kind, state)
        instance: Any = object.__new__(kind.cls)
        for name, value in (state | (attached or {})).items():
            if name.startswith("__"):
                raise ValueError(f"an attribute called {name}")
            object.__setattr__(instance, name, value)
        return instance

    def _objects(self, kind: Kind, columns: State) -> list[Any]:
        """Objects with one value of each column as their attributes."""
        (count,) = set(map(len, columns.values()))
        if self._versions[kind.tag] < kind.version:
            rows = zip(*columns.values(), strict=True)
            return [self._object(kind, dict(zip(columns, row, strict=True))) for row in rows]
        self._check(kind, columns)
        instances: list[Any] = list(map(object.__new__, repeat(kind.cls, count)))
        for name, values in columns.items():
            deque(map(object.__setattr__, instances, repeat(name), values), maxlen=0)
        return instances

    def _check(self, kind: Kind, state: State) -> None:
        if missing := kind.missing(state):
            raise ValueError(f"its {kind.tag} has no {', '.join(missing)}")
        if self._strict and (unknown := state.keys() - kind.fields):
            raise ValueError(f"its {kind.tag} has the unknown {', '.join(sorted(unknown))}")


def _attributes(value: Any) -> State:
    return getattr(value, "__dict__", {})


def _flags(array: NDArray[Any]) -> str:
    """Kept because Numba compiles anew for each combination, and BLAS rounds differently."""
    return ("F" if _is_fortran(array) else "C") + ("w" if array.flags.writeable else "r")


def _is_fortran(array: NDArray[Any]) -> bool:
    return array.ndim > 1 and array.flags.fnc
