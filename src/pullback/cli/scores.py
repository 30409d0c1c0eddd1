"""An evaluation's scores, as records and as text."""

from typing import TYPE_CHECKING, Any

from pullback.cli.output import aligned

if TYPE_CHECKING:
    from pullback.evaluation.scores import Evaluation

_COLUMNS = {
    "metric": "{metric}",
    "accuracy": "{accuracy:.1%}",
    "95% interval": "{low:.1%} to {high:.1%}",
    "balanced": "{balanced_accuracy:.1%}",
    "errors": "{errors:,}",
}


def score_records(result: "Evaluation") -> list[dict[str, Any]]:
    """One record a metric."""
    return [
        {
            "metric": name,
            "accuracy": result.accuracy(name),
            **dict(zip(("low", "high"), result.interval(name), strict=True)),
            "balanced_accuracy": result.balanced_accuracy(name),
            "errors": (predicted != result.truth).sum(),
        }
        for name, predicted in result.predictions.items()
    ]


def score_table(result: "Evaluation") -> str:
    """The records as a table for reading."""
    rows = [[cell.format(**each) for cell in _COLUMNS.values()] for each in score_records(result)]
    return aligned([list(_COLUMNS), *rows])
