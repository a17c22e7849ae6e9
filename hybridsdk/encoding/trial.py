"""One setting that tuning tries, and how it scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

BANDWIDTHS, PROJECTION, PRINCIPAL = "bandwidths", "projection", "principal components"
TRAINED_REDUCTIONS = BANDWIDTHS, PROJECTION


@dataclass(frozen=True)
class Trial:
    """One setting that tuning tried. A model's `history_` lists them.

    Attributes
    ----------
    scale : float or None
        What the standardised features are multiplied by. None takes them as given.
    C : float
        The penalty on errors.
    balance : float
        How far the classes were weighted towards equal totals, from 0 to 1.
    angles : tuple of float or None
        The trainable angles, if tuning set them.
    kernel : str
        Which of the kernels on offer this is. With `kernel="auto"` there are several.
    width : int or None
        The most features that the kernel is given.
    reduction : {"bandwidths", "projection"} or None
        What is trained on the labels before the kernel. With None, data that is too wide is reduced
        to its principal components.
    evened : bool
        Whether each feature's values were moved halfway towards an even spread.
    squashed : bool
        Whether scaled values are bent to stay within one period of the feature map.
    narrowness : float or None
        The projected kernel's `gamma`, relative to the spread of the rows' Bloch vectors.
    trains_angles : bool
        Whether the angles were trained anew within each fold.
    score : float
        The mean score on held-out folds or, in the loop of `objective="alignment"`, the alignment.
    error : float
        The standard error of the score, from its spread over the folds.
    merit : float
        What trials are ranked by: the score, with rows near the boundary counting in part.
    folds : int
        How many folds scored it. A trial that falls clearly behind is not scored on the rest.

    Examples
    --------
    >>> Trial(0.2, reduction="projection").trained
    True
    """

    scale: float | None = None
    C: float = 1.0
    balance: float = 0.0
    angles: tuple[float, ...] | None = None
    kernel: str = "given"
    width: int | None = None
    reduction: str | None = None
    evened: bool = False
    squashed: bool = False
    narrowness: float | None = None
    trains_angles: bool = False
    score: float = np.nan
    error: float = 0.0
    merit: float = np.nan
    folds: int = 0

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Trial":
        """The trial that `asdict` and JSON made this of."""
        return cls(**{**data, "angles": data["angles"] and tuple(data["angles"])})

    @property
    def trained(self) -> bool:
        """Whether its kernel matrix depends on the labels, so that each fold needs its own."""
        return self.reduction is not None or self.trains_angles

    @property
    def plain(self) -> bool:
        """Whether it only standardises and scales. Other trials must earn their place."""
        return self.scale is not None and not (self.trained or self.evened)
