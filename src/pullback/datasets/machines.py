"""Generated vibration recordings, for the demo and for examples."""

from dataclasses import replace

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.seeds import as_generator
from pullback.data.recordings import Recordings
from pullback.io.inputs import as_recordings

#: Where the casing rings in each condition, in cycles a sample.
CONDITIONS = {"healthy": 0.30, "loose": 0.27, "worn": 0.33}
_CHANNELS = ("radial", "axial")
_RATE = 1000.0


def machine_recordings(count: int = 180, length: int = 1024, seed: int = 0) -> Recordings:
    """Two sensors on machines in three conditions, labelled in the column "condition".

    The condition moves one weak resonance. The running speed, the loudness and the colour of the
    background vary far more and mean nothing, which is the situation in which learning pays.
    """
    rng = as_generator(seed)
    conditions = np.resize(list(CONDITIONS), count)
    casing = np.resize(list(CONDITIONS.values()), count) + rng.normal(0, 0.008, count)
    speed = rng.uniform(0.03, 0.18, count)
    # Each source's gain at each frequency, as (cases, channels, frequencies).
    frequencies = np.fft.rfftfreq(length)
    each_sensor = (count, len(_CHANNELS), 1)
    rotor = _resonance(speed, 0.006, frequencies) * rng.uniform(5, 30, each_sensor)
    ringing = _resonance(casing, 0.02, frequencies) * rng.uniform(1.5, 2.5, each_sensor)
    background = (frequencies / 0.3 + 0.05) ** rng.uniform(-0.8, 0.4, each_sensor)
    gains = np.sqrt(rotor**2 + ringing**2 + background**2) * rng.lognormal(0, 0.4, each_sensor)
    noise = rng.normal(size=(count, len(_CHANNELS), length))
    recordings = as_recordings(np.fft.irfft(gains * np.fft.rfft(noise), length))
    return replace(recordings, channels=_CHANNELS, rate=_RATE, labels={"condition": conditions})


def _resonance(centres: Floats, width: float, frequencies: Floats) -> Floats:
    return width / np.hypot(frequencies - centres[:, None, None], width)
