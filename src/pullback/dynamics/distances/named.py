"""The distances between models, by name."""

import pkgutil

from pullback.core.errors import InputError
from pullback.metrics.distance import Distance

#: Each distance is imported when first asked for.
_CLASSES = {
    "fisher": "fisher.distance:FisherDistance",
    "log_spectral": "log_spectral.distance:LogSpectralDistance",
    "martin": "martin.distance:MartinDistance",
    "subspace_angles": "martin.subspace_angles:SubspaceAngleDistance",
    "frobenius": "frobenius:FrobeniusDistance",
    "gap": "gap.distance:GapDistance",
    "nu_gap": "gap.nu_gap:NuGapDistance",
    "chart": "chart:ChartDistance",
}
NAMES = tuple(_CLASSES)


def model_distance(name: str) -> Distance:
    """The distance called `name`. Its `prepare` takes whatever `as_models` takes."""
    if name not in NAMES:
        raise InputError(f"there is no distance {name!r}; choose from {', '.join(NAMES)}")
    return pkgutil.resolve_name(f"pullback.dynamics.distances.{_CLASSES[name]}")()
