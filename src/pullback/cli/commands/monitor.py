"""`pullback monitor`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, load_model, save_model
from pullback.cli.options import Group, Jobs, Json, Picture, Report, TableOutput, option
from pullback.cli.output import note
from pullback.cli.reports import save_panels, write_report
from pullback.cli.tables import write_columns
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError

_DECIMALS = {"departure": 3, "trend": 3, "decibels": 1, "low": 5, "high": 5}


def command(
    source: DataSource,
    cutting: Cutting,
    normal: Annotated[
        str | None,
        option(
            "DATA|10%", "Normal cases, or the share at the start of DATA. By default, all DATA."
        ),
    ] = None,
    model: Annotated[
        Path | None, option("MODEL", "A detector from --save, in place of --normal.", exists=True)
    ] = None,
    group: Group = None,
    false_alarms: Annotated[
        float | None, option("SHARE", "Of normal cases that may raise one; by default 0.01.")
    ] = None,
    save: Annotated[Path | None, option("MODEL", "Keep the detector in this file.")] = None,
    plot: Picture = None,
    output: TableOutput = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Learn what is normal, and give each case of DATA a score, a trend, an alarm and its reason.

    A departure of 1 is that of a typical normal case. If DATA is -, rows of samples are read from
    standard input, and each window is answered as it ends.
    """
    live, share = source.is_live(output), _share(normal)
    normals = source if normal is None or share else replace(source, path=Path(normal))
    if model and (normal or group):
        raise InputError("--model is fitted already; leave out --normal and --group")
    if live and (plot or report or not (model or normals is not source)):
        raise InputError("a stream needs --model, or --normal with a file, and draws nothing")
    if model:
        detector, kept = load_model(model)
        if not hasattr(detector, "monitor"):
            raise InputError(
                f"{model} holds a {type(detector).__name__}; make one with monitor --save"
            )
    else:
        # Events mark DATA, and say nothing of another file.
        own = cutting if normals is source else replace(cutting, events=None, epoch=None)
        data = own.read(normals, None, group)
        first, kept = data[: round((share or 1) * len(data))], normals.reading(data, group)
        groups = normals.classes(first, group) if group else None
        detector = pb.NoveltyDetector(n_jobs=jobs).fit(first, groups=groups)
    detector.set_params(n_jobs=jobs)
    if false_alarms is not None:
        detector.set_params(false_alarms=false_alarms)
    _note_threshold(detector)
    if save:
        save_model(detector, save, kept)
    if live:
        from pullback.cli.live import read_chunks, write_live

        if detector.takes != "recordings":
            raise InputError(f"standard input holds recordings, and normal is {detector.takes}")
        chunks = read_chunks(source, kept, len(detector.spectra_.variances))
        write_live((_columns(each, detector) for each in detector.follow(chunks)), as_json)
        return
    if model or normals is not source:
        whole = bool(cutting or detector.window_)
        data = source.read_for_model(detector, "the normal cases", kept, None, whole)
        data = cutting.cut(data)
    table = detector.monitor(data)
    write_columns(_columns(table, detector), output, as_json)
    row, words = _alarms(table, detector)
    note(*words)
    panels = [lambda ax: pb.plot.departures(detector, table, ax=ax)]
    panels += [lambda ax: pb.plot.reason(detector, data, row, ax=ax)] * ("channel" in table)
    if plot:
        save_panels(plot, panels, (5.5 * len(panels), 4))
    if report:
        text = f"{' '.join(words)} A departure of 1 is a typical normal case's. The alarms follow."
        alarms = _columns(table[table["alarm"]], detector)
        write_report(report, source.path, "Monitoring", text, panels, alarms)


def _share(normal: str | None) -> float | None:
    """The share that --normal gives, unless it names data."""
    if normal is None or Path(normal).exists():
        return None
    if not re.fullmatch(r"\d*\.?\d+%", normal) or not 0 < float(normal[:-1]) <= 100:
        raise InputError(f"--normal {normal} is no file or folder, nor a share such as 10%")
    return float(normal[:-1]) / 100


def _note_threshold(detector: Any) -> None:
    count, rate = len(detector.reference_), detector.false_alarms
    note(
        f"Departures above {-detector.offset_:.2f} raise an alarm, as {100 * rate:g}% of normal "
        f"cases may; found by holding out {detector.held_out_}."
    )
    if count * rate < 1:
        note(f"That is extrapolated: {count:,} normal cases are too few to show so low a rate.")


def _columns(table: Any, detector: Any) -> dict[str, Any]:
    table = table.round(_DECIMALS).drop(columns="nearest" if "aspect" in table else [])
    if "start" in table and (rate := getattr(detector.bank_, "rate_", None)):
        for at, name in enumerate(("start", "end"), 3):
            table.insert(at, f"{name}_seconds", (table[name] / rate).round(6))
    if "channel" in table:
        table["channel"] = list(map(_channel_name, table["channel"]))
    return {name: table[name].tolist() for name in table}


def _channel_name(channel: Any) -> Any:
    """Channels without names count from 1, as in --channels and in every picture."""
    return str(channel + 1) if isinstance(channel, int) else channel


def _alarms(table: Any, detector: Any) -> tuple[int, list[str]]:
    """The row where the trend first crosses the threshold, or else the strangest, and words."""
    count = f"Alarms: {table['alarm'].sum():,} of {len(table):,}."
    lasting = table["alarm"] & (table["trend"] > -detector.offset_)
    if not lasting.any():
        return int(table["departure"].argmax()), [count]
    first = table.iloc[row := int(lasting.argmax())]
    words = f"The trend crosses the threshold at {first['case']}"
    if "start" in first:
        words += f"[{first['start']}:{first['end']}]"
    if "channel" in first:
        words += f", in channel {_channel_name(first['channel'])}"
    if first.get("low", -1) >= 0:
        unit = "Hz" if detector.bank_.rate_ else "cycles a sample"
        words += (
            f": {first['decibels']:+.1f} dB from {first['low']:.4g} to {first['high']:.4g} {unit}"
        )
    return row, [count, f"{words}."]
