"""What every frozen batch of models shares: indexing, joining, and checks of its arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Bools, Complexes, Floats
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.memory import check_memory

FEWER_MODELS = "pass fewer models at once"


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """A dataclass whose fields are read-only arrays with one item a row, batches, or None."""

    @classmethod
    def unchecked(cls, *arrays: "NDArray[Any] | Batch | None") -> Self:
        """Build from arrays in field order, known to be valid and in their stored shapes.

        Args:
            *arrays: One for each field. They are not copied.

        Returns:
            The batch.
        """
        batch = object.__new__(cls)
        batch._store(*arrays)
        return batch

    def _store(self, *arrays: Any) -> None:
        for field, array in zip(fields(self), arrays, strict=True):
            if isinstance(array, np.ndarray):
                array = array.view()
                array.flags.writeable = False
            object.__setattr__(self, field.name, array)

    def _arrays(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def _with(self, **arrays: Any) -> Self:
        return self.unchecked(*(arrays.get(f.name, getattr(self, f.name)) for f in fields(self)))

    def __len__(self) -> int:
        return len(self._arrays()[0])

    def __getitem__(self, index: Any) -> Self:
        """The items at a slice, index array or mask. One integer gives a batch of one."""
        if not isinstance(index, slice):
            # `np.where` gives a tuple of one.
            (index, *others) = index if isinstance(index, tuple) and index else (index,)
            if others or index is None or np.ndim(index) > 1:
                raise IndexError("a batch has one axis; give a number, a slice or a flat array")
            if np.ndim(index) == 0 and not isinstance(index, slice):
                index = np.reshape(index, 1)
        return self.unchecked(*(None if a is None else a[index] for a in self._arrays()))

    def equals(self, other: Self) -> Bools:
        """For each place, whether the two batches hold exactly the same numbers there.

        Args:
            other: A batch of the same kind, length and size.

        Returns:
            (items,) booleans.
        """
        same = np.ones(len(self), dtype=bool)
        for own, theirs in zip(self._arrays(), other._arrays(), strict=True):
            if isinstance(own, Batch):
                same &= own.equals(theirs)
            elif np.shape(own) != np.shape(theirs):
                same[:] = False
            elif own is not None:
                same &= (own == theirs).all(axis=tuple(range(1, own.ndim)))
        return same


class ModelBatch(Batch, ABC):
    """The base of every batch of models or systems. It takes `len`, slices, indices and masks."""

    @property
    @abstractmethod
    def n_channels(self) -> int:
        """The number of output channels."""

    @abstractmethod
    def poles(self) -> Complexes:
        """The poles of each model, as (models, poles)."""

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join batches of this class and of the same channels.

        Args:
            batches: One or more batches, of any orders.

        Returns:
            All of their models, in the largest of the orders.
        """
        if not len(batches) or not all(isinstance(batch, cls) for batch in batches):
            raise InputError(f"expected a list of {cls.__name__}; as_models joins other kinds")
        rows = [batch._arrays() for batch in in_one_order(batches)]
        if len({tuple(np.shape(array)[1:] for array in row) for row in rows}) > 1:
            raise InputError("models with different numbers of channels cannot be joined")
        columns = zip(*rows, strict=True)
        return cls.unchecked(*(None if c[0] is None else np.concatenate(c) for c in columns))

    def _orders(self: Any) -> tuple[int, ...]:
        """What `padded` takes."""
        return (self.order,)

    def __repr__(self) -> str:
        orders = self._orders()
        size = f"orders {orders}" if orders[1:] else f"order {orders[0]}"
        return f"{type(self).__name__}({len(self)} of {size}, channels={self.n_channels})"


def in_one_order(batches: Sequence[Any]) -> tuple[Any, ...]:
    """Batches of one class, each in the largest of their orders."""
    orders = np.max([batch._orders() for batch in batches], axis=0).tolist()
    return tuple(batch.padded(*orders) for batch in batches)


def refuse_where(bad: Bools, problem: str) -> None:
    """Raise `InputError` for the first model that is `bad`."""
    if bad.any():
        others = int(bad.sum()) - 1
        also = f" (and {others} more)" if others else ""
        raise InputError(f"model {int(bad.argmax())}{also} {problem}")


def check_geodesic(starts: int, ends: int, steps: int) -> None:
    """Refuse a geodesic between batches of these sizes, or of this many steps, if there is none."""
    if starts != 1 or ends != 1:
        raise InputError(f"a geodesic joins two single models, not {starts} and {ends}")
    check_count(steps, "steps, which counts both ends,", minimum=2)
    check_memory(1024 * int(steps), "The geodesic", "ask for fewer steps")


def real_copy(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers in a rectangular array") from error


def finite_copy(values: ArrayLike, name: str) -> Floats:
    """A float64 copy of an array with one model a row."""
    array = real_copy(values, name)
    finite = np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
    refuse_where(~np.atleast_1d(finite), f"has NaN or inf in its {name}; remove it or refit it")
    return array


def checked_frequencies(frequencies: ArrayLike, count: int, entries: int) -> Floats:
    """Frequencies as one row for all `count` models, or a row for each. Each needs `entries`."""
    rows = np.atleast_2d(real_copy(frequencies, "frequencies"))
    if rows.shape[:-1] not in ((1,), (count,)):
        raise InputError(
            f"frequencies have shape {rows.shape}; give one list, or a row for each of the "
            f"{count} models"
        )
    check_memory(32 * count * rows.shape[1] * entries, "The frequency response", FEWER_MODELS)
    return rows


def checked_shares(weights: ArrayLike | None, count: int) -> Floats:
    """The weights of a mean of `count` models, scaled to a sum of 1. None is equal weights."""
    shares = np.ones(count) if weights is None else finite_copy(weights, "weights")
    if shares.shape != (count,) or (shares < 0).any() or not shares.any():
        raise InputError(
            "a mean needs at least one model, and for each a weight ≥ 0, not all of them zero"
        )
    return shares / shares.sum()


def checked_noise(noise: ArrayLike | None, count: int, channels: int) -> Floats:
    """Innovation covariances as they are stored: (count,) for one channel, else (count, d, d)."""
    given = finite_copy(1.0 if noise is None else noise, "noise")
    shape = (count, channels, channels)
    if given.shape in ((), (count,)):
        given = given[..., None, None] * np.eye(channels)
    elif given.shape not in (shape, shape[1:]):
        raise InputError(
            f"noise has shape {given.shape}; give one variance, {count} variances, "
            f"or covariances of shape {shape}"
        )
    given = np.broadcast_to(given, shape)
    remedy = "has a noise covariance that is not symmetric positive definite; give variances > 0"
    variances = np.einsum("nii->ni", given)
    refuse_where((variances <= 0).any(axis=1), remedy)
    if channels == 1:
        return variances[:, 0].copy()
    # Judged on correlations, since the channels' units may be far apart.
    deviations = np.sqrt(variances)
    correlations = given / deviations[:, :, None] / deviations[:, None, :]
    skewed = np.abs(correlations - correlations.mT).max(axis=(1, 2)) > 1e-6
    refuse_where(skewed | (np.linalg.eigvalsh(correlations)[:, 0] <= 0), remedy)
    return (given + given.mT) / 2
