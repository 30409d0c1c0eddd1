import numpy as np
import pytest
from storage.saved_models import FOLDER, KINDS

import pullback as pb


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip_gives_identical_results(kind, tmp_path):
    make_input, fit, use = KINDS[kind]
    X = make_input()
    fitted = fit(X)
    # Use comes first, so that whatever it caches is there when the object is saved.
    expected = use(fitted, X)
    pb.save(fitted, tmp_path / "model.pb")
    loaded = pb.load(tmp_path / "model.pb")
    assert type(loaded) is type(fitted)
    np.testing.assert_array_equal(use(loaded, X), expected, strict=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_saved_earlier_still_gives_its_results(kind):
    _, _, use = KINDS[kind]
    with np.load(FOLDER / f"{kind}.npz") as kept:
        output = use(pb.load(FOLDER / f"{kind}.pb"), kept["input"])
        # Processors round differently, and the classifier works in single precision.
        np.testing.assert_allclose(output, kept["output"], rtol=1e-3, atol=1e-4)
