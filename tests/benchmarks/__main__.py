"""Times hybridsdk beside its peers, with every answer checked, and prints Markdown tables.

    python -m tests.benchmarks [--quick] [SECTION ...]

The exit code is 1 if a target is missed.
"""

import argparse
import importlib
import os
import platform
import sys

from threadpoolctl import threadpool_info

from hybridsdk.threads import thread_count

SECTIONS = (
    "kernels",
    "wide",
    "gradients",
    "sampled",
    "rehearsal",
    "circuits",
    "qubo",
    "constrained",
    "qaoa",
    "search",
    "hhl",
    "training",
    "methods",
    "tables",
    "fits",
    "startup",
    "scale",
)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def ratio(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="a few small sizes of each")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")

    missed = 0
    for section in arguments.sections or SECTIONS:
        module = importlib.import_module(f"tests.benchmarks.{section}")
        print(f"\n### {section}\n")
        print("| Work | Against | Ours | Theirs | Times faster | Target | Note |")
        print("|---|---|--:|--:|--:|--:|---|")
        for row in module.rows(arguments.quick):
            target = "" if row.target is None else ratio(row.target)
            if row.target is not None and row.speedup < row.target:
                target += " (excused)" if row.excused else " **missed**"
            times = duration(row.ours), duration(row.theirs), ratio(row.speedup)
            print(
                "|", " | ".join([row.work, row.against, *times, target, row.note]), "|", flush=True
            )
            missed += not row.holds

    blas = {
        f"{one['architecture']} x{one['num_threads']}"
        for one in threadpool_info()
        if "architecture" in one
    }
    print(
        f"\n{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()};",
        end=" ",
    )
    print(
        f"our threads: {thread_count()}; BLAS: {', '.join(sorted(blas))}; targets missed: {missed}"
    )
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
