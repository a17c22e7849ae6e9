"""The ways to train an SVM on a kernel matrix."""

from typing import Any

from hybridsdk.estimators.methods.anneal import Anneal
from hybridsdk.estimators.methods.base import Method
from hybridsdk.estimators.methods.classical import Classical
from hybridsdk.estimators.methods.least_squares import HHL, LeastSquares

NAMED_METHODS: dict[str, type[Method]] = {
    "anneal": Anneal,
    "classical": Classical,
    "hhl": HHL,
    "least-squares": LeastSquares,
}


def as_method(value: Any) -> Method:
    if isinstance(value, Method):
        return value
    if not isinstance(value, str) or value not in NAMED_METHODS:
        raise ValueError(f"unknown method {value!r}; the named ones are {', '.join(NAMED_METHODS)}")
    return NAMED_METHODS[value]()
