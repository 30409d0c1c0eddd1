"""From label images to tracks, tables and maps of the edge."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import DATA, Figure, benchmark, seconds, speed

import pullback as pb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cell_examples import lineage, numbered_anew, wave_error, wavy_cell

PROPERTIES = (
    *("area", "perimeter", "area_convex", "solidity", "extent", "equivalent_diameter_area"),
    *("feret_diameter_max", "axis_major_length", "axis_minor_length", "eccentricity"),
    "euler_number",
)


@benchmark
def linking() -> Iterator[Figure]:
    for cells, step in (30, 2), (60, 2), (60, 4):
        counts = np.zeros((2, 3))
        for seed in range(100, 105):
            film = pb.synthetic_cells(cells, speed=step, seed=seed)
            pairs = zip(
                lineage(film), lineage(pb.link_labels(numbered_anew(film.labels))), strict=True
            )
            counts += [(len(true & found), len(true), len(found)) for true, found in pairs]
        for kind, (right, true, found) in zip(("links", "divisions"), counts, strict=True):
            yield Figure(
                f"{kind} of {cells} generated cells that step {step} pixels: found; right",
                f"{right / true:.1%} of {true:,.0f}; {right / found:.1%}",
            )


@benchmark
def features(count: int = 100_000, peer_frames: int = 2) -> Iterator[Figure]:
    """scikit-image measures a few frames, and its time is scaled to the same count of objects."""
    from skimage.measure import regionprops_table

    small = pb.synthetic_cells(60, frames=30).labels
    side = int(np.ceil(np.sqrt(count / len(pb.shape_features(small)))))
    tiles = [(small + k * small.max()) * (small > 0) for k in range(side**2)]
    film = np.block([tiles[row * side :][:side] for row in range(side)]).astype(np.uint16)
    tables, others = [], []
    ours = seconds(lambda: tables.append(pb.shape_features(film)), repeats=1, warm_up=False)
    asked = ("label", "centroid", "orientation", *PROPERTIES)
    sample = film[:peer_frames]
    peer = seconds(
        lambda: others.extend(regionprops_table(x, None, asked) for x in sample), 1, False
    )
    peer *= len(tables[0]) / sum(len(each["label"]) for each in others)
    work = f"measure {len(tables[0]):,} cells, and their speeds"
    yield speed(work, ours, f"regionprops_table, scaled from {peer_frames} frames", peer)
    first = tables[0].query("frame == 0")
    worst = max(abs(first[name].to_numpy() - others[0][name]).max() for name in PROPERTIES)
    yield Figure("largest difference from scikit-image's measures", f"{worst:.0e}")


@benchmark
def edge_velocity() -> Iterator[Figure]:
    error = wave_error(pb.edge_velocity(wavy_cell(30)))
    yield Figure("error of edge velocity, from masks of a generated cell", f"{error:.1%}")
    cell = pb.read_shapes(DATA / "cells" / "ptk1")
    edge, growth = pb.edge_velocity(cell), np.diff(cell.masks(0).sum(axis=(1, 2)))
    swept = np.nansum(edge.velocity * edge.lengths, axis=0)
    errors = abs(swept.sum() / growth.sum() - 1), abs(swept - growth).sum() / abs(growth).sum()
    yield Figure(
        "ptk1: its integral against the change of area; step by step",
        "{:.2%}; {:.2%}".format(*errors),
    )
    gaps = np.linalg.norm(np.diff(edge.markers, axis=1), axis=2)
    least = (np.nanmin(gaps, axis=1) / np.nanmean(gaps, axis=1)).min()
    yield Figure("ptk1: the least gap between markers, over the mean", f"{least:.2f}")
