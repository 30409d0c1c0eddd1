"""A case of the sweep, what it is held against, and its row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from harness import Figure, duration, seconds, speed

GROWTH = 10


def cpu_seconds(run, data):
    """The least of up to four runs; the first also pays for memory that the process never had."""
    first = seconds(partial(run, data), 1, warm_up=False)
    return min(first, seconds(partial(run, data), 3 if first < 0.3 else 1, warm_up=False))


@dataclass(frozen=True)
class Peer:
    """Another library on the same input. Where it does an easier job, its name says which."""

    name: str
    run: Callable
    #: A slow loop is timed at this size, and its time scaled by the size to the `power`.
    size: int | None = None
    power: int = 1
    #: Its own form of the input, if making that is no part of the job.
    inputs: Callable | None = None

    def figure(self, case, large, ours, clock):
        inputs, size = self.inputs or case.inputs, min(self.size or large, large)
        self.run(inputs(min(case.small, size)))
        theirs = clock(self.run, inputs(size)) * (large / size) ** self.power
        name = self.name if size == large else f"{self.name}, scaled from {size}"
        return speed(case.work, ours, name, theirs)


@dataclass(frozen=True)
class Count:
    """The least arithmetic that the method needs."""

    what: str
    amount: Callable

    def figure(self, case, large, ours, clock):
        amount = self.amount(case.inputs(large))
        needed = f"{self.what}: {amount / 1e6:,.4g} MFLOP"
        return Figure(case.work, duration(ours), needed, f"{amount / ours / 1e9:.2g} GFLOP/s")


@dataclass(frozen=True)
class Case:
    """`run(inputs(size))` is timed at the size `small`, and at ten times that."""

    work: str
    small: int
    inputs: Callable
    run: Callable
    beside: Peer | Count

    def figure(self, clock=cpu_seconds):
        large = GROWTH * self.small
        self.run(self.inputs(self.small))
        short, long = (clock(self.run, self.inputs(size)) for size in (self.small, large))
        return replace(
            self.beside.figure(self, large, long, clock),
            work=f"{self.work}: {self.small:,}; {large:,}",
            ours=f"{duration(short)}; {duration(long)} (grows {long / short:.0f}×)",
        )


def each(function):
    """`function` on every item of the input."""
    return lambda items: [function(item) for item in items]
