import csv
import json
import os
from pathlib import Path

import dimod
import pytest
from scipy import optimize

LP = "Maximize\n 3 x + 2 y\nSubject To\n room: x - y <= 1\nBounds\n y <= 2\nGeneral\n x y\nEnd\n"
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


@pytest.mark.parametrize("method", ["anneal", "exact", "qaoa --layers 2 --reads 32"])
def test_an_lp_file_is_solved_by_each_method(cli, method):
    Path("a.lp").write_text(LP)
    result = cli(f"qubo a.lp --json --seed 0 --method {method}")
    assert (result["solution"], result["value"]) == ({"x": 3, "y": 2}, 13)
    assert (result["feasible"], result["optimal"]) == (True, method == "exact")
    assert result["bound"] == (13 if method == "exact" else None)


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_a_written_solution_can_be_started_from(cli, name):
    Path("a.lp").write_text(LP)
    printed = cli(f"qubo a.lp --method exact -o {name}").stdout
    assert "Highest objective found: 13, proven optimal" in printed
    assert "x = 3, y = 2" in printed
    again = cli(f"qubo a.lp --json --initial {name} --target 13 --time-limit 100")
    assert (again["value"], again["submissions"]) == (13, 0)


def test_labels_stay_text_in_a_spreadsheet(cli):
    bqm = dimod.BQM({"=1+1": 1, "b,c": -1}, {}, 0, "SPIN")
    Path("a.json").write_text(json.dumps(bqm.to_serializable()))
    assert cli("qubo a.json --json --maximize -o out.csv")["value"] == 2
    assert Path("out.csv").read_text() == 'variable,value\n\'=1+1,1\n"b,c",-1\n'
    assert cli("qubo a.json --json --initial out.csv")["solution"] == {"=1+1": -1, "b,c": 1}


def test_a_saved_constrained_model_can_be_maximised(cli):
    with dimod.lp.loads(LP).to_file() as file:
        Path("a.cqm").write_bytes(file.read())
    assert cli("qubo a.cqm --json --method exact")["value"] == -13
    assert cli("qubo a.cqm --json --method exact --maximize")["value"] == 0


def test_what_a_solver_prints_stays_out_of_the_results(cli, capfd, monkeypatch):
    def talkative(*arguments, solve=optimize.milp, **options):
        os.write(1, b"chatter")
        return solve(*arguments, **options)

    monkeypatch.setattr(optimize, "milp", talkative)
    Path("a.lp").write_text(LP)
    assert cli("qubo a.lp --json --method exact")["value"] == 13
    assert capfd.readouterr() == ("", "chatter")


def test_an_infeasible_model_fails_and_writes_nothing(cli):
    Path("a.lp").write_text(LP.replace("x - y <= 1", "y >= 3"))
    result = cli("qubo a.lp -o out.csv", code=1)
    assert "no feasible solution was found" in result.stderr
    assert "'room'" in result.stderr
    assert "objective found" not in result.stdout
    assert not Path("out.csv").exists()


def test_each_instance_of_an_or_library_file_is_maximised(cli):
    Path("a.txt").write_text("2\n2 3\n1 1 3\n1 2 -2\n2 2 2\n2 2\n1 1 1\n1 2 1\n")
    assert [one["value"] for one in cli("qubo a.txt --json")["instances"]] == [3, 3]
    assert cli("qubo a.txt --json --instance 2")["best"] == [1, 1]
    assert "--instance" in cli("qubo a.txt -o out.csv", code=2).stderr


def test_a_coordinate_file_of_dimods_is_minimised(cli):
    Path("a.coo").write_text("# vartype=BINARY\n0 0 -1.0\n0 1 2.0\n1 1 -2.0\n")
    result = cli("qubo a.coo --json")
    assert (result["best"], result["energy"]) == ([0, 1], -2)
    assert "Bits: 01" in cli("qubo a.coo").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method tabu", "method must be"),
        ("--layers 2", "is for --method qaoa"),
        ("--time-limit 0", "must be positive"),
        ("-o a.lp", "also reads"),
        ("--initial a.lp", "in the form that --output writes"),
    ],
)
def test_bad_flags_are_refused(cli, flags, message):
    Path("a.lp").write_text(LP)
    assert message in cli(f"qubo a.lp {flags}", code=2).stderr
