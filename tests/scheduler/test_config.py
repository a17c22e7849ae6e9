import pickle
from pathlib import Path

import platformdirs
import pytest

from hybridsdk import HybridError, Scheduler
from hybridsdk.errors import ConfigurationError
from hybridsdk.scheduler.config import journal_path, limit, read_layers


@pytest.fixture
def own_file():
    folder = platformdirs.user_config_path("hybridsdk", ensure_exists=True)
    return folder / "hybridsdk.toml"


@pytest.fixture
def local_file():
    return Path("hybridsdk.toml")


def names(scheduler, kind):
    return [backend.name for backend in scheduler.backends(kind)]


def test_defaults_are_offline():
    scheduler = Scheduler()
    assert names(scheduler, "gate") == ["native", "aer"]
    assert names(scheduler, "anneal") == ["native"]
    assert names(scheduler, "classical") == ["libsvm", "scipy"]


def test_argument_beats_variable_beats_local_file_beats_own_file(own_file, local_file, monkeypatch):
    own_file.write_text('gate = "aer"\nanneal = "neal"')
    assert names(Scheduler(), "gate") == ["aer"]
    local_file.write_text('gate = ["native", "aer"]')
    assert names(Scheduler(), "gate") == ["native", "aer"]
    monkeypatch.setenv("HYBRIDSDK_GATE", "aer, native")
    assert names(Scheduler(), "gate") == ["aer", "native"]
    scheduler = Scheduler(gate="native")
    assert (names(scheduler, "gate"), names(scheduler, "anneal")) == (["native"], ["neal"])


def test_options_merge_across_sources(own_file):
    own_file.write_text('[options.neal]\nsweeps = 7\nschedule = "linear"')
    (neal,) = Scheduler(anneal="neal", options={"neal": {"sweeps": 9}}).backends("anneal")
    assert (neal.options.sweeps, neal.options.schedule) == (9, "linear")


def test_a_file_saved_on_windows_reads_the_same(local_file):
    local_file.write_bytes(b'\xef\xbb\xbfanneal = "neal"\r\n')
    assert names(Scheduler(), "anneal") == ["neal"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"gate": "qiskit"}, "unknown gate backend 'qiskit'; installed: .*native"),
        ({"gate": []}, "lists no backend"),
        ({"gate": "native:big"}, "takes no target"),
        ({"anneal": "neal", "options": {"neal": {"sweep": 5}}}, "sweep.*its options: sweeps"),
        ({"options": {"nael": {}}}, "unknown backend 'nael'"),
        ({"max_qpu_seconds": -1}, "max_qpu_seconds"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"max_qpu_seconds": {"dwave": 5}}, "unknown provider 'dwave'.*leap"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_wrong_setting_is_named(arguments, cause):
    with pytest.raises(ConfigurationError, match=cause):
        Scheduler(**arguments)


@pytest.mark.parametrize(("text", "cause"), [("gate = ", "not valid TOML"), ("gat = 1", "gat:")])
def test_a_wrong_file_is_named(local_file, text, cause):
    local_file.write_text(text)
    with pytest.raises(ConfigurationError, match=f"hybridsdk.toml.*{cause}"):
        Scheduler()


def test_a_backend_of_the_wrong_kind_is_refused():
    with pytest.raises(TypeError, match="GateBackend"):
        Scheduler(gate=Scheduler().backends("anneal")[0])


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('gate = "ibm"', {}),
        ('anneal = ["native", "leap:hybrid"]', {}),
        ("hardware = true", {}),
        ('journal = "elsewhere.sqlite"', {}),
        ("[options.leap]\nannealing_time = 2000", {"anneal": "leap"}),
    ],
)
def test_the_working_directory_cannot_reach_paid_work(local_file, own_file, text, arguments):
    local_file.write_text(text)
    with pytest.raises(ConfigurationError, match="working directory, so it may not"):
        Scheduler(**arguments)


def test_the_working_directory_may_choose_a_rehearsal(local_file):
    local_file.write_text('anneal = "leap:mock"')
    assert names(Scheduler(), "anneal") == ["leap:mock"]


def test_the_own_file_is_trusted_even_from_its_own_folder(own_file, monkeypatch):
    own_file.write_text('gate = "ibm"')
    monkeypatch.chdir(own_file.parent)
    assert names(Scheduler(), "gate") == ["ibm"]


def test_hardware_without_credentials_is_an_error_and_not_a_simulator():
    with pytest.raises(HybridError, match="no provider with credentials"):
        Scheduler(hardware=True)


def test_limits_by_source_and_provider(own_file, local_file, monkeypatch):
    def allowed(provider, **arguments):
        return limit(read_layers(arguments), "qpu_seconds", provider).allowed

    assert allowed("ibm") == 60
    local_file.write_text("max_qpu_seconds = {ibm = 500, leap = 5}")
    assert (allowed("ibm"), allowed("leap")) == (60, 5)
    own_file.write_text("max_qpu_seconds = 600")
    assert (allowed("ibm"), allowed("leap"), allowed("other")) == (500, 5, 600)
    assert allowed("leap", max_qpu_seconds={"ibm": 1}) == 5
    monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "900")
    assert (allowed("leap"), allowed("leap", max_qpu_seconds=0)) == (900, 0)


def test_a_journal_path_in_a_file_starts_at_that_file(own_file):
    own_file.write_text('journal = "jobs.sqlite"')
    assert journal_path(read_layers({})) == own_file.with_name("jobs.sqlite")


def test_a_pickle_keeps_the_settings_that_it_was_made_with(monkeypatch):
    monkeypatch.setenv("HYBRIDSDK_ANNEAL", "neal")
    pickled = pickle.dumps(Scheduler())
    monkeypatch.setenv("HYBRIDSDK_ANNEAL", "native")
    assert names(pickle.loads(pickled), "anneal") == ["neal"]


def test_hardware_off_leaves_out_the_metered_backends_of_weaker_sources(own_file, monkeypatch):
    own_file.write_text('gate = "ibm"\nanneal = ["leap", "leap:mock"]')
    monkeypatch.setenv("HYBRIDSDK_HARDWARE", "0")
    assert names(Scheduler(), "gate") == ["native", "aer"]
    assert names(Scheduler(), "anneal") == ["leap:mock"]
    assert names(Scheduler(gate="ibm"), "gate") == ["ibm"]
