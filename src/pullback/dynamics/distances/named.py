"""The distances between models, by name."""

import importlib

from pullback.core.distance import Distance
from pullback.core.errors import InputError

#: Each distance is in the module of its name, which is imported when first asked for.
_CLASSES = {
    "fisher": "FisherDistance",
    "log_spectral": "LogSpectralDistance",
    "martin": "MartinDistance",
    "subspace_angles": "SubspaceAngleDistance",
    "frobenius": "FrobeniusDistance",
    "gap": "GapDistance",
    "nu_gap": "NuGapDistance",
    "chart": "ChartDistance",
}
NAMES = tuple(_CLASSES)


def model_distance(name: str) -> Distance:
    """The distance called `name`. Its `prepare` takes whatever `as_models` takes."""
    if name not in NAMES:
        raise InputError(f"there is no distance {name!r}; choose from {', '.join(NAMES)}")
    module = importlib.import_module(f"pullback.dynamics.distances.{name}")
    return getattr(module, _CLASSES[name])()
