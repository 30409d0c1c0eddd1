"""`pullback evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

from pullback.cli.data import DataSource, case_names, list_columns, reads_data
from pullback.cli.options import Jobs, Json, Label, Report, TableOutput, flag, option
from pullback.cli.output import note, wants_json, write_json, write_text
from pullback.cli.scores import score_records, score_table
from pullback.cli.tables import write_table
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

if TYPE_CHECKING:
    from pullback.evaluation.scores import Evaluation

_OWN_SPLIT = "is_test"


@reads_data
def command(
    source: DataSource,
    label: Label = None,
    group: Annotated[
        str | None, option("COLUMN", "Hold out whole groups, such as people or sessions.")
    ] = None,
    split: Annotated[
        str | None, option("COLUMN", "A column that marks each case as train or test.")
    ] = None,
    folds: Annotated[int | None, option("N", "Cross-validate in this many folds.", min=2)] = None,
    leave_one_out: Annotated[
        bool, flag("--leave-one-out", "Hold out one group, or one case, at a time.")
    ] = False,
    baselines: Annotated[
        bool, flag("--baselines/--no-baselines", "Score fixed metrics too.")
    ] = True,
    output: TableOutput = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Measure accuracy on held-out cases, for the learned metric and fixed ones.

    By default the data's own is_test column is the split, or else there are 5 stratified folds.
    With --group no group is on both sides: up to 10 groups are left out one at a time, and more go
    into 5 folds. The JSON result adds confusion matrices and every prediction. The report shows the
    scores, the confusion matrix, and mistakes beside their nearest training cases.
    """
    if folds is not None and leave_one_out:
        raise InputError("--folds and --leave-one-out contradict each other; give one")
    if report is not None:
        check_file(report, source.files())
    data = source.read(label, group, split, output=output)
    from pullback.estimators.choice import classifier_for
    from pullback.evaluation.evaluate import evaluate

    label = label or _only_label(source, data, (group, split, _OWN_SPLIT))
    if not (group or split or folds or leave_one_out) and _OWN_SPLIT in data.labels:
        split = _OWN_SPLIT
        note(f"Using the split in the column {split}; --folds or --group cross-validates instead.")
    y = source.classes(data, label)
    result = evaluate(
        data,
        y,
        groups=source.classes(data, group) if group else None,
        split=source.column(data, split) if split else None,
        folds=len(data) if leave_one_out else folds,
        classifiers=None if baselines else {"learned": classifier_for(data, jobs)},
        neighbors=report is not None,
        n_jobs=jobs,
    )
    note(*result.notes)
    if wants_json(output, as_json):
        write_json(_in_full(result, label, case_names(data)), output)
    elif output is not None:
        scores = score_records(result)
        write_table(list(scores[0]), [each.values() for each in scores], output)
    else:
        tested = f"{len(result.cases):,} of {len(data):,} cases tested"
        write_text(f"{label}: {len(result.classes)} classes, {tested}, {result.protocol}\n")
        write_text(score_table(result))
    if report is not None:
        from pullback.report.classification import classification_section
        from pullback.report.page import save_report

        section = classification_section(f"Predicting {label}", result, data, y)
        save_report(report, f"Evaluation of {source.path.resolve().name}", section)
        note(f"Saved the report as {report}.")


def _only_label(source: DataSource, data: Any, taken: tuple[str | None, ...]) -> str:
    others = {column.casefold() for column in taken if column}
    columns = [column for column in data.labels if column.casefold() not in others]
    if len(columns) != 1:
        raise InputError(f"say with --label what to predict in {source.path}; {list_columns(data)}")
    return columns[0]


def _in_full(result: "Evaluation", label: str, names: list[str]) -> dict[str, Any]:
    return {
        "label": label,
        "protocol": result.protocol,
        "accuracy": result.accuracy(),
        "classes": result.classes,
        "metrics": [
            scores | {"confusion": result.confusion(scores["metric"])}
            for scores in score_records(result)
        ],
        "cases": [
            {
                "case": names[case],
                "fold": result.folds[place],
                "label": result.truth[place],
                "predicted": {name: labels[place] for name, labels in result.predictions.items()},
            }
            for place, case in enumerate(result.cases)
        ],
        "notes": result.notes,
    }
