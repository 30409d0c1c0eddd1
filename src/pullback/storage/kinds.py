"""Every kind of object that a saved model may hold.

A file names a kind by its tag, so classes and modules can be renamed freely. Whoever changes the
state of a kind appends a migration to its row, which raises its version.
"""

import dataclasses
import importlib
import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pullback.storage import migrations

State = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Kind:
    """A class whose state is its fields or parameters, and what `fit` adds."""

    #: What files call it. It never changes.
    tag: str
    #: "module" if the class is named as the tag, else "module:Class".
    home: str
    #: The attributes of a fitted estimator.
    fitted: str = ""
    #: `upgrades[k]` turns the state of version k + 1 into that of the next.
    upgrades: tuple[Callable[[State], State], ...] = ()

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    @cached_property
    def path(self) -> tuple[str, str]:
        module, _, name = self.home.partition(":")
        return f"pullback.{module}", name or self.tag

    @cached_property
    def cls(self) -> type:
        return getattr(importlib.import_module(self.path[0]), self.path[1])

    @cached_property
    def declared(self) -> tuple[str, ...]:
        """The fields of a dataclass, or the parameters of an estimator."""
        if dataclasses.is_dataclass(self.cls):
            return tuple(field.name for field in dataclasses.fields(self.cls))
        return tuple(inspect.signature(self.cls).parameters)

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset([*self.declared, *self.fitted.split()])

    @cached_property
    def cached(self) -> frozenset[str]:
        """What is rebuilt on demand, and so is not saved."""
        members = inspect.getmembers_static(self.cls, lambda m: isinstance(m, cached_property))
        return frozenset(name for name, _ in members)

    def missing(self, state: State) -> list[str]:
        """The fields that `state` lacks. An estimator has all of its fitted attributes or none."""
        is_fitted = not state.keys().isdisjoint(self.fitted.split())
        return sorted({*(self.fields if is_fitted else self.declared)} - state.keys())


_CLASSIFIER = "calibration_ classes_ codes_ gallery_ lengths_ offset_ transitions_ window_"
_REGRESSOR = "errors_ gamma_ metric_ reference_ scores_ variance_ window_"
_KINDS = (
    # Data
    Kind(
        "Recordings",
        "data.recordings",
        upgrades=(migrations.cases_gain_origin, migrations.recordings_gain_decisions),
    ),
    Kind("ShapeSet", "data.shapes.collection", upgrades=(migrations.cases_gain_origin,)),
    Kind("Slices", "data.recordings"),
    Kind("Origin", "data.cases"),
    Kind("Events", "data.cases"),
    Kind("Track", "data.shapes.tracks", upgrades=(migrations.track_gains_lineage,)),
    Kind("PackedMask", "data.shapes.packed"),
    Kind("Shape", "data.shapes.shape"),
    Kind("Walker", "datasets.walker"),
    Kind("Gait", "datasets.walker"),
    # Linear models and their distances
    Kind("ARModels", "dynamics.models.ar"),
    Kind("ARMAModels", "dynamics.models.arma"),
    Kind("StateSpaceModels", "dynamics.models.state_space"),
    Kind("LinearSystems", "dynamics.models.systems"),
    Kind("Chart", "dynamics.models.chart"),
    Kind("ChartDistance", "dynamics.distances.chart"),
    Kind("FisherDistance", "dynamics.distances.fisher.distance"),
    Kind("FrobeniusDistance", "dynamics.distances.frobenius"),
    Kind("GapDistance", "dynamics.distances.gap.distance"),
    Kind("NuGapDistance", "dynamics.distances.gap.nu_gap"),
    Kind("LogSpectralDistance", "dynamics.distances.log_spectral.distance"),
    Kind("MartinDistance", "dynamics.distances.martin.distance"),
    Kind("SubspaceAngleDistance", "dynamics.distances.martin.subspace_angles"),
    # The bank
    Kind(
        "ModelBank",
        "dynamics.bank.model_bank",
        "centre_ channels_ families_ family_ gain_ plan_ rate_",
        (migrations.bank_gains_axes,),
    ),
    Kind("Plan", "dynamics.bank.plan", upgrades=(migrations.plan_gains_repairs,)),
    Kind("Snippets", "dynamics.bank.snippets"),
    Kind("SpatialPatterns", "dynamics.bank.spatial"),
    Kind("WelchSpectra", "dynamics.bank.welch"),
    Kind("ChannelProfile", "dynamics.bank.repair"),
    Kind("View", "dynamics.bank.views"),
    # Learned maps
    Kind("PullbackMetric", "learning.pullback_metric", "base_ map_ objective_"),
    Kind("DynamicsMetric", "learning.dynamics_metric", "bank_ map_"),
    Kind("FixedPullback", "learning.pulled_back"),
    Kind("ModelMap", "learning.maps.family"),
    Kind("LinearMaps", "learning.maps.linear"),
    Kind("NonlinearMaps", "learning.maps.nonlinear"),
    Kind("SimplexMaps", "learning.maps.triangles"),
    Kind("CyclicMaps", "learning.maps.triangles"),
    Kind("SoftNeighbors", "learning.objectives.losses"),
    Kind("SimilarPairs", "learning.objectives.losses"),
    Kind("InverseVolume", "learning.objectives.volume"),
    Kind(
        "DiscriminantMap",
        "learning.discriminant.map",
        "anchor_cases_ anchors_ centre_ directions_ group_weights_ images_ n_features_in_ noise_ "
        "scores_ sq_norms_ weights_",
        (migrations.map_knows_its_anchors,),
    ),
    Kind("Scores", "learning.discriminant.scores"),
    Kind("WithinClassMap", "learning.whitening", upgrades=(migrations.whitening_gains_stretch,)),
    Kind("MirrorDistance", "learning.whitening"),
    Kind("EmbeddedDistance", "metrics.euclidean"),
    # Motion
    Kind("MotionBank", "motion.bank", "families_ family_ shares_ signals_"),
    Kind("BoxWidth", "motion.signals"),
    Kind("BandProfiles", "motion.signals"),
    Kind("Occupancy", "motion.signals"),
    Kind("EdgeDirections", "motion.signals"),
    Kind("DeformationCoefficients", "motion.signals", "basis_"),
    # Distances between shapes
    Kind("ElasticDistance", "shapes.distances.elastic"),
    Kind("HausdorffDistance", "shapes.distances.hausdorff"),
    Kind("SymmetricDifference", "shapes.distances.symmetric_difference"),
    Kind("Profiles", "shapes.distances.profiles"),
    Kind(
        "DiffusionDistance",
        "shapes.distances.diffusion",
        "base_ descriptor_weight_ distances_ neighbors_ profiles_",
    ),
    # Metrics on deformations
    Kind("Match", "shapes.matching.result"),
    Kind("Sobolev", "shapes.sobolev"),
    Kind("LocalMetric", "shapes.metric.local_metric"),
    Kind("KernelDensity", "shapes.metric.kernel_density"),
    Kind(
        "MeanModes", "shapes.metric.mean_modes", "explained_variance_ratio_ mean_ metric_ template_"
    ),
    Kind("ShapeTrend", "estimators.shape_trend", "fields_ knots_ mean_ score_"),
    Kind("_Standardised", "shapes.metric.mean_modes"),
    Kind(
        "ShapeMetric",
        "shapes.metric.shape_metric",
        "frame_nodes_ graph_ lengths_ names_ turning_ turning_scores_",
    ),
    Kind("ShapeGraph", "shapes.graph.shape_graph"),
    Kind("Edges", "shapes.graph.shape_graph"),
    Kind("Frames", "shapes.graph.frames"),
    Kind("Nodes", "shapes.graph.nodes"),
    Kind("GraphDistance", "shapes.metric.distance"),
    Kind("ReferenceBasis", "shapes.metric.reference_basis"),
    Kind("Correspondence", "shapes.graph.correspondence"),
    # Vision
    Kind(
        "Segmenter",
        "vision.segmentation.segmenter",
        "colours_ examples_ metric_ uses_metric_",
        (migrations.segmenter_gains_check,),
    ),
    Kind("Examples", "vision.segmentation.examples"),
    Kind("ColourCounts", "vision.segmentation.appearance"),
    Kind("Evolution", "vision.segmentation.evolution"),
    # Classifiers
    Kind(
        "DynamicsClassifier",
        "estimators.dynamics_classifier",
        f"{_CLASSIFIER} bank_ map_ voters_",
        (migrations.dynamics_classifier_on_one_core,),
    ),
    Kind(
        "MotionClassifier",
        "estimators.motion_classifier",
        f"{_CLASSIFIER} bank_ map_",
        (migrations.motion_classifier_on_one_core,),
    ),
    Kind(
        "ShapeClassifier",
        "estimators.shape_classifier",
        f"{_CLASSIFIER} distance_",
        (migrations.shape_classifier_on_one_core,),
    ),
    Kind("Calibration", "estimators.calibration"),
    Kind("DynamicsRegressor", "estimators.regressor", _REGRESSOR),
    Kind("MotionRegressor", "estimators.regressor", _REGRESSOR),
    Kind("ShapeRegressor", "estimators.regressor", _REGRESSOR),
    # Without labels
    Kind(
        "Clustering",
        "estimators.clustering",
        "cluster_centers_ distances_ inertia_ labels_ means_ metric_",
        (migrations.clustering_gains_means,),
    ),
    Kind(
        "DistanceKernel",
        "estimators.kernels",
        "features_ gamma_ items_ landmarks_ projection_",
        (migrations.kernel_gains_items,),
    ),
    Kind(
        "DistanceEmbedding",
        "estimators.layout",
        "embedding_ explained_ landmarks_ mean_squares_ projection_",
    ),
    Kind("Landmarks", "estimators.landmarks"),
    Kind(
        "NoveltyDetector",
        "estimators.novelty.detector",
        "bank_ centre_ gallery_ held_out_ indices_ kind_ lengths_ reference_ segment_ spectra_ "
        "spreads_ typical_ window_",
    ),
    Kind("TableGallery", "estimators.novelty.gallery"),
    Kind("NormalSpectra", "estimators.novelty.spectra"),
    Kind("ShapeGallery", "estimators.novelty.gallery"),
    # Results
    Kind("Timeline", "estimators.timeline", upgrades=(migrations.timeline_gains_decoding,)),
    Kind("Evaluation", "evaluation.scores", upgrades=(migrations.evaluation_gains_details,)),
    Kind("RegressionEvaluation", "evaluation.scores"),
    Kind("Experiment", "evaluation.experiments"),
)

BY_TAG = {kind.tag: kind for kind in _KINDS}
_BY_PATH = {kind.path: kind for kind in _KINDS}


def kind_of(cls: type) -> Kind | None:
    """The row of a class, if its instances may be saved."""
    return _BY_PATH.get((cls.__module__, cls.__qualname__))
