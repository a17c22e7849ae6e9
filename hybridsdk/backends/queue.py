"""The optional ability of a remote backend: work that outlives the process that sent it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeAlias, TypeVar

AnyRequest = TypeVar("AnyRequest")
Answer = TypeVar("Answer")

Memo: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Status:
    """Where a remote job stands. `detail` is for people: a queue length, or why it failed."""

    state: Literal["queued", "running", "done", "failed", "cancelled"]
    detail: str = ""


class Queue(ABC, Generic[AnyRequest, Answer]):
    """A provider's job queue. The scheduler journals, waits, retries and resumes on top of it.

    Each method makes one attempt, within a time limit, and raises:

    - `TransientError` if trying again may help. From `submit`, the job's fate is then unknown,
      and the scheduler calls `find` before it sends anything again.
    - `Unavailable` if the device is offline or the credentials are refused, `Unsuitable` if this
      request cannot run there, and any other `HybridError` for the rest. From `submit`, each of
      these promises that no job was created.

    Any method may be called in a later process than the one that submitted the job.
    """

    def prepare(self, request: AnyRequest) -> Memo:
        """JSON data that `fetch` will need, such as an embedding. It is journalled first."""
        return {}

    @abstractmethod
    def submit(self, request: AnyRequest, tag: str, memo: Memo) -> str:
        """Send the request once, labelled with the unique `tag`, and return the job's id."""

    @abstractmethod
    def find(self, tag: str) -> str | None:
        """The id of the job submitted with `tag`, or None if the provider has none."""

    @abstractmethod
    def status(self, job_id: str) -> Status:
        """The job's state now, without waiting for it to change."""

    @abstractmethod
    def fetch(self, job_id: str, request: AnyRequest, memo: Memo) -> Answer:
        """The answer of a job that is done, as the backend's `sample` would return it."""

    @abstractmethod
    def cancel(self, job_id: str) -> None:
        """Cancel a job. One that has already ended is left as it is."""

    def charged_seconds(self, job_id: str) -> float | None:
        """The QPU time that the provider charged for a job that ended, if it says."""
        return None

    def flush(self) -> None:
        """Called when a group of jobs that belong together has been submitted."""
