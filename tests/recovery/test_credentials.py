import logging
import math
import pickle
import socket
import traceback
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hybridsdk import HybridError, HybridSVC, Scheduler, list_backends
from hybridsdk.cli import app
from hybridsdk.journal import waiting
from tests.scheduler.toys import rows


def test_credentials_alone_open_no_connection(provider, monkeypatch):
    opened = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: opened.append(address))
    assert any(one.name == provider.name and one.available for one in list_backends())
    assert Scheduler().run(provider.job).backend == "native"
    HybridSVC(tune=False).fit(rows(6), [0, 1] * 3)
    chosen = Scheduler(hardware=True).backends(provider.job.kind)
    assert [backend.name for backend in chosen] == [provider.name]
    assert opened == provider.server.requests == []


def test_a_named_provider_without_credentials_says_what_to_set(provider, monkeypatch):
    (variable,) = (name for name in provider.server.environment if name.endswith("_TOKEN"))
    monkeypatch.delenv(variable)
    with pytest.raises(HybridError, match=variable):
        provider.scheduler().run(provider.job)
    assert provider.server.requests == []


def test_no_token_reaches_a_log_error_repr_pickle_or_file(provider, caplog, capfd, monkeypatch):
    monkeypatch.setattr(waiting, "RETRY_SECONDS", 0.05)
    caplog.set_level(1)
    for name in ("qiskit_ibm_runtime", "ibm-cloud-sdk-core", "dwave", "dwave.cloud"):
        caplog.set_level(1, name)
        monkeypatch.setattr(logging.getLogger(name), "propagate", True)
    scheduler, server, seen = provider.scheduler(), provider.server, []
    for call, status in (("SUBMIT", 401), ("SUBMIT", 400), ("POLL", 503)):
        server.fail(*getattr(provider.module, call), status, times=math.inf)
        with pytest.raises(HybridError) as caught:
            scheduler.run(provider.job)
        seen += ["".join(traceback.format_exception(caught.value)), pickle.dumps(caught.value)]
        server.heal()
    result = scheduler.run(provider.job)

    for thing in (scheduler, result, *scheduler.backends(provider.job.kind)):
        seen += [repr(thing), pickle.dumps(thing)]
    seen += [caplog.text, *capfd.readouterr(), CliRunner().invoke(app, ["jobs", "--json"]).stdout]
    files = [path for path in Path.home().rglob("*") if path.is_file()]
    assert "journal.sqlite" in [path.name for path in files]
    seen += [path.read_bytes() for path in files]
    for token in (provider.module.TOKEN, *getattr(server, "access_tokens", ())):
        for place in seen:
            assert (token if isinstance(place, str) else token.encode()) not in place
