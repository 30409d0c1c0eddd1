"""Every limit refuses before the memory is asked for, and is documented."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pullback.core import limits
from pullback.core.errors import LimitError

LIMITS = {name: each for name, each in vars(limits).items() if isinstance(each, limits.Limit)}
UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
import numpy as np, pytest, pullback as pb
from pullback.core import limits
from pullback.report.animation import save_morph_animation

square = pb.Shape.from_points([[0, 0], [9, 0], [9, 9], [0, 9]])
specks = pb.Shape(
    np.concatenate([square.points + 10 * at for at in range(2001)]), 4 * np.arange(2002)
)
def white(*shape):
    return pb.ARModels(np.zeros(shape))
def fisher(models):
    return pb.pairwise_distances(models, metric="fisher")

requests = [
    ("TEXT_BYTES", lambda: pb.read_recordings("huge.csv")),
    ("TEXT_BYTES", lambda: pb.read_recordings("swelling.xlsx")),
    ("EXPANDED_BYTES", lambda: pb.read_recordings("swelling.npz")),
    ("ROI_BYTES", lambda: pb.read_shapes("swelling.zip")),
    ("SAMPLES", lambda: pb.read_recordings("ragged.csv")),
    ("PIXELS", lambda: pb.read_shapes("huge.png")),
    ("PIXELS", lambda: square.to_mask((100_000, 100_000))),
    ("PIXELS", lambda: pb.Shape.from_mask(np.broadcast_to(True, (50_000, 50_000)))),
    ("FRAMES", lambda: pb.read_shapes("long.npy")),
    ("FRAMES", lambda: pb.read_shapes("gaps.csv")),
    ("OBJECT_FRAMES", lambda: pb.read_shapes("crowd.csv")),
    ("OUTLINE_POINTS", lambda: square.resample(10**9)),
    ("MATCH_SAMPLES", lambda: pb.match(square, square, samples=10**6)),
    ("MATCH_RINGS", lambda: pb.match(specks, square)),
    ("COMPARED_RINGS", lambda: pb.paired_distances([specks], [square], "hausdorff")),
    ("GAP_PIXELS", lambda: pb.fill_masks(dict.fromkeys((0, 2000), np.eye(1000) > 0), [])),
    ("ANIMATION_FRAMES", lambda: save_morph_animation([square] * 2001, "long.gif")),
    ("STATE_SIZE", lambda: pb.fit_ar(np.ones((1, 100, 30_000), "f4"), order=200)),
    ("MA_STATES", lambda: pb.fit_arma(np.ones((1, 2, 30_000)), (0, 129))),
    ("MATRIX_ENTRIES", lambda: pb.pairwise_distances(white(100_000, 2))),
    ("TABLE_ENTRIES", lambda: pb.ModelBank().fit_transform(np.ones((2_000_000, 1, 32), "f4"))),
    ("MAP_WIDTH", lambda: pb.PullbackMetric().fit(white(4, 1, 40, 40), [0, 1] * 2)),
    ("FISHER_AR", lambda: fisher(white(2, 129))),
    ("FISHER_VAR", lambda: fisher(white(2, 1, 46, 46))),
    ("FISHER_POLE_ZERO", lambda: fisher(pb.ARMAModels(*np.zeros((2, 2, 1, 12, 12))))),
]
for name, request in requests:
    limit = getattr(limits, name)
    with pytest.raises(pb.LimitError) as refusal:
        request()
    assert f"{limit.unit}, past the limit of {limit.most:,}" in str(refusal.value), name
    print(name)
"""


def write_oversized_files(folder):
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(limits.TEXT_BYTES.most + 1)
    (folder / "ragged.csv").write_text("1,2,3\n" * 40_000 + "4," * 40_000 + "5\n" + "1,2,3\n")
    for suffix in ("npz", "xlsx", "zip"):
        with zipfile.ZipFile(folder / f"swelling.{suffix}", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("X.npy", bytes(1000))
            archive.getinfo("X.npy").file_size = 1 << 40
    Image.new("1", (8, 8)).save(folder / "huge.png")
    png = bytearray((folder / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (folder / "huge.png").write_bytes(png)
    np.lib.format.open_memmap(folder / "long.npy", "w+", bool, (1_000_001, 5, 5))
    for name, frames in {"gaps": [0, 1, 10**12], "crowd": [*range(200), 900_000]}.items():
        rows = [f"{at},{at},{point}" for at in frames for point in ("0,0", "9,0", "9,9")]
        (folder / f"{name}.csv").write_text("\n".join(["id,frame,x,y", *rows]))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_every_limit_refuses_under_a_memory_cap(tmp_path):
    write_oversized_files(tmp_path)
    result = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert set(result.stdout.split()) == set(LIMITS)


def test_every_limit_is_documented_with_its_value():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, limit in LIMITS.items():
        assert f"| `{name}` | {limit.most:,} |" in page


def test_a_size_too_large_for_a_float_is_refused():
    with pytest.raises(LimitError, match="countless pixels"):
        limits.PIXELS.check(10**400, "The image")
