# Type checkers take a stub's import as public only when it is written `X as X`.

from .core.errors import (
    ClusterError as ClusterError,
    ConvergenceError as ConvergenceError,
    InputError as InputError,
    LimitError as LimitError,
    MissingExtraError as MissingExtraError,
    PullbackError as PullbackError,
)
from .data.recordings import Recordings as Recordings
from .data.shapes.collection import ShapeSet as ShapeSet
from .data.shapes.linking import LinkedLabels as LinkedLabels, link_labels as link_labels
from .data.shapes.masks import as_mask as as_mask, split_labels as split_labels
from .data.shapes.shape import Shape as Shape
from .datasets.cells import synthetic_cells as synthetic_cells
from .datasets.noise import spoil_masks as spoil_masks
from .datasets.treadmill import synthetic_walks as synthetic_walks
from .datasets.walker import Walker as Walker
from .dynamics.bank.model_bank import ModelBank as ModelBank
from .dynamics.distances.chart import ChartDistance as ChartDistance
from .dynamics.distances.fisher.coordinates import (
    from_coordinates as from_coordinates,
    to_coordinates as to_coordinates,
)
from .dynamics.distances.fisher.distance import FisherDistance as FisherDistance
from .dynamics.fitting.ar import fit_ar as fit_ar
from .dynamics.fitting.arma import fit_arma as fit_arma
from .dynamics.fitting.subspace import fit_state_space as fit_state_space
from .dynamics.models.ar import ARModels as ARModels
from .dynamics.models.arma import ARMAModels as ARMAModels
from .dynamics.models.chart import Chart as Chart
from .dynamics.models.convert import (
    as_models as as_models,
    to_ar as to_ar,
    to_arma as to_arma,
    to_state_space as to_state_space,
)
from .dynamics.models.reflections import (
    from_reflections as from_reflections,
    to_reflections as to_reflections,
)
from .dynamics.models.state_space import StateSpaceModels as StateSpaceModels
from .dynamics.models.systems import LinearSystems as LinearSystems
from .estimators.changes.search import change_points as change_points
from .estimators.classifier import Assessment as Assessment
from .estimators.clustering import Clustering as Clustering
from .estimators.comparison import (
    GroupComparison as GroupComparison,
    compare_groups as compare_groups,
)
from .estimators.distances import (
    paired_distances as paired_distances,
    pairwise_distances as pairwise_distances,
)
from .estimators.dynamics_classifier import DynamicsClassifier as DynamicsClassifier
from .estimators.kernels import DistanceKernel as DistanceKernel
from .estimators.layout import DistanceEmbedding as DistanceEmbedding
from .estimators.live import Stream as Stream
from .estimators.motion_classifier import MotionClassifier as MotionClassifier
from .estimators.neighbors import nearest_neighbors as nearest_neighbors
from .estimators.novelty.detector import NoveltyDetector as NoveltyDetector
from .estimators.regressor import (
    DynamicsRegressor as DynamicsRegressor,
    MotionRegressor as MotionRegressor,
    ShapeRegressor as ShapeRegressor,
)
from .estimators.shape_classifier import ShapeClassifier as ShapeClassifier
from .estimators.shape_trend import ShapeTrend as ShapeTrend
from .estimators.timeline import Timeline as Timeline, timelines as timelines
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.experiments import Experiment as Experiment, paper_experiments as paper_experiments
from .evaluation.scores import (
    Evaluation as Evaluation,
    RegressionEvaluation as RegressionEvaluation,
)
from .io.cutting import epochs as epochs, windows as windows
from .io.media.frames import open_frames as open_frames, read_image as read_image
from .io.recordings.read import read_recordings as read_recordings
from .io.shapes.keys import read_key_masks as read_key_masks
from .io.shapes.mask_writers import write_masks as write_masks
from .io.shapes.read import read_shapes as read_shapes
from .learning.discriminant.map import DiscriminantMap as DiscriminantMap
from .learning.dynamics_metric import DynamicsMetric as DynamicsMetric
from .learning.maps.family import MapFamily as MapFamily
from .learning.objectives.distance_objective import DistanceObjective as DistanceObjective
from .learning.objectives.objective import Objective as Objective
from .learning.pullback_metric import PullbackMetric as PullbackMetric
from .metrics.distance import Distance as Distance
from .motion.bank import MotionBank as MotionBank
from .motion.signals import (
    BandProfiles as BandProfiles,
    BoxWidth as BoxWidth,
    DeformationCoefficients as DeformationCoefficients,
    EdgeDirections as EdgeDirections,
    Occupancy as Occupancy,
    ShapeSignals as ShapeSignals,
)
from .report import plot as plot
from .shapes.distances.diffusion import DiffusionDistance as DiffusionDistance
from .shapes.distances.elastic import ElasticDistance as ElasticDistance
from .shapes.distances.hausdorff import HausdorffDistance as HausdorffDistance
from .shapes.distances.symmetric_difference import SymmetricDifference as SymmetricDifference
from .shapes.edges import EdgeVelocity as EdgeVelocity, edge_velocity as edge_velocity
from .shapes.features import shape_features as shape_features
from .shapes.graph.connection import (
    covariant_derivative as covariant_derivative,
    parallel_transport as parallel_transport,
    turning_connection as turning_connection,
)
from .shapes.graph.correspondence import Correspondence as Correspondence
from .shapes.matching.pairs import (
    match as match,
    match_energies as match_energies,
    match_pairs as match_pairs,
)
from .shapes.matching.result import Match as Match
from .shapes.metric.local_metric import LocalMetric as LocalMetric
from .shapes.metric.mean_modes import MeanModes as MeanModes
from .shapes.metric.shape_metric import ShapeMetric as ShapeMetric
from .shapes.morphing.morph import morph as morph
from .storage.archive import load as load, save as save
from .vision.filling.fill import (
    FilledFrame as FilledFrame,
    FilledMasks as FilledMasks,
    fill_frames as fill_frames,
    fill_masks as fill_masks,
)
from .vision.segmentation.energies import EdgeEnergy as EdgeEnergy, RegionEnergy as RegionEnergy
from .vision.segmentation.evolution import Evolution as Evolution, evolve as evolve
from .vision.segmentation.following import FollowedMasks as FollowedMasks
from .vision.segmentation.segmenter import Segmenter as Segmenter
from .vision.silhouettes.footage import moving_objects as moving_objects, silhouettes as silhouettes

__version__: str
