from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def system(isolated):
    Path("A.csv").write_text("1,2\n2,1\n")
    Path("b.csv").write_text("1\n0\n")


def test_the_solution_has_its_sign_and_norm(cli):
    result = cli("hhl A.csv b.csv --tolerance 1e-6 --json")
    assert result["x"] == pytest.approx([-1 / 3, 2 / 3], rel=1e-5)
    assert result["budget"]["total"] <= 1e-6
    shown = cli("hhl A.csv b.csv --shots 100000 --seed 0").stdout
    for part in ("-0.3", "standard error", "phase estimation", "measured residual"):
        assert part in shown
    assert cli("hhl A.csv b.csv --gate aer --dry-run --json")["backends"] == ["aer"]


def test_a_complex_system_with_two_right_hand_sides(cli):
    A, b = np.array([[2, 1j], [0, 1]]), np.array([[1.0, 0.0], [1.0, 2.0]])
    np.save("A.npy", A), np.save("b.npy", b)
    x = [[v["real"] + 1j * v["imag"] for v in row] for row in cli("hhl A.npy b.npy --json")["x"]]
    np.testing.assert_allclose(x, np.linalg.solve(A, b), atol=3e-3)
    assert "x for b2" in cli("hhl A.npy b.npy").stdout


def test_no_wrong_answer_is_shown(cli):
    result = cli("hhl A.csv b.csv --clock-qubits 2 --tolerance 1e-9", code=1)
    assert (result.stdout, "tolerance" in result.stderr) == ("", True)
    Path("A.csv").write_text("1,1\n1,1\n")
    assert "singular" in cli("hhl A.csv b.csv", code=2).stderr
