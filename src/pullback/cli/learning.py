"""What the commands that learn share: their options, and what a target column calls for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pullback.cli.data import Reading, load_model
from pullback.cli.options import flag, option
from pullback.cli.output import note
from pullback.core.errors import InputError


@dataclass(frozen=True)
class Learning:
    """What the user said about the estimator to fit."""

    regress: Annotated[
        bool | None,
        flag("--regress/--classify", "Whether the label is a measured number or a class."),
    ] = None
    axes: Annotated[
        list[str] | None,
        option(
            "X,Y,Z", "Channels that form a vector which turns with the sensor; may be repeated."
        ),
    ] = None

    def estimator(self, data: Any, y: Any, label: str, jobs: int) -> tuple[Any, Any]:
        """The unfitted classifier or regressor for `y`, the column `label`, and its targets."""
        from pullback.data.names import as_numbers
        from pullback.estimators.choice import classifier_for, regressor_for
        from pullback.learning.labels import is_measurement

        numbers, regress = as_numbers(y), self.regress
        if len(set(y.tolist())) < 2:
            raise InputError(
                f"every case has the {label} {y[0]}, and one class cannot be told from others; "
                "to raise alarms on what departs from it, use `pullback monitor`"
            )
        if regress and numbers is None:
            raise InputError(f"{label} holds text, which cannot be regressed; leave out --regress")
        if regress is None and numbers is not None and is_measurement(y, label, data.origin):
            note(
                f"{label} looks like a measured number, so it is regressed; if not, add --classify."
            )
            regress = True
        estimator = (regressor_for if regress else classifier_for)(data, jobs)
        return estimator.set_params(**self.parameters(data)), numbers if regress else y

    def parameters(self, data: Any) -> dict[str, Any]:
        """The parameter that --axes stands for, if it was given."""
        if not self.axes:
            return {}
        if data.kind != "recordings":
            raise InputError("--axes is for the channels of recordings; leave it out")
        from pullback.io.tables.names import find_channels

        names = data.channels or [str(number + 1) for number in range(data.n_channels)]
        vectors = ([name.strip() for name in each.split(",")] for each in self.axes)
        return {"axes": [tuple(find_channels(names, each, "the data")) for each in vectors]}


def load_classifier(model: Path, jobs: int) -> tuple[Any, Reading]:
    """A saved classifier, and how its data was read."""
    classifier, kept = load_model(model)
    if not hasattr(classifier, "enroll"):
        raise InputError(
            f"{model} holds a {type(classifier).__name__}; fit a classifier with --label"
        )
    return classifier.set_params(n_jobs=jobs), kept


def like_classes(labels: Any, classifier: Any) -> Any:
    """`labels` as text or as numbers, like the classes: one file may store 3, and another "3"."""
    if classifier.classes_.dtype.kind not in "iuf":
        return labels if labels.dtype.kind not in "iu" else labels.astype(str)
    by_text = {str(each): each for each in classifier.classes_.tolist()}
    return [
        by_text.get(each, int(each) if str(each).isdecimal() else each) for each in labels.tolist()
    ]
