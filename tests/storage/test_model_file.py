import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, RYGate, UnitaryGate, zz_feature_map
from qiskit.quantum_info import Operator, SparsePauliOp, random_unitary
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

from hybridsdk import (
    HHL,
    Anneal,
    CircuitMap,
    HybridError,
    HybridSVC,
    HybridSVR,
    PauliMap,
    QuantumKernel,
    Scheduler,
    Tuning,
    load,
    save,
)
from hybridsdk.kernels.choice import NAMED_KERNELS
from hybridsdk.plugin import Billing
from hybridsdk.storage import archive
from hybridsdk.storage.circuit_data import circuit_from_data, circuit_to_data
from tests.scheduler.toys import Sampler, exit_code

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(36, 2)), RNG.normal(size=(7, 2))
LABELS = np.array(["ant", "bee", "çat"])[(X[:, 0] > -0.5) * 1 + (X[:, 0] > 0.5)]
QUICK = Tuning(scales=[0.4], Cs=[10.0], max_iter=4)


def own_map():
    a, b, theta = map(Parameter, ("a", "b", "theta"))
    inner = QuantumCircuit(2, global_phase=a / 3)
    inner.h(0), inner.crx(a * b, 0, 1)
    circuit = QuantumCircuit(2)
    circuit.ry(theta, 0), circuit.barrier(), circuit.rx(a / -(b * a + 9), 1)
    circuit.append(inner.to_gate(), [1, 0])
    circuit.append(UnitaryGate(random_unitary(4, seed=0)), [0, 1])
    return CircuitMap(circuit, [theta])


def classifier(**parameters):
    defaults = {"method": "classical", "cv": 2, "tune": QUICK, "random_state": 0}
    return HybridSVC(**defaults | parameters)


def outputs(model, rows=NEW):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.fixture
def path():
    save(classifier(kernel="rbf", tune=False).fit(X, LABELS), "model")
    return Path("model")


def rewrite(path, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(document := json.loads(members["model.json"]))
    with zipfile.ZipFile(path, "w") as file:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            file.writestr(name, content)


def test_a_new_process_gives_identical_decision_values():
    models = {name: classifier(kernel=name) for name in NAMED_KERNELS} | {
        "annealed": classifier(method=Anneal(bits=3, keep_qubos=True), tune=False),
        "hhl": classifier(method=HHL(1e-4), tune=False),
        "pauli": classifier(kernel=PauliMap(("Y", "XZ"), reps=1)),
        "circuit": classifier(kernel=own_map()),
        "bare circuit": classifier(kernel=zz_feature_map(2), tune=False),
        "overlaps": classifier(kernel=QuantumKernel(shots=200, estimator="overlap"), tune=False),
        "paulis": classifier(kernel=QuantumKernel(shots=200, estimator="pauli"), tune=False),
        "sampled circuit": classifier(kernel=QuantumKernel(own_map(), shots=200), tune=False),
        "low rank": classifier(landmarks=12),
        "reduced": classifier(tune=Tuning(max_qubits=1, scales=[0.4], max_iter=0)),
        "regressor": HybridSVR(method="classical", tune=QUICK, epsilon=0.05),
    }
    for name, kernel in NAMED_KERNELS.items():
        if hasattr(kernel, "shots"):
            models[f"sampled {name}"] = classifier(kernel=kernel.having(shots=200), tune=False)
    for name, model in models.items():
        save(model.fit(X, X[:, 1] if name == "regressor" else LABELS), name)
    np.save("new", NEW)
    script = """if True:
        import sys, numpy as np, hybridsdk
        for name in sys.argv[1:]:
            model = hybridsdk.load(name)
            np.save(name, getattr(model, "decision_function", model.predict)(np.load("new.npy")))
    """
    subprocess.run([sys.executable, "-c", script, *models], check=True)
    for name, model in models.items():
        np.testing.assert_array_equal(np.load(f"{name}.npy"), outputs(model), err_msg=name)


@pytest.mark.parametrize("y", [LABELS, LABELS.astype(object), X[:, 0] > 0, (X[:, 0] > 0) * 2.0 - 1])
def test_labels_names_probabilities_and_history_survive(y):
    frame = pd.DataFrame(X, columns=["u", "v"])
    model = classifier(kernel="rbf", probability=True, class_weight={y[0]: 2.0}).fit(frame, y)
    save(model, "model")
    loaded = load("model")
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    np.testing.assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert (loaded.history_, loaded.usage_) == (model.history_, model.usage_)
    assert repr(loaded.tune) == repr(QUICK)
    np.testing.assert_array_equal(clone(loaded).fit(frame, y).dual_coef_, model.dual_coef_)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame[["v", "u"]])


def test_a_precomputed_kernel():
    model = classifier(kernel="precomputed", tune=False).fit(X @ X.T, LABELS)
    save(model, "model")
    np.testing.assert_array_equal(outputs(load("model"), NEW @ X.T), outputs(model, NEW @ X.T))


def test_code_that_only_served_the_fit_is_left_out_and_named():
    model = classifier(kernel="rbf", cv=KFold(3), scoring=lambda m, X, y: m.score(X, y))
    save(model.fit(X, LABELS), "model")
    assert load("model").provenance_["unsaved_parameters"] == ["cv", "scoring"]
    np.testing.assert_array_equal(outputs(load("model")), outputs(model))


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="kernel is Python code"):
        save(classifier(kernel=lambda a, b: a @ b.T, tune=False).fit(X, LABELS), path)
    with pytest.raises(NotFittedError):
        save(HybridSVC(), path)
    with pytest.raises(TypeError, match="takes a HybridSVC"):
        save(path, HybridSVC())
    assert path.read_bytes() == before


def test_a_kill_while_saving_leaves_the_old_file_whole(path):
    before, model = path.read_bytes(), classifier(kernel="linear", tune=False).fit(X, LABELS)

    def die_after_one_member():
        write = zipfile.ZipFile.writestr

        def dying(self, *arguments):
            write(self, *arguments)
            self.fp.flush()
            os.kill(os.getpid(), signal.SIGKILL)

        zipfile.ZipFile.writestr = dying
        save(model, path)

    assert exit_code(die_after_one_member) == -signal.SIGKILL
    assert path.read_bytes() == before


def test_saving_keeps_a_link_and_the_permissions(path):
    path.chmod(0o600)
    Path("link").symlink_to(path)
    save(classifier(kernel="linear", tune=False).fit(X, LABELS), "link")
    assert (load(path).kernel, path.stat().st_mode & 0o777) == ("linear", 0o600)
    assert not list(Path().glob(".*.partial"))


def test_loading_takes_no_backend_from_the_file_or_the_environment(monkeypatch):
    scheduler = Scheduler(gate="aer", options={"ibm": {"instance": "private-words"}})
    model = classifier(scheduler=scheduler, tune=False).fit(X, LABELS)
    save(model, "model")
    assert b"private-words" not in Path("model").read_bytes()
    monkeypatch.setenv("HYBRIDSDK_GATE", "ibm")
    monkeypatch.setenv("HYBRIDSDK_HARDWARE", "1")
    loaded = load("model")
    np.testing.assert_allclose(outputs(loaded), outputs(model), atol=1e-9)
    listed = loaded.kernel_.scheduler.backends("gate")
    assert [backend.name for backend in listed] == ["native", "aer"]  # the offline default
    assert loaded.plan_prediction(X).backends == ("native",)


def test_a_kernel_measured_on_hardware_asks_for_a_scheduler():
    device = Sampler("device", Billing(metered=True))
    model = classifier(scheduler=Scheduler(gate=device), tune=False).fit(X[:12], LABELS[:12])
    save(model, "model")
    save(load("model"), "again")
    spent = device.executions
    for loaded in (load("model"), load("again"), pickle.loads(pickle.dumps(load("model")))):
        with pytest.raises(HybridError, match="measured on device, so choose"):
            loaded.predict(NEW)
    assert load("model", Scheduler()).predict(NEW).shape == (7,)
    assert device.executions == spent
    np.testing.assert_array_equal(outputs(load("model", Scheduler(gate=device))), outputs(model))


def test_every_cut_or_flipped_byte_is_noticed_or_harmless(path):
    whole, expected = path.read_bytes(), outputs(load(path))
    for place in range(0, len(whole), 23):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged, or is not a hybridsdk model"):
            load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            model = load(path)
        except ValueError:
            continue
        np.testing.assert_array_equal(outputs(model), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(format=3, fitted=None), "format 3.*upgrade hybridsdk"),
        (lambda d: d["fitted"]["kernel_"].update({"class": "Popen"}), "unknown kind.*Popen"),
        (lambda d: d["fitted"]["dual_coef_"].update(dtype="O"), "damaged"),
        (lambda d: d["fitted"]["dual_coef_"].update(shape=[10**6, 10**6]), "damaged"),
        (lambda d: d["fitted"]["dual_coef_"].update(shape=[1, -1]), "do not fit together"),
        (lambda d: d["fitted"].update(predict=1), "sets 'predict'"),
        (lambda d: d["fitted"].pop("intercept_"), "intercept_"),
    ],
)
def test_a_newer_or_edited_file_is_refused(path, change, cause):
    rewrite(path, change)
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_a_pickle_is_not_run_and_limits_hold(path, monkeypatch):
    Path("pickled").write_bytes(b"cos\nmkdir\n(S'made'\ntR.")
    with pytest.raises(ValueError, match="not a hybridsdk model"):
        load("pickled")
    assert not Path("made").exists()

    model = load(path)
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    for action in (lambda: load(path), lambda: save(model, "other")):
        with pytest.raises(ValueError, match="too large"):
            action()
    assert not Path("other").exists()


def random_angle(rng, parameters, depth):
    if depth == 0:
        return parameters[rng.integers(len(parameters))]
    a, b = (random_angle(rng, parameters, depth - 1) for _ in range(2))
    number = rng.uniform(0.5, 2)
    forms = (
        *(lambda: a + b, lambda: a * b, lambda: number - a * b, lambda: a / -(b * b + number)),
        *(lambda: number / (a.abs() + 1) - b, lambda: number ** a.sin(), lambda: (-a) ** 2),
        *(lambda: (a - number).arctan().exp() * b.cos(), lambda: a / -(b.exp() * a.exp())),
    )
    return forms[rng.integers(len(forms))]()


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("seed", range(6))
def test_a_circuit_keeps_its_unitary_and_its_order_of_parameters(seed):
    rng = np.random.default_rng(seed)
    parameters = [*ParameterVector("x", 11), Parameter("w")]
    circuit = QuantumCircuit(3)
    for i, parameter in enumerate(parameters):
        circuit.ry(parameter, i % 3)
        circuit.cp(random_angle(rng, parameters, 3), i % 3, (i + 1) % 3)
    circuit.append(PauliEvolutionGate(SparsePauliOp("XY"), parameters[0]), [2, 0])
    circuit.append(RYGate(parameters[1]).control(2, ctrl_state=1, annotated=True), [0, 2, 1])
    circuit.cx(0, 1, ctrl_state=0)
    values = rng.uniform(-1, 1, 12)
    again = circuit_from_data(circuit_to_data(circuit))
    assert Operator(again.assign_parameters(values)) == Operator(circuit.assign_parameters(values))


# Written once in format 1, and never again: every later release must open them.
KEPT = Path(__file__).parent / "model_files"


@pytest.mark.parametrize("name", ["zz", "circuit", "projected", "regressor"])
def test_a_format_1_file_still_opens(name):
    expected = json.loads((KEPT / "expected.json").read_text())
    model = load(KEPT / f"{name}.hsdk")
    np.testing.assert_allclose(outputs(model, expected["rows"]), expected[name], atol=1e-9)


@pytest.mark.parametrize(
    "name", ["reduced", "overlap-shots", "projected-shots", "landmarks", "hhl"]
)
def test_a_model_saved_by_release_0_1_gives_that_releases_answers(name):
    with np.load(KEPT / "answers.npz") as kept:
        rows, expected = kept["rows"], kept[name]
    model = load(KEPT / f"{name}.hsdk")
    answer = getattr(model, "decision_function", model.predict)
    np.testing.assert_allclose(answer(rows[:, : model.n_features_in_]), expected, atol=1e-9)
