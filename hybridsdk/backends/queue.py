"""The optional ability of a remote backend: work that outlives the process that sent it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

AnyRequest = TypeVar("AnyRequest")
Answer = TypeVar("Answer")

Memo: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Status:
    """Where a remote job stands.

    Parameters
    ----------
    state : {"queued", "running", "done", "failed", "cancelled"}
        The job's state now.
    detail : str, default=""
        Something for people to read, such as the length of the queue or why the job failed.
    """

    state: Literal["queued", "running", "done", "failed", "cancelled"]
    detail: str = ""


class Queue(ABC, Generic[AnyRequest, Answer]):
    """A provider's job queue. The scheduler journals, waits, retries and resumes on top of it.

    Each method makes one attempt, within a time limit, and raises:

    - `RateLimited` if the provider takes no more calls for now. No job was created.
    - `TransientError` if trying again may help. From `submit`, the job's fate is then unknown,
      and the scheduler calls `find` before it sends anything again.
    - `Unavailable` if the device is offline or the credentials are refused, `Unsuitable` if this
      request cannot run there, and any other `HybridError` for the rest. From `submit`, each of
      these promises that no job was created.

    Any method may be called in a later process than the one that submitted the job.

    Attributes
    ----------
    whole_seconds : bool, default=False
        Whether the provider's time caps are whole seconds. The budget must then cover each job's
        estimate rounded up, until the job ends.
    """

    whole_seconds: ClassVar[bool] = False

    def prepare(self, request: AnyRequest) -> Memo:
        """Work out what `submit` and `fetch` will need, such as an embedding.

        Parameters
        ----------
        request : SampleRequest or QuboRequest
            What is about to be sent.

        Returns
        -------
        dict
            The memo: JSON data, which is journalled before the request is sent.
        """
        return {}

    def with_time_cap(self, request: AnyRequest, memo: Memo, seconds: float) -> Memo:
        """Note a time cap in the memo, for a provider that can stop a job at one.

        Parameters
        ----------
        request : SampleRequest or QuboRequest
            What is about to be sent.
        memo : dict
            What `prepare` returned.
        seconds : float
            The job's share of the budget that is left, in QPU time. It is at least the estimate.

        Returns
        -------
        dict
            The memo to submit with.
        """
        return memo

    @abstractmethod
    def submit(self, request: AnyRequest, tag: str, memo: Memo) -> str:
        """Send the request once.

        Parameters
        ----------
        request : SampleRequest or QuboRequest
            What to run.
        tag : str
            A unique label for the job, by which `find` looks it up.
        memo : dict
            The request's memo.

        Returns
        -------
        str
            The job's id.
        """

    @abstractmethod
    def find(self, tag: str) -> str | None:
        """Look a job up by its label.

        Parameters
        ----------
        tag : str
            The label that `submit` was given.

        Returns
        -------
        str or None
            The job's id, or None if the provider has no such job.
        """

    @abstractmethod
    def status(self, job_id: str) -> Status:
        """Read a job's state, without waiting for it to change.

        Parameters
        ----------
        job_id : str
            The job's id.

        Returns
        -------
        Status
            Its state now.
        """

    @abstractmethod
    def fetch(self, job_id: str, request: AnyRequest, memo: Memo) -> Answer:
        """Download the answer of a job that is done.

        Parameters
        ----------
        job_id : str
            The job's id.
        request : SampleRequest or QuboRequest
            What was submitted.
        memo : dict
            The memo that it was submitted with.

        Returns
        -------
        ndarray or Reads
            The answer, as the backend's `sample` would return it.
        """

    @abstractmethod
    def cancel(self, job_id: str) -> None:
        """Cancel a job. One that has already ended is left as it is.

        Parameters
        ----------
        job_id : str
            The job's id.
        """

    def charged_seconds(self, job_id: str) -> float | None:
        """Read the QPU time that the provider charged for a job that has ended.

        Parameters
        ----------
        job_id : str
            The job's id.

        Returns
        -------
        float or None
            None if the provider does not say yet. The estimate stands until it does.
        """
        return None

    def charged_cost(self, job_id: str) -> float | None:
        """Read the money that the provider charged, once `charged_seconds` has given a figure.

        Parameters
        ----------
        job_id : str
            The job's id.

        Returns
        -------
        float or None
            None if the cost follows from the backend's `Billing`.
        """
        return None

    def flush(self) -> None:
        """Called once a group of jobs that belong together has been submitted."""
