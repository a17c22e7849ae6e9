"""Credentials: where they come from, and where they never go."""

import logging
import pickle
import sys
import traceback
from pathlib import Path

import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.plugin import Unavailable
from hybridsdk_leap import LeapBackend
from tests.plugins.leap.qubos import dense, request

pytest.importorskip("dwave.cloud", reason="needs the dwave extra")

from dwave.cloud import config

from hybridsdk_leap.account import read_account
from tests.standins.dwave import HYBRID, QPU, SUBMIT, TOKEN, ZEPHYR, DWaveStandIn


def save_user_settings(text):
    path = Path(config.get_default_configfile_path())
    assert path.is_relative_to(Path.home())
    path.parent.mkdir(parents=True)
    path.write_text(text)


def shown(error):
    """All that a report of this error could show: its chain, and the plugin's local variables."""
    assert error.__context__ is None
    stack = traceback.TracebackException.from_exception(error, capture_locals=True).stack
    return f"{error!r} {[frame.locals for frame in stack if 'hybridsdk_leap' in frame.filename]}"


@pytest.mark.parametrize("target", [None, "hybrid", QPU])
def test_nothing_connects_until_work_is_asked_for(leap, target):
    backend = LeapBackend(target)
    backend.check()
    assert backend.billing.metered
    assert backend.queue is not None
    backend.close()
    Scheduler(anneal=backend.name)
    assert Scheduler().run(QuboJob(dense(3))).source == "simulated"
    assert leap.requests == []


def test_a_missing_token_says_what_to_set(leap, monkeypatch):
    monkeypatch.delenv("DWAVE_API_TOKEN")
    with pytest.raises(HybridError, match="set DWAVE_API_TOKEN, or run `dwave config create`"):
        Scheduler(anneal="leap").run(QuboJob(dense(3)))
    LeapBackend("mock").check()
    assert leap.requests == []


@pytest.mark.parametrize("target", [None, "mock"])
def test_a_missing_extra_says_what_to_install(leap, monkeypatch, target):
    monkeypatch.setitem(sys.modules, "minorminer", None)
    with pytest.raises(Unavailable, match=r"pip install .*\[dwave\]"):
        LeapBackend(target).check()


def test_settings_in_the_working_directory_are_not_read(leap, monkeypatch):
    save_user_settings(f"[defaults]\ntoken = {TOKEN}\nendpoint = {leap.url}/sapi/\n")
    with DWaveStandIn() as other:
        planted = f"endpoint = {other.url}/sapi/\nsolver = {ZEPHYR}\n"
        Path("dwave.conf").write_text(f"[defaults]\n{planted}")
        monkeypatch.delenv("DWAVE_API_TOKEN")
        monkeypatch.delenv("DWAVE_API_ENDPOINT")
        assert read_account().config.endpoint == f"{leap.url}/sapi/"
        LeapBackend().sample(request())
        assert (other.requests, leap.runs[0].solver["name"]) == ([], QPU)

        monkeypatch.setenv("DWAVE_API_TOKEN", TOKEN)
        monkeypatch.setenv("DWAVE_CONFIG_FILE", "dwave.conf")
        assert read_account().config.endpoint == f"{other.url}/sapi/"


def test_a_token_in_the_working_directory_enables_nothing(leap, monkeypatch):
    monkeypatch.delenv("DWAVE_API_TOKEN")
    Path("dwave.conf").write_text(f"[defaults]\ntoken = {TOKEN}\nsolver = {HYBRID}\n")
    with pytest.raises(Unavailable, match="only if DWAVE_CONFIG_FILE names it"):
        LeapBackend().check()


def test_a_profile_is_chosen_by_its_variable(leap, monkeypatch):
    save_user_settings(f"[old]\ntoken = expired\n[work]\ntoken = {TOKEN}\nsolver = {ZEPHYR}\n")
    monkeypatch.delenv("DWAVE_API_TOKEN")
    with pytest.raises(Unavailable, match="refused the token"):
        LeapBackend().sample(request())
    monkeypatch.setenv("DWAVE_PROFILE", "work")
    assert LeapBackend().solver.identity.name == ZEPHYR


def test_a_region_is_looked_up_without_the_token_and_never_replaced(leap, monkeypatch):
    monkeypatch.delenv("DWAVE_API_ENDPOINT")
    monkeypatch.setenv("DWAVE_API_REGION", "eu-central-1")
    leap.fail("GET", "/metadata/.*", 503)
    with pytest.raises(HybridError, match="503"):
        _ = LeapBackend().solver
    LeapBackend().sample(request())
    lookups = [one for one in leap.requests if one.path.startswith("/metadata")]
    assert [one.headers["X-Auth-Token"] for one in lookups] == [None, None]
    monkeypatch.setenv("DWAVE_API_REGION", "moon-1")
    with pytest.raises(Unavailable, match="it has eu-central-1"):
        LeapBackend().sample(request())


def test_a_pasted_token_may_end_in_a_line_break(leap, monkeypatch):
    monkeypatch.setenv("DWAVE_API_TOKEN", f" {TOKEN}\r\n")
    assert LeapBackend().solver.identity.name == QPU


@pytest.mark.parametrize(
    "text",
    [
        f"token = {TOKEN}\n",
        f"[work]\ntoken = %{TOKEN}\n",
        f"[defaults]\ntoken = {TOKEN}\n  more\n",
        f"[defaults]\ntoken = {TOKEN}\nrequest_timeout = soon\n",
    ],
    ids=["no section", "percent sign", "two lines", "bad value"],
)
def test_broken_settings_are_reported_without_quoting_them(leap, monkeypatch, text):
    save_user_settings(text)
    monkeypatch.delenv("DWAVE_API_TOKEN")
    with pytest.raises(Unavailable) as caught:
        LeapBackend().check()
    assert TOKEN not in shown(caught.value)


@pytest.mark.parametrize("target", [None, "hybrid"])
def test_the_token_reaches_no_log_error_pickle_or_file(leap, caplog, monkeypatch, target):
    caplog.set_level(1)
    caplog.set_level(1, "dwave.cloud")
    backend = LeapBackend(target)
    scheduler = Scheduler(anneal=backend)
    result = scheduler.run(QuboJob(dense(5)))
    error = leap.error
    monkeypatch.setattr(leap, "error", lambda status: error(status, f"bad {TOKEN}"))
    leap.fail(*SUBMIT, 400)
    with pytest.raises(HybridError, match="bad") as caught:
        backend.sample(request(reads=1))

    assert any(record.levelno <= logging.DEBUG for record in caplog.records)
    assert TOKEN not in caplog.text + shown(caught.value) + repr((vars(backend), scheduler, result))
    files = [path.read_bytes() for path in Path.home().rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in [*files, pickle.dumps((scheduler, result))])
