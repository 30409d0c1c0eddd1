import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pullback.metrics.rounded_rows import rough_squares, rounded


def assert_close(found, a, b, share=1e-4):
    """Within a share of the rows' squared lengths, in single precision."""
    lengths = np.add.outer(*(np.sum(np.float64(rows) ** 2, axis=1) for rows in (a, b)))
    assert found.dtype == np.float32
    assert (np.abs(found - cdist(a, b, "sqeuclidean")) <= share * lengths).all()


@pytest.mark.parametrize(("count", "width"), [(1, 1024), (3, 1025), (101, 4999), (515, 1056)])
def test_squares_agree_with_scipy(rng, count, width):
    a, b = (rng.standard_normal((each, width), np.float32) for each in (count, 7))
    assert_close(rough_squares(rounded(a), rounded(b)), a, b)
    assert_close(rough_squares(rounded(b), rounded(a)), b, a)
    within = rough_squares(rounded(a), None, 2)
    assert_close(within, a, a)
    assert (within == within.T).all()
    assert not within.diagonal().any()


def test_no_row_overflows_the_integers(rng):
    rows = np.zeros((7, 2000), np.float32)
    rows[1, 5], rows[2, 5], rows[3], rows[4] = 1, -1, 1, -1
    rows[5:] = rng.normal(size=(2, 2000)) * [[1e-12], [1e12]]
    assert_close(rough_squares(rounded(rows)), rows, rows, share=3e-3)
