"""The errors that the library raises on purpose."""


class PullbackError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(PullbackError, ValueError):
    """Bad input. The message names the file or case, the cause and the remedy."""


class LimitError(InputError):
    """Input past a stated size limit."""


class ConvergenceError(PullbackError, RuntimeError):
    """A solver stopped before reaching its tolerance."""


class MissingExtraError(PullbackError, ImportError):
    """An optional dependency is needed. The message gives the install command."""


class ClusterError(PullbackError, RuntimeError):
    """A Dask cluster could not be reached, or gave up a task."""
