import io

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from mask_examples import disc, figure, grey, touching_labels
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from pullback.core.errors import InputError, LimitError
from pullback.data.shapes.masks import as_labels, as_mask, split_labels
from pullback.data.shapes.packed import pack, pack_labels

SIZES = array_shapes(min_dims=2, max_dims=2, max_side=14)


def painted(mask, inside, outside):
    return np.where(mask[..., None], inside, outside).astype(np.uint8)


def through_jpeg(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=70)
    return np.asarray(Image.open(buffer))


LOSSLESS = {
    "0/1": lambda mask: mask.astype(np.int64),
    "0/255": grey,
    "16-bit": lambda mask: mask * np.uint16(65535),
    "big-endian": lambda mask: (mask * 4095).astype(">u2"),
    "float": lambda mask: mask.astype(np.float16),
    "signs": lambda mask: np.where(mask, 1.0, -1.0),
    "two greys": lambda mask: np.where(mask, 200, 30),
    "one channel": lambda mask: grey(mask)[..., None],
    "RGB": lambda mask: painted(mask, (255, 255, 255), 0),
    "float RGB": lambda mask: painted(mask, (255, 128, 0), 0) / 255,
    "opaque RGBA": lambda mask: painted(mask, (0, 0, 90, 255), (0, 0, 0, 255)),
    "alpha": lambda mask: painted(mask, (0, 0, 0, 255), 0),
    "grey and alpha": lambda mask: painted(mask, (255, 255), (255, 0)),
    "black on white": lambda mask: grey(~mask),
    "red on white": lambda mask: painted(mask, (255, 0, 0), 255),
    "Fortran order": lambda mask: np.asfortranarray(grey(mask)),
}
NOISY = {
    "JPEG": lambda mask: through_jpeg(grey(mask)),
    "JPEG, black on white": lambda mask: through_jpeg(grey(~mask)),
    "JPEG, green": lambda mask: through_jpeg(painted(mask, (40, 255, 40), 0)),
    "soft edges": lambda mask: gaussian_filter(grey(mask), 0.5),
    "probabilities": lambda mask: 0.9 * mask + 0.1 * np.random.default_rng(0).random(mask.shape),
    "logits": lambda mask: np.clip(60 * (gaussian_filter(mask * 1.0, 0.5) - 0.5), -25.5, 4),
    "overshoot": lambda mask: 290 * gaussian_filter(mask * 1.0, 0.5) - 17.5,
    "photograph cut out": lambda mask: np.dstack(
        [np.random.default_rng(0).integers(0, 256, (*mask.shape, 3), np.uint8), grey(mask)]
    ),
}


@pytest.mark.parametrize("encode", (LOSSLESS | NOISY).values(), ids=LOSSLESS | NOISY)
def test_every_encoding_gives_the_same_mask(encode):
    image = encode(figure())
    before = image.copy()
    assert_array_equal(as_mask(image), figure(), strict=True)
    assert_array_equal(image, before)


@given(arrays(bool, SIZES), st.sampled_from(sorted(LOSSLESS)))
def test_any_mask_with_a_margin_survives_any_encoding(inner, encoding):
    mask = np.pad(inner, 1)
    mask[1, 1] = True
    assert_array_equal(as_mask(LOSSLESS[encoding](mask)), mask)


@given(arrays(bool, SIZES))
def test_bool_is_taken_as_given_and_packs_without_loss(mask):
    assert as_mask(mask) is mask
    packed = pack(mask)
    assert_array_equal(np.zeros_like(mask) if packed is None else packed.unpack(), mask)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "u8"])
def test_labels_of_any_integer_type_are_packed(dtype):
    packed = pack_labels(touching_labels().astype(dtype))
    assert list(packed) == [1, 2, 7]
    assert_array_equal(packed[7].unpack(), touching_labels() == 7)


@pytest.mark.parametrize("density", [0.0002, 0.5, 0.999, 1])
def test_long_and_short_runs_pack_without_loss(rng, density):
    mask = np.pad(rng.random((150, 203)) < density, ((9, 0), (0, 70)))
    ends = [int(end(places)) for end in (np.min, np.max) for places in np.nonzero(mask)]
    assert pack(mask).box == (ends[0], ends[1], ends[2] + 1, ends[3] + 1)
    for form in (mask, mask.T, np.asarray(Image.fromarray(mask))):
        assert_array_equal(pack(form).unpack(), form)


@given(arrays(np.int32, SIZES, elements=st.sampled_from([0, 1, 2, 900, 2**30])))
def test_packed_labels_add_up_to_the_image(labels):
    parts = [label * mask.unpack() for label, mask in pack_labels(labels).items()]
    assert_array_equal(sum(parts, np.zeros_like(labels)), labels)


@pytest.mark.parametrize(
    "mask",
    [disc(0, 0, 20), disc(24, 18, 26), disc(-60, 18, 95), disc(radius=99), disc(radius=-1)],
    ids=["corner", "all four sides", "most of the frame", "full", "empty"],
)
def test_a_white_object_on_the_border_stays_the_object(mask):
    assert_array_equal(as_mask(grey(mask)), mask)


@pytest.mark.parametrize("mask", [disc(24, 33, 12), disc(0, 0, 14)], ids=["side", "corner"])
def test_a_black_object_on_the_border_stays_the_object(mask):
    assert_array_equal(as_mask(grey(~mask)), mask)


@pytest.mark.parametrize("scale", [1, 30, 9000, 1.0])
def test_touching_labels_are_split(scale):
    labels = touching_labels().astype(int) * scale
    parts = split_labels(labels)
    assert list(parts) == [scale, 2 * scale, 7 * scale]
    for label, mask in parts.items():
        assert_array_equal(mask, labels == label)
    with pytest.raises(InputError, match="label image of 3 objects"):
        as_mask(labels)


@pytest.mark.parametrize("background", [0, 255])
def test_colours_are_labels(background):
    colours = np.full((8, 3), background, np.uint8)
    colours[[1, 2, 7]] = (255, 0, 0), (0, 128, 0), (0, 0, 9)
    codes = np.array([0, 0xFF0000, 0x008000, 0, 0, 0, 0, 9])
    assert_array_equal(as_labels(colours[touching_labels()]), codes[touching_labels()])


def test_logits_are_cut_at_zero_however_uneven_their_range():
    rows, columns = np.indices((60, 80))
    logits = np.clip(3 * (20.2 - np.hypot(columns - 40, rows - 30)), -25, 6)
    assert_array_equal(as_mask(logits), logits > 0)
    assert not as_mask(logits - 7).any()


def test_photographs_are_refused(rng):
    scene = gaussian_filter(rng.random((60, 80)), 3)
    scene = (scene - scene.min()) / np.ptp(scene)
    on_black = scene * disc(40, 30, 22, scene.shape)
    eight_bit, standardised = (scene * 255).astype(np.uint8), (scene - scene.mean()) / scene.std()
    for picture in (scene, eight_bit, standardised, np.dstack([scene] * 3), on_black):
        with pytest.raises(InputError, match="photograph"):
            as_mask(picture)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros(5), "height, width"),
        (np.zeros((0, 4)), "height, width"),
        (np.zeros((5, 6, 7)), "height, width"),
        ([[0, 1], [1]], "rectangular"),
        ("mask.png", "read_shapes"),
        (np.full((4, 4), np.nan), "NaN"),
    ],
)
def test_what_is_no_image_is_refused(image, cause):
    with pytest.raises(InputError, match=cause):
        as_mask(image)


def test_too_many_pixels_are_refused_before_they_are_looked_at():
    with pytest.raises(LimitError, match="pixels"):
        as_mask(np.broadcast_to(np.uint8(0), (10**6, 10**6)))


def test_a_harsh_photograph_is_told_from_a_blurred_mask_by_its_shading():
    body = disc(60, 45, 35, (90, 120))
    assert np.mean(as_mask(gaussian_filter(body * 1.0, 4)) != body) < 0.01
    picture = body * 1.0
    picture[35:55, 45:75], picture[:, :8] = 0.7, 0.3
    with pytest.raises(InputError, match="photograph"):
        as_mask(gaussian_filter(picture, 1))
