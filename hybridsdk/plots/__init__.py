"""Pictures of a fitted model. Each function draws on `ax`, or on a new figure, and returns it.

None of them spends QPU time: a quantum kernel is evaluated on the exact simulator.
"""

from hybridsdk.plots.circuits import circuit
from hybridsdk.plots.designs import frontier
from hybridsdk.plots.fitting import backend_usage, tuning_history
from hybridsdk.plots.kernels import kernel_heat_map, kernel_spectrum
from hybridsdk.plots.maps import classification_map
from hybridsdk.plots.predictions import confusion_matrix, prediction_errors
from hybridsdk.plots.unsupervised import feature_scatter, outlier_scores

__all__ = [
    "backend_usage",
    "circuit",
    "classification_map",
    "confusion_matrix",
    "feature_scatter",
    "frontier",
    "kernel_heat_map",
    "kernel_spectrum",
    "outlier_scores",
    "prediction_errors",
    "tuning_history",
]
