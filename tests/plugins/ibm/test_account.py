"""Credentials: where they come from, what they may be spent on, and where they must not go."""

import json
import logging
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from hybridsdk import HybridError, Scheduler, list_backends
from hybridsdk.plugin import ConfigurationError, TransientError, Unavailable
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import flips, request, zz_pair

pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")

from tests.standins.ibm import DEVICES, SIGN_IN, SUBMIT, TOKEN, crn


def save(accounts):
    (Path.home() / ".qiskit").mkdir()
    (Path.home() / ".qiskit/qiskit-ibm.json").write_text(accounts)


def test_missing_credentials_are_named_and_nothing_is_written():
    with pytest.raises(HybridError, match=r"QISKIT_IBM_TOKEN.*save_account"):
        Scheduler(gate="ibm").run(zz_pair())
    assert not (Path.home() / ".qiskit").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_ibm_runtime", None)
    for backend in (IbmBackend(), IbmBackend("fake_fez")):
        with pytest.raises(HybridError, match=r"pip install '\.\[ibm\]'"):
            Scheduler(gate=backend).plan(zz_pair())


def test_credentials_alone_open_no_connection(ibm):
    assert Scheduler().run(zz_pair()).backend == "native"
    assert next(one for one in list_backends() if one.name == "ibm").available
    script = (
        "import sys; from hybridsdk_ibm import IbmBackend; b = IbmBackend(); b.check(); "
        "assert b.billing.metered and b.queue; b.close(); "
        "assert 'qiskit_ibm_runtime' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert ibm.requests == []


def test_saved_accounts_serve_by_default_and_by_name(ibm, monkeypatch):
    ibm.instances["team"] = "paygo"
    url = ibm.environment["QISKIT_IBM_URL"]
    account = {"channel": "ibm_quantum_platform", "token": TOKEN, "url": url}
    save(json.dumps({"work": account | {"instance": "team"}, "own": account}))
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    IbmBackend().sample(request(flips()))
    IbmBackend(account="work", price_per_second=1.6).sample(request(flips()))
    assert [job.instance for job in ibm.jobs_run] == [crn("open"), crn("team")]
    with pytest.raises(Unavailable, match="no saved IBM account is named 'home'"):
        IbmBackend(account="home").check()


def test_a_broken_store_is_named_and_not_quoted():
    save('{"default": {"token": "' + TOKEN)
    with pytest.raises(Unavailable, match=r"qiskit-ibm\.json could not be read") as caught:
        IbmBackend().check()
    assert caught.value.__context__ is None
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize("instance", [None, "auto"])
def test_a_paid_plan_is_never_taken_unasked(ibm, instance):
    ibm.instances = {"a-team": "paygo", "open": "free"}
    ibm.quota_seconds = 3
    backend = IbmBackend(instance=instance)
    backend.sample(request(flips()))
    with pytest.raises(Unavailable, match="1 QPU seconds left"):
        backend.sample(request(flips()))
    del ibm.instances["open"]
    with pytest.raises(Unavailable, match=r"QISKIT_IBM_INSTANCE.*a-team \(paygo plan\)"):
        IbmBackend(instance=instance).sample(request(flips()))
    assert [job.instance for job in ibm.jobs.values()] == [crn("open")]


@pytest.mark.parametrize("named", ["team", crn("team")])
def test_a_paid_plan_is_taken_when_it_is_named(ibm, monkeypatch, named):
    ibm.instances["team"] = "paygo"
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", named)
    IbmBackend(price_per_second=1.6).sample(request(flips()))
    assert [job.instance for job in ibm.jobs_run] == [crn("team")]
    with pytest.raises(Unavailable, match="no IBM instances match 'tema'"):
        IbmBackend(instance="tema").sample(request(flips()))


@pytest.mark.parametrize(
    "path", [SIGN_IN, ("POST", "/v3/.*"), DEVICES, ("GET", ".*/configuration")]
)
def test_an_outage_is_not_mistaken_for_a_bad_key_or_a_missing_device(ibm, path):
    ibm.fail(*path, 503)
    backend = IbmBackend("ibm_manila")
    with pytest.raises(TransientError, match="503"):
        _ = backend.capabilities
    assert backend.capabilities.max_qubits == 5


def test_an_expired_token_is_renewed_and_the_key_goes_only_to_sign_in(ibm):
    ibm.token_seconds = 0.001
    queue = IbmBackend().queue
    assert queue.find("a") is None
    queue._link.connection._tokens.expire_time = 0
    ibm.fail(*SIGN_IN, 500)
    with pytest.raises(TransientError):
        queue.find("a")
    assert queue.find("a") is None
    assert not any(TOKEN in str(one.headers) for one in ibm.requests)


def test_a_file_in_the_working_directory_cannot_redirect_sign_in(ibm, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("ibm-credentials.env").write_text(f"GLOBAL_SEARCH_URL={ibm.url}/elsewhere\n")
    with pytest.raises(Unavailable, match=r"ibm-credentials\.env"):
        _ = IbmBackend().capabilities
    assert ibm.requests == []


def test_no_secret_reaches_a_log_error_repr_or_pickle(ibm, monkeypatch, caplog, capsys, recwarn):
    caplog.set_level(logging.DEBUG)
    backend, errors = IbmBackend(), []
    scheduler = Scheduler(gate=backend)
    texts = [repr(scheduler.run(zz_pair())), repr(backend), repr(vars(backend))]

    def fails(work, kind):
        with pytest.raises(kind) as caught:
            work()
        errors.append(caught.value)

    # A server that repeats what it was sent is the worst case.
    plain = ibm.error
    ibm.error = lambda status, message=None: plain(status, f"{TOKEN} {ibm.access_tokens}")
    for status in (400, 401):
        ibm.fail(*SUBMIT, status)
        fails(lambda: backend.sample(request(flips())), HybridError)
    ibm.error = plain
    monkeypatch.setenv("QISKIT_IBM_TOKEN", f"{TOKEN}-revoked")
    fails(lambda: IbmBackend().capabilities, Unavailable)
    assert "check QISKIT_IBM_TOKEN" in str(errors[-1])
    fails(lambda: IbmBackend(token=TOKEN), ConfigurationError)

    assert [error.__context__ for error in errors[:3]] == [None] * 3
    texts += ["".join(traceback.format_exception(error)) for error in errors]
    texts += [caplog.text, *capsys.readouterr(), *(str(one.message) for one in recwarn)]
    texts += [str(pickle.dumps(one)) for one in (backend, backend.queue, scheduler)]
    texts += [str(file.read_bytes()) for file in Path.home().rglob("*") if file.is_file()]
    for secret in (TOKEN, *ibm.access_tokens):
        assert not any(secret in text for text in texts)
