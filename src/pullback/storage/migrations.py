"""The steps from each earlier state of a saved kind to the next. Parts are upgraded first."""

import pkgutil
from dataclasses import replace
from typing import Any

import numpy as np

from pullback.core.sampling import evenly, evenly_by_class

State = dict[str, Any]


def cases_gain_origin(state: State) -> State:
    return state | {"origin": None, "events": None}


def recordings_gain_decisions(state: State) -> State:
    return state | {"clock_step": None, "decisions": ()}


def track_gains_lineage(state: State) -> State:
    return state | {"film": "", "parent": None}


def kernel_gains_items(state: State) -> State:
    return {"items_": None} | state if "landmarks_" in state else state


def bank_gains_axes(state: State) -> State:
    return state | {"axes": None}


def plan_gains_repairs(state: State) -> State:
    return state | {"profile": None, "axes": (), "extras": (), "columns": None}


def map_knows_its_anchors(state: State) -> State:
    """The classifier that holds the map corrects both guesses, since it has the labels."""
    if "anchors_" not in state:
        return state
    anchors = state["anchors_"]
    cases, sq_norms = np.arange(len(anchors)), np.vecdot(anchors, anchors)
    return state | {"anchor_cases_": cases, "noise_": 0.02, "sq_norms_": sq_norms}


def dynamics_classifier_on_one_core(state: State) -> State:
    state |= {"axes": None, "gallery_": state.pop("coordinates_", None)}
    if (learned := state.get("map_")) is not None:
        codes, duals = state["codes_"], learned.scores_.duals
        if learned.directions_ is not None:
            learned.anchor_cases_ = evenly_by_class(np.arange(len(codes)), codes, len(duals))
        elif duals.any():
            # What a ridge regression leaves of its targets is the noise times the duals.
            residuals = np.eye(duals.shape[1])[codes] - learned.images_
            learned.noise_ = float(np.vdot(residuals, duals) / np.vdot(duals, duals))
    return _on_one_core(state, "dynamics_classifier:DynamicsClassifier")


def motion_classifier_on_one_core(state: State) -> State:
    state["gallery_"] = state.pop("points_", None)
    return _on_one_core(state, "motion_classifier:MotionClassifier")


def shape_classifier_on_one_core(state: State) -> State:
    state["gallery_"] = state.pop("profiles_", None)
    return _on_one_core(state, "shape_classifier:ShapeClassifier")


def _on_one_core(state: State, name: str) -> State:
    """A classifier gains familiarity, from the cases that it keeps; its probabilities stay."""
    if "codes_" not in state:
        return {key: value for key, value in state.items() if key != "gallery_"}
    state |= dict.fromkeys(["lengths_", "offset_", "transitions_", "window_"])
    trial = object.__new__(pkgutil.resolve_name(f"pullback.estimators.{name}"))
    vars(trial).update(state)
    cases, items = trial._gallery()
    trial.codes_, units = trial.codes_[cases], np.arange(len(cases))
    # A learned map of motion has drawn classmates together, so only other classes give the scale.
    is_collapsed = "signals" in state and state["learn"]
    tested = evenly(units, trial._max_held_out)
    trial._calibrate(*trial._store(items, trial.codes_ if is_collapsed else units, tested))
    fixed = replace(trial.calibration_, temperature=trial._temperature, slope=0.0, horizon=None)
    return state | {"calibration_": fixed}


def clustering_gains_means(state: State) -> State:
    return state | {"means_": None} if "labels_" in state else state


def whitening_gains_stretch(state: State) -> State:
    return state | {"stretchers": None}


def segmenter_gains_check(state: State) -> State:
    return state | {"uses_metric_": True} if "metric_" in state else state


def evaluation_gains_details(state: State) -> State:
    unknown = dict.fromkeys(["probabilities", "sample_accuracy", "event_f1"])
    return state | unknown | {"distances": {}, "pulls": {}, "regrouped": {}, "overlap": 1.0}


def timeline_gains_decoding(state: State) -> State:
    return state | dict.fromkeys(["familiarity", "codes", "persistence", "windows"])
