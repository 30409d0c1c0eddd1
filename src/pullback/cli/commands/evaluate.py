"""`pullback evaluate`."""

from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.learning import Learning
from pullback.cli.options import Group, Jobs, Json, Label, Report, TableOutput, flag, option
from pullback.cli.output import note, wants_json, write_json, write_text
from pullback.cli.scores import score_records, score_table
from pullback.cli.tables import write_table
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError

_OWN_SPLIT = "is_test"


def command(
    source: DataSource,
    cutting: Cutting,
    learning: Learning,
    label: Label = None,
    group: Group = None,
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
    adapt: Annotated[
        bool, flag("--adapt", "Score again after adapting to each tested group, without labels.")
    ] = False,
    output: TableOutput = None,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Measure accuracy on held-out cases, for the learned metric and fixed ones.

    By default the data's own is_test column is the split, or else there are 5 stratified folds.
    Cases cut from one recording or film stay together. With --group no group is on both sides: up
    to 10 groups are left out one at a time, and more go into 5 folds. A measured number is
    regressed. The JSON result adds every prediction, and the report explains the mistakes.
    """
    if folds is not None and leave_one_out:
        raise InputError("--folds and --leave-one-out contradict each other; give one")
    label = label or cutting.label
    data = cutting.read(source, label, group, split)
    from pullback.estimators.choice import baselines_for

    label = label or source.only_label(data, group, split, _OWN_SPLIT)
    if not (group or split or folds or leave_one_out) and _OWN_SPLIT in data.labels:
        split = _OWN_SPLIT
        note(f"Using the split in the column {split}; --folds or --group cross-validates instead.")
    learned, y = learning.estimator(data, source.classes(data, label), label, jobs)
    is_classifier = hasattr(learned, "enroll")
    if report is not None and not is_classifier:
        raise InputError(
            "the report is about classes; for a number, -o FILE.json has every prediction"
        )
    result = pb.evaluate(
        data,
        y,
        groups=source.classes(data, group) if group else None,
        split=source.column(data, split) if split else None,
        folds=len(data) if leave_one_out else folds,
        classifiers={"learned": learned}
        | (baselines_for(data, jobs) if baselines and is_classifier else {}),
        adapt=adapt,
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
        kind = f"{len(result.classes)} classes" if is_classifier else "a number"
        write_text(f"{label}: {kind}, {tested}, {result.protocol}\n")
        write_text(score_table(result))
        for name, value in _other_figures(result).items():
            write_text(f"{name.replace('_', ' ')}: {value:.1%}")
    if report is not None:
        from pullback.report.classification import classification_section
        from pullback.report.page import save_report

        section = classification_section(f"Predicting {label}", result, data, y, label, group)
        save_report(report, f"Evaluation of {source.path.resolve().name}", section)
        note(f"Saved the report as {report}.")


def _other_figures(result: Any) -> dict[str, float]:
    if hasattr(result, "coverage"):
        return {"coverage_of_90%_intervals": result.coverage()}
    figures = (
        {} if result.probabilities is None else {"equal_error_rate": result.equal_error_rate()}
    )
    if result.event_f1 is not None:
        figures |= {"accuracy_by_sample": result.sample_accuracy, "F1_by_event": result.event_f1}
    return figures


def _in_full(result: Any, label: str, names: list[str]) -> dict[str, Any]:
    records, summary = score_records(result), {}
    if hasattr(result, "classes"):
        summary = {
            "accuracy": result.accuracy(),
            "chance": result.accuracy("chance"),
            "classes": result.classes,
        }
        summary["regrouped"] = records[len(result.predictions) : -1]
        records = [
            scores | {"confusion": result.confusion(name)}
            for name, scores in zip(result.predictions, records, strict=False)
        ]
    return {
        "label": label,
        "protocol": result.protocol,
        **summary,
        **_other_figures(result),
        "metrics": records,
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
