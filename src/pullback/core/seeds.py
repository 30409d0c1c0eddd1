"""The argument that fixes a random draw."""

import numpy as np

from pullback.core.errors import InputError

Seed = int | np.random.Generator | None


def as_generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"seed must be a whole number from 0, a NumPy Generator or None, got {seed!r}"
        ) from error
