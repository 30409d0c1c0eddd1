"""`pullback info`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import DataSource, reads_data
from pullback.cli.options import Json, Label, output_option
from pullback.cli.output import note, write_json, write_text

_MOST_VALUES = 12
_SCAN_VALUES = 1 << 22


@reads_data
def command(
    source: DataSource,
    output: Annotated[
        Path | None, output_option("PICTURE", "Draw a preview: .png, .svg or .pdf.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Show how DATA is understood: cases, channels, rate, labels, shapes and anything skipped."""
    data = source.read(label, output=output, quiet=True)
    if label is not None:
        source.column(data, label)  # Refuses a column that is not there.
    from pullback.data.recordings import Recordings

    facts = _recording_facts(data) if isinstance(data, Recordings) else _shape_facts(data)
    labels = {name: Counter(map(str, values.tolist())) for name, values in data.labels.items()}
    if output is not None:
        from pullback.report.preview import save_preview

        save_preview(data, output)
    if as_json:
        write_json({**facts, "labels": labels, "notes": data.notes})
    else:
        write_text("\n".join(_lines(facts, labels, data.notes)))
    note(f"Saved a preview as {output}." if output else "Add -o preview.png to see the data.")


def _recording_facts(recordings: Any) -> dict[str, Any]:
    import numpy as np

    missing = 0
    for span in recordings.batches(_SCAN_VALUES):
        batch = recordings[span]
        present = np.count_nonzero(~np.isnan(batch.block()))
        missing += int(batch.lengths.sum()) * batch.n_channels - present
    return {
        "kind": "recordings",
        "cases": len(recordings),
        "channels": recordings.n_channels,
        "channel_names": recordings.channels,
        "samples": _extremes(recordings.lengths),
        "rate_hz": recordings.rate,
        "missing_values": missing,
    }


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
    facts: dict[str, Any], labels: dict[str, Counter[str]], notes: Sequence[str]
) -> Iterator[str]:
    for name, value in facts.items():
        if value is not None:
            yield f"{name.replace('_hz', ' (Hz)').replace('_', ' '):<16}{_as_text(value)}"
    yield f"{'labels':<16}{len(labels) or 'none'}"
    for name, counts in labels.items():
        listed = [f"{value or '(empty)'} ({count:,})" for value, count in sorted(counts.items())]
        rest = f", ... {len(listed):,} values in all" if len(listed) > _MOST_VALUES else ""
        yield f"  {name:<13} {', '.join(listed[:_MOST_VALUES])}{rest}"
    yield f"{'notes':<16}{len(notes) or 'nothing skipped or changed'}"
    yield from (f"  {each}" for each in notes)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return " to ".join(f"{count:,}" for count in dict.fromkeys(value.values()))
    if isinstance(value, tuple):
        return ", ".join(value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)
