"""`record=` and `jobs export`: what a referee needs, readable without hybridsdk."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from hybridsdk import KernelJob, QuboJob, Scheduler
from hybridsdk.cli import app
from hybridsdk.plugin import ConfigurationError
from tests.standins import dwave, ibm

X = np.random.default_rng(0).uniform(0, 2, (4, 3))
RAW = KernelJob("zz", X[:2], X[2:], shots=3000, estimator="overlap", mitigation=False, blocks=2)

# Prints the kernel from the counts, and then from simulating the circuits that were sent.
REBUILD = """
import json, sys
from pathlib import Path
import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.quantum_info import Statevector

folder, (measured, simulated) = Path("record"), np.zeros((2, 2, 2))
for path in folder.glob("submissions/*.json"):
    sent = json.loads(path.read_text())
    job = json.loads((folder / sent["job"]).read_text())
    circuit = qasm3.load(folder / sent["circuit"])
    width = len(sent["blocks"][0])
    pairs = sent["before_compiling"]["values"]
    for values, pair, counts in zip(sent["values"], pairs, sent["counts"]):
        ends = np.split(np.array(pair), 2)
        i, j = ([any(np.allclose(row, end) for end in ends) for row in job[side]].index(True)
                for side in "XY")
        for key, count in counts.items():
            copies = [key[start : start + width] for start in range(0, len(key), width)]
            measured[i, j] += count * copies.count("0" * width) / job["shots"]

        small, read = QuantumCircuit(len(sent["qubits"])), {}
        for step in circuit.assign_parameters(values):
            qubits = [sent["qubits"].index(circuit.find_bit(q).index) for q in step.qubits]
            if step.name == "measure":
                read[circuit.find_bit(step.clbits[0]).index] = qubits[0]
            else:
                small.append(step.operation, qubits)
        simulated[i, j] = Statevector(small).probabilities([read[c] for c in range(width)])[0]
assert "hybridsdk" not in sys.modules
print(json.dumps([measured.tolist(), simulated.tolist()]))
"""


def submissions(folder="record"):
    return [json.loads(path.read_text()) for path in Path(folder).glob("submissions/*.json")]


def text_of(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


def test_a_raw_kernel_is_rebuilt_with_qiskit_and_numpy_alone(serve):
    server = serve(ibm.IbmStandIn(devices=("ibm_guadalupe",)))
    result = Scheduler(gate="ibm", options={"ibm": {"max_rows": 3}}, record="record").run(RAW)

    printed = subprocess.check_output([sys.executable, "-c", REBUILD])
    measured, simulated = json.loads(printed)
    np.testing.assert_allclose(measured, result.matrix, atol=1e-12)
    np.testing.assert_allclose(simulated, Scheduler().run(KernelJob("zz", X[:2], X[2:])).matrix)

    for sent in submissions():
        (circuit,) = server.jobs[sent["job_id"]].circuits
        assert sent["depth"] == circuit.depth()
        assert sent["qubits"] == sorted(np.ravel(sent["blocks"]))
        backend = json.loads(Path("record", sent["backend"]).read_text())
        assert len(backend["calibration"]["qubits"]) == 16
        assert {"hybridsdk", "qiskit"} <= backend["versions"].keys()
    assert len(submissions()) == len(server.jobs) == 2
    assert not any(secret in text_of("record") for secret in (ibm.TOKEN, *server.access_tokens))


def test_an_annealers_reads_are_recorded_and_exported(serve):
    serve(dwave.DWaveStandIn(pegasus=2))
    Q = np.array([[-1, 1.5, 0], [1.5, -2, 0], [0, 0, 0.5]])
    result = Scheduler(anneal="leap", record="record").run(QuboJob(Q, reads=7))
    (sent,) = submissions()
    matrix = np.zeros(sent["matrix"]["shape"])
    matrix[sent["matrix"]["rows"], sent["matrix"]["columns"]] = sent["matrix"]["data"]
    np.testing.assert_array_equal(matrix, Q)
    assert sorted(sent["reads"]) == sorted(result.samples.tolist())

    exported = CliRunner().invoke(app, ["jobs", "export"]).stdout
    (job,) = json.loads(exported)
    assert (job["id"], job["reads"]) == (sent["job_id"], sent["reads"])
    assert len(job["memo"]["chains"]) == 3
    assert dwave.TOKEN not in exported + text_of("record")


def test_a_run_without_a_record_still_exports_its_counts(serve):
    server = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))
    Scheduler(gate="ibm").run(RAW)
    (job,) = json.loads(CliRunner().invoke(app, ["jobs", "export", "--run", "1"]).stdout)
    assert sum(sum(row.values()) for row in job["counts"]) == server.executions
    assert CliRunner().invoke(app, ["jobs", "export", "--run", "9"]).exit_code != 0


def test_a_plan_writes_nothing_and_a_repeat_adds_nothing():
    job = RAW.replace(seed=0, blocks=1, X=X[:1])
    Scheduler(gate="aer", record="record").plan(job)
    assert not Path("record").exists()
    for _ in range(2):
        Scheduler(gate="ibm:fake_manila", record="record").run(job)
        assert len(submissions()) == 1


def test_a_folder_that_cannot_be_written_stops_the_spending(serve):
    server = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))
    Path("record").write_text("a file")
    with pytest.raises(OSError, match="record"):
        Scheduler(gate="ibm", record="record").run(RAW)
    assert server.jobs == {}


def test_a_file_in_the_working_directory_cannot_choose_where_to_write():
    Path("hybridsdk.toml").write_text('record = "elsewhere"')
    with pytest.raises(ConfigurationError, match="working directory"):
        Scheduler()


def test_the_command_line_records():
    Path("q.coo").write_text("# vartype=BINARY\n0 0 -1\n0 1 2\n1 1 -2\n")
    assert CliRunner().invoke(app, ["qubo", "q.coo", "--record", "out"]).exit_code == 0
    (sent,) = submissions("out")
    assert [0, 1] in sent["reads"]
