"""Metrics learned between models, and the estimators that use a distance. Sizes count models."""

from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NeighborhoodComponentsAnalysis

import pullback as pb
from sweep.cases import Case, Count, Peer
from sweep.inputs import ORDER, labels, log_spectra, models


class Stretch(pb.MapFamily):
    """A user's family, whose derivatives come from finite differences."""

    def n_parameters(self, width):
        return width

    def apply(self, parameters, points):
        return points * np.exp(parameters)

    def invert(self, parameters, points):
        return points * np.exp(-parameters)


class Tighten(pb.DistanceObjective):
    """A user's objective."""

    def loss(self, squares, relations):
        alike = relations > 0
        total = squares[alike].sum()
        return np.log(total), alike / total


def supervised(estimator):
    return lambda batch: estimator.fit(batch, labels(len(batch)))


@cache
def learned():
    return supervised(pb.PullbackMetric())(models(200))


def on_spectra(name, function):
    return Peer(f"scikit-learn {name}, on log spectra", lambda batch: function(log_spectra(batch)))


NCA = Peer(
    "scikit-learn NCA, on coefficients",
    lambda batch: supervised(NeighborhoodComponentsAnalysis())(batch.coefficients),
)
K_MEANS = on_spectra("KMeans", KMeans(4, random_state=0).fit)
# To the chart, through a matrix, and back.
MAPPING = Count("two recursions and a matrix", lambda batch: 4 * ORDER**2 * len(batch))

CASES = [
    Case(
        "`PullbackMetric.fit`, no labels",
        200,
        models,
        pb.PullbackMetric().fit,
        on_spectra("PCA", PCA(whiten=True).fit),
    ),
    Case("`PullbackMetric.fit`, labels", 200, models, supervised(pb.PullbackMetric()), NCA),
    Case(
        "`PullbackMetric.fit`, a user's `MapFamily` and `DistanceObjective` (an `Objective`)",
        200,
        models,
        supervised(pb.PullbackMetric("chart", Stretch(), Tighten())),
        NCA,
    ),
    Case("`PullbackMetric.transform`", 500, models, lambda m: learned().transform(m), MAPPING),
    Case(
        "`PullbackMetric.inverse_transform`",
        500,
        lambda n: learned().transform(models(n)),
        lambda batch: learned().inverse_transform(batch),
        MAPPING,
    ),
    Case(
        "`PullbackMetric.jacobian`",
        500,
        models,
        lambda batch: learned().jacobian(batch),
        Count("a map for each column", lambda batch: ORDER * MAPPING.amount(batch)),
    ),
    Case("`Clustering.fit`, Fisher means", 100, models, pb.Clustering(4).fit, K_MEANS),
    Case("`Clustering.fit`, Martin medoids", 100, models, pb.Clustering(4, "martin").fit, K_MEANS),
    Case(
        "`DistanceKernel.fit_transform`",
        200,
        models,
        pb.DistanceKernel().fit_transform,
        on_spectra("rbf_kernel", rbf_kernel),
    ),
    Case(
        "`DistanceEmbedding.fit`, Fisher",
        50,
        models,
        pb.DistanceEmbedding().fit,
        on_spectra("KernelPCA", KernelPCA(2).fit_transform),
    ),
]
