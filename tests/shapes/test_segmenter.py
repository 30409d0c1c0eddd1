import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import pullback as pb
from pullback.cli.app import run
from pullback.core.errors import InputError
from pullback.io.shapes.keys import read_key_masks
from pullback.vision.pictures import box_of

TRAINING = [pb.Walker.person(number).masks(30, size=96)[::2] for number in range(3)]
UNSEEN = pb.Walker.person(7).masks(12, size=96)
STRIDE = max(UNSEEN, key=lambda mask: box_of(mask)[2])


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def noisy(image, deviation=0.25):
    return image + np.random.default_rng(0).normal(0, deviation, image.shape)


@pytest.fixture(scope="module")
def segmenter():
    return pb.Segmenter().fit(TRAINING)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x > 0.5,
        lambda x: -1e-9 * x,
        lambda x: (2000 * x + 9000).astype(np.uint16),
        lambda x: (40 * x).astype(np.int8),
        lambda x: np.dstack([x, 1 - x, 0 * x, 1 + 0 * x]).astype(np.float16),
        lambda x: Image.fromarray((80 * x + 90).astype(np.uint8)).convert("P"),
    ],
)
def test_images_of_any_type(segmenter, convert):
    found = segmenter.segment(convert(noisy(STRIDE, 0.15)), box=box_of(STRIDE))
    assert found.dtype == bool
    assert iou(found, STRIDE) > 0.95


@pytest.mark.parametrize("colour", [(0, 0, 0), (0.5, 0.5, 0.5), (1, 0.1, 0.1)])
@pytest.mark.parametrize("pose", [np.asarray, np.fliplr, np.rot90])
def test_a_part_behind_a_bar_is_completed_in_any_pose(segmenter, colour, pose):
    image, bar = np.dstack([STRIDE] * 3).astype(float), np.zeros_like(STRIDE)
    bar[52:68] = True
    image[bar] = colour
    truth, bar = pose(STRIDE), pose(bar)
    found = segmenter.segment(noisy(pose(image)), box=box_of(truth))
    assert iou(found, truth) > 0.88
    assert iou(found & bar, truth & bar) > 0.7


def test_a_patch_in_the_middle_is_completed():
    rows, columns = np.mgrid[:80, :80]
    ovals = [np.hypot((columns - 40) / a, (rows - 40) / 25) < 1 for a in (26, 30, 34)]
    image = noisy(ovals[1] & (np.hypot(columns - 44, rows - 38) > 10), 0.1)
    found = pb.Segmenter().fit(ovals[::2]).segment(image, box=box_of(ovals[1]))
    assert iou(found, ovals[1]) > 0.97


def test_a_loose_box_and_a_rough_mask(segmenter):
    x, y, width, height = box_of(STRIDE)
    rough = np.roll(cv2.dilate(STRIDE.astype(np.uint8), np.ones((7, 7))), 2, axis=1)
    loose = x - 7, y - 7, width + 14, height + 14
    for place in {"box": loose}, {"mask": rough}, {"mask": pb.Shape.from_mask(rough).rings[0]}:
        assert iou(segmenter.segment(noisy(STRIDE), **place), STRIDE) > 0.97


def test_a_large_image_is_cut_finely(segmenter):
    truth = pb.Walker.person(7).masks(1, size=900)[0]
    # The arm lies along a straight strip, and must not be taken for a bar.
    assert iou(segmenter.segment(noisy(truth), box=box_of(truth)), truth) > 0.99


@pytest.mark.parametrize("size", [(1, 1), (1, 30), (30, 1), (3, 3), (40, 40)])
def test_blank_and_tiny_images_give_a_mask(segmenter, size):
    for image in np.zeros(size), noisy(np.zeros((*size, 3))):
        assert segmenter.segment(image, box=(0, 0, *size[::-1])).shape == size


def test_an_object_is_followed_behind_a_post(segmenter):
    truths = [np.roll(np.pad(m, ((0, 0), (0, 50))), 4 * k, axis=1) for k, m in enumerate(UNSEEN)]
    video = np.array(truths, float)
    video[:, :, 68:73] = 0
    found = list(segmenter.follow(iter(noisy(video)), box=box_of(truths[0])))
    assert len(found) == len(truths)
    assert np.mean([iou(a, b) for a, b in zip(found, truths, strict=True)]) > 0.88


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("deviation", [0, 0.2])
def test_an_object_that_goes_has_no_mask_until_it_is_back(segmenter, channels, deviation):
    truths = np.array([STRIDE, STRIDE & False, STRIDE & False, STRIDE])
    video = noisy(truths[..., None].repeat(channels, axis=-1), deviation)
    found = list(segmenter.follow(video, box=box_of(STRIDE)))
    assert [mask.any() for mask in found] == [True, False, False, True]
    assert iou(found[3], STRIDE) > 0.9


def test_an_object_made_of_crumbs_is_found():
    rows, columns = np.indices((150, 150))
    dots = (rows % 50 // 7 == 3) & (columns % 50 // 7 == 3)
    assert iou(pb.Segmenter().fit([dots]).segment(dots, box=box_of(dots)), dots) > 0.9


def test_training_images_teach_the_objects_colour():
    def paint(mask):
        return np.where(mask[..., None], (0.9, 0.2, 0.1), (0.1, 0.5, 0.2))

    fitted = pb.Segmenter().fit(TRAINING[0], map(paint, TRAINING[0]))
    evidence = fitted.colours_.evidence((paint(STRIDE) - 0.1) / 0.8)
    assert np.array_equal(evidence > 0, STRIDE)
    assert iou(fitted.segment(noisy(paint(STRIDE), 0.1), box=box_of(STRIDE)), STRIDE) > 0.95


def test_a_result_does_not_depend_on_earlier_images_or_fits():
    metric = pb.ShapeMetric(turning=None).fit(TRAINING[:1])
    used, fresh = (pb.Segmenter(metric).fit(TRAINING[k]) for k in (1, 0))
    image, box = noisy(STRIDE, 0.6), box_of(STRIDE)
    expected = fresh.segment(image, box)
    used.segment(image, box)
    used.fit(TRAINING[0])
    metric.fit(TRAINING[2:])
    for each in (used, fresh, pickle.loads(pickle.dumps(fresh))):
        assert np.array_equal(each.segment(image, box), expected)


@pytest.mark.parametrize("metric", ["h1", pb.MeanModes()])
def test_other_metrics(metric):
    found = pb.Segmenter(metric).fit(TRAINING[0]).segment(noisy(STRIDE), box=box_of(STRIDE))
    assert iou(found, STRIDE) > 0.8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.segment(STRIDE), "say where"),
        (lambda s: s.segment("a.png", (0, 0, 5, 5)), "read_image"),
        (lambda s: s.segment(STRIDE * np.nan, (0, 0, 5, 5)), "NaN"),
        (lambda s: s.segment(STRIDE, (0, 0, 5)), "four numbers"),
        (lambda s: s.segment(STRIDE, [(0, 0), 5, 5]), "four numbers"),
        (lambda s: s.segment(STRIDE, "0,0,5,5"), "four numbers"),
        (lambda s: s.segment(STRIDE, {"x": 0}), "four numbers"),
        (lambda s: s.segment([[0, 1], [2]], (0, 0, 1, 1)), "rectangular"),
        (lambda s: list(s.follow(Path("clip.mp4"), mask=STRIDE)), "open_frames"),
        (lambda s: pb.Segmenter().fit(UNSEEN, Path("photos")), "images must be a list"),
        (lambda s: s.segment(STRIDE, (200, 0, 5, 5)), "holds no pixel"),
        (lambda s: s.segment(STRIDE, mask=STRIDE[1:]), "make them equal"),
        (lambda s: s.segment(STRIDE, mask=STRIDE & False), "is empty"),
        (lambda s: s.segment(STRIDE, mask=STRIDE + 2 * ~STRIDE * np.tri(96, k=-80)), "2 objects"),
        (lambda s: s.segment(STRIDE, mask=[(-9, -9), (-1, -9), (-1, -1)]), "covers no pixel"),
        (lambda s: s.segment(STRIDE, (0, 0, 3, 3), STRIDE), "outside the box"),
        (lambda s: list(s.follow([STRIDE, STRIDE[1:]], mask=STRIDE)), "frame 1"),
        (lambda s: pb.Segmenter().fit(UNSEEN, UNSEEN[1:]), "one image for each"),
        (lambda s: pb.Segmenter().fit([STRIDE, STRIDE & False]), "empty mask"),
        (lambda s: pb.Segmenter("h2").fit(UNSEEN), "no metric"),
    ],
)
def test_bad_input_is_refused(segmenter, call, message):
    with pytest.raises(InputError, match=message):
        call(segmenter)


def test_the_command(tmp_path, monkeypatch, capsys):
    def save(name, images):
        first, *rest = (Image.fromarray((90 * x + 80).clip(0, 255).astype("u1")) for x in images)
        first.save(name, save_all=bool(rest), append_images=rest)

    monkeypatch.chdir(tmp_path)
    save("masks.tif", TRAINING[0])
    save("video.tif", noisy(UNSEEN[:3]))
    save("one.png", noisy(UNSEEN[:1]))
    box = ",".join(map(str, box_of(UNSEEN[0])))
    fit = ["segment", "masks.tif", "one.png", "--box", box, "--images", "masks.tif", "-o"]
    assert run([*fit, "found.png", "--save-model", "walkers"]) == 0
    assert iou(read_key_masks("found.png")[0] > 0, UNSEEN[0]) > 0.9
    assert Image.open("found-overlay.png").width > 96
    assert run(["segment", "walkers", "video.tif", "--mask", "found.png", "-o", "all"]) == 0
    assert iou(read_key_masks("all")[2] > 0, UNSEEN[2]) > 0.9
    pb.save(pb.ShapeMetric(turning=None).fit(TRAINING[:1]), "metric.pb")
    assert run(["segment", "metric.pb", "one.png", "--box", box, "-o", "again.png"]) == 0
    assert iou(read_key_masks("again.png")[0] > 0, UNSEEN[0]) > 0.9
    capsys.readouterr()
    for output, message in ("found.png", "--overwrite"), ("one.png", "overwrite the input"):
        assert run([*fit, output]) != 0
        assert message in capsys.readouterr().err


def test_follow_keeps_the_first_mask_and_flags_a_cut_to_another_scene(segmenter, rng):
    video = cv2.GaussianBlur(rng.random((96, 96, 6)), (0, 0), 2).reshape(96, 96, 2, 3)
    video = 4 * np.moveaxis(video, 2, 0)[[0, 0, 0, 1, 1]] - 1.5
    video[:3][UNSEEN[:3]] = 0.9, 0.3, 0.2
    rough = np.roll(UNSEEN[0], 1, axis=1)
    masks = segmenter.follow(video, mask=rough)
    assert np.array_equal(next(masks), rough)
    assert [mask.any() for mask in masks] == [True, True, False, False]
    assert masks.confidence[0] == 1 > masks.confidence[2] > 0.6
    assert masks.confidence[3:] == [0, 0]


def test_the_objects_of_a_label_image_stay_apart(segmenter, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    truth = np.concatenate([3 * UNSEEN[:3], 8 * UNSEEN[5:8]], axis=2).astype(np.uint8)
    pb.save(segmenter, "walkers")
    pb.write_masks("first.png", {0: truth[0]})
    for count in 1, 3:
        first, *rest = map(Image.fromarray, (60 + 120 * (truth[:count] > 0)).astype(np.uint8))
        first.save("film.tif", save_all=True, append_images=rest)
        assert (
            run(["segment", "walkers", "film.tif", "--mask", "first.png", "-o", f"o{count}"]) == 0
        )
        assert len(capsys.readouterr().out.splitlines()) == 1 + 2 * count
        last = read_key_masks(f"o{count}")[count - 1]
        assert all(iou(last == n, truth[count - 1] == n) > 0.9 for n in (3, 8))


def test_a_learned_metric_that_cannot_be_tried_is_not_used():
    image, box = noisy(STRIDE, 0.6), box_of(STRIDE)
    learned, plain = (pb.Segmenter(metric).fit(TRAINING[0]) for metric in (None, "h1"))
    assert not learned.uses_metric_
    assert np.array_equal(learned.segment(image, box), plain.segment(image, box))
