"""Values computed independently of this package, to more digits than are asked of it."""

import numpy as np
import pytest
from random_models import with_poles
from scipy import signal

from pullback.dynamics.distances.named import model_distance
from pullback.dynamics.models.convert import as_models, as_systems
from pullback.metrics.distance import distance_pairs

# fmt: off
# Coefficients of two AR models, then their log-spectral distance, Martin distance and nu-gap.
AR_PAIRS = [
    (
        [0.9850835891127, -0.4208278463688],
        [-0.0308048215710, 0.3605404364380],
        1.073258478, 1.153859708, 0.5892408,
    ),
    (
        [-0.0899093135686, 0.3384481569557],
        [-0.1239912928292, 0.3079686715364],
        0.044927565, 0.055674241, 0.0399885,
    ),
    (
        [-0.1153662908638, 0.8387207338701],
        [0.1044768284436, 0.6644690128998],
        0.458460723, 1.07856924, 0.3603403,
    ),
    (
        [0.1474787032585, -0.5630161135459],
        [0.0761735474369, 0.8511595279776],
        1.473443888, 2.280337009, 0.7727854,
    ),
    (
        [0.5290660813828, -0.4229154045546, 0.3956823716432],
        [-0.7054988421377, 0.5114963386615, 0.5194894721564],
        1.639277223, 2.005053792, 0.8997326,
    ),
    (
        [-0.7558391494959, -0.8927380519697, -0.5535095548707, 0.0480289999910],
        [-0.4495901941340, -0.0175371933045, -0.1884945150345, -0.3435377117995],
        1.098347933, 1.989266335, 0.7479197,
    ),
    (
        [0.9863566417161, 0.0807670859821, -0.4264242938302, -0.5484069611034, 0.7815738584417,
         -0.4920222584313],
        [-1.0135242855005, -0.1936559015582, 0.3379160399116, -0.0896913446817, -0.7175261226167,
         -0.4409089324133],
        2.232242056, 3.335727311, 0.9423026,
    ),
    (
        [0.8743916234242, -0.3273975371494, 0.0812632701619, -0.4338635386458, 0.4766606258137,
         0.0260471137933, -0.4745987150681, 0.4391523783277],
        [0.6246073995022, 0.0978255435818, 0.0776053617556, -0.1148231430467, -0.3359798030046,
         0.4335502502956, -0.5324765057554, 0.4034672162041],
        0.88826643, 2.80779196, 0.9084073,
    ),
    (
        [0.2571137012318, 0.5809913112589, -0.6375525500269, -0.5808439536276, 0.5165011203151,
         0.5249478890392, -0.4743111631652, 0.0127472328793, 0.2762694482272, 0.1799188565436],
        [-0.2356607718505, -0.0847528661009, -0.2817679476727, -0.0481700117991, 0.1229572960994,
         -0.1030658716076, -0.2885307205981, -0.2006846608180, -0.3763852945522, 0.1110062505721],
        1.340066735, 3.002441689, 0.8532756,
    ),
    (
        [0.4000855133365, -0.1919299761126, -0.5241204525782, 0.7374455184656, -0.2951802667463,
         -0.1308766961751, 0.3319413423507, -0.3553445712359, 0.1813754682744, -0.2803333874864],
        [1.0516396914451, -0.7547029117618, 0.9555655532286, -0.1954417598304, -0.0230671173139,
         0.4227489520765, -1.0175798936882, 0.8090805678744, -0.6722318995452, 0.3744554711397],
        1.618310115, 3.774226745, 0.9519152,
    ),
]
# fmt: on


def measure(name, a, b):
    (distance,) = distance_pairs(model_distance(name), as_models(a), as_models(b), None)
    return distance


@pytest.mark.parametrize(("a", "b", "log_spectral", "martin", "nu_gap"), AR_PAIRS)
def test_ar_pairs(a, b, log_spectral, martin, nu_gap):
    assert measure("log_spectral", [a], [b]) == pytest.approx(log_spectral, rel=1e-7)
    assert measure("martin", [a], [b]) == pytest.approx(martin, rel=1e-7)
    assert measure("nu_gap", [a], [b]) == pytest.approx(nu_gap, abs=2e-7)
    assert measure("nu_gap", as_systems([a]), [b]) == pytest.approx(nu_gap, abs=2e-7)


@pytest.mark.parametrize("name", ["nu_gap", "gap"])
@pytest.mark.parametrize("form", [as_models, as_systems])
def test_a_failed_winding_condition_gives_1(name, form):
    assert measure(name, form([[2.03, -2.57, 1.98, -0.9]]), [[-0.96, -0.2, 0.28, 0]]) == 1


@pytest.mark.parametrize(
    ("first", "second", "square", "angles"),
    [
        ([0.5], [0.0], np.log(4 / 3), [np.pi / 6]),
        ([0.5], [-0.5], np.log(25 / 9), [0.92729522]),
        ([0.9, 0.5], [0.7, -0.3], 1.437989101121, [1.05741547, 0.12583422]),
        (
            [0.9 * np.exp(1j * np.pi / 4)],
            [0.8 * np.exp(1j * np.pi / 3)],
            1.297173026731,
            [0.87126727, 0.62330023],
        ),
    ],
)
def test_martin_and_angles_by_poles(first, second, square, angles):
    a, b = with_poles(*first), with_poles(*second)
    assert measure("martin", a, b) ** 2 == pytest.approx(square, rel=1e-11)
    assert measure("subspace_angles", a, b) == pytest.approx(np.linalg.norm(angles), rel=1e-8)


@pytest.mark.parametrize(
    ("first", "second", "nu_gap", "gap"),
    [
        (([1], [1, -0.001]), ([1], [1, 0.001]), 0.002, 0.002),
        (([1, 2], [1, 5, 10]), ([1, 1], [1, 3, 10]), 0.139048, 0.139),
        (([100], [2, 1]), ([100], [2, -1]), 0.019998, 0.02),
        (([100], [2, 1]), ([100], [1, 2, 1]), 0.898769, 0.8987),
        (
            ([0.3, -0.3], [1, 0, 1]),
            ([0.3, -0.9, 0.6], np.convolve([1, 0, 2], [1, -np.sqrt(2)])),
            1,
            1,
        ),
        (([1, -1], [1, 1]), ([2, -1], [1, 1]), 0.1**0.5, 1 / 3),
        (([0.5], [1, 1]), ([0.5], [1, -1]), 1, 1),
    ],
)
def test_continuous_systems(first, second, nu_gap, gap):
    a, b = signal.lti(*first), signal.lti(*second)
    for pair in ((a, b), (b, a)):
        assert measure("nu_gap", *pair) == pytest.approx(nu_gap, abs=1e-6)
        assert measure("gap", *pair) == pytest.approx(gap, abs=2e-4)


def test_discrete_systems_keep_their_gain():
    a, b = signal.dlti([1], [1, 0]), signal.dlti([0.5], [1, 0, 0])
    assert measure("nu_gap", a, b) == pytest.approx(0.948683298, abs=1e-7)
