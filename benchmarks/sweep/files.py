"""Reading, writing and saving. Sizes count recordings, frames or training cases."""

import pickle
from functools import cache

import numpy as np
from PIL import Image, ImageSequence

import pullback as pb
from sweep.cases import Case, Peer, each
from sweep.inputs import (
    FRAMES,
    SAMPLES,
    footage,
    labels,
    mask_file,
    masks,
    scratch,
    six_channels,
    stack_file,
    video_file,
    walks,
)
from sweep.motion import decoded


@cache
def long_table(count):
    path, values = scratch(f"table{count}.csv"), np.hstack(six_channels(count)).T
    rows = np.column_stack([np.arange(len(values)) // SAMPLES, values])
    np.savetxt(path, rows, ["%d"] + ["%.5f"] * 6, ",", header="id,a,b,c,d,e,f", comments="")
    return path


def with_pandas(path):
    import pandas as pd

    return [case.to_numpy() for _, case in pd.read_csv(path).groupby("id")]


@cache
def picture_files(count):
    paths = [scratch(f"picture{count}-{number}.png") for number in range(count)]
    for path, frame in zip(paths, footage(count), strict=True):
        Image.fromarray(frame).save(path)
    return paths


def pages(path):
    with Image.open(path) as stack:
        return [np.asarray(page) for page in ImageSequence.Iterator(stack)]


@cache
def classifier(count):
    return pb.DynamicsClassifier().fit(six_channels(count), labels(count))


@cache
def metric(count):
    return pb.ShapeMetric().fit(walks(count // FRAMES))


def saved(fitted):
    pb.save(fitted, scratch("model.pb"))
    return scratch("model.pb")


def pickled(fitted):
    scratch("model.pickle").write_bytes(pickle.dumps(fitted))
    return scratch("model.pickle")


def storing(kind, small, make):
    unpickle = Peer(
        "pickle", lambda path: pickle.loads(path.read_bytes()), inputs=lambda n: pickled(make(n))
    )
    yield Case(f"`save`, {kind}", small, make, saved, Peer("pickle", pickled))
    yield Case(f"`load`, {kind}", small, lambda n: saved(make(n)), pb.load, unpickle)


PILLOW = Peer("Pillow, decoding only", pages, inputs=mask_file)

CASES = [
    Case("`read_recordings`, CSV", 50, long_table, pb.read_recordings, Peer("pandas", with_pandas)),
    Case("`read_shapes`, TIFF", 100, mask_file, pb.read_shapes, PILLOW),
    Case(
        "`ShapeSet.masks`",
        100,
        lambda n: pb.read_shapes(mask_file(n)),
        lambda cases: cases.masks(0),
        PILLOW,
    ),
    Case("`read_key_masks`, TIFF", 100, mask_file, pb.read_key_masks, PILLOW),
    Case(
        "`read_image`, PNG",
        30,
        picture_files,
        each(pb.read_image),
        Peer("Pillow", each(lambda path: np.asarray(Image.open(path).convert("RGB")))),
    ),
    Case(
        "`open_frames`, video",
        30,
        video_file,
        lambda path: sum(1 for _ in pb.open_frames(path)),
        Peer("OpenCV", lambda path: sum(1 for _ in decoded(path))),
    ),
    Case(
        "`write_masks`, TIFF",
        100,
        masks,
        lambda stack: pb.write_masks(scratch("written.tif"), enumerate(stack)),
        Peer("Pillow, uncompressed", lambda stack: stack_file("plain", stack)),
    ),
    *storing("a classifier", 100, classifier),
    *storing("a shape metric", 2 * FRAMES, metric),
]
