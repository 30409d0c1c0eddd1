import numpy as np
import pytest

import pullback as pb
from pullback.estimators.live import WindowBuffer


@pytest.mark.parametrize(("length", "step"), [(10, 3), (10, 10), (4, 9), (1, 1)])
def test_chunks_of_any_size_give_the_same_windows(rng, length, step):
    long = rng.normal(size=(2, 205))
    buffer = WindowBuffer(length, step)
    found = [*map(buffer.push, np.split(long, np.sort(rng.integers(205, size=40)), 1))]
    found = [each for each in [*found, buffer.last()] if each is not None]
    starts = [*range(0, 205 - length, step), 205 - length]
    assert np.concatenate([each.origin.starts for each in found]).tolist() == starts
    assert np.array_equal(np.vstack(found), [long[:, at : at + length] for at in starts])
    with pytest.raises(pb.InputError, match="2 channels"):
        buffer.push(long.T)
