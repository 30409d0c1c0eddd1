import signal
from _thread import interrupt_main
from threading import Timer

import pytest
from random_models import random_ar

import pullback as pb


@pytest.fixture(autouse=True)
def listening():
    """A process that a shell starts in the background ignores Ctrl-C."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    ("metric", "count", "order", "channels"),
    [("fisher", 20, 2, 3), ("fisher", 20, 8, 1), ("martin", 600, 12, 1)],
)
def test_ctrl_c_in_a_kernel_is_a_keyboard_interrupt(rng, metric, count, order, channels):
    models = random_ar(rng, count, order, channels)

    def measure_until_interrupted(delay):
        Timer(delay, interrupt_main).start()
        while True:
            pb.pairwise_distances(models, metric=metric, n_jobs=1)

    pb.pairwise_distances(models, metric=metric, n_jobs=1)
    for milliseconds in range(10, 50, 5):
        with pytest.raises(KeyboardInterrupt):
            measure_until_interrupted(milliseconds / 1000)
