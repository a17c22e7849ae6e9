"""IBM's client, held to one attempt a call, a time limit, and errors that carry no credentials.

Left alone, it sends a job again after a server error, waits for ever on a silent server, and
reports an outage as a bad key or a missing device. It has no settings for any of this, so this
module, and no other, reaches into it. pyproject.toml bounds the versions for that reason.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import requests
from ibm_cloud_sdk_core import ApiException  # type: ignore[import-untyped]
from qiskit_ibm_runtime import QiskitRuntimeService
from requests.adapters import HTTPAdapter

from hybridsdk.plugin import HybridError, RateLimited, TransientError, Unavailable
from hybridsdk_ibm.account import STORE, choose_instance, load_account
from hybridsdk_ibm.errors import Refused
from hybridsdk_ibm.options import IbmOptions
from hybridsdk_ibm.pacing import MINUTE

Output = TypeVar("Output")


class _Answered(Exception):
    """An error reply, in a form that the client does not catch and reword."""

    def __init__(self, response: requests.Response) -> None:
        super().__init__(response.text)
        self.status_code = response.status_code


class _Transport(HTTPAdapter):
    def __init__(self, options: IbmOptions) -> None:
        super().__init__(max_retries=0)
        self._options = options

    def send(self, request: requests.PreparedRequest, *args: Any, **settings: Any) -> Any:
        upload = request.method == "POST" and request.path_url.endswith("/jobs")
        settings["timeout"] = self._options.submit_timeout if upload else self._options.timeout
        response = super().send(request, *args, **settings)
        if upload and response.status_code == 429:
            raise RateLimited("HTTP 429: too many jobs in a minute", retry_after=MINUTE)
        if not response.ok:
            raise _Answered(response)
        return response


class Connection:
    """A signed-in client for one instance. Every use of it goes through `call`."""

    def __init__(self, options: IbmOptions) -> None:
        self._options = options
        self._account = load_account(options.account)
        self._tokens: Any = None
        # This tells one user's submissions from another's, and does not hold the key.
        self.user = hashlib.sha256(
            f"{self._account.url} {self._account.token}".encode()
        ).hexdigest()
        self.service: Any = self.call("signing in", self._sign_in)

    def call(
        self, action: str, work: Callable[[], Output], unknown: type[HybridError] = HybridError
    ) -> Output:
        """`work()`, or the error that says whether to try again. `unknown` is for the rest."""
        handling = sys.exception()
        try:
            self._refresh_token()
            return work()
        except RateLimited:
            raise
        except Exception as error:
            kind, reason = _diagnose(error, handling, unknown)
        for secret in (self._account.token, getattr(self._tokens, "access_token", None)):
            if secret and secret.strip():
                reason = reason.replace(secret.strip(), "***")
        # Raised out here it has no context, whose requests would hold the credentials.
        raise kind(f"IBM Quantum, {action}: {reason[:600]}")

    def close(self) -> None:
        self.api._session.close()

    def _sign_in(self) -> Any:
        instances = self._account.list_instances()
        wanted = (
            self._options.instance
            or self._account.instance
            or os.environ.get("QISKIT_IBM_INSTANCE")
        )
        self.instance = choose_instance(instances, wanted, self._account.region)
        adopt = self._adopt

        class Service(QiskitRuntimeService):  # type: ignore[misc]
            def instances(self) -> Any:
                return instances

            def _discover_backends_from_instance(self, instance: str) -> list[tuple[str, bool]]:
                """The constructor's first use of its REST client. The original hides errors."""
                adopt(self._active_api_client)
                devices = self._active_api_client.list_backends()
                self._backends_info_per_instance[instance] = devices
                return [(device["name"], device.get("class") == "mock") for device in devices]

        return Service(filename=STORE, name=self._options.account, instance=self.instance.crn)

    def _adopt(self, api: Any) -> None:
        if self._tokens is None:
            self.api, self._tokens = api, api._session.auth.tm
            self._tokens.http_config = {"timeout": self._options.timeout}
            for scheme in ("http://", "https://"):
                api._session.mount(scheme, _Transport(self._options))
            self._refresh_token()

    def _refresh_token(self) -> None:
        """If this failed inside a request, the client would send the API key in its place."""
        if self._tokens is not None:
            try:
                self._tokens.get_token()
            finally:
                self._tokens.request_time = 0  # after a failure it would sleep for a minute


def _diagnose(
    error: BaseException, handling: BaseException | None, unknown: type[HybridError]
) -> tuple[type[HybridError], str]:
    """Classify an error by its chain of causes, ignoring the caller's own exception."""
    cause: BaseException | None = error
    while cause is not None and cause is not handling:
        if isinstance(cause, HybridError):
            return type(cause), str(cause)
        if isinstance(cause, _Answered | ApiException):
            status = cause.status_code
            reason = f"HTTP {status}: {getattr(cause, 'message', cause)}"
            if status in (408, 429) or status >= 500:
                return TransientError, reason
            # The token service answers 400 to a key that it does not know.
            if status in (401, 403) or isinstance(cause, ApiException):
                advice = "check QISKIT_IBM_TOKEN or the saved account"
                return Unavailable, f"the credentials were refused; {advice} ({reason})"
            return Refused, reason
        if isinstance(cause, requests.RequestException):
            return TransientError, f"no usable reply ({type(cause).__name__}: {cause})"
        cause = cause.__cause__ or cause.__context__
    return unknown, f"{type(error).__name__}: {error}"
