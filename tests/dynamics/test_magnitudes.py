from functools import partial

import numpy as np
import pytest

import pullback as pb

FITS = {
    "ar": partial(pb.fit_ar, order=2),
    "ar of a chosen order": pb.fit_ar,
    "arma": partial(pb.fit_arma, order=(1, 1)),
    "state space": partial(pb.fit_state_space, order=2),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("scale", "cause"), [(1e-170, "underflow"), (1e-160, "underflow"), (1e170, "overflow")]
)
def test_a_channel_that_cannot_be_squared_is_refused(rng, fit, channels, scale, cause):
    X = rng.normal(size=(2, channels, 200))
    X[1, -1] *= scale
    with pytest.raises(pb.InputError, match=f"case 1 has .*{cause}"):
        FITS[fit](X)


@pytest.mark.parametrize("channels", [1, 2])
def test_faint_and_constant_recordings_are_still_fitted(rng, channels):
    X = rng.normal(size=(2, channels, 200))
    X[0] = 3
    faint, plain = pb.fit_ar(X * 1e-145, 2), pb.fit_ar(X, 2)
    np.testing.assert_allclose(faint.coefficients, plain.coefficients, atol=1e-9)
