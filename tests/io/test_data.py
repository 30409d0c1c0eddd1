import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pullback as pb
from pullback.io.data import read_data

TURN = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = pd.DataFrame({"x": 30 + 20 * np.cos(TURN), "y": 30 + 10 * np.sin(TURN)})
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
DISC = np.hypot(*np.indices((20, 20)) - 10) < 6


def is_recordings(path, **options):
    return isinstance(read_data(path, **options), pb.Recordings)


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (RING, False),
        (pd.concat([RING.assign(id=1), RING.assign(id=2)]), False),
        (pd.concat([RING.assign(t=0), RING.assign(t=1)]), False),
        (RING.assign(time=TURN), True),
        (RING.assign(z=NOISE.x), True),
        (RING.rename(columns={"x": "u", "y": "v"}), True),
        (pd.concat([RING] * 8), True),
        (NOISE, True),
        (NOISE.assign(x=TURN), True),
    ],
)
def test_tables(tmp_path, frame, expected):
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert is_recordings(tmp_path / "a.csv") == expected


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.stack([DISC] * 3), False),
        (DISC.astype("u1") * 255, False),
        (np.stack([RING] * 3), False),
        (np.stack([NOISE.T] * 3), True),
        (np.random.default_rng(0).integers(0, 4, (3, 12, 50)), True),
    ],
)
def test_arrays(tmp_path, array, expected):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", X=array, fs=5)
    assert is_recordings(tmp_path / "a.npy") == is_recordings(tmp_path / "a.npz") == expected


def test_options_settle_the_kind(tmp_path):
    RING.to_csv(tmp_path / "a.csv", index=False)
    assert "kind option" in read_data(tmp_path / "a.csv", label=["y"]).notes[0]
    assert is_recordings(tmp_path / "a.csv", kind="recordings")
    assert is_recordings(tmp_path / "a.csv", layout="columns")
    with pytest.raises(pb.InputError, match="rate option is for recordings"):
        read_data(tmp_path / "a.csv", kind="shapes", rate=5)


def test_a_folder_of_both_kinds_needs_the_option(tmp_path):
    Image.fromarray(DISC).save(tmp_path / "plot.png")
    assert not is_recordings(tmp_path)
    NOISE.to_csv(tmp_path / "0.csv")
    with pytest.raises(pb.InputError, match="kind option"):
        read_data(tmp_path)
    for number in range(1, 4):
        NOISE.to_csv(tmp_path / f"{number}.csv")
    assert "plot.png" in read_data(tmp_path).notes[0]
