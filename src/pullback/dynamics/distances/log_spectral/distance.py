"""The log-spectral distance: the chord under the Fisher geodesic."""

from dataclasses import dataclass
from typing import Any

from pullback.core.arrays import Floats, Ints
from pullback.dynamics.distances.log_spectral.cepstral_chord import Cepstra, cepstral_chords
from pullback.dynamics.distances.log_spectral.matrix_chord import Spectra, matrix_chords
from pullback.dynamics.models.convert import in_arma_form, in_one_class, refuse_textures
from pullback.dynamics.models.state_space import suits_polynomials
from pullback.metrics.distance import IndexedDistance


@dataclass(frozen=True)
class LogSpectralDistance(IndexedDistance):
    """d² = (1/4π) ∫ ‖log(S₁^-½ S₂ S₁^-½)‖² dω over (-π, π), for spectral densities S.

    It includes the noise, never exceeds the Fisher distance, and is Euclidean for one channel.
    No frequency grid is fixed, so poles near the unit circle keep the accuracy of 1e-7.
    """

    def tile_for(self, a: Any) -> int:
        return 256 if isinstance(a, Cepstra) else max(min(192 // a.models.n_channels, 64), 2)

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        models = in_one_class(*batches)
        refuse_textures(*models)
        if suits_polynomials(*models):
            return tuple(Cepstra.of(each) for each in in_arma_form(*models))
        return tuple(Spectra.of(each) for each in models)

    def bounding_points(self, a: Any) -> Floats | None:
        return a.heads if isinstance(a, Cepstra) else None

    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        chords = cepstral_chords if isinstance(a, Cepstra) else matrix_chords
        return chords(a, b, rows, columns)
