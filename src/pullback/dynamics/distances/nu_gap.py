"""Vinnicombe's nu-gap."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.errors import InputError
from pullback.dynamics.arma import ARMAModels
from pullback.dynamics.convert import as_models, as_systems, in_arma_form, refuse_textures
from pullback.dynamics.distances.chordal_peak import Ratios, chordal_peaks
from pullback.dynamics.distances.indexed import IndexedDistance, in_chunks
from pullback.dynamics.lags import with_leading_one
from pullback.dynamics.linear import LinearModels

if TYPE_CHECKING:
    from pullback.dynamics.distances.graphs import Graph

GRAPH_TILE = 6
GRAPH_PAIRS_A_CHUNK = 256


@dataclass(frozen=True)
class NuGapDistance(IndexedDistance):
    """The largest chordal distance between two frequency responses, from 0 to 1 (Vinnicombe 1993).

    It is 1 where the winding condition fails. A model counts as its filter H with H(∞) = I, since
    with the noise as gain the result would depend on the data's units. `LinearSystems` keep their
    own gain, and may be unstable or in continuous time.
    """

    def tile_for(self, a: Any) -> int:
        return 128 if isinstance(a, ARMAModels) else GRAPH_TILE

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        models = [as_models(batch) for batch in batches]
        refuse_textures(*models)
        if all(isinstance(each, LinearModels) and each.n_channels == 1 for each in models):
            return in_arma_form(*models)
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

    def between(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        if isinstance(a, ARMAModels):
            nu_gaps = chordal_peaks(ratios(a), ratios(b), rows, columns)
        else:
            nu_gaps = np.full(len(rows), np.nan)
        rest = np.isnan(nu_gaps)
        nu_gaps[rest] = in_chunks(_by_graphs, a, b, rows[rest], columns[rest], GRAPH_PAIRS_A_CHUNK)
        return nu_gaps


def ratios(models: ARMAModels) -> Ratios:
    return with_leading_one(-models.ma), with_leading_one(models.ar)


def graph_pairs(a: Any, b: Any, rows: Ints, columns: Ints) -> Iterator[tuple["Graph", "Graph"]]:
    """The graphs of each pair, with every model factorised once."""
    from pullback.dynamics.distances.graphs import Graph

    first, second = (cache(partial(Graph.of, as_systems(batch))) for batch in (a, b))
    return ((first(row), second(column)) for row, column in zip(rows, columns, strict=True))


def _by_graphs(a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
    return np.array([first.nu_gap(second) for first, second in graph_pairs(a, b, rows, columns)])
