from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import pullback as pb
from pullback.io.inputs import as_recordings


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 3), st.integers(1, 99))
def test_a_list_and_its_padded_array_are_the_same_recordings(lengths, channels, batch):
    cases = [np.random.default_rng(length).normal(size=(channels, length)) for length in lengths]
    listed = as_recordings(cases)
    for recordings in (listed, as_recordings(listed.X), as_recordings(np.asarray(listed))):
        assert recordings.lengths.tolist() == lengths
        batched = [case for span in recordings.batches(batch) for case in recordings[span]]
        assert [case.tolist() for case in batched] == [case.tolist() for case in cases]


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "f2", ">f8", object])
def test_any_type_and_memory_order_gives_the_same_block(rng, dtype):
    X = rng.integers(0, 100, size=(3, 2, 20))
    given = np.asfortranarray(X.astype(dtype))[:, :, ::-1]
    np.testing.assert_array_equal(
        as_recordings(given).block(), X[:, :, ::-1].astype(float), strict=True
    )


def test_a_list_of_recordings_is_joined_and_a_list_of_numbers_is_refused(rng):
    X = rng.normal(size=(3, 2, 20))
    np.testing.assert_array_equal(as_recordings([as_recordings(X[:1]), as_recordings(X[1:])]).X, X)
    with pytest.raises(pb.InputError, match=r"one recording x is passed as \[x\]"):
        as_recordings(X[0, 0].tolist())


def test_channels_follow_the_model_by_name(rng):
    X = rng.normal(size=(3, 2, 20))
    recordings = replace(as_recordings(X), channels=("Acc  É", "b"))
    np.testing.assert_array_equal(recordings.with_channels(["B", "acc é"], 2).X, X[:, ::-1])
    with pytest.raises(pb.InputError, match="fitted on b, c"):
        recordings.with_channels(["b", "c"], 2)
    with pytest.raises(pb.InputError, match=r"\(cases, 2, times\); transpose"):
        as_recordings(X.transpose(0, 2, 1)).with_channels(None, 2)
