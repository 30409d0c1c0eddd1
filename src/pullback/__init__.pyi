# Type checkers take a stub's import as public only when it is written `X as X`.

from .core.distance import Distance as Distance
from .core.errors import (
    ClusterError as ClusterError,
    ConvergenceError as ConvergenceError,
    InputError as InputError,
    LimitError as LimitError,
    MissingExtraError as MissingExtraError,
    PullbackError as PullbackError,
)
from .dynamics.ar import ARModels as ARModels
from .dynamics.ar_fit import fit_ar as fit_ar
from .dynamics.arma import ARMAModels as ARMAModels
from .dynamics.arma_fit import fit_arma as fit_arma
from .dynamics.bank.model_bank import ModelBank as ModelBank
from .dynamics.chart import Chart as Chart
from .dynamics.convert import (
    as_models as as_models,
    to_ar as to_ar,
    to_arma as to_arma,
    to_state_space as to_state_space,
)
from .dynamics.distances.chart import ChartDistance as ChartDistance
from .dynamics.distances.fisher import FisherDistance as FisherDistance
from .dynamics.fisher.coordinates import (
    from_coordinates as from_coordinates,
    to_coordinates as to_coordinates,
)
from .dynamics.recordings import Recordings as Recordings
from .dynamics.reflections import (
    from_reflections as from_reflections,
    to_reflections as to_reflections,
)
from .dynamics.state_space import StateSpaceModels as StateSpaceModels
from .dynamics.subspace_fit import fit_state_space as fit_state_space
from .dynamics.systems import LinearSystems as LinearSystems
from .estimators.clustering import Clustering as Clustering
from .estimators.distances import (
    paired_distances as paired_distances,
    pairwise_distances as pairwise_distances,
)
from .estimators.dynamics_classifier import DynamicsClassifier as DynamicsClassifier
from .estimators.evaluation import evaluate as evaluate
from .estimators.experiments import Experiment as Experiment, paper_experiments as paper_experiments
from .estimators.kernels import DistanceKernel as DistanceKernel
from .estimators.layout import DistanceEmbedding as DistanceEmbedding
from .estimators.motion_classifier import MotionClassifier as MotionClassifier
from .estimators.neighbors import nearest_neighbors as nearest_neighbors
from .estimators.scores import Evaluation as Evaluation
from .estimators.shape_classifier import ShapeClassifier as ShapeClassifier
from .estimators.timeline import Timeline as Timeline, timelines as timelines
from .io.frames import open_frames as open_frames, read_image as read_image
from .io.keys import read_key_masks as read_key_masks
from .io.mask_writers import write_masks as write_masks
from .io.recordings import read_recordings as read_recordings
from .io.shapes import read_shapes as read_shapes
from .learning.discriminant.map import DiscriminantMap as DiscriminantMap
from .learning.maps.family import MapFamily as MapFamily
from .learning.objectives.distance_objective import DistanceObjective as DistanceObjective
from .learning.objectives.objective import Objective as Objective
from .learning.pullback_metric import PullbackMetric as PullbackMetric
from .motion.bank import MotionBank as MotionBank
from .motion.footage import moving_objects as moving_objects, silhouettes as silhouettes
from .motion.noise import spoil_masks as spoil_masks
from .motion.signals import (
    BandProfiles as BandProfiles,
    BoxWidth as BoxWidth,
    DeformationCoefficients as DeformationCoefficients,
    EdgeDirections as EdgeDirections,
    Occupancy as Occupancy,
    ShapeSignals as ShapeSignals,
)
from .motion.treadmill import synthetic_walks as synthetic_walks
from .motion.walker import Walker as Walker
from .report import plot as plot
from .shapes.collection import ShapeSet as ShapeSet
from .shapes.connection import (
    covariant_derivative as covariant_derivative,
    parallel_transport as parallel_transport,
    turning_connection as turning_connection,
)
from .shapes.distances.diffusion import DiffusionDistance as DiffusionDistance
from .shapes.distances.elastic import ElasticDistance as ElasticDistance
from .shapes.distances.hausdorff import HausdorffDistance as HausdorffDistance
from .shapes.distances.symmetric_difference import SymmetricDifference as SymmetricDifference
from .shapes.filling import (
    FilledFrame as FilledFrame,
    FilledMasks as FilledMasks,
    fill_frames as fill_frames,
    fill_masks as fill_masks,
)
from .shapes.graph.correspondence import Correspondence as Correspondence
from .shapes.local_metric import LocalMetric as LocalMetric
from .shapes.masks import as_mask as as_mask, split_labels as split_labels
from .shapes.matching.pairs import (
    match as match,
    match_energies as match_energies,
    match_pairs as match_pairs,
)
from .shapes.matching.result import Match as Match
from .shapes.mean_modes import MeanModes as MeanModes
from .shapes.metric import ShapeMetric as ShapeMetric
from .shapes.morphing import morph as morph
from .shapes.segmentation.energies import EdgeEnergy as EdgeEnergy, RegionEnergy as RegionEnergy
from .shapes.segmentation.evolution import Evolution as Evolution, evolve as evolve
from .shapes.segmenter import Segmenter as Segmenter
from .shapes.shape import Shape as Shape
from .storage.archive import load as load, save as save

__version__: str
