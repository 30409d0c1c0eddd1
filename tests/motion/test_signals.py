from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import pullback as pb
from pullback.data.shapes.packed import pack
from pullback.motion.figure import Figure
from pullback.motion.kernels import add_edges, draw_cells
from pullback.motion.signal_models import autoregression, loadings

KINDS = [pb.BoxWidth, pb.BandProfiles, pb.Occupancy, pb.EdgeDirections]


@pytest.fixture(scope="module")
def walk():
    return pb.Walker.person(3).masks(40, size=96)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_cells_hold_the_share_that_is_covered(rng):
    crop, cells = rng.integers(0, 2, (9, 7), dtype=np.uint8), np.empty((9, 7), np.float32)
    draw_cells(crop, -1.25, -0.75, 1.5, cells)
    fine = np.pad(crop.repeat(4, 0).repeat(4, 1), ((5, 13), (3, 11)))
    assert cells == pytest.approx(fine.reshape(9, 6, 7, 6).mean(axis=(1, 3)), abs=1e-6)


def test_the_edges_of_a_disc_have_its_length_and_turn_once():
    radii = np.hypot(*(np.indices((96, 72)) - np.array([47.5, 35.5])[:, None, None]))
    edges = np.zeros((16, 14, 16), np.float32)
    add_edges((0.5 - 0.5 * np.tanh((radii - 25) / 1.5)).astype(np.float32), edges)
    assert edges[:, :12].sum() == pytest.approx(2 * np.pi * 25, rel=0.05)
    assert edges[:, 12:].sum(axis=(0, 2)) == pytest.approx([2 * np.pi, 0], abs=0.4)


def test_the_coordinates_give_back_the_autoregression(rng):
    signal = lfilter([1], [1, -0.8], rng.normal(size=50_000))
    half_log, lagged, new = autoregression(signal[:, None, None], 1, 1, 0)
    assert (lagged, np.exp(2 * half_log) * new) == pytest.approx((0.8, 1), abs=0.02)


def test_loadings_give_the_phase_wherever_the_cycle_starts():
    for start in (0, 2):
        phase = start + np.arange(600) * np.pi / 10
        found = loadings(np.cos(phase - 0.7), np.cos(phase))[:, 0]
        assert np.arctan2(-found[1], found[0]) == pytest.approx(0.7, abs=0.02)


def test_a_rectangle_has_its_own_proportions():
    masks = np.pad(np.ones((5, 100, 30), bool), 9)[9:-9]
    assert pb.BoxWidth().transform([masks])[0] == pytest.approx(np.full((1, 5), 0.3), rel=0.04)
    middle = pb.BandProfiles().transform([masks])[0].reshape(16, 3, 5)[8, :, 0]
    assert middle == pytest.approx([0.3, 0, 0.3 / 12**0.5], abs=0.012)


@pytest.mark.parametrize("kind", KINDS)
def test_place_size_direction_and_specks_do_not_matter(kind, walk, rng):
    wandering = [np.pad(mask, [(k, 40 - k) for k in rng.integers(0, 40, 2)]) for mask in walk]
    specked = np.pad(walk, ((0, 0), (0, 0), (0, 60)))
    specked[:, 5:8, -8:-5] = specked[:, 90, 2] = True
    same = [walk, wandering, walk[:, :, ::-1], specked, walk.repeat(2, 1).repeat(2, 2)]
    expected, *others, larger = kind().fit_transform(same)
    assert all(relative_error(each, expected) < 1e-3 for each in others)
    assert relative_error(larger, expected) < 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_mirrored_signals_are_those_of_the_mirrored_figure(kind, walk):
    figure = Figure.of([pack(mask) for mask in walk[:5]])
    mirror = replace(figure, pictures=figure.pictures[:, :, ::-1].copy())
    assert relative_error(kind().mirrored(kind().measure(figure)), kind().measure(mirror)) < 1e-4


def test_walking_towards_the_camera_keeps_the_size():
    walker = pb.Walker.person(2)
    steady = walker.masks(40, view=90, size=160)
    sizes = np.rint(160 / np.linspace(2, 1, 40)).astype(int)
    nearing = [walker.masks(k + 1, view=90, size=size)[k] for k, size in enumerate(sizes)]
    expected, found = (
        x.reshape(16, 3, -1)[:, 0] for x in pb.BandProfiles().transform([steady, nearing])
    )
    assert relative_error(found, expected) < 0.08


def test_a_lost_head_does_not_move_the_rest(walk):
    headless = walk.copy()
    headless[20, :30] = False
    expected, found = (
        x.reshape(48, 36, -1)[20:, :, 20] for x in pb.Occupancy().transform([walk, headless])
    )
    assert relative_error(found, expected) < 0.25


def test_frames_without_the_whole_figure_are_gaps(walk):
    masks = walk.copy()
    masks[[0, 7, 8]] = False
    masks[8, 3:5, 3:5] = True
    masks[39] = np.pad(walk[39, :, :50], ((0, 0), (46, 0)))
    (width,) = pb.BoxWidth().transform([masks])[0]
    assert np.flatnonzero(np.isnan(width)).tolist() == [0, 7, 8, 39]


def test_a_long_sequence_keeps_its_frame_numbers(walk):
    masks = [None] * 3 + list(walk) * 2 + [None] * 600 + list(walk)
    (width,), (short,) = pb.BoxWidth().transform([masks, walk])
    assert np.isnan(width).tolist() == [mask is None for mask in masks]
    assert width[-40:] == pytest.approx(short, rel=0.03)


def test_outlines_in_any_unit_give_the_signals_of_their_masks(walk):
    outlines = [pb.Shape.from_mask(mask).transform(0.001, (5, 7)) for mask in walk]
    assert relative_error(*pb.BandProfiles().transform([outlines, walk])) < 0.08


def test_deformation_coefficients_repeat_with_the_walk(walk):
    signals = pb.DeformationCoefficients(n_modes=3).fit([walk[:20]])
    twice, mirrored = signals.transform([[*walk[:15], None, *walk[:15]], walk[:15, :, ::-1]])
    assert twice.shape == (3, 31)
    assert np.isnan(twice[:, 15]).all()
    assert np.corrcoef(twice[0, :14], twice[0, 16:30])[0, 1] > 0.9
    assert np.corrcoef(twice[0, :14], mirrored[0, :14])[0, 1] > 0.9
