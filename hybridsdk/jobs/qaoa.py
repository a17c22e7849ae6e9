"""The settings of QAOA, and its angles."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from hybridsdk.arrays import real_array, whole_number

MAX_LAYERS = 1000


@dataclass(frozen=True)
class QAOA:
    """The quantum approximate optimisation algorithm, as the `method` of a `QuboJob`.

    The circuit starts from the uniform superposition. Layer k applies exp(-i gammas[k] x'Qx),
    and then RX(2 betas[k]) to every qubit. By default the angles follow a linear ramp that is
    scaled to the problem, so a device is paid for the final shots alone.

    Parameters
    ----------
    layers : int, optional
        The number of layers. The default is 8 on a noiseless backend. On a noisy one it is as
        many as leave about one error in a shot, from 1 to 8.
    gammas, betas : sequence of float, optional
        Angles of your own, one of each for every layer.

    Examples
    --------
    >>> from hybridsdk import QAOA, QuboJob, Scheduler
    >>> job = QuboJob([[-1, 4], [0, -2]], method=QAOA(layers=3), seed=0)
    >>> Scheduler().run(job).solution.tolist()
    [0, 1]
    """

    layers: int | None = None
    _: KW_ONLY
    gammas: Sequence[float] | None = None
    betas: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.gammas is not None and self.betas is not None:
            gammas, betas = real_array("gammas", self.gammas, 1), real_array("betas", self.betas, 1)
            if len(gammas) != len(betas) or self.layers not in (None, len(betas)):
                raise ValueError("gammas and betas must each have one angle for every layer")
            angles = {"gammas": tuple(gammas.tolist()), "betas": tuple(betas.tolist())}
            vars(self).update(angles, layers=len(betas))
        elif self.gammas is not None or self.betas is not None:
            raise ValueError("gammas and betas must be given together")
        if self.layers is not None and whole_number("layers", self.layers) > MAX_LAYERS:
            raise ValueError(f"layers must be at most {MAX_LAYERS}, got {self.layers}")
