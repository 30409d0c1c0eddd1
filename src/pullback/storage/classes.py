"""Which classes a saved model may hold, and how one is found again by its name."""

import dataclasses
import functools
import importlib
import pkgutil
import sys

#: The allow-list: dataclasses and estimators defined in these packages, and nothing else.
PACKAGES = tuple(
    f"pullback.{package}" for package in ("dynamics", "estimators", "learning", "motion", "shapes")
)


def is_allowed(kind: object) -> bool:
    """Whether instances of `kind` may be saved and loaded."""
    return (
        isinstance(kind, type)
        and _is_allowed_module(kind.__module__)
        and getattr(sys.modules[kind.__module__], kind.__qualname__, None) is kind
        and (dataclasses.is_dataclass(kind) or hasattr(kind, "get_params"))
    )


def find_class(name: str, last_seen_in: str) -> type | None:
    """The allowed class called `name`, or None.

    The module in which it was last seen only saves time: a class that has since moved is found by
    importing all the allowed packages.
    """
    modules = _allowed_modules()
    if last_seen_in in modules and (kind := _class_in(last_seen_in, name)):
        return kind
    found = {kind for module in modules if (kind := _class_in(module, name))}
    return found.pop() if len(found) == 1 else None


def _is_allowed_module(module: str) -> bool:
    return module.rpartition(".")[0].startswith(PACKAGES)


@functools.cache
def _allowed_modules() -> list[str]:
    return [
        module.name
        for package in PACKAGES
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        )
    ]


def _class_in(module: str, name: str) -> type | None:
    kind = vars(importlib.import_module(module)).get(name)
    return kind if is_allowed(kind) else None
