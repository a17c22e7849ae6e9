"""The guide's files and the example plugin, each tested as its reader would."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "plugins.md").read_text()
FILES = {name: text for text, name in re.findall(r"^```.*\n(# (\S+)\n(?s:.*?))^```", GUIDE, re.M)}
EXAMPLE = ROOT / "examples" / "plugin"


def run_pytest(folder, **variables):
    """The tests that passed, of a run in which none failed."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"],
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r"::(\S+) PASSED", done.stdout))


def test_the_guides_backends_pass_their_suites(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert run_pytest(tmp_path) >= {
        "TestTiny::test_gates",
        "TestDescent::test_qubo_job",
        "TestAcme::test_queue_knows_its_jobs_in_a_later_process",
        "TestAcme::test_compile_gives_declared_gates",
        "TestAcme::test_sampled_hhl_job",
    }


def test_the_example_passes_its_tests(tmp_path):
    pytest.importorskip("qulacs")
    # This is all that installing the package would add to its modules.
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    (installed := tmp_path / "example-0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: example\nVersion: 0\n")
    with (installed / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in points.items()), sep="\n", file=file)
    assert run_pytest(EXAMPLE, PYTHONPATH=str(tmp_path)) >= {
        "TestQulacs::test_gates",
        "TestQulacs::test_states",
        "test_it_is_priced_and_budgeted",
        "test_an_interrupted_run_resumes_without_paying_twice",
    }


@pytest.mark.parametrize("module", ["hybridsdk_qulacs.py", "hybridsdk_ghz.py"])
def test_the_example_is_short_and_imports_only_the_plugin_api(module):
    lines = (EXAMPLE / module).read_text().splitlines()
    assert len(lines) < 60
    imports = [line for line in lines if re.match(r"\s*(from|import) hybridsdk", line)]
    assert imports == ["from hybridsdk import plugin"]


@pytest.mark.parametrize(
    "text",
    [FILES["pyproject.toml"], (EXAMPLE / "pyproject.toml").read_text()],
    ids=["guide", "example"],
)
def test_installing_a_plugin_never_fetches_hybridsdk(text):
    project = tomllib.loads(text)["project"]
    assert "hybridsdk" not in str(project.get("dependencies")).lower()
    assert project["entry-points"]["hybridsdk.gate"]


def test_nothing_else_imports_the_suites_or_pytest():
    sources = [*(ROOT / "hybridsdk").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    imports = re.compile(r"^\s*(from|import) (pytest|hybridsdk\.testing)", re.M)
    users = {path.parent for path in sources if imports.search(path.read_text())}
    assert users == {ROOT / "hybridsdk" / "testing"}
