"""What hybridsdk raises beyond `ValueError` and `TypeError`, which mean bad input."""


class HybridError(Exception):
    """A backend or the scheduler refused the work, or failed at it."""


class ConfigurationError(HybridError, ValueError):
    """A backend name, option or setting is wrong."""


class Unavailable(HybridError):
    """A backend cannot be used now: a package or credentials are missing, or it is offline."""


class Unsuitable(HybridError):
    """A backend cannot run this job. Nothing was spent, so the next one listed may be tried."""


class TransientError(HybridError):
    """A remote call failed in a way that may pass, and may have taken effect all the same."""


class RateLimited(TransientError):
    """A provider takes no more calls for now. This one had no effect, and is waited out.

    Parameters
    ----------
    message : str
        What the provider said.
    retry_after : float, default=1.0
        The seconds to wait before the next try.
    """

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BudgetExceeded(HybridError):
    """The work could cost more than the scheduler's budget has left."""


class OutOfRangeWarning(UserWarning):
    """Rows to predict lie far outside the range that the model was trained on."""
