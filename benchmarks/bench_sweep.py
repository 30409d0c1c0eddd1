"""A tool for finding slow code: functions on a generated input and on one ten times as large.

Time grows about 10× where the work is linear, and 100× for all pairs. The large time stands beside
a peer's, or beside a count of what the method needs and the rate reached. The cases are in sweep/.
"""

import sweep.classifiers
import sweep.distances
import sweep.files
import sweep.learning
import sweep.masks
import sweep.models
import sweep.motion
import sweep.outlines
import sweep.plots
import sweep.shape_learning
from harness import benchmark, printed_only
from sweep.cases import Case
from sweep.commands import ON_FOOTAGE, ON_RECORDINGS, ON_SHAPES, wall_seconds


@benchmark
@printed_only
def models():
    return map(Case.figure, sweep.models.CASES)


@benchmark
@printed_only
def distances():
    return map(Case.figure, sweep.distances.CASES)


@benchmark
@printed_only
def learning():
    return map(Case.figure, sweep.learning.CASES)


@benchmark
@printed_only
def classifiers():
    return map(Case.figure, sweep.classifiers.CASES)


@benchmark
@printed_only
def outlines():
    return map(Case.figure, sweep.outlines.CASES)


@benchmark
@printed_only
def shape_learning():
    return map(Case.figure, sweep.shape_learning.CASES)


@benchmark
@printed_only
def masks():
    return map(Case.figure, sweep.masks.CASES)


@benchmark
@printed_only
def motion():
    return map(Case.figure, sweep.motion.CASES)


@benchmark
@printed_only
def files():
    return map(Case.figure, sweep.files.CASES)


@benchmark
@printed_only
def plots():
    return map(Case.figure, sweep.plots.CASES)


@benchmark
@printed_only
def commands_on_recordings():
    return (case.figure(wall_seconds) for case in ON_RECORDINGS)


@benchmark
@printed_only
def commands_on_shapes():
    return (case.figure(wall_seconds) for case in ON_SHAPES)


@benchmark
@printed_only
def commands_on_footage():
    return (case.figure(wall_seconds) for case in ON_FOOTAGE)
