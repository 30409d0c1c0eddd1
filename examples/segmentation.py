"""Segment a generated walker behind a bar, and draw the pictures of docs/segmentation.md.

Run `python examples/segmentation.py [FOLDER]`; the folder is docs/images by default.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot

import pullback as pb

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"


def save(name, panels):
    figure, axes = pyplot.subplots(1, len(panels), figsize=(2 * len(panels), 2.4), layout="tight")
    for ax, (title, (image, found)) in zip(axes, panels.items(), strict=True):
        pb.plot.segmentation(image, found, ax=ax).set_title(title, fontsize=10)
    figure.savefig(FOLDER / name, dpi=80)


def main():
    walks = [pb.Walker.person(number).masks(30) for number in range(4)]
    truth = max(pb.Walker.person(9).masks(15), key=lambda mask: mask.any(axis=0).sum())
    rows, columns = np.nonzero(truth)
    box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
    image = truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)
    image[72:92] -= truth[72:92]
    mean = pb.MeanModes(invariance=("translation", "scale"))
    panels = {"image": (image, truth & False), "truth": (image, truth)}
    for title, metric in ("mean + modes", mean), ("learned prior", None):
        panels[title] = image, pb.Segmenter(metric).fit(walks).segment(image, box=box)
    save("segmentation.png", panels)

    start, target = pb.Shape.from_mask(walks[0][0]), walks[0][3]
    energy = pb.RegionEnergy(2.0 * target - 1)
    metrics = {
        "L²": "l2",
        "H¹": "h1",
        "rigidifying": "rigid",
        "learned": pb.ShapeMetric().fit(walks),
    }
    panels = {"start": (target, start)}
    for title, metric in metrics.items():
        panels[title] = target, pb.evolve(start, energy, metric, steps=10).shape
    save("evolution.png", panels)


if __name__ == "__main__":
    main()
