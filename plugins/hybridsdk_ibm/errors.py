"""The one error that the `ibm` plugin tells apart from the core's."""

from hybridsdk.plugin import HybridError


class Refused(HybridError):
    """IBM understood the request, and did not carry it out."""
