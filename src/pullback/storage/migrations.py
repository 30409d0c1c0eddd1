"""The steps from each earlier state of a saved kind to the next. Parts are upgraded first."""

from typing import Any

State = dict[str, Any]


def cases_gain_origin(state: State) -> State:
    return state | {"origin": None, "events": None}


def kernel_gains_items(state: State) -> State:
    return {"items_": None} | state if "landmarks_" in state else state
