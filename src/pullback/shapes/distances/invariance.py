"""The names of the transformations that a match or a distance can be told to ignore."""

from collections.abc import Collection

from pullback.core.errors import InputError

SIMILARITIES = ("translation", "scale", "rotation", "mirror")


def checked_invariance(names: Collection[str], known: tuple[str, ...]) -> tuple[str, ...]:
    """One name or several, as a tuple in the order of `known`."""
    if not isinstance(names, Collection):
        raise InputError(f"invariance is {names!r}; give names from {', '.join(known)}, or ()")
    given = {names} if isinstance(names, str) else set(map(str, names))
    if unknown := given - set(known):
        raise InputError(f"unknown invariance {min(unknown)!r}; choose from {', '.join(known)}")
    return tuple(name for name in known if name in given)
