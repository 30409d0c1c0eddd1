import json

import numpy as np
from PIL import Image

from pullback.cli.app import run


def is_drawn(path):
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    return (np.ptp(pixels, axis=2) > 50).mean() > 0.001


def test_recordings(tmp_path, capsys, rng):
    X = rng.normal(size=(3, 2, 40))
    X[0, 0, 5] = X[1, :, 30:] = np.nan
    X[2, 1] = 7
    data, picture = str(tmp_path / "a.npz"), tmp_path / "a.png"
    np.savez(data, X=X, y=["$a_$", "b", "b"], fs=50, channels=["u", "v"], spare=[1, 2])
    assert run(["info", data, "--json", "-o", str(picture)]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "kind": "recordings",
        "cases": 3,
        "channels": 2,
        "channel_names": ["u", "v"],
        "samples": {"least": 30, "most": 40},
        "rate_hz": 50,
        "missing_values": 1,
        "labels": {"y": {"$a_$": 1, "b": 2}},
        "notes": ["skipped variables: spare"],
    }
    assert is_drawn(picture)
    assert run(["info", data]) == 0
    text = capsys.readouterr().out
    assert "30 to 40" in text and "b (2)" in text and "spare" in text


def test_shapes(tmp_path, capsys):
    masks = np.zeros((3, 20, 30), dtype=bool)
    masks[::2, 5:15, 8:20] = True
    data, picture = str(tmp_path / "a.npy"), tmp_path / "a.png"
    np.save(data, masks)
    assert run(["info", data, "--json", "-o", str(picture)]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["frames"], facts["empty_frames"], facts["image_size"]) == (3, 1, "30 x 20")
    assert is_drawn(picture)
    assert run(["info", data, "-o", str(tmp_path / "a.doc")]) != 0
    assert not (tmp_path / "a.doc").exists()
