"""Fitted objects to and from a JSON tree plus one block of array bytes.

None, booleans, integers, finite floats and strings stand for themselves. Every other value is a
list whose first item says what it is; docs/saved-models.md has the table.
"""

import dataclasses
import functools
import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.errors import InputError
from pullback.storage.classes import is_allowed

_ALIGNMENT = 16
#: Kinds of dtype whose bytes are the values themselves, and hold no pointer.
_RAW_KINDS = "biufcSUMm"
_CONTAINERS = {"list": list, "tuple": tuple}


class Encoder:
    """Turns values into JSON trees, and gathers the classes and arrays that they refer to."""

    def __init__(self) -> None:
        #: The module of each class met, by the class's name.
        self.classes: dict[str, str] = {}
        self._arrays: list[NDArray[Any]] = []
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
        for array in self._arrays:
            yield array.ravel("F" if _is_fortran(array) else "C").view(np.uint8).data
            yield bytes(-array.nbytes % _ALIGNMENT)

    def _array(self, array: NDArray[Any]) -> list[Any]:
        if array.dtype.kind not in _RAW_KINDS:
            return ["objects", array.shape, *map(self.encode, array.ravel().tolist())]
        if id(array) not in self._offsets:
            self._offsets[id(array)] = self._size
            self._arrays.append(array)
            self._size += array.nbytes + -array.nbytes % _ALIGNMENT
        # Order and write protection are kept, because Numba compiles anew for each combination
        # and BLAS rounds differently.
        flags = ("F" if _is_fortran(array) else "C") + ("w" if array.flags.writeable else "r")
        return ["array", array.dtype.str, array.shape, self._offsets[id(array)], flags]

    def _object(self, value: Any) -> list[Any]:
        kind: type = type(value)
        name = kind.__name__
        if self.classes.setdefault(name, kind.__module__) != kind.__module__:
            raise TypeError(f"two classes that are saved share the name {name}")
        state = {field: getattr(value, field) for field in _declared(kind)}
        state.update(getattr(value, "__dict__", {}))
        unsaved = _unsaved_names(kind) or ()
        return ["object", name, {k: self.encode(v) for k, v in state.items() if k not in unsaved}]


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
                return self._object(self._classes[name], state)
            case ["list" | "tuple" as container, *items]:
                return _CONTAINERS[container](map(self.decode, items))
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

    def _object(self, kind: type, state: Mapping[str, Any]) -> Any:
        instance: Any = object.__new__(kind)
        for name, default in _declared(kind).items():
            if name in state:
                continue
            # A parameter that was added after the file was written takes its default.
            if default in (dataclasses.MISSING, inspect.Parameter.empty):
                raise ValueError(f"{kind.__name__} has no {name}")
            object.__setattr__(instance, name, default)
        for name, value in state.items():
            if name.startswith("__"):
                raise ValueError(f"an attribute called {name}")
            object.__setattr__(instance, name, self.decode(value))
        return instance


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
