"""Draw the pictures of docs/morphing-and-filling.md, from generated data.

Run `python examples/morph_and_fill.py [FOLDER]`; the folder is docs/images by default.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

import pullback as pb

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"
metric = pb.ShapeMetric().fit([pb.Walker.person(number).masks(60) for number in range(6)])
walk = pb.Walker.person(9).masks(20)[6:17]
y, x = np.indices(walk[0].shape)


def disc(across, down, radius):
    return np.hypot(x - across, y - down) < radius


def arm(degrees):
    turned = (x - 40 + 1j * (75 - y)) * np.exp(-1j * np.radians(degrees))
    trunk = disc(40, 75, 16) | ((np.abs(x - 40) < 11) & (y > 75) & (y < 122))
    return trunk | (np.abs(turned - turned.real.clip(0, 60)) < 5)


morphs = {
    "a limb swings": pb.morph(arm(0), arm(80), 7),
    "a part splits, a hole opens": pb.morph(
        disc(64, 64, 32), disc(25, 30, 18) | (disc(90, 90, 32) & ~disc(90, 90, 16)), 7
    ),
    "a stride, with a fitted metric": metric.morph(walk[0], walk[-1], 7),
}
figure = Figure((7, 4.5), layout="constrained")
for ax, (title, shapes) in zip(figure.subplots(3), morphs.items(), strict=True):
    pb.plot.morph(shapes, ax=ax).set_title(title, fontsize=9)
figure.savefig(folder / "morph.png", dpi=90)

rng = np.random.default_rng(0)
scenery = 0.6 + gaussian_filter(rng.normal(size=(*x.shape, 3)), (4, 4, 1.5))
frames = np.where(walk[..., None], (0.2, 0.25, 0.45), scenery)
frames = (255 * frames + rng.normal(0, 4, frames.shape)).clip(0, 255).astype(np.uint8)
ways = {"masks alone": {}, "with a metric": {"metric": metric}, "with frames": {"frames": frames}}
figure = Figure((7, 4.2), layout="constrained")
for row, (name, options) in zip(figure.subplots(3, 6), ways.items(), strict=True):
    filled = pb.fill_masks({0: walk[0], 10: walk[10]}, **options)
    for ax, number in zip(row, range(0, 11, 2), strict=True):
        pb.plot.segmentation(frames[number], filled[number], ax=ax)
        ax.set_title(f"{filled.confidence[number]:.2f}" if number else name, fontsize=9)
figure.savefig(folder / "fill.png", dpi=80)
