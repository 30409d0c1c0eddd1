"""Optional dependencies."""

import importlib
from types import ModuleType

from pullback.core.errors import MissingExtraError


def import_extra(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import `module`, or say which package to install for `purpose`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module
        raise MissingExtraError(f"{purpose} needs {package}: pip install {package}") from error
