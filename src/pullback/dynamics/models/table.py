"""AR models as the rows of a table, whose column names tell their order and channels."""

from typing import Any

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.models.ar import ARModels


def column_names(order: int, channels: int) -> list[str]:
    parts = [*(f"lag{lag + 1}" for lag in range(order)), "noise"]
    return [f"{part}_{i}_{j}" for part in parts for i, j in np.ndindex(channels, channels)]


def as_rows(models: ARModels) -> Floats:
    matrices = np.concatenate([models.matrices, models.covariances[:, None]], axis=1)
    return matrices.reshape(len(models), (models.order + 1) * models.n_channels**2)


def from_table(table: Any) -> ARModels | None:
    """The models in a DataFrame of `as_rows`, or None if it has other columns."""
    names = list(map(str, table.columns))
    channels = sum(name.startswith("noise_0_") for name in names)
    if not channels or names != column_names(len(names) // channels**2 - 1, channels):
        return None
    matrices = table.to_numpy().reshape(len(table), len(names) // channels**2, channels, channels)
    return ARModels(matrices[:, :-1], matrices[:, -1])
