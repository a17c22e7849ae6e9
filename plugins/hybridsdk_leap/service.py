"""Leap's Solver API, through Ocean's request layer.

Ocean's samplers are not used: they start threads that do not survive a fork, wait for queued
problems when closed, and cannot resume another process's problem. Here a call is one attempt on
a connection of its own.
"""

import base64
import hashlib
from collections.abc import Callable
from typing import IO, Any, TypeVar

import requests
from dwave.cloud import api
from dwave.cloud.api import client as sessions
from dwave.cloud.coders import decode_bq, decode_qp_numpy
from dwave.cloud.config import constants
from dwave.cloud.utils.http import BaseUrlSessionMixin

from hybridsdk.plugin import HybridError, TransientError, Unavailable
from hybridsdk_leap.account import read_account

Outcome = TypeVar("Outcome")

_PART_BYTES = 5 * 2**20  # Leap's size for each part of an upload but the last


class _Session(
    sessions.VersionedAPISessionMixin,  # type: ignore[misc]
    sessions.DeprecationAwareSessionMixin,  # type: ignore[misc]
    sessions.PayloadCompressingSessionMixin,  # type: ignore[misc]
    BaseUrlSessionMixin,  # type: ignore[misc]
    requests.Session,
):
    """Ocean's session without its disk cache, and without its log, which holds the token."""


def _refusal(code: int | None, message: str) -> HybridError:
    """The error for an HTTP status, or for None if no valid reply came."""
    if code is None:
        return TransientError(f"no valid reply from Leap: {message}")
    if code in (408, 429) or code >= 500:
        return TransientError(f"Leap answered {code}: {message}")
    if code == 401:
        return Unavailable("Leap refused the token (401); check DWAVE_API_TOKEN or dwave.conf")
    if code == 403:
        return Unavailable(f"Leap answered {code}: {message}")
    return HybridError(f"Leap answered {code}: {message}")


class Service:
    """Makes calls with the user's settings, which it reads afresh for each."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._regions: dict[str, str] = {}

    def solvers(self, fields: str | None = None) -> list[Any]:
        """The descriptions of the account's solvers: whole, or only the given fields."""
        solvers: list[Any] = self._call(lambda client: api.Solvers(client).list_solvers(fields))
        return solvers

    def submit(self, **fields: Any) -> str:
        """Send one problem and return its id."""
        job = api.models.ProblemJob(**fields)
        (reply,) = self._call(lambda client: api.Problems(client).submit_problems([job]))
        if hasattr(reply, "error_code"):
            raise _refusal(reply.error_code, reply.error_msg)
        return str(reply.id)

    def find(self, label: str) -> str | None:
        # Leap lists every problem whose label contains the text.
        listed = self._call(lambda client: api.Problems(client).list_problems(label=label))
        return next((one.id for one in listed if one.label == label), None)

    def status(self, problem: str) -> Any:
        """Ocean's `ProblemStatus`."""
        return self._call(lambda client: api.Problems(client).get_problem_status(problem))

    def answer(self, problem: str) -> dict[str, Any] | None:
        """A problem's decoded answer, if it has one, with `seconds` as the time charged."""
        reply = self._call(lambda client: api.Problems(client).get_problem(problem))
        if reply.answer is None:
            return None
        if reply.type == "bqm":
            answer = dict(decode_bq(reply.model_dump(mode="json")))
            return answer | {"seconds": answer["sampleset"].info["charge_time"] / 1e6}
        answer = dict(decode_qp_numpy(reply.model_dump(mode="json")))
        return answer | {"seconds": answer["timing"]["qpu_access_time"] / 1e6}

    def cancel(self, problem: str) -> None:
        (reply,) = self._call(lambda client: api.Problems(client).cancel_problems([problem]))
        # 202: it is running, and stops if it can. 409: it has ended.
        if getattr(reply, "error_code", 202) not in (202, 409):
            raise _refusal(reply.error_code, reply.error_msg)

    def upload(self, file: IO[bytes]) -> str:
        """Store a model for the hybrid solver and return its id. Nothing runs or is charged."""

        def send(client: Any) -> str:
            size = file.seek(0, 2)
            file.seek(0)
            upload: str = client.session.post("bqm/multipart", json={"size": size}).json()["id"]
            whole = hashlib.md5(usedforsecurity=False)
            for number, part in enumerate(iter(lambda: file.read(_PART_BYTES), b""), 1):
                digest = hashlib.md5(part, usedforsecurity=False).digest()
                whole.update(digest)
                headers = {
                    "Content-MD5": base64.b64encode(digest).decode(),
                    "Content-Type": "application/octet-stream",
                }
                client.session.put(f"bqm/multipart/{upload}/part/{number}", part, headers=headers)
            checksum = {"checksum": whole.hexdigest()}
            client.session.post(f"bqm/multipart/{upload}/combine", json=checksum)
            return upload

        return self._call(send)

    def _call(self, action: Callable[[Any], Outcome]) -> Outcome:
        account = read_account()
        try:
            with self._client(self._endpoint(account.config), account.config) as client:
                client.session.headers["X-Auth-Token"] = account.token
                return action(client)
        except (requests.RequestException, ValueError, LookupError) as error:
            message = " ".join(str(error).replace(account.token, "[token]").split())[:300]
            failure = _refusal(getattr(error, "error_code", None), message)
        # Raised here so that it has no context: Ocean's error holds the request's headers.
        raise failure

    def _endpoint(self, config: Any) -> str:
        if config.endpoint or config.region in (None, constants.DEFAULT_REGION):
            return str(config.endpoint or constants.DEFAULT_SOLVER_API_ENDPOINT)
        # Ocean would fall back on its default region, and so send the data somewhere else.
        if not self._regions:
            with self._client(config.metadata_api_endpoint, config) as client:
                self._regions = {r.code: r.endpoint for r in api.Regions(client).list_regions()}
        if config.region not in self._regions:
            raise Unavailable(
                f"Leap has no region {config.region!r}; it has {', '.join(self._regions)}"
            )
        return self._regions[config.region]

    def _client(self, endpoint: str, config: Any) -> Any:
        client = api.SolverAPIClient(
            endpoint=endpoint,
            session_class=_Session,
            timeout=self._timeout,
            retry={"total": 0},
            cert=config.cert,
            verify=not config.permissive_ssl,
        )
        # Ocean logs its constructor's arguments, and these may hold passwords.
        client.session.headers.update(config.headers)
        client.session.proxies = {"http": config.proxy, "https": config.proxy}
        return client
