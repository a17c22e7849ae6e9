"""Brings the document of an older model file up to the present format."""

import math
from typing import Any

from hybridsdk.encoding.trial import PRINCIPAL

_REACH = 1.2  # Format 1 clipped the features of a quantum kernel to this distance from pi.


def upgrade_format_1(document: dict[str, Any]) -> None:
    """Change the document in place. The model keeps its decision values to the last digit."""
    fitted = document["fitted"]
    scaling = fitted["scaling_"]["parameters"]
    if scaling.pop("periodic") and scaling["mean"] is not None:
        scaling.update(centre=math.pi, limits=[math.pi - _REACH, math.pi + _REACH])
    if scaling["components"] is not None:
        scaling["reduction"] = PRINCIPAL

    trials = [trial["parameters"] for trial in (fitted["best_trial_"], *fitted["history_"])]
    for trial in trials:
        del trial["loss"]
        trial.update(balance=float(trial.pop("balanced")), merit=trial["score"])

    scoring = document["parameters"].get("scoring", "your own score")
    if scoring is None and document["estimator"] == "HybridSVR":
        scoring = "R²"
    elif scoring is None:
        scoring = "balanced accuracy" if any(one["balance"] for one in trials) else "accuracy"
    fitted.update(ranges_=None, designs_=[], scoring_=scoring)
