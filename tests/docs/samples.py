"""Small stand-ins for the reader's own files, which the manual's examples name but do not make."""

from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import pullback as pb
from pullback.cli.app import run

ACTIVITIES = {"walking": [1.4, -0.7], "running": [0.4, -0.7]}


def recordings(folder, count=6):
    for label, coefficients in ACTIVITIES.items():
        (folder / label).mkdir(parents=True)
        for number in range(count):
            (samples,) = pb.ARModels([coefficients]).simulate(200, seed=number)
            np.savetxt(folder / label / f"{number}.csv", samples.T, header="x", comments="")


def manifest(path):
    recordings(Path("listed"))
    rows = [f"listed/{label}/{n}.csv,{label},p{n % 2}" for label in ACTIVITIES for n in range(6)]
    path.write_text("\n".join(["path,activity,person", *rows]))


@cache
def walk(person=0):
    return pb.Walker.person(person).masks(18, size=64)


def stack(path, person=0):
    pb.write_masks(path, enumerate(walk(person)))


def stacks(folder):
    folder.mkdir()
    for person in range(2):
        stack(folder / f"person{person}.tif", person)


def walk_manifest(path):
    Path("listed").mkdir()
    rows = ["path,person,action"]
    for person, action in product(range(4), ("slow", "fast", "ball")):
        name = f"listed/{person}-{action}.tif"
        pb.write_masks(name, enumerate(pb.Walker.person(person).masks(32, action, size=48)))
        rows.append(f"{name},{person},{action}")
    path.write_text("\n".join(rows))


def street(path):
    masks = pb.Walker.person(0).masks(48, size=64)
    crossing = [np.pad(mask, ((0, 0), (2 * k, 96 - 2 * k))) for k, mask in enumerate(masks)]
    film(path, np.array(crossing))


def keys(path):
    pb.write_masks(path, {frame: walk()[frame] for frame in (0, 4)})


def pictures(masks):
    return np.where(masks[..., None], (200, 150, 90), (40, 70, 50)).astype(np.uint8)


def film(path, masks):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, masks.shape[:0:-1])
    for picture in pictures(masks):
        video.write(picture)
    video.release()


def photo(path):
    Image.fromarray(pictures(np.pad(walk()[0], ((40, 46), (60, 76))))).save(path)


def grey_stack(path):
    first, *rest = (Image.fromarray(picture[..., 0]) for picture in pictures(walk()[:5]))
    first.save(path, save_all=True, append_images=rest)


def leaves(folder):
    y, x = np.mgrid[-24:24, -24:24]
    for lobes in (3, 4, 5):
        (folder / f"lobes{lobes}").mkdir(parents=True)
        for turn in range(5):
            mask = np.hypot(x, y) < 15 + (3 + turn / 2) * np.cos(lobes * np.arctan2(y, x) + turn)
            Image.fromarray(mask).save(folder / f"lobes{lobes}/{turn}.png")


def curve(path, start):
    along = np.linspace(0, 30, 40)
    points = np.column_stack([along, 8 * np.sin(along / 6)]) + start
    np.savetxt(path, points, delimiter=",", header="x,y", comments="")


def fitted(path, *arguments):
    provide(arguments)
    assert run(["fit", *arguments, "-o", path]) == 0


SAMPLES = {
    "wrist.csv": manifest,
    "wrist": recordings,
    "today": lambda path: recordings(path, count=1),
    "recordings": recordings,
    "activity.pb": lambda path: fitted(path, "wrist.csv", "--label", "activity"),
    "walk.tif": stack,
    "walks": stacks,
    "walks.pb": lambda path: fitted(path, "walks"),
    "walks.csv": walk_manifest,
    "street.avi": street,
    "leaves": leaves,
    "masks": stack,
    "keys": keys,
    "keys.json": keys,
    "RoiSet.zip": keys,
    "cells.tif": grey_stack,
    "walk.mp4": lambda path: film(path, walk()[:5]),
    "clip.mp4": lambda path: film(path, walk()[:2]),
    "photo.jpg": photo,
    "first.png": lambda path: Image.fromarray(walk()[0]).save(path),
    "a.png": lambda path: Image.fromarray(walk()[0]).save(path),
    "b.png": lambda path: Image.fromarray(walk()[3]).save(path),
    "a.csv": lambda path: curve(path, (10, 20)),
    "b.csv": lambda path: curve(path, (14, 25)),
}


def provide(words):
    """Make the samples among `words` in the current folder, except those that follow `-o`."""
    for before, word in zip(["", *words], words, strict=False):
        name = word.rstrip("/")
        if name in SAMPLES and before != "-o" and not Path(name).exists():
            SAMPLES[name](Path(name))
