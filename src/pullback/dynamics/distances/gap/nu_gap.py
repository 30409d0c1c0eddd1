"""Vinnicombe's nu-gap."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.dynamics.distances.chunks import in_chunks
from pullback.dynamics.distances.gap.chordal_peak import Ratios, chordal_peaks
from pullback.dynamics.distances.gap.matrix_peak import matrix_peaks
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.convert import (
    as_models,
    as_systems,
    in_arma_form,
    in_one_class,
    refuse_textures,
)
from pullback.dynamics.models.lags import with_leading_one
from pullback.dynamics.models.linear import LinearModels
from pullback.dynamics.models.state_space import suits_polynomials
from pullback.metrics.distance import IndexedDistance

_GRAPH_TILE = 6
_GRAPH_PAIRS_PER_CHUNK = 256
# Pairs × lags × channels³ that take a fraction of a second.
_WORK_PER_CHUNK = 1 << 20


@dataclass(frozen=True)
class NuGapDistance(IndexedDistance):
    """The largest chordal distance between two frequency responses, from 0 to 1 (Vinnicombe 1993).

    It is 1 where the winding condition fails. A model counts as its filter H with H(∞) = I, since
    with the noise as gain the result would depend on the data's units. `LinearSystems` keep their
    own gain, and may be unstable or in continuous time.
    """

    def tile_for(self, a: Any) -> int:
        if isinstance(a, ARModels):
            return min(max(192 // a.n_channels, 2), 64)
        return 128 if isinstance(a, ARMAModels) else _GRAPH_TILE

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        """ARMA models for one channel, AR models for several, and otherwise systems."""
        models = [as_models(batch) for batch in batches]
        refuse_textures(*models)
        if all(isinstance(each, LinearModels) and suits_polynomials(each) for each in models):
            return in_arma_form(*models)
        if all(isinstance(each, ARModels) for each in models):
            return tuple(each.with_unit_noise() for each in in_one_class(*models))
        systems = tuple(as_systems(each) for each in models)
        shapes = sorted({each.D.shape[1:] for each in systems})
        if len(shapes) > 1:
            raise InputError(
                f"systems of {shapes[0]} and of {shapes[-1]} (output, input) channels cannot be "
                "compared; give all of them the same channels"
            )
        periods = np.unique(np.concatenate([each.dt for each in systems])).tolist()
        # A period of 1 is what fitted models have, and stands for any.
        if len(set(periods) - {1.0}) > 1 or periods == [0.0, 1.0]:
            raise InputError(
                f"the systems have sampling periods {periods}, where 0 is continuous time; "
                "discretise them at one period"
            )
        return systems

    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        if isinstance(a, ARMAModels):
            nu_gaps = chordal_peaks(ratios(a), ratios(b), rows, columns)
        elif isinstance(a, ARModels):
            size = _WORK_PER_CHUNK // (max(a.order, 1) * a.n_channels**3)
            nu_gaps = in_chunks(matrix_peaks, a, b, rows, columns, size)
        else:
            nu_gaps = np.full(len(rows), np.nan)
        return completed_by_graphs(nu_gaps, "nu_gap", a, b, rows, columns)


def ratios(models: ARMAModels) -> Ratios:
    return with_leading_one(-models.ma), with_leading_one(models.ar)


def completed_by_graphs(
    distances: Floats, name: str, a: Any, b: Any, rows: Ints, columns: Ints
) -> Floats:
    """Fill in each NaN by the method `name` of `Graph`, which is slow but takes any systems."""

    def measure(a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        from pullback.dynamics.distances.gap.graphs import Graph

        first, second = (cache(partial(Graph.of, as_systems(batch))) for batch in (a, b))
        pairs = zip(rows, columns, strict=True)
        return np.array([getattr(first(i), name)(second(j)) for i, j in pairs])

    rest = np.isnan(distances)
    distances[rest] = in_chunks(measure, a, b, rows[rest], columns[rest], _GRAPH_PAIRS_PER_CHUNK)
    return distances
