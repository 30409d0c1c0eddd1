import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import pullback as pb
from pullback.learning.labels import encode_column

X = np.random.default_rng(0).normal(size=(4, 60))
LEARNERS = [
    lambda y: pb.DynamicsClassifier().fit(X, y),
    lambda y: pb.PullbackMetric().fit(pb.fit_ar(X, 1), y),
    lambda y: pb.evaluate(X, y, classifiers={"dummy": DummyClassifier()}),
    lambda y: pb.evaluate(X, [0, 1, 0, 1], groups=y, classifiers={"dummy": DummyClassifier()}),
]


@pytest.mark.parametrize("learn", LEARNERS)
@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", np.nan, "a"],
        ["a", "b", None, "a"],
        np.array(["a", "b", "", "a"]),
        [0, 1, np.inf, 0],
        pd.Series(["a", "b", None, "a"], dtype="string"),
        pd.Series([0, 1, None, 0], dtype="Int64"),
        pd.Categorical(["a", "b", None, "a"]),
    ],
)
def test_a_missing_value_is_never_a_class(learn, y):
    with pytest.raises(pb.InputError, match="case 2 has no"):
        learn(y)


@pytest.mark.parametrize("learn", LEARNERS)
def test_mixed_kinds_are_refused(learn):
    with pytest.raises(pb.InputError, match="all numbers or all text"):
        learn(np.array([1, "a", 1, "a"], dtype=object))


@pytest.mark.parametrize(
    "values",
    [["nan", "NA", "nan"], [22.5, 0.0, 22.5], np.array(["2021", "2020", "2021"], "datetime64[D]")],
)
def test_words_fractions_and_dates_are_values(values):
    assert encode_column(values, 3, "group")[1].tolist() == [1, 0, 1]
