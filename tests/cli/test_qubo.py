import csv
from pathlib import Path

import pytest

TRIANGLE = "3 3\n1 2 1\n2 3 2\n1 3 3\n"


def test_a_qubo_is_minimised_or_maximised(cli):
    Path("a.qubo").write_text("p qubo 0 2 2 0\n0 0 -1\n1 1 2\n")
    lowest, highest = cli("qubo a.qubo --json"), cli("qubo a.qubo --json --maximize --anneal neal")
    assert (lowest["best"], lowest["energy"], lowest["backend"]) == ([1, 0], -1, "native")
    assert (highest["best"], highest["value"], highest["backend"]) == ([0, 1], 2, "neal")
    assert "Bits: 10" in cli("qubo a.qubo").stdout
    assert cli("qubo a.qubo --json --dry-run --reads 7")["executions"] == 7


def test_a_graph_is_cut_only_when_the_user_says_that_it_is_one(cli):
    Path("g.txt").write_text(TRIANGLE)
    assert "--format gset" in cli("qubo g.txt", code=2).stderr
    assert "Largest cut found: 5," in cli("qubo g.txt --format gset").stdout


@pytest.mark.parametrize(
    ("name", "flags"), [("bqp50-1.sparse", ""), ("gka1b.sparse", ""), ("G1.txt", "--format gset")]
)
def test_published_instances_reach_their_published_values(cli, public_data, name, flags):
    with (public_data / "qubo" / "best_known.csv").open() as file:
        best = next(float(row["best_known"]) for row in csv.DictReader(file) if row["file"] == name)
    result = cli(f"qubo --json --seed 0 {flags}", public_data / "qubo" / name)
    assert result["value"] == pytest.approx(best, rel=1e-3)
