from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import logm
from scipy.signal import lfilter, welch

import pullback as pb
from pullback.dynamics.bank.signals import octaves, standardised
from pullback.dynamics.bank.snippets import Snippets
from pullback.dynamics.bank.spatial import SpatialPatterns
from pullback.dynamics.bank.welch import WelchSpectra
from pullback.io.inputs import as_recordings


def pyramid_of(cases, count=1):
    recordings, channels = as_recordings(cases), len(cases[0])
    block, lengths = recordings.block(), recordings.lengths
    return list(
        octaves(standardised(block, lengths, np.zeros(channels), np.ones(channels), 1), count)
    )


@pytest.mark.parametrize("differences", [0, 1])
def test_snippets_match_a_plain_search(rng, differences):
    pyramid = pyramid_of([rng.normal(size=(2, length)) for length in (60, 97, 130)], 3)
    snippets = Snippets.for_sample(pyramid, np.arange(2), differences)
    found = snippets.features(pyramid, np.ones((3, 2))).reshape(3, len(snippets.shapes), -1)
    for case, number in np.ndindex(found.shape[:2]):
        signals = pyramid[snippets.octaves[number]]
        x = signals.values[case, snippets.channels[number], : signals.lengths[case]].astype(float)
        stretches = sliding_window_view(x, (8 + differences) * signals.spacing + 1)
        stretches = np.diff(stretches[:, :: signals.spacing], differences)
        norms = np.sqrt(9 * stretches.var(axis=1, keepdims=True) + snippets.floors[number])
        correlations = stretches / norms @ snippets.shapes[number]
        best = np.hstack([correlations, -correlations]).max(axis=0)
        np.testing.assert_allclose(found[case, number], np.sqrt(1.001 - best), atol=1e-3)


def test_fine_spectra_match_scipy(rng):
    cases = [rng.normal(size=(2, length)) for length in (64, 200, 333)]
    found = WelchSpectra(np.arange(2), 64).features(pyramid_of(cases), np.ones((3, 2)))
    window = np.hanning(66)[1:-1]
    for case, row in zip(cases, found, strict=True):
        centred = case - case.mean(axis=1, keepdims=True)
        power = welch(centred, window=window, detrend=False, return_onesided=False)[1][:, :33]
        np.testing.assert_allclose(np.exp(row), power.ravel() * np.mean(window**2), 1e-3, 1e-5)


def test_spatial_patterns_are_a_matrix_logarithm_and_outlive_a_dead_channel(rng):
    cases = rng.normal(size=(17, 17)) @ rng.normal(size=(30, 17, 300))
    pyramid, trust = pyramid_of(cases), np.ones((30, 17))
    spatial = SpatialPatterns.for_sample(pyramid[0], np.arange(17))
    found = spatial.features(pyramid, trust).reshape(30, 17, 9)
    whitened = np.cov(spatial.whitening @ cases[0], bias=True)
    expected = [np.roll(row, -i)[:9] for i, row in enumerate(logm(whitened + 0.01 * np.eye(17)))]
    np.testing.assert_allclose(found[0], expected, atol=2e-3)
    cases[:, 3] = trust[:, 3] = 0
    dead = spatial.features(pyramid_of(cases), trust).reshape(found.shape)
    assert np.linalg.norm(dead - found) < 0.5 * np.linalg.norm(found - found.mean(axis=0))


def test_a_faint_source_among_strong_ones_is_found(rng):
    y, sources = np.arange(120) % 2, rng.normal(size=(120, 24, 200))
    sources[:, 0] *= 0.5 + 0.4 * y[:, None]
    sources[:, 1:6] *= 3
    X = np.linalg.qr(rng.normal(size=(24, 24)))[0] @ sources
    assert pb.DynamicsClassifier().fit(X[:80], y[:80]).score(X[80:], y[80:]) >= 0.9


def test_a_pruned_plan_gives_the_same_coordinates(rng):
    X = rng.normal(size=(6, 16, 100))
    plan = pb.ModelBank().fit(X).plan_
    layout, whole = plan.layout(), plan.features(as_recordings(X))[0]
    for family in range(len(layout.families)):
        columns = np.flatnonzero(layout.family == family)[::3]
        part = replace(plan, columns=columns).features(as_recordings(X))[0]
        np.testing.assert_array_equal(part, whole[:, columns])


def test_a_classifier_drops_families_that_do_not_help(rng, tmp_path):
    y = np.arange(80) % 2
    X = np.stack([lfilter([1], [1, -0.5 * c, 0.9], rng.normal(size=(16, 200))) for c in y])
    classifier = pb.DynamicsClassifier().fit(X[:60], y[:60])
    assert "spatial" in pb.ModelBank().fit(X).families_
    assert "spatial" not in classifier.bank_.families_
    pb.save(classifier, tmp_path / "model.pb")
    assert pb.load(tmp_path / "model.pb").score(X[60:], y[60:]) == 1
