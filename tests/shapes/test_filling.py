from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr

import pullback as pb
from pullback.core.errors import InputError
from pullback.vision.filling.fill import fill_frames
from pullback.vision.filling.soft_vote import soft_vote

Y, X = np.indices((90, 140))


def disc(x, y, radius=12):
    return np.hypot(X - x, Y - y) < radius


def errors(filled, truth):
    return np.array(
        [(m ^ truth[k]).sum() / max((m | truth[k]).sum(), 1) for k, m in filled.items()]
    )


def film(masks):
    rng = np.random.default_rng(0)
    scenery = 100 + 200 * gaussian_filter(rng.normal(size=(*X.shape, 3)), (2, 2, 0))
    frames = np.where(np.array(masks)[..., None], (210, 140, 60), scenery)
    return (frames + rng.normal(0, 3, frames.shape)).clip(0, 255).astype(np.uint8)


def every(step, masks):
    return {k: masks[k] for k in range(0, len(masks), step)}


HOP = [disc(25 + 10 * k, 70 - 45 * np.sin(k * np.pi / 8)) for k in range(9)]


def test_steady_motion_is_filled_and_keys_come_back():
    truth = {k: disc(10 * k - 30, 45) for k in range(5, 15)}
    keys = {14: truth[14], 5: truth[5], 6: truth[6]}
    filled = pb.fill_masks(keys)
    assert list(filled) == list(filled.confidence) == list(range(5, 15))
    assert errors(filled, truth).max() < 0.02
    for number, mask in filled.items():
        assert (filled.confidence[number] == 1) == (number in keys)
        assert not any(np.shares_memory(mask, key) for key in keys.values())
    assert all(np.array_equal(filled[k], keys[k]) for k in keys)


def test_further_keys_bend_the_course():
    circling = [disc(70 + 30 * np.cos(k / 4), 45 + 30 * np.sin(k / 4)) for k in range(21)]
    alone = errors(pb.fill_masks({8: circling[8], 12: circling[12]}), circling)
    assert errors(pb.fill_masks(every(4, circling)), circling)[8:13].sum() < alone.sum() / 3


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask * np.uint8(255),
        lambda mask: ~mask * np.uint8(255),
        lambda mask: mask * np.uint16(700),
        lambda mask: mask * 1.0,
    ],
)
def test_masks_come_in_the_form_of_the_keys(form):
    middle = pb.fill_masks({0: form(disc(30, 40)), 2: form(disc(90, 40))})[1]
    assert middle.dtype == form(disc(60, 40)).dtype
    assert np.array_equal(middle, form(disc(60, 40)))


@pytest.mark.parametrize(
    ("form", "paper"),
    [
        (lambda mask: mask, 0),
        (lambda mask: mask, 255),
        (lambda mask: mask.astype(np.uint8), 0),
        (lambda mask: gaussian_filter(255.0 * mask, 0.6).astype(np.uint8), 0),
        (lambda mask: gaussian_filter(255.0 * ~mask, 0.6).astype(np.uint8), 255),
        (lambda mask: np.dstack([mask * np.uint8(255)] * 3), 0),
    ],
)
def test_plain_masks_of_different_forms_show_one_object(form, paper):
    first = disc(30, 40) * np.uint8(255) ^ paper
    middle = pb.fill_masks({0: first, 2: form(disc(90, 40))})[1]
    assert set(np.unique(middle)) == {0, 255}
    assert errors({0: middle != paper}, [disc(60, 40)]) < 0.03


def test_labels_are_followed_and_may_come_and_go():
    def scene(k):
        crossing = 3 * disc(20 + 12 * k, 20) + 7 * disc(120 - 12 * k, 50)
        return crossing + 9 * disc(20, 75, 8) * (k < 5) + 300 * disc(120, 78, 8) * (k >= 5)

    filled = pb.fill_masks({0: scene(0).astype(np.uint8), 8: scene(8).astype(np.uint16)})
    assert all(np.array_equal(mask, scene(k)) for k, mask in filled.items())


def test_empty_keys_stay_empty_between_them():
    nothing = np.zeros(X.shape, bool)
    filled = pb.fill_masks({0: nothing, 3: nothing, 9: disc(50, 50)})
    assert [mask.any() for mask in filled.values()] == [False] * 7 + [True] * 3
    assert min(filled, key=filled.confidence.get) == 6


def test_an_object_stays_on_the_border():
    truth = [disc(30 + 6 * k, 85 - k, 25) for k in range(9)]
    filled = pb.fill_masks(every(8, truth))
    assert errors(filled, truth).max() < 0.04


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        lambda frames: dict(enumerate(frames)),
        lambda frames: frames[..., 0] * np.uint16(16),
        lambda frames: frames / 255,
        lambda frames: [*frames[:5, ..., 0], *frames[5:, ..., :1].repeat(3, axis=-1)],
    ],
)
def test_frames_show_a_hop_that_the_keys_do_not(form):
    truth = [HOP[0]] * 2 + HOP
    filled = pb.fill_masks({2: truth[2], 10: truth[10]}, form(film(truth)))
    assert errors(filled, truth).max() < 0.1


def test_frames_show_when_an_object_goes():
    truth = [disc(30 + 2 * k, 45) & (k < 7) for k in range(9)]
    assert errors(pb.fill_masks(every(8, truth), film(truth)), truth).max() < 0.1


def test_frames_that_show_nothing_do_no_harm():
    truth = [disc(30 + 5 * k, 45, 12 + k) for k in range(9)]
    noise = np.random.default_rng(0).random((9, *X.shape))
    for frames in (noise, np.zeros_like(noise)):
        assert errors(pb.fill_masks(every(8, truth), frames), truth).max() < 0.06


def test_an_object_too_small_to_track_is_not_lost():
    dots = [disc(10 + 5 * k, 10, 0.5) for k in range(5)]
    assert not errors(pb.fill_masks(every(4, dots), dots), dots).any()


def test_a_video_is_read_one_gap_at_a_time():
    frames = iter(film(HOP))
    stream = fill_frames(every(2, HOP), frames)
    assert [next(stream).number for _ in range(3)] == [0, 1, 2]
    assert len(list(frames)) == 6


def test_a_metric_helps_on_its_own_kind_and_is_ignored_on_others():
    metric = pb.ShapeMetric(turning=None).fit([pb.Walker.person(n).masks(45) for n in range(3)])
    # The stranger walks the other way.
    walk = pb.Walker.person(9).masks(25)[..., ::-1]
    plain, learned = (pb.fill_masks(every(8, walk), metric=each) for each in (None, metric))
    assert errors(learned, walk).mean() < 0.7 * errors(plain, walk).mean()
    assert np.array_equal(pb.fill_masks({0: HOP[0], 4: HOP[0]}, metric=metric)[2], HOP[0])


def test_confidence_follows_the_error():
    walk, keys = pb.Walker.person(9).masks(31), (0, 3, 9, 11, 18, 22, 30)
    filled = pb.fill_masks({k: walk[k] for k in keys})
    pairs = np.column_stack([errors(filled, walk), list(filled.confidence.values())])
    assert spearmanr(np.delete(pairs, keys, axis=0))[0] < -0.6


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.tuples(st.just(4), st.integers(1, 9), st.integers(1, 9)).flatmap(lambda s: arrays(bool, s))
)
def test_any_masks_are_filled(masks):
    for frames in (None, masks):
        filled = pb.fill_masks({0: masks[0], 3: masks[3]}, frames)
        assert all(mask.shape == masks[0].shape for mask in filled.values())
        assert all(0 < confidence <= 1 for confidence in filled.confidence.values())
    assert np.array_equal(pb.fill_masks({0: masks[0], 2: masks[0]})[1], masks[0])


def test_a_speckled_object_that_stands_still_keeps_every_pixel(rng):
    for mask in rng.random((100, 9, 8)) < 0.8:
        assert np.array_equal(pb.fill_masks({0: mask, 2: mask})[1], mask)


def test_soft_masks_are_clipped_signed_distances():
    ring = pb.Shape.from_points(
        [(5 + 20 * np.cos(t), 40 + 20 * np.sin(t)) for t in np.linspace(0, 2 * np.pi, 300)]
    )
    soft, shares = soft_vote(
        [ring] * 2, np.array([(0.0, 0), (125, 45)]), [0.25, 0.75], 3.0, X.shape
    )
    depths = 20 - np.hypot(X - [[[5]], [[130]]], Y - [[[40]], [[85]]])
    assert soft == pytest.approx(np.tensordot([0.25, 0.75], (depths / 3).clip(-1, 1), 1), abs=0.01)
    clear = np.abs(depths).min(axis=0) > 0.01
    assert np.array_equal(shares[clear], np.tensordot([0.25, 0.75], depths > 0, 1)[clear])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": {}}, "by frame number"),
        ({"keys": HOP}, "by frame number"),
        ({"keys": {0.5: HOP[0]}}, "whole"),
        ({"keys": {0: HOP[0], 4: HOP[1][1:]}}, "key 4: its size"),
        ({"keys": {0: HOP[0], 10**9: HOP[1]}}, "past the limit"),
        ({"keys": {0: HOP[0], 10**5: HOP[1]}, "frames": HOP}, "draw a key in between"),
        ({"frames": HOP[:8]}, "no frame 8"),
        ({"frames": [[[0, 1], [2]]] * 9}, "frame 0: an image must be a rectangular"),
        ({"frames": "video.mp4"}, "open_frames"),
        ({"frames": np.zeros((9, 5, 5))}, "frame 0: its size"),
        ({"frames": np.full((9, *X.shape), np.nan)}, "NaN"),
        ({"metric": pb.ShapeMetric()}, "fitted"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        pb.fill_masks(**{"keys": every(8, HOP), **options})


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(
    "values", [(1, 2, 3), (0, -1, 4), (-1, 1, 2), (0, -1, -1), (1, 2, 2), (2, 1, 1), (5, 1, 70000)]
)
def test_any_whole_values_are_labels(values):
    def scene(k):
        return np.take(values, disc(30 + 5 * k, 25) + 2 * disc(110 - 5 * k, 65))

    filled = pb.fill_masks({0: scene(0), 4: scene(4)})
    assert all(np.array_equal(mask, scene(k)) for k, mask in filled.items())


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: np.where(mask[..., None], (200, 30, 30), (0, 0, 0)).astype(np.uint8),
        lambda mask: gaussian_filter(1.0 * mask, 0.4).round(1),
        lambda mask: 0.5 * mask,
    ],
)
def test_keys_in_colour_or_with_soft_edges_come_back_bit_for_bit(form):
    keys = {0: form(disc(30, 40)), 2: form(disc(90, 40))}
    filled = pb.fill_masks(keys)
    assert all(filled[k].tobytes() == key.tobytes() for k, key in keys.items())
    assert filled[1].dtype == keys[0].dtype
    assert np.allclose(filled[1], form(disc(60, 40)), atol=0.35)


@pytest.mark.parametrize(("speed", "is_visible"), [(0, True), (0, False), (7, True)])
def test_a_thin_tail_survives_in_a_large_frame(speed, is_visible):
    y, x = np.ogrid[:720, :1280]
    body, tail = np.hypot(x - 400, y - 360) < 250, (y == 360) & (x > 660) & (x < 1150)
    rng = np.random.default_rng(0)
    scenery = gaussian_filter(rng.normal(100, 150, body.shape), 3) + 90 * (body | tail * is_visible)
    truth, frames, tails = (
        np.array([np.roll(each, speed * k, axis=(0, 1)) for k in range(5)])
        for each in (body | ((y == 360) & (x > 400) & (x < 1150)), scenery, tail)
    )
    filled = pb.fill_masks(every(4, truth), frames + rng.normal(0, 2, frames.shape))
    for k, mask in filled.items():
        assert mask[tails[k]].mean() > 0.9
        assert (mask & ~truth[k]).sum() < 2 * tail.sum()


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("has_body", [False, True])
def test_each_of_many_blobs_moves_on_its_own(count, has_body):
    rng = np.random.default_rng(0)
    places = 12 + 24 * np.argwhere(np.ones((count, count)))
    moves = rng.integers(-2, 3, places.shape)
    truth = np.zeros((3, 300, 600), bool)
    for k, mask in enumerate(truth):
        mask[10:290, 300 + 4 * k : 580 + 4 * k] = has_body
        for y, x in places + k * moves:
            mask[y - 3 : y + 4, x - 3 : x + 4] = True
    assert iou(pb.fill_masks(every(2, truth))[1][:, :295], truth[1][:, :295]) > 0.95


def test_labels_that_are_numbered_anew_are_linked(rng):
    def scene(k):
        places = [(12 + 22 * (n % 6) + k, 15 + 28 * (n // 6)) for n in range(18)]
        return sum(n * disc(*place, 7) for n, place in enumerate(places, 1))

    numbering = {k: np.append(0, 1 + rng.permutation(18)) for k in (0, 4, 8)}
    keys = {k: numbers[scene(k)] for k, numbers in numbering.items()}
    for k, mask in pb.fill_masks(keys, n_jobs=2).items():
        assert np.array_equal(mask, numbering[k // 4 * 4][scene(k)])


@pytest.mark.parametrize("daughters", [(2, 3), (1, 3)])
@pytest.mark.parametrize("has_frames", [False, True])
def test_a_cell_divides(daughters, has_frames):
    def scene(k):
        if k < 3:
            return disc(70, 45, 14) * 1
        apart = 6 + 2 * k
        return daughters[0] * disc(70 - apart, 45, 10) + daughters[1] * disc(70 + apart, 45, 10)

    truth = np.array([scene(k) for k in range(9)])
    filled = pb.fill_masks(every(8, truth), film(truth > 0) if has_frames else None)
    assert set(np.unique(filled[1])) == {0, 1}
    assert iou(filled[2] > 0, truth[2] > 0) > 0.9
    for k in range(1, 8) if has_frames else (6, 7):
        assert set(np.unique(filled[k])) == set(np.unique(truth[k]))
        assert all(iou(filled[k] == n, truth[k] == n) > 0.7 for n in np.unique(truth[k]))


@pytest.mark.parametrize("form", [iter, lambda frames: dict(enumerate(frames))])
def test_objects_are_followed_both_ways_from_one_key(form):
    truth = [4 * disc(20 + 6 * k, 25) + 9 * disc(120 - 5 * k, 65) * (k < 7) for k in range(9)]
    filled = pb.fill_masks({3: truth[3]}, form(film(np.array(truth) > 0)))
    assert list(filled) == list(range(9))
    assert all((mask != truth[k]).sum() < 60 for k, mask in filled.items())
    assert filled.confidence[6] > 0.9
    assert filled.confidence[7] <= 0.5
    assert list(pb.fill_masks({3: HOP[3], 5: HOP[5]}, form(film(HOP)), extend=False)) == [3, 4, 5]


def test_masks_that_cannot_be_held_are_refused_but_can_be_streamed():
    keys = dict.fromkeys((0, 900_000), np.pad(np.ones((9, 9), bool), 1000))
    with pytest.raises(InputError, match="fill_frames"):
        pb.fill_masks(keys)
    assert [each.mask.sum() for each in islice(pb.fill_frames(keys), 3)] == [81] * 3


def test_a_metric_is_not_used_where_it_does_not_help(rng):
    def wandering():
        return [disc(*rng.normal((70, 45), 2)) for _ in range(25)]

    metric = pb.ShapeMetric(turning=None).fit([wandering() for _ in range(3)])
    keys = every(6, wandering())
    plain, learned = (pb.fill_masks(keys, metric=each) for each in (None, metric))
    assert all(np.array_equal(plain[k], learned[k]) for k in plain)


def test_nothing_is_vouched_for_beyond_an_empty_key():
    filled = pb.fill_masks({3: np.zeros_like(HOP[3])}, film(HOP))
    assert [k for k, confidence in filled.confidence.items() if confidence] == [3]


def test_a_bleaching_cell_is_followed(rng):
    truth = np.array([disc(30 + k, 45, 12) for k in range(60)])
    light = (50 + 100 * truth) * 0.98 ** np.arange(60)[:, None, None]
    filled = pb.fill_masks({0: truth[0]}, light + rng.normal(0, 5, truth.shape))
    assert iou(filled[59], truth[59]) > 0.95
    assert filled.confidence[15] > 0.7
