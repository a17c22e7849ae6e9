"""The guide's files and the example plugin, each tested as its reader would."""

import os
import re
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest

from hybridsdk import plugin

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "plugins.md").read_text()
FILES = {name: text for text, name in re.findall(r"^```.*\n(# (\S+)\n(?s:.*?))^```", GUIDE, re.M)}
EXAMPLE = ROOT / "examples" / "plugin"


def run_pytest(folder, *arguments):
    """The tests that passed, of a run in which none failed."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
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
        "TestElimination::test_linear_system[(6,)]",
        "TestAcme::test_queue_knows_its_jobs_in_a_later_process",
        "TestAcme::test_compile_gives_declared_gates",
        "TestAcme::test_sampled_hhl_job",
    }


def test_the_example_passes_its_suite():
    pytest.importorskip("qulacs")
    assert run_pytest(EXAMPLE) >= {"TestQulacs::test_gates", "TestQulacs::test_states"}
    assert len((EXAMPLE / "hybridsdk_qulacs.py").read_text().splitlines()) < 60


@pytest.mark.parametrize(
    "text",
    [FILES["pyproject.toml"], (EXAMPLE / "pyproject.toml").read_text()],
    ids=["guide", "example"],
)
def test_installing_a_plugin_never_fetches_hybridsdk(text):
    project = tomllib.loads(text)["project"]
    assert "hybridsdk" not in str(project.get("dependencies")).lower()
    assert project["entry-points"]["hybridsdk.gate"]


def test_the_guide_names_the_whole_api():
    declarations = [
        plugin.Billing,
        plugin.GateCapabilities,
        plugin.AnnealCapabilities,
        plugin.SolverCapabilities,
    ]
    names = {*plugin.__all__, *(field.name for one in declarations for field in fields(one))}
    names |= {name for name in vars(plugin.Queue) if not name.startswith("_")}
    assert names - set(re.findall(r"\w+", GUIDE)) == set()


def test_nothing_else_imports_the_suites_or_pytest():
    sources = [*(ROOT / "hybridsdk").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    imports = re.compile(r"^\s*(from|import) (pytest|hybridsdk\.testing)", re.M)
    users = {path.parent for path in sources if imports.search(path.read_text())}
    assert users == {ROOT / "hybridsdk" / "testing"}
