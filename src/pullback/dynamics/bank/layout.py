"""What each of the bank's coordinates describes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints

#: The channel of a coordinate that describes several together.
JOINT = -1


class Block(NamedTuple):
    """A run of coordinates: `size` of them for each of `channels` in turn."""

    family: str
    channels: Ints
    size: int
    #: One for all, or one for each of `channels`.
    octave: int | Ints = 0
    #: For a spectrum, the `size + 1` edges of its bands in cycles a sample.
    edges: Floats | None = None
    #: How many of each `size`, from the first, say where a recording lies and not how it moves.
    levels: int = 0

    @property
    def width(self) -> int:
        return len(self.channels) * self.size


class Layout(NamedTuple):
    """One entry, or row, for each coordinate."""

    #: The index of its family among `families`.
    family: Ints
    #: The number of its channel, or -1 if it describes several together.
    channel: Ints
    #: Its model's lags are 2**octave samples apart.
    octave: Ints
    #: (coordinates, 2): the frequencies between which it measures power, or NaN if it does not.
    band: Floats
    #: A number shared by the coordinates that one view gives for one channel.
    model: Ints
    #: The names of the families, sorted.
    families: NDArray[np.str_]


def lay_out(blocks: Iterable[Block], columns: Ints | None) -> Layout:
    """The layout of `blocks` side by side, or of those `columns` of them."""
    families, channels, sizes, octaves, edges, levels = zip(*blocks, strict=True)
    counts = [len(each) for each in channels]
    block_of_model = np.repeat(np.arange(len(sizes)), counts)
    model_sizes = np.repeat(sizes, counts)
    ends = np.cumsum(model_sizes)
    columns = np.arange(ends[-1]) if columns is None else columns
    model = np.repeat(np.arange(len(ends)), model_sizes)[columns]
    block, place = block_of_model[model], columns - (ends - model_sizes)[model]
    band = np.full((len(columns), 2), np.nan)
    for number, each in enumerate(edges):
        if each is not None:
            band[block == number] = each[place[block == number, None] + [0, 1]]
    names, family = np.unique([*families, "level"], return_inverse=True)
    family = family[np.where(place < np.take(levels, block), -1, block)]
    kept = np.bincount(family, minlength=len(names)) > 0
    channel = np.concatenate(channels)[model]
    octave = np.concatenate([np.full(*each) for each in zip(counts, octaves, strict=True)])[model]
    return Layout((np.cumsum(kept) - 1)[family], channel, octave, band, model, names[kept])
