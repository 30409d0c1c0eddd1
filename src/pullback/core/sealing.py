"""What is sent to and from a Dask worker: small pickles, that refer to data where it lies."""

import pickle
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import cloudpickle
import numpy as np
from distributed import Future

from pullback.core.arrays import mapped_file

_values: ContextVar[tuple[Any, ...]] = ContextVar("values")


@dataclass(frozen=True)
class Sealed:
    """A compressed pickle, and its arrays of measurements, which would not compress."""

    text: bytes
    buffers: list[bytearray]

    @property
    def size(self) -> int:
        return len(self.text) + sum(map(len, self.buffers))

    def open(self, *values: Any) -> Any:
        """The object, given the `values` of the futures that it needs."""
        token = _values.set(values)
        try:
            return pickle.loads(zlib.decompress(self.text), buffers=self.buffers)
        finally:
            _values.reset(token)


class Sealer(cloudpickle.Pickler):
    """Futures are left out, and listed as `needed`. Arrays in shared files go by their place."""

    def __init__(self, is_shared: Callable[[Any], bool] = lambda file: False) -> None:
        self.is_shared = is_shared
        self.needed: list[Future] = []

    def seal(self, value: Any) -> Sealed:
        stream, buffers = BytesIO(), []

        def is_inline(buffer: pickle.PickleBuffer) -> bool:
            view = memoryview(buffer)
            # Names, labels and indices shrink to a few per cent.
            if view.nbytes < 256 or view.format[-1] in "wslq":
                return True
            buffers.append(bytearray(buffer.raw()))
            return False

        super().__init__(stream, 5, buffer_callback=is_inline)
        self.dump(value)
        return Sealed(zlib.compress(stream.getvalue(), 1), buffers)

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, Future):
            if part not in self.needed:
                self.needed.append(part)
            return _value, (self.needed.index(part),)
        if (file := mapped_file(part)) is not None and self.is_shared(file):
            start = file.offset + part.ctypes.data - file.ctypes.data
            return _mapped, (file.filename, part.shape, part.dtype, start, part.strides)
        return super().reducer_override(part)


def _value(number: int) -> Any:
    return _values.get()[number]


def _mapped(path: str, shape: tuple[int, ...], dtype: Any, start: int, strides: Any) -> Any:
    return np.ndarray(shape, dtype, np.memmap(path, mode="r"), start, strides)
