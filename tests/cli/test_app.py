import subprocess
import sys

import pytest

from hybridsdk.cli import output


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "hybridsdk", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "qiskit", "sklearn"}
    assert "--dry-run" in done.stdout


def test_version(cli):
    assert cli("--version").stdout.startswith("hybridsdk ")


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("train nothing.csv", 2, "neither a file nor"),
        ("train .", 2, "directory"),
        ("train iris --target colour", 2, "no column 'colour'"),
        ("train iris --kernel zzz", 2, "unknown kernel"),
        ("train iris --kernel none.qasm", 2, "No such file"),
        ("train iris --method magic", 2, "unknown method"),
        ("train iris --gate nope", 2, "unknown gate backend"),
        ("train iris --option aer.colour=1 --gate aer", 2, "bad option"),
        ("train iris --option oops", 2, "PLUGIN.KEY=VALUE"),
        ("train iris --metric luck", 2, "unknown metric"),
        ("train iris --metric f1", 2, "f1_macro"),
        ("train iris --metric neg_log_loss", 2, "does not suit"),
        ("train iris --regression", 2, "'setosa' is not a number"),
        ("train iris --model gp", 2, "name another column as the --target"),
        ("train iris --test-size 1", 2, "under 1"),
        ("train iris --kernel rbf --shots 5", 2, "is classical"),
        ("train iris -C 0", 2, "must be positive"),
        ("train iris -o no/folder/model", 2, "cannot write"),
        ("train iris -o same --report same", 2, "also reads or writes"),
        ("train iris --gate ibm", 1, "QISKIT_IBM_TOKEN"),
        ("train iris --hardware", 1, "no provider with credentials"),
        ("predict none iris", 2, "No such file"),
        ("qubo none", 2, "No such file"),
        ("hhl none.npy none.npy", 2, "No such file"),
        ("backends nope", 2, "unknown backend"),
    ],
)
def test_a_failure_is_one_line_and_an_exit_code(cli, line, code, cause):
    result = cli(line, "--json", code=code)
    assert result.stdout == ""
    assert result.stderr.splitlines()[-1].startswith("hybridsdk: ")
    assert cause in result.stderr.splitlines()[-1]


def test_a_download_that_fails_is_explained(cli, monkeypatch):
    def offline(**_):
        raise OSError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    assert "train on a copy of the file" in cli("train banknote", code=1).stderr


def test_an_interrupt_exits_with_130(cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("hybridsdk.HybridSVC.fit", interrupt)
    cli("train iris", code=130)


def test_a_count_of_rows_does_not_flood_a_log(capsys):
    with output.progress("Reading"):
        for done in range(100):
            output.progress_log.info("Evaluating: %d of 100 rows", done)
        output.progress_log.info("Training")
    assert capsys.readouterr().err.splitlines() == ["Evaluating: 0 of 100 rows...", "Training..."]
