"""The nine labelled sets of recordings."""

import numpy as np
from harness import DATA

SETS = (
    "acsf1",
    "basic_motions",
    "bonn_eeg",
    "cwru_bearing",
    "epilepsy_wrist",
    "har_activity",
    "har_gait_id",
    "japanese_vowels",
    "walker_id",
)


def load_split(name, folder="series"):
    """(training recordings, their labels, test recordings, their labels), NaN-padded."""
    with np.load(DATA / folder / f"{name}.npz") as file:
        X, y, is_test = file["X"], file["y"], file["is_test"]
    return X[~is_test], y[~is_test], X[is_test], y[is_test]
