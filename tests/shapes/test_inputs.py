import tracemalloc

import numpy as np
import pandas as pd
import pytest
from mask_examples import disc, ellipse, figure, grey, moving_discs, touching_labels
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.model_selection import train_test_split

from pullback.core.errors import InputError, LimitError
from pullback.core.progress import listen
from pullback.data.shapes.inputs import as_sequences, as_shape, as_shape_set, as_shapes

SIZE = figure().shape


def drawn(sequence):
    return [np.zeros(SIZE, bool) if shape is None else shape.to_mask(SIZE) for shape in sequence]


@pytest.mark.parametrize(
    "form", [np.asarray, grey, np.ndarray.tolist, Image.fromarray, as_shape, as_shape_set]
)
def test_one_mask_in_any_form(form):
    assert_array_equal(as_shape(form(figure())).to_mask(SIZE), figure())
    assert_array_equal(drawn(as_shapes(form(figure()))), [figure()])


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        lambda points: [points],
        lambda points: points[:, None],
        lambda points: points @ [1, 1j],
        lambda points: np.vstack([points, np.full((3, 2), np.nan)]),
        lambda points: pd.DataFrame({"Y": points[:, 1], "id": "a", "X": points[:, 0]}),
    ],
)
def test_one_outline_in_any_form(form):
    assert_array_equal(as_shape(form(ellipse())).points, ellipse())
    assert_array_equal(as_shapes([form(ellipse())] * 2)[1].points, ellipse())


def test_a_list_of_point_arrays_is_rings_for_a_shape_and_frames_for_a_sequence():
    rings = [ellipse(), (ellipse(12) - (5, 7)) / 2 + (5, 7)]
    assert np.sign(as_shapes([rings])[0].ring_areas).tolist() == [1, -1]
    assert [len(shape.points) for shape in as_sequences([rings])[0]] == [24, 12]


@pytest.mark.parametrize(
    "form", [np.asarray, list, iter, grey, lambda stack: grey(stack)[..., None].repeat(3, axis=3)]
)
def test_sequences_and_flat_lists(form):
    stack = moving_discs()
    (sequence,) = as_sequences([form(stack)])
    assert_array_equal(drawn(sequence), stack)
    assert_array_equal([drawn(each) for each in as_sequences(form(stack))], stack[:, None])


def test_an_empty_frame_is_a_gap_and_frame_numbers_hold():
    stack = moving_discs()
    stack[[0, 3]] = False
    (sequence,) = as_sequences([stack])
    assert [shape is None for shape in sequence] == [True, False, False, True, False]
    assert as_shape_set([stack]).frames().names.tolist() == ["case 0[1]", "case 0[2]", "case 0[4]"]


@pytest.mark.parametrize("tones", [grey, lambda masks: grey(~masks)], ids=["white", "black"])
def test_a_close_up_or_blank_frame_does_not_flip(tones):
    stack = np.stack([*moving_discs(), ~disc(radius=3), disc(radius=-1), disc(radius=99), disc()])
    stack = np.concatenate([stack, moving_discs()])
    assert_array_equal(as_shape_set([tones(stack)]).masks(0), stack)


def test_labels_are_followed_through_frames_in_which_they_are_alone_or_absent():
    labels = touching_labels()
    labels[labels == 7] = 255
    stack = np.stack([labels, labels * (labels == 255), np.roll(labels, 2, 1) * np.uint8(1)])
    cases = as_shape_set([stack])
    assert cases.names.tolist() == ["case 0#1", "case 0#2", "case 0#255"]
    for sequence, label in zip(as_sequences(cases), (1, 2, 255), strict=True):
        assert_array_equal(drawn(sequence), stack == label)


def test_plain_masks_of_different_depths_are_one_object():
    (sequence,) = as_sequences([[disc(), grey(disc()), disc() * np.uint16(65535), disc() * 1.0]])
    assert_array_equal(drawn(sequence), [disc()] * 4)


def test_tracing_in_parallel_keeps_order_and_reports_progress():
    stacks = [
        np.stack([disc(8 + (start + step) % 30) for step in range(200)]) for start in range(3)
    ]
    events = []
    with listen(lambda *event: events.append(event)):
        sequences = as_sequences(stacks, n_jobs=2)
    assert_array_equal([drawn(sequence) for sequence in sequences], stacks)
    assert events[-1] == ("Tracing outlines", 3, 3)


def test_scikit_learn_splits_a_set_without_tracing_it():
    train, test = train_test_split(as_shape_set(moving_discs()), test_size=2, shuffle=False)
    assert (len(train), test.names.tolist()) == (3, ["case 3", "case 4"])


def test_a_long_stream_takes_under_a_kilobyte_a_frame():
    mask = disc(150, 100, 60, (240, 320))
    tracemalloc.start()
    cases = as_shape_set([(mask.copy() for _ in range(2000))])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cases.lengths.tolist() == [2000]
    assert peak < 2000 * 1024 + 1_500_000


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        (as_shapes, [disc(), disc(radius=-1)], "empty mask in case 1"),
        (as_shapes, [ellipse(), ellipse() * np.inf], "case 1: .*finite"),
        (as_shapes, [ellipse().T], "case 0: .*transpose"),
        (as_shapes, [np.pad(ellipse() + 500, ((0, 0), (0, 1)))], "case 0: .*columns x and y"),
        (as_shapes, [moving_discs()], "case 0: expected one shape"),
        (as_shapes, [], "no shapes"),
        (as_shapes, "masks/", "read_shapes"),
        (as_shapes, [3], "case 0: .*int"),
        (as_sequences, [[disc()], [disc(), disc() * np.nan]], "case 1: frame 1: .*NaN"),
        (as_sequences, [[disc()], []], "case 1: there are no frames"),
        (as_sequences, [[disc(radius=-1)]], "every mask is empty"),
        (as_shape, touching_labels(), "label image"),
        (as_shape, None, "expected one shape"),
    ],
)
def test_errors_name_the_case(call, given, message):
    with pytest.raises(InputError, match=message):
        call(given)


@pytest.mark.parametrize("corner", [(0, 0), (500, 300), (1070, 1190)])
def test_an_object_in_a_large_image_is_traced_as_the_whole_image_would_be(corner):
    mask = np.zeros((1200, 1300), bool)
    mask[corner[0] :, corner[1] :][:26, :38] = figure()[10:, 10:]
    mask = np.ascontiguousarray(mask[:1090, :1210])
    assert_allclose(as_shape_set([mask])[0].points, as_shape(mask).points, atol=1e-9)
    assert_array_equal(as_shapes([mask])[0].points, as_shape(mask).points)


def test_the_frame_with_too_long_an_outline_is_named():
    chequered = np.indices((400, 400)).sum(axis=0) % 2 == 0
    with pytest.raises(LimitError, match=r"case 0\[1\].* 320,000 outline points"):
        as_sequences([[disc(size=(400, 400)), chequered]])
