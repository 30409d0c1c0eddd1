"""What a classifier or a regressor says of cases, as the columns of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pullback.data.windows import cut
from pullback.estimators.timeline import UNKNOWN, Timeline, assessed, covering_windows, model_window

Columns = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """`model`, which answers "unknown" under the familiarity `reject`."""

    model: Any
    reject: float | None
    has_probabilities: bool

    def of_cases(self, cases: Any) -> Columns:
        if hasattr(self.model, "classes_"):
            return self.of_spans(assessed(self.model, cases, self.reject))
        return self._of_numbers(*self.model.assess(cases))

    def of_events(self, cases: Any) -> Columns:
        """For each case, the mean of what is said of the model's windows in it."""
        windows, spans = self.windows(cases)
        ends = np.cumsum([len(starts) for starts, _ in spans])[:-1]
        answer, *others = self.model.assess(windows)

        def means(values: Any) -> Any:
            return np.array([own.mean(axis=0) for own in np.split(values, ends)])

        if not hasattr(self.model, "classes_"):
            return self._of_numbers(*map(means, (answer, *others)))
        shares, familiarity = map(means, others)
        codes = np.where(familiarity < (self.reject or 0), -1, shares.argmax(axis=1))
        whole = 0 * cases.lengths, cases.lengths
        return self.of_spans(Timeline(*whole, self.model.classes_, shares, familiarity, codes))

    def of_spans(self, line: Any) -> Columns:
        columns = {
            "prediction": line.labels,
            "confidence": line.confidence.round(4),
            "familiarity": line.familiarity.round(4),
        }
        if self.has_probabilities:
            columns.update(
                zip((f"p({x})" for x in line.classes), line.probabilities.T, strict=True)
            )
        return columns

    def windows(self, cases: Any, window: Any = None, step: Any = None) -> tuple[Any, list[Any]]:
        """The windows that cover `cases`, and for each case their (starts, ends)."""
        size = model_window(self.model, window, step, getattr(cases, "rate", None))
        spans = covering_windows(cases, *size)
        return cut(cases, spans, size), [each[:2] for each in spans]

    def _of_numbers(self, values: Any, intervals: Any, familiarity: Any) -> Columns:
        is_known = familiarity >= (self.reject or 0)
        low, high = np.where(is_known, intervals.T, np.nan)
        numbers = np.where(is_known, values.astype(object), UNKNOWN)
        return {
            "prediction": numbers,
            "low": low,
            "high": high,
            "familiarity": familiarity.round(4),
        }


def time_columns(starts: Any, ends: Any, rate: float | None) -> Columns:
    times = {"start": starts, "end": ends}
    return times | {f"{name}_seconds": (at / rate).round(6) for name, at in times.items() if rate}
