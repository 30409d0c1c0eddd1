"""`pullback info`."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import DataSource, with_flags
from pullback.cli.options import Json, Label, output_option
from pullback.cli.output import note, write_json, write_text

_MAX_VALUES = 12
_SCAN_VALUES = 1 << 22


def command(
    source: DataSource,
    output: Annotated[
        Path | None, output_option("PICTURE", "Draw a preview: .png, .svg or .pdf.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Show how DATA is understood: cases, channels, rate, labels, shapes and anything skipped."""
    data = source.read(label, quiet=True)
    classes = None if label is None else source.column(data, label)

    facts = _recording_facts(data) if data.kind == "recordings" else _shape_facts(data)
    labels = {name: Counter(map(str, values.tolist())) for name, values in data.labels.items()}
    if output is not None:
        from pullback.report.preview import save_preview

        save_preview(data, output, classes)
    decisions = [
        (role, what, with_flags(why)) for role, what, why in getattr(data, "decisions", ())
    ]
    if as_json:
        listed = [dict(zip(("role", "columns", "reason"), each, strict=True)) for each in decisions]
        facts |= {"decisions": listed} if listed else {}
        write_json({**facts, "labels": labels, "notes": data.notes})
    else:
        write_text("\n".join(_lines(facts, labels, decisions, data.notes)))
    if vectors := facts.get("vectors"):
        axes = " ".join(f"--axes {shlex.quote(','.join(each))}" for each in vectors)
        note(f"If the sensor may be turned between recordings, fit with {axes}.")
    note(f"Saved a preview as {output}." if output else "Add -o preview.png to see the data.")


def _recording_facts(recordings: Any) -> dict[str, Any]:
    import numpy as np

    missing = 0
    for span in recordings.batches(_SCAN_VALUES):
        batch = recordings[span]
        present = np.count_nonzero(~np.isnan(batch.block()))
        missing += int(batch.lengths.sum()) * batch.n_channels - present
    events = Counter(label for each in recordings.events or () for label in each.labels.tolist())
    optional = {"events": events, "vectors": _vectors(recordings.channels or ())}
    return {
        "kind": "recordings",
        "cases": len(recordings),
        "channels": recordings.n_channels,
        "channel_names": recordings.channels,
        "samples": _extremes(recordings.lengths),
        "rate_hz": recordings.rate,
        "missing_values": missing,
        **{name: value for name, value in optional.items() if value},
    }


def _vectors(channels: Sequence[str]) -> list[list[str]]:
    """The triples of channels whose names differ only in having x, y or z at one place."""
    triples = (
        [name[:at] + axis + name[at + 1 :] for axis in ("xyz" if letter == "x" else "XYZ")]
        for name in channels
        for at, letter in enumerate(name)
        if letter in "xX"
    )
    return [triple for triple in triples if {*triple} <= {*channels}]


def _shape_facts(shapes: Any) -> dict[str, Any]:
    size = shapes.frame_size
    return {
        "kind": "shape sequences" if shapes.has_sequences else "shapes",
        "cases": len(shapes),
        "frames": int(shapes.lengths.sum()),
        "frames_a_case": _extremes(shapes.lengths),
        "empty_frames": sum(frame is None for track in shapes.tracks for frame in track.frames),
        "image_size": size and f"{size[1]} x {size[0]}",
    }


def _extremes(counts: Any) -> dict[str, int]:
    return {"least": int(counts.min()), "most": int(counts.max())}


def _lines(
    facts: dict[str, Any],
    labels: dict[str, Counter[str]],
    decisions: Sequence[tuple[str, str, str]],
    notes: Sequence[str],
) -> Iterator[str]:
    for name, value in facts.items():
        if value is not None and name != "vectors":
            yield f"{name.replace('_hz', ' (Hz)').replace('_', ' '):<16}{_as_text(value)}"
    yield f"{'labels':<16}{len(labels) or 'none'}"
    yield from (f"  {name:<13} {_as_text(counts)}" for name, counts in labels.items())
    if decisions:
        yield "read as"
    yield from (f"  {role:<13} {columns} ({reason})" for role, columns, reason in decisions)
    yield f"{'notes':<16}{len(notes) or 'nothing skipped or changed'}"
    yield from (f"  {each}" for each in notes)


def _as_text(value: Any) -> str:
    if isinstance(value, Counter):
        listed = [f"{text or '(empty)'} ({count:,})" for text, count in sorted(value.items())]
        rest = f", ... {len(listed):,} values in all" if len(listed) > _MAX_VALUES else ""
        return ", ".join(listed[:_MAX_VALUES]) + rest
    if isinstance(value, dict):
        return " to ".join(f"{count:,}" for count in dict.fromkeys(value.values()))
    if isinstance(value, tuple):
        return ", ".join(value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)
