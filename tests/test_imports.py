"""No source file imports itself by way of others, even lazily or for its annotations alone."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def modules():
    for base, pattern in ((ROOT, "hybridsdk/**/*.py"), (ROOT / "plugins", "**/*.py")):
        for path in base.glob(pattern):
            parts = path.relative_to(base).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), path


def imports(path, known):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in known else node.module


def test_no_files_import_each_other():
    known = dict(modules())
    graph = {name: set(imports(path, known)) & known.keys() for name, path in known.items()}
    assert "hybridsdk.journal.store" in graph["hybridsdk.scheduler.scheduler"]
    graphlib.TopologicalSorter(graph).prepare()  # This raises an error that names a cycle.
