"""The checks that every kind of backend takes."""

import contextlib
import pickle
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import pytest

from hybridsdk.backends.capabilities import Capabilities
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.billing import require_sound_billing


class Suite:
    """A subclass gives the `backend` fixture, and may replace `settings`."""

    interface: ClassVar[type[Backend]]
    declares: ClassVar[type[Capabilities]]

    @pytest.fixture
    def settings(self) -> Mapping[str, Any]:
        """A fixture that a subclass may replace, to set the suite's budget.

        Returns
        -------
        dict
            Arguments of the suite's `Scheduler`, such as `max_cost`, `timeout` and `journal`.
        """
        return {}

    @pytest.fixture(name="bench")
    def _bench(self, backend: Backend, settings: Mapping[str, Any]) -> Iterator[Bench]:
        require(
            isinstance(backend, self.interface),
            f"the `backend` fixture must return an instance of a {self.interface.__name__}, "
            f"and it returned a {type(backend).__name__}",
        )
        with Bench(backend, settings) as bench:
            yield bench

    def _exercise(self, bench: Bench) -> None:
        """Send one small request, and judge its answer."""
        raise NotImplementedError

    def test_capabilities(self, bench: Bench) -> None:
        bench.backend.check()
        capabilities = bench.backend.capabilities
        require(
            isinstance(capabilities, self.declares),
            f"`capabilities` must be a {self.declares.__name__}, as an attribute or a property, "
            f"and it is a {type(capabilities).__name__}",
        )
        for name, value in vars(capabilities).items():
            if name.startswith(("max_", "default_")) and value is not None:
                require(
                    hasattr(value, "__index__") and value > 0,
                    f"it declares {name}={value!r}, which must be a whole number above 0",
                )

    def test_billing(self, bench: Bench) -> None:
        require_sound_billing(bench.backend)

    def test_works_again_after_close(self, bench: Bench) -> None:
        bench.backend.capabilities  # noqa: B018  (which may connect)
        bench.backend.close()
        self._exercise(bench)

    def test_serves_several_threads(self, bench: Bench) -> None:
        if bench.backend.billing.metered:
            pytest.skip("it is declared metered, and this would pay for one request many times")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._exercise, [bench] * 4))

    def test_can_be_sent_to_a_worker_after_use(self, bench: Bench) -> None:
        self._exercise(bench)
        # A backend may refuse on purpose, to keep credentials in its own process.
        with contextlib.suppress(HybridError):
            try:
                copy = pickle.loads(pickle.dumps(bench.backend))
            except (pickle.PickleError, TypeError, AttributeError) as error:
                pytest.fail(
                    f"it cannot be pickled ({error}), so searches with n_jobs would fail: leave "
                    "connections and locks out in __getstate__",
                    pytrace=False,
                )
            require(copy.name == bench.backend.name, f"its pickle has the name {copy.name!r}")
