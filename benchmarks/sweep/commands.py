"""The commands, each in a new process on one core, beside a script that uses the peers."""

import subprocess
import sys
from functools import cache
from timeit import repeat

import numpy as np

import pullback as pb
from sweep.cases import Case, Peer
from sweep.inputs import (
    labels,
    mask_file,
    masks,
    pictures,
    recordings,
    scratch,
    stack_file,
    video_file,
)
from sweep.masks import segmenter

LOAD = "import sys, numpy as np; data = np.load(sys.argv[1]); X, y = data['X'], data['y']\n"
ROCKET = LOAD + "from aeon.classification.convolution_based import MiniRocketClassifier as Rocket\n"
BURG = (
    LOAD + "from statsmodels.regression.linear_model import burg\n"
    "rows = np.array([burg(x[0], 10)[0] for x in X])\n"
)
GRABCUT = """
import sys, cv2
for page in cv2.imreadmulti(sys.argv[1], flags=cv2.IMREAD_COLOR)[1]:
    cv2.grabCut(page, None, (20, 2, 56, 92), None, None, 5, cv2.GC_INIT_WITH_RECT)
"""
MOG2 = """
import sys, cv2
video, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
frames = iter(lambda: video.grab(), False)
cv2.imwritemulti("out.tif", [subtractor.apply(video.retrieve()[1]) for _ in frames])
"""


def wall_seconds(run, data):
    return min(repeat(lambda: run(data), number=1, repeat=2))


def python(*words):
    command = [sys.executable, *map(str, words)]
    subprocess.run(command, check=True, capture_output=True, cwd=scratch("."))


def script(name, code):
    return Peer(name, lambda path: python("-c", code, path))


def command(line, sizes, small, inputs, peer):
    """`line` has DATA where the input goes."""

    def run(data):
        python("-m", "pullback", *(data if word == "DATA" else word for word in line.split()))

    return Case(f"`pullback {line.split()[0]}`, {sizes}", small, inputs, run, peer)


@cache
def series(count):
    np.savez(scratch(f"series{count}.npz"), X=recordings(count), y=labels(count))
    return scratch(f"series{count}.npz")


def pictures_and_segmenter(count):
    pb.save(segmenter(), scratch("segmenter.pb"))
    stack_file("first", masks(1))
    return stack_file("pictures", pictures(count))


def steps(count):
    mask_file(9)
    return count


ON_RECORDINGS = [
    command("info DATA", "recordings", 200, series, script("NumPy load", LOAD)),
    command(
        "fit DATA --label y -o out.pb -j 1",
        "recordings",
        100,
        series,
        script("MiniRocket", ROCKET + "Rocket().fit(X, y)"),
    ),
    command(
        "evaluate DATA --label y -j 1",
        "recordings",
        30,
        series,
        script(
            "MiniRocket alone",
            ROCKET + "from sklearn.model_selection import cross_val_score as score\n"
            "score(Rocket(), X, y)",
        ),
    ),
    command(
        "distances DATA -o out.npy -j 1",
        "recordings",
        50,
        series,
        script("statsmodels and pdist", BURG + "import scipy.spatial as s; s.distance.pdist(rows)"),
    ),
    command(
        "neighbors DATA -j 1",
        "recordings",
        200,
        series,
        script(
            "statsmodels and KDTree",
            BURG + "from scipy.spatial import KDTree; KDTree(rows).query(rows, 6)",
        ),
    ),
    command(
        "cluster DATA -k 4 -j 1",
        "recordings",
        100,
        series,
        script(
            "statsmodels and KMeans",
            BURG + "from sklearn.cluster import KMeans; KMeans(4).fit(rows)",
        ),
    ),
]
ON_SHAPES = []
ON_FOOTAGE = [
    command(
        "segment segmenter.pb DATA --mask first1.tif -o found.tif --overwrite -j 1",
        "frames",
        3,
        pictures_and_segmenter,
        script("OpenCV GrabCut", GRABCUT),
    ),
    command(
        "silhouettes DATA -o moving.tif", "frames", 30, video_file, script("OpenCV MOG2", MOG2)
    ),
]
#: It has no input, so it has one size.
