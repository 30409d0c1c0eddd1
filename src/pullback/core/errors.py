"""The errors that the library raises on purpose."""


class PullbackError(Exception):
    """Base of every error whose message is meant for the user.

    Examples:
        >>> try:
        ...     pb.pairwise_distances([[0.5]], metric="cosine")
        ... except pb.PullbackError as error:
        ...     print(error)
        there is no distance 'cosine'; ...
    """


class InputError(PullbackError, ValueError):
    """Bad input. The message names the file or case, the cause and the remedy.

    Examples:
        >>> try:
        ...     pb.ARModels([[1.5]])
        ... except pb.InputError as error:
        ...     print(error)
        model 0 is unstable: ...
    """


class LimitError(InputError):
    """Input past a stated size limit, or work that cannot fit in memory.

    Examples:
        >>> try:
        ...     pb.ARModels(np.zeros((1, 5000)))
        ... except pb.LimitError as error:
        ...     print(error)
        Each model has 5,000 lagged values ...
    """


class ConvergenceError(PullbackError, RuntimeError):
    """A solver stopped before reaching its tolerance.

    Examples:
        >>> models = pb.ARModels([[0.5, 0.2, 0.1], [-0.7, 0.1, 0.0]])
        >>> try:
        ...     distances = pb.pairwise_distances(models, metric="fisher")
        ... except pb.ConvergenceError:
        ...     distances = pb.pairwise_distances(models, metric="log_spectral")
    """


class MissingExtraError(PullbackError, ImportError):
    """An optional dependency is needed. The message gives the install command.

    Examples:
        >>> issubclass(pb.MissingExtraError, ImportError)
        True
    """


class ClusterError(PullbackError, RuntimeError):
    """A Dask cluster could not be reached, has no workers, or gave up a task.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(10, 100))
        >>> try:
        ...     models = pb.fit_ar(X, n_jobs=-1)
        ... except pb.ClusterError:
        ...     models = pb.fit_ar(X, n_jobs=1)  # One job never leaves this machine.
    """
