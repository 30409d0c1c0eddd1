"""An evaluation's scores, as records and as text."""

from typing import Any

from pullback.cli.output import aligned

_COLUMNS = {
    "metric": "{metric}",
    "accuracy": "{accuracy:.1%}",
    "95% interval": "{low:.1%} to {high:.1%}",
    "balanced": "{balanced_accuracy:.1%}",
    "errors": "{errors:,}",
}
_NUMBER_COLUMNS = {"metric": "{metric}", "RMSE": "{rmse:.4g}", "MAE": "{mae:.4g}"}


def score_records(result: Any) -> list[dict[str, Any]]:
    """One record a metric, then one for each grouping that tells more, and one for chance."""
    if hasattr(result, "rmse"):
        return [
            {"metric": name, "rmse": result.rmse(name), "mae": result.mae(name)}
            for name in result.predictions
        ]
    first = next(iter(result.predictions))
    rows = [
        *((name, result, name) for name in result.predictions),
        *((f"{first}, grouped by {by}", each, first) for by, each in result.regrouped.items()),
        ("chance", result, "chance"),
    ]
    return [
        {
            "metric": title,
            "accuracy": each.accuracy(name),
            **dict(zip(("low", "high"), each.interval(name), strict=True)),
            "balanced_accuracy": each.balanced_accuracy(name),
            "errors": len(each.truth) - each.confusion(name).trace(),
        }
        for title, each, name in rows
    ]


def score_table(result: Any) -> str:
    """The records as a table for reading."""
    columns = _NUMBER_COLUMNS if hasattr(result, "rmse") else _COLUMNS
    rows = [[cell.format(**each) for cell in columns.values()] for each in score_records(result)]
    return aligned([list(columns), *rows])
