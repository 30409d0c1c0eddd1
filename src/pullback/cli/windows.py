"""The options that cut long recordings or sequences into cases."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import DataSource, list_columns
from pullback.cli.options import KnownLabel, declare, option
from pullback.cli.output import note
from pullback.core.atomic import check_file
from pullback.core.errors import InputError


@dataclass(frozen=True)
class Cutting:
    """How the user wants DATA cut. It is false if not at all."""

    window: Annotated[
        str | None, option("N|0.5s", "Cut into windows of this many samples, frames or seconds.")
    ] = None
    step: Annotated[str | None, option("N|0.5s", "Between windows; by default half of one.")] = None
    events: Annotated[
        Path | None,
        option(
            "TABLE",
            "Labels by onset, duration and label (BIDS, Audacity), or a folder of such tables. "
            "Without --window or --epoch, each event is a case.",
            exists=True,
        ),
    ] = None
    epoch: Annotated[
        str | None, option("FROM,TO", "Cut a case around each event, as in --epoch=-0.2s,0.8s.")
    ] = None

    def __bool__(self) -> bool:
        return any((self.window, self.events, self.epoch))

    def read(
        self, source: DataSource, label: str | None, *others: str | None, output: Path | None = None
    ) -> Any:
        """Read DATA as `source.read` does, and cut it."""
        return self.cut(source.read(label, *others, output=output, whole=bool(self)), label)

    def cut(self, data: Any, label: str | None = None) -> Any:
        """Cut what was read with `whole=bool(cutting)`. Events fill the column `label`."""
        if self.step and not self.window:
            raise InputError("--step is the step between windows; add --window")
        if not self:
            return data
        from pullback.data.names import name_some
        from pullback.io.cutting import epochs, windows

        # A label that whole cases have, such as their folder, is kept; events then only cut.
        is_known = label is None or label.casefold() in map(str.casefold, data.labels)
        column = "event" if is_known else str(label)
        if self.window:
            events = self.events or (False if is_known else None)
            cases = windows(data, self.window, self.step, events, label=column)
        else:
            span: Any = self.epoch and self.epoch.split(",")
            cases = epochs(data, span, self.events, label=column)
        note(*cases.notes[len(data.notes) :])
        if not is_known:
            if column not in cases.labels:
                raise InputError(
                    f"the data has no column {label!r}, and no events; {list_columns(data)}"
                )
            found = sorted({*map(str, cases.labels[column].tolist())})
            note(f"{label} is taken from the marked stretches or events: {name_some(found)}")
        return cases


def cuts_windows(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the parameter `cutting: Cutting` of a command into its options."""
    own = inspect.signature(command).parameters
    options = inspect.signature(Cutting).parameters

    @functools.wraps(command)
    def with_cutting(**values: Any) -> None:
        cutting = Cutting(*map(values.pop, options))
        if cutting.window and cutting.epoch:
            raise InputError("--window and --epoch are two ways to cut; choose one")
        if cutting.events and cutting.events.is_file() and values.get("output"):
            check_file(values["output"], [cutting.events])
        # Whoever gives events to learn from means their labels.
        if (cutting.events or cutting.epoch) and values.get("label", "") is None:
            values["label"] = None if own["label"].annotation is KnownLabel else "event"
        command(cutting=cutting, **values)

    declare(with_cutting, [*(own[name] for name in own if name != "cutting"), *options.values()])
    return with_cutting
