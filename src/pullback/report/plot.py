"""Plots of models, shapes and learned metrics.

Each function draws on the Matplotlib axes `ax` and returns them. With no `ax` it opens a new pyplot
figure. None changes the backend or `rcParams`, and labels are never read as formulas.
"""

from pullback.report.cases import embedding, neighbors
from pullback.report.correspondence import correspondence
from pullback.report.edges import edge_velocity
from pullback.report.experiments import experiment
from pullback.report.modes import modes
from pullback.report.morphometry import comparison, morphospace, trend
from pullback.report.novelty import departures, reason
from pullback.report.outlines import morph, segmentation, shape
from pullback.report.spectra import poles, spectra
from pullback.report.timeline import timeline
from pullback.report.triangle import triangle
from pullback.report.weights import weights

__all__ = [
    "comparison",
    "correspondence",
    "departures",
    "edge_velocity",
    "embedding",
    "experiment",
    "modes",
    "morph",
    "morphospace",
    "neighbors",
    "poles",
    "reason",
    "segmentation",
    "shape",
    "spectra",
    "timeline",
    "trend",
    "triangle",
    "weights",
]
