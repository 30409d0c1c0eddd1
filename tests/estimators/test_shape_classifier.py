import csv
from pathlib import Path

import numpy as np
import pytest
from outline_examples import flower, garden, rotation
from PIL import Image
from sklearn.model_selection import cross_val_score

import pullback as pb
from pullback.cli.app import run


def test_new_masks_are_classified(rng):
    (shapes, y), (new, truth) = garden(rng), garden(rng)
    model = pb.ShapeClassifier().fit(shapes, y.astype(str))
    masks = np.array([shape.to_mask((130, 130)) for shape in new])
    assert model.distance_.invariance == ("translation", "scale", "rotation", "mirror")
    assert np.array_equal(model.predict(masks), truth.astype(str))
    assert model.predict_proba(masks).sum(axis=1) == pytest.approx(1)
    distances, found = model.kneighbors(masks, 3)
    square = pb.pairwise_distances(masks, shapes, model)
    assert np.array_equal(found, square.argsort()[:, :3])
    assert distances == pytest.approx(np.sort(square)[:, :3])
    assert cross_val_score(pb.ShapeClassifier(), masks, truth, cv=2).min() == 1


@pytest.mark.parametrize(
    ("name", "move"), [("rotation", rotation(1)), ("mirror", np.diag([-1, 1])), ("scale", 2)]
)
def test_what_tells_the_classes_apart_is_heeded(rng, name, move):
    y = np.arange(32) % 2
    shapes = [flower(3, rng.uniform(0.2, 0.4), rng.uniform(0.15, 0.25)) for _ in y]
    shapes[1::2] = [shape.transform(move) for shape in shapes[1::2]]
    model = pb.ShapeClassifier().fit(shapes[:20], y[:20])
    assert name not in model.distance_.invariance
    assert model.score(shapes[20:], y[20:]) == 1


def test_holes_tell_classes_apart(rng):
    y, x = np.mgrid[-40:40, -40:40]
    holes = [x > 99, np.hypot(x, y) < 10, np.hypot(x, abs(y) - 15) < 8]
    masks = [(np.hypot(x / rng.uniform(20, 24), y / 34) < 1) & ~hole for hole in holes * 6]
    labels = np.arange(18) % 3
    assert pb.ShapeClassifier().fit(masks[:9], labels[:9]).score(masks[9:], labels[9:]) == 1


def test_leave_one_out_equals_refitting(rng):
    shapes, y = garden(rng, 4)
    y = rng.permutation(y)
    model = pb.ShapeClassifier(("translation", "scale"))
    refitted = [
        model.fit(shapes[:i] + shapes[i + 1 :], np.delete(y, i)).predict([shapes[i]])[0]
        for i in range(len(y))
    ]
    assert np.array_equal(model.fit(shapes, y).leave_one_out(), refitted)
    assert np.array_equal(model.predict(shapes), y)


def test_one_example_a_class_is_enough(rng):
    shapes, y = garden(rng)
    assert pb.ShapeClassifier().fit(shapes[::6], y[::6]).score(shapes, y) == 1
    assert pb.ShapeClassifier().fit(shapes[:1], ["only"]).predict(shapes[5]) == ["only"]


def test_an_empty_mask_is_named():
    masks = np.zeros((100, 9, 9), bool)
    masks[:99, 2:6, 3:7] = True
    with pytest.raises(pb.InputError, match="empty mask in case 99"):
        pb.ShapeClassifier().fit(masks, np.arange(100))


def test_the_commands_take_a_folder_a_class(rng, tmp_path):
    data, model, out = (str(tmp_path / name) for name in ("data", "model.pb", "out.csv"))
    for number, (shape, petals) in enumerate(zip(*garden(rng, 4), strict=True)):
        folder = tmp_path / "data" / f"p{petals}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(shape.to_mask((130, 130))).save(folder / f"{'abcdefghijkl'[number]}.png")

    def rows(*arguments):
        assert run([*arguments, "-o", out]) == 0
        with Path(out).open(encoding="utf-8-sig") as stream:
            return list(csv.reader(stream))[1:]

    assert run(["fit", data, "--label", "label", "-o", model]) == 0
    assert all(row[0].startswith(row[1]) for row in rows("predict", model, data))
    for metric in (
        [],
        ["--metric", model],
        ["--metric", "diffusion"],
        ["--metric", "hausdorff:affine"],
    ):
        assert all(row[0][:2] == row[2][:2] for row in rows("neighbors", data, "-k", "2", *metric))
    assert run(["evaluate", data, "--label", "label"]) == 0
