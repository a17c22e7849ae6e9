"""Recognises the fits of one search or cross-validation: they are clones of one estimator."""

import uuid
import weakref
from typing import Any, Self

from hybridsdk.journal.runs import Search

# The names are kept apart from the originals, which cloning must leave as they are.
_names: "weakref.WeakKeyDictionary[Any, str]" = weakref.WeakKeyDictionary()


class Searchable:
    """A mixin for estimators. scikit-learn swallows a fold's error and goes on to pay for the next.

    The name travels with a clone, to worker processes too, so that one refusal stops them all.
    """

    _search_name: str | None = None

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()  # type: ignore[misc]
        twin._search_name = self._search_name or _names.setdefault(self, uuid.uuid4().hex)
        return twin

    def _search(self, fitting: bool) -> Search | None:
        return None if self._search_name is None else Search(self._search_name, fitting)
