"""Valid files of each shape format, for mutate.py to damage."""

import json
import os
import shutil
import warnings

import cv2
import numpy as np
import pandas as pd
import roifile
import tifffile
from PIL import Image

from pullback.data.shapes.inputs import as_sequences
from pullback.data.shapes.linking import link_labels
from pullback.io.shapes.keys import read_key_masks
from pullback.io.shapes.mask_writers import write_masks
from pullback.io.shapes.read import read_shapes

# FFmpeg reads this when it first writes a sample.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

LABELS = np.zeros((12, 16), np.uint8)
LABELS[2:9, 2:8], LABELS[4:6, 4:6], LABELS[3:10, 8:13] = 1, 0, 2
STACK = np.stack([LABELS, 0 * LABELS, np.roll(LABELS, 1)])
ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
RING = np.column_stack([8 + 5 * np.cos(ANGLES), 6 + 4 * np.sin(ANGLES)]).round(2)


def trace(path):
    with warnings.catch_warnings():
        # Pillow remarks on damaged metadata, and goes on.
        warnings.filterwarnings("ignore", module="PIL")
        as_sequences(read_shapes(path))


def trace_and_paint(path):
    trace(path)
    read_key_masks(path)


def tables(folder):
    one = pd.DataFrame(RING, columns=["x", "y"])
    one.to_csv(folder / "one.csv")
    one.to_csv(folder / "bare.txt", sep=" ", header=False)
    many = pd.concat(one.assign(id=name, kind="k", point=range(12)) for name in "abcde")
    many.to_csv(folder / "many.csv", sep=";", decimal=",", index=False)
    moving = pd.concat(one.assign(frame=frame, ring=0, z=0) for frame in (1, 2, 4))
    moving.to_csv(folder / "moving.csv", index=False)
    names = [f"{axis}{number}" for number in range(12) for axis in "xy"]
    pd.DataFrame([RING.ravel()] * 2, columns=names).to_csv(folder / "wide.csv", index_label="id")


def tps_files(folder):
    points = "".join(f"{x} {y}\n" for x, y in RING)
    heads = ["LM=12", "LM=0\nOUTLINES=1\nPOINTS=12", "LM=1\n1 2\nCURVES=1\nPOINTS=12"]
    (folder / "a.tps").write_text("".join(f"{head}\n{points}SCALE=2\nID=a\n" for head in heads))


def roi_files(folder):
    write_masks(folder / "set.zip", dict(enumerate(STACK)))
    roifile.ImagejRoi.frompoints(RING, name="a", t=1).tofile(folder / "ring.roi")
    roifile.roiread(folder / "set.zip")[0].tofile(folder / "composite.roi")
    rois = [roifile.ImagejRoi.frompoints(RING + k, name="a", t=k // 2) for k in range(4)]
    roifile.roiwrite(folder / "named.zip", rois, name=list("abcd"))
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, right=9, bottom=7).tofile(folder / "oval.roi")


def coco_files(folder):
    write_masks(folder / "text.json", dict(enumerate(STACK)))
    document = json.loads((folder / "text.json").read_text())
    first, second, *_ = document["annotations"]
    first["segmentation"] = [RING.ravel().tolist(), [1, 1, 9, 1, 9, 7]]
    second["segmentation"]["counts"] = [30, 5, 157]
    for image in document["images"]:
        image["video_id"] = 1
    (folder / "mixed.json").write_text(json.dumps(document))


def labelme_files(folder):
    kinds = {"polygon": RING, "rectangle": RING[[1, 7]], "circle": RING[:2], "point": RING[:1]}
    shapes = [
        {"label": "a", "shape_type": kind, "points": points.tolist(), "group_id": at // 2}
        for at, (kind, points) in enumerate(kinds.items())
    ]
    shapes.append({"label": "_background_", "points": (RING / 2 + 3).tolist()})
    document = {"shapes": shapes, "imageHeight": 12, "imageWidth": 16}
    (folder / "a.json").write_text(json.dumps(document))


def cellpose_files(folder):
    line = ",".join(map(str, RING.round().astype(int).ravel()))
    (folder / "a_cp_outlines.txt").write_text(f"{line}\n\n1,1,5,1,5,5\n")


def lineage_tables(folder):
    write_masks(folder / "film", link_labels(STACK))
    (folder / "a.txt").write_bytes((folder / "film" / "res_track.txt").read_bytes())


def as_lineage(path):
    (path.parent / "film" / "res_track.txt").write_bytes(path.read_bytes())
    trace(path.parent / "film")


def as_cellpose(path):
    trace(shutil.copy(path, path.with_name("b_cp_outlines.txt")))


def frame_manifests(folder):
    write_masks(folder / "frames", dict.fromkeys(range(6), LABELS > 0))
    rows = [f"frames/frame{at:05d}.png,{'ab'[at // 3]},{at * at}" for at in range(6)]
    (folder / "list.csv").write_text("\n".join(["path,clip,frame", *rows]))


def videos(folder):
    for name, codec in {"a.avi": "MJPG", "a.mkv": "MJPG", "a.mp4": "mp4v"}.items():
        writer = cv2.VideoWriter(str(folder / name), cv2.VideoWriter_fourcc(*codec), 20, (16, 12))
        for page in STACK:
            writer.write(np.dstack([(page > 0) * np.uint8(255)] * 3))
        writer.release()


def stacks(folder):
    first, *rest = (Image.fromarray(page > 0) for page in STACK)
    first.save(folder / "fax.tif", save_all=True, append_images=rest, compression="group4")
    tifffile.imwrite(folder / "big.tif", STACK, bigtiff=True, photometric="minisblack")
    tifffile.imwrite(folder / "float.tif", STACK.astype(np.float32), photometric="minisblack")
    tifffile.imwrite(folder / "a.ome.tif", STACK, metadata={"axes": "TYX"})
    options = {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}
    tifffile.imwrite(folder / "imagej.tif", STACK, **options)


def images(folder):
    first, *rest = (Image.fromarray((page > 0) * np.uint8(255)) for page in STACK)
    for suffix in ("png", "jpg", "bmp"):
        first.save(folder / f"a.{suffix}")
    first.save(folder / "stack.gif", save_all=True, append_images=rest)
    write_masks(folder / "palette.png", {0: LABELS})


def arrays(folder):
    np.save(folder / "stack.npy", STACK.astype(float))
    np.save(folder / "rings.npy", [RING, RING])
    np.savez(folder / "set.npz", masks=STACK > 0, y=["a", "b", "c"])


OURS = {
    "outline-table": (trace, tables),
    "frame-manifest": (trace, frame_manifests),
    "tps": (trace, tps_files),
    "coco": (trace_and_paint, coco_files),
    "labelme": (trace_and_paint, labelme_files),
    "cellpose": (as_cellpose, cellpose_files),
    "lineage": (as_lineage, lineage_tables),
    # Libraries decode these, but we check their pages, times or boxes, and join their objects.
    "imagej": (trace_and_paint, roi_files),
    "tiff": (trace, stacks),
    "video": (trace, videos),
}
WRAPPED = {
    "image": (trace, images),
    "shape-arrays": (trace, arrays),
}
