"""`pullback monitor`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import DataSource, Reading, load_model, reads_data
from pullback.cli.live import is_live, read_chunks, write_live
from pullback.cli.options import Jobs, Json, Report, TableOutput, option, picture_file
from pullback.cli.output import note
from pullback.cli.reports import write_report
from pullback.cli.tables import write_columns
from pullback.cli.windows import Cutting, cuts_windows
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

_DECIMALS = {"departure": 3, "trend": 3, "decibels": 1, "low": 5, "high": 5}


@reads_data
@cuts_windows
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
    group: Annotated[
        str | None, option("COLUMN", "Each normal case's person or machine, to allow for new ones.")
    ] = None,
    false_alarms: Annotated[
        float | None, option("SHARE", "Of normal cases that may raise one; by default 0.01.")
    ] = None,
    save: Annotated[Path | None, option("MODEL", "Keep the detector in this file.")] = None,
    plot: Annotated[
        Path | None,
        option("PNG", "Draw the trend, and the reason for alarm.", callback=picture_file),
    ] = None,
    output: TableOutput = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Learn what is normal, and give each case of DATA a score, a trend, an alarm and its reason.

    A departure of 1 is that of a typical normal case. If DATA is -, rows of samples are read from
    standard input, and each window is answered as it ends.
    """
    live, share = is_live(source, output), _share(normal)
    normals = source if normal is None or share else replace(source, path=Path(normal))
    if model and (normal or group):
        raise InputError("--model is fitted already; leave out --normal and --group")
    if live and (plot or report or not (model or normals is not source)):
        raise InputError("a stream needs --model, or --normal with a file, and draws nothing")
    outputs = [each for each in (output, save, plot, report) if each]
    for at, each in enumerate(outputs):
        check_file(each, [*source.files(), *normals.files(), *filter(None, [model]), *outputs[:at]])

    if model:
        detector, kept = _loaded(model)
    else:
        # Events mark DATA, and say nothing of another file.
        own = cutting if normals is source else replace(cutting, events=None, epoch=None)
        data = own.cut(normals.read(group, whole=bool(own)))
        detector, kept = _fitted(normals, data, share, group, jobs), normals.reading(data, group)
    detector.set_params(n_jobs=jobs)
    if false_alarms is not None:
        detector.set_params(false_alarms=false_alarms)
    _note_threshold(detector)
    if save:
        from pullback.storage import archive

        archive.save(detector, save, {"reading": kept})
    if live:
        if detector.takes != "recordings":
            raise InputError(f"standard input holds recordings, and normal is {detector.takes}")
        chunks = read_chunks(source, kept, len(detector.spectra_.variances))
        write_live((_columns(each, detector) for each in detector.follow(chunks)), as_json)
        return
    if model or normals is not source:
        whole = bool(cutting or detector.window_)
        data = source.read_for_model(detector, "the normal cases", kept, None, output, whole)
        data = cutting.cut(data)
    table = detector.monitor(data)
    write_columns(_columns(table, detector), output, as_json)
    row, words = _alarms(table, detector)
    note(*words)
    if plot:
        _save_plot(detector, data, table, row, plot)
    if report:
        from pullback.report.axes import PANEL, offscreen_axes

        axes = [offscreen_axes(PANEL) for _ in range(1 + (detector.takes == "recordings"))]
        text = f"{' '.join(words)} A departure of 1 is a typical normal case's. The alarms follow."
        pictures, alarms = _draw(detector, data, table, row, axes), table[table["alarm"]]
        write_report(report, source, "Monitoring", text, pictures, _columns(alarms, detector))


def _share(normal: str | None) -> float | None:
    """The share that --normal gives, unless it names data."""
    if normal is None or Path(normal).exists():
        return None
    if not re.fullmatch(r"\d*\.?\d+%", normal) or not 0 < float(normal[:-1]) <= 100:
        raise InputError(f"--normal {normal} is no file or folder, nor a share such as 10%")
    return float(normal[:-1]) / 100


def _loaded(model: Path) -> tuple[Any, Reading]:
    detector, kept = load_model(model)
    if not hasattr(detector, "monitor"):
        raise InputError(f"{model} holds a {type(detector).__name__}; make one with monitor --save")
    return detector, kept


def _fitted(
    source: DataSource, data: Any, share: float | None, group: str | None, jobs: int
) -> Any:
    from pullback.estimators.novelty.detector import NoveltyDetector

    data = data[: round((share or 1) * len(data))]
    groups = None if group is None else source.classes(data, group)
    return NoveltyDetector(n_jobs=jobs).fit(data, groups=groups)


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
    return {name: table[name].tolist() for name in table}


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
        words += f", in channel {first['channel']}"
    if first.get("low", -1) >= 0:
        unit = "Hz" if detector.bank_.rate_ else "cycles a sample"
        words += (
            f": {first['decibels']:+.1f} dB from {first['low']:.4g} to {first['high']:.4g} {unit}"
        )
    return row, [count, f"{words}."]


def _save_plot(detector: Any, data: Any, table: Any, row: int, path: Path) -> None:
    from pullback.report.axes import PANEL, WIDE, offscreen_figure, save_picture

    count = 1 + (detector.takes == "recordings")
    axes = offscreen_figure(WIDE if count > 1 else PANEL).subplots(1, count, squeeze=False)[0]
    save_picture(_draw(detector, data, table, row, axes)[0], path)


def _draw(detector: Any, data: Any, table: Any, row: int, axes: Any) -> Any:
    from pullback.report.novelty import departures, reason

    departures(detector, table, ax=axes[0])
    for ax in axes[1:]:
        reason(detector, data, row, ax=ax)
    return axes
