from .core.distance import Distance
from .core.errors import (
    ClusterError,
    ConvergenceError,
    InputError,
    LimitError,
    MissingExtraError,
    PullbackError,
)
from .dynamics.ar import ARModels
from .dynamics.ar_fit import fit_ar
from .dynamics.arma import ARMAModels
from .dynamics.arma_fit import fit_arma
from .dynamics.bank.model_bank import ModelBank
from .dynamics.chart import Chart
from .dynamics.convert import as_models, to_ar, to_arma, to_state_space
from .dynamics.distances.chart import ChartDistance
from .dynamics.distances.fisher import FisherDistance
from .dynamics.fisher.coordinates import from_coordinates, to_coordinates
from .dynamics.recordings import Recordings
from .dynamics.reflections import from_reflections, to_reflections
from .dynamics.state_space import StateSpaceModels
from .dynamics.subspace_fit import fit_state_space
from .dynamics.systems import LinearSystems
from .estimators.clustering import Clustering
from .estimators.distances import paired_distances, pairwise_distances
from .estimators.dynamics_classifier import DynamicsClassifier
from .estimators.evaluation import evaluate
from .estimators.experiments import Experiment, paper_experiments
from .estimators.kernels import DistanceKernel
from .estimators.layout import DistanceEmbedding
from .estimators.motion_classifier import MotionClassifier
from .estimators.neighbors import nearest_neighbors
from .estimators.scores import Evaluation
from .estimators.shape_classifier import ShapeClassifier
from .estimators.timeline import Timeline, timelines
from .io.frames import open_frames, read_image
from .io.keys import read_key_masks
from .io.mask_writers import write_masks
from .io.recordings import read_recordings
from .io.shapes import read_shapes
from .learning.discriminant.map import DiscriminantMap
from .learning.maps.family import MapFamily
from .learning.objectives.distance_objective import DistanceObjective
from .learning.objectives.objective import Objective
from .learning.pullback_metric import PullbackMetric
from .motion.bank import MotionBank
from .motion.footage import moving_objects, silhouettes
from .motion.noise import spoil_masks
from .motion.signals import (
    BandProfiles,
    BoxWidth,
    DeformationCoefficients,
    EdgeDirections,
    Occupancy,
    ShapeSignals,
)
from .motion.treadmill import synthetic_walks
from .motion.walker import Walker
from .report import plot
from .shapes.collection import ShapeSet
from .shapes.connection import covariant_derivative, parallel_transport, turning_connection
from .shapes.distances.diffusion import DiffusionDistance
from .shapes.distances.elastic import ElasticDistance
from .shapes.distances.hausdorff import HausdorffDistance
from .shapes.distances.symmetric_difference import SymmetricDifference
from .shapes.filling import FilledFrame, FilledMasks, fill_frames, fill_masks
from .shapes.graph.correspondence import Correspondence
from .shapes.local_metric import LocalMetric
from .shapes.masks import as_mask, split_labels
from .shapes.matching.pairs import match, match_energies, match_pairs
from .shapes.matching.result import Match
from .shapes.mean_modes import MeanModes
from .shapes.metric import ShapeMetric
from .shapes.morphing import morph
from .shapes.segmentation.energies import EdgeEnergy, RegionEnergy
from .shapes.segmentation.evolution import Evolution, evolve
from .shapes.segmenter import Segmenter
from .shapes.shape import Shape
from .storage.archive import load, save

__version__: str
