"""The examples run, and print what they promise."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from hybridsdk import datasets, load

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def script(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return script


def test_the_triple_hybrid_paper(run, public_data):
    out = run("triple_hybrid_paper.py", "--quick", "--banknote", public_data / "banknote.csv")
    assert "TUNES ON THE TEST SET" in out
    assert re.findall(r"^Table (\d)", out, re.MULTILINE) == ["1", "2", "3"]
    ours = [*map(float, re.findall(r"mean, our protocol.* HQSVM (\S+)", out))]
    assert min(ours) > 70
    assert ours[2] > 95
    assert sorted(one.name for one in Path("figures").iterdir()) == [
        f"figure-{number}.png" for number in (2, 3, 4)
    ]


def test_the_papers_protocol_trains_on_training_rows_alone():
    paper = runpy.run_path(str(EXAMPLES / "triple_hybrid_paper.py"))
    assert [len(one) for one in paper["draw"](datasets.breast_cancer(), 500, 0)[2:]] == [474, 95]
    split = paper["draw"](None, 50, 300)
    model, *_ = paper["papers_way"]("HQSVM", split, 300, True)
    # Algorithm 1 gives every training row a multiplier of 1.
    np.testing.assert_array_equal(model.dual_coef_[0], split[2])


def test_the_hhl_paper(run):
    out = run("hhl_paper.py", "--quick")
    hhl, squares, svc = (
        np.array(re.findall(rf" {name} +(\d+\.\d)", out), dtype=float)
        for name in ("HHL", "least squares", "SVC")
    )
    assert len(hhl) == len(svc) == 8
    np.testing.assert_allclose(hhl, squares, atol=0.7)  # a row in 150
    assert Path("figures/iris.png").exists()


def test_the_spreadsheet(run):
    assert "Verdict: " in run("spreadsheet.py")
    assert load("example.hsdk").classes_.tolist() == [1, 2, 3]
    assert Path("example.html").exists()


def test_towards_hardware(run):
    pytest.importorskip("qiskit_ibm_runtime")
    pytest.importorskip("dwave.system")
    planned, used = map(float, re.findall(r"(\S+) QPU seconds", run("towards_hardware.py")))
    assert 0 < used <= planned


def test_qubo_and_hhl(run):
    out = run("qubo_and_hhl.py")
    assert re.search(r"cuts (\d+) edges; the most is \1\n", out)
    assert "x = [ 1. -1.  1.]" in out


def test_the_kernel_sweeps(run):
    tables = run("kernel_sweeps.py", "--quick").strip().split("\n\n")
    bandwidth, shots, noise = (np.loadtxt(table.splitlines()[1:]) for table in tables)
    assert bandwidth[1, 1] > bandwidth[2, 1]  # a wide bandwidth scatters the states
    assert (np.diff(shots[:, 2]) < 0).all()
    assert noise[1, 4] < noise[1, 2] / 2  # mitigation removes most of the error
    assert Path("figures/sweeps.png").exists()
