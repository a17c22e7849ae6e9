import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hybridsdk import HybridError, Scheduler
from hybridsdk.cli import app
from hybridsdk.cli.jobs import maintenance
from hybridsdk.plugin import Unavailable
from tests.scheduler.conftest import service  # noqa: F401
from tests.scheduler.toys import kernel_job, wait_until


def jobs(*arguments, code=0):
    result = CliRunner().invoke(app, ["jobs", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def listing(*fields):
    return [tuple(job[name] for name in fields) for job in json.loads(jobs("--json").stdout)]


@pytest.fixture
def provider(service, monkeypatch):  # noqa: F811
    """A provider that the command can open by name, as if it were an installed plugin."""
    monkeypatch.setattr(
        "hybridsdk.scheduler.candidates.open_listed",
        lambda kind, name, layers: service.gate(name.partition(":")[2]),
    )
    return service


@pytest.fixture
def ids(provider):
    """Run 1 finished. Run 2, another scheduler's, has one answer and two jobs in the queue."""
    Scheduler(gate=provider.gate()).run(kernel_job(2))
    provider.faults["status"] = [None, KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        Scheduler(gate=provider.gate()).run(kernel_job())
    return [job["id"] for job in provider.jobs]


def test_without_a_journal_none_is_made():
    assert "No jobs" in jobs().stdout
    assert listing() == []
    assert "Pruned 0 runs" in jobs("prune").stdout
    assert "No job was queued" in jobs("cancel", "--all").stdout
    assert not list(Path.home().rglob("journal*"))


def test_jobs_are_listed_whole(ids):
    assert listing("id", "run", "run_state", "state", "backend", "executions") == [
        (ids[0], 1, "finished", "done", "toy:a", 50),
        (ids[1], 2, "unfinished", "done", "toy:a", 250),
        (ids[2], 2, "unfinished", "queued", "toy:a", 250),
        (ids[3], 2, "unfinished", "queued", "toy:a", 250),
    ]
    lines = jobs().stdout.splitlines()
    assert all(job_id in line for job_id, line in zip(ids, lines, strict=True))


def test_a_providers_text_stays_text(provider):
    provider.faults["submit"] = [Unavailable("[/bold] [red]no\x1b[2J")]
    with pytest.raises(HybridError):
        Scheduler(gate=provider.gate()).run(kernel_job(2))
    assert "[/bold] [red]no [2J" in jobs().stdout


def test_cancelling_keeps_answers_and_a_rerun_sends_the_rest(provider, ids):
    assert [job["id"] for job in json.loads(jobs("--json", "cancel", ids[2]).stdout)] == [ids[2]]
    assert [job["state"] for job in provider.jobs] == ["done", "done", "cancelled", "queued"]
    jobs("cancel", "--run", "2")
    assert listing("state", "qpu_seconds")[2:] == [("cancelled", 0)] * 2
    Scheduler(gate=provider.gate()).run(kernel_job())
    assert provider.executions == 16 * 50


def test_a_job_that_ran_before_it_was_cancelled_is_not_lost(provider, ids):
    provider.save(provider.job(ids[2]) | {"state": "done"})
    jobs("cancel", "--all")
    assert listing("state")[2:] == [("ready",), ("cancelled",)]
    assert ids[2] in [one.job_id for one in Scheduler(provider.gate()).run(kernel_job()).receipts]


def test_one_refusal_does_not_stop_the_other_cancellations(provider, ids):
    provider.faults["cancel"] = [Unavailable("wrong key")]
    assert f"{ids[2]} was not cancelled: wrong key" in jobs("cancel", "--all", code=1).stderr
    assert listing("state")[2:] == [("queued",), ("cancelled",)]


def test_cancelling_needs_jobs_that_exist(ids):
    jobs("cancel", code=2)
    assert "no job 'nope'" in jobs("cancel", ids[2], "nope", code=2).stderr
    assert "no run 9" in jobs("cancel", "--run", "9", code=2).stderr
    assert listing("state")[2:] == [("queued",)] * 2


def test_a_waiting_process_learns_of_a_cancellation(provider):
    provider.set("hold")
    future = Scheduler(gate=provider.gate(), timeout=30).submit(kernel_job(2))
    wait_until(lambda: [entry.state for entry in maintenance().read()[1]] == ["queued"])
    assert listing("run_state") == [("active",)]
    assert "is active" in jobs("prune", "--run", "1", "--force", code=1).stderr
    jobs("cancel", "--all")
    assert "was cancelled" in str(future.exception(30))


def test_pruning_keeps_what_a_rerun_needs_unless_told(ids):
    assert json.loads(jobs("prune", "--json").stdout) == {"pruned": [1]}
    assert "may still be queued" in jobs("prune", "--run", "2", code=1).stderr
    assert "no run 1" in jobs("prune", "--run", "1", code=2).stderr
    assert listing("run") == [(2,)] * 3
    jobs("prune", "--run", "2", "--force")
    assert listing() == []
