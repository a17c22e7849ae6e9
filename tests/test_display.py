from dataclasses import dataclass

import dimod
import numpy as np

from hybridsdk import HHLJob, KernelJob, QuboJob, Scheduler
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.plugin import Result


def lines(value):
    return [" ".join(line.split()) for line in repr(value).splitlines()]


def test_a_qubo_result_shows_its_energy_and_solution():
    result = Scheduler().run(QuboJob(dimod.BQM({"a": 1}, {("a", "b"): 2}, 0.5, "SPIN")))
    assert {"energy -2.5", "backend native (simulated)"} <= set(lines(result))
    assert "'a': -1" in str(result)


def test_large_results_stay_short():
    X = np.random.default_rng(0).normal(size=(300, 2))
    jobs = KernelJob("zz", X), QuboJob(-np.eye(500)), HHLJob(np.eye(40), np.ones(40))
    kernel, qubo, hhl = (lines(Scheduler().run(job)) for job in jobs)
    assert "matrix 300 by 300 values" in kernel
    assert "solution 500 values" in qubo
    assert all(len(one) < 16 and max(map(len, one)) < 80 for one in (kernel, qubo, hhl))


def test_a_usage_shows_its_stages_totals_and_notes():
    kernel = Stage("kernel", "chip", 2, 12_000, 6.25, 1.5, metered=True, note="packed", circuits=30)
    usage = Usage((kernel, Stage("training", "mock", 1, 100, 0.5)))
    assert [line for line in lines(usage) if line[0].isalpha()] == [
        "Stage Backend Submissions Circuits Executions QPU seconds Cost",
        "kernel chip 2 30 12,000 6.25 1.50",
        "training mock (rehearsal, free) 1 0 100 0.50 0.00",
        "total 3 30 12,100 6.75 1.50",
        "Note: packed",
    ]


def test_a_third_partys_result_prints_the_same_way_and_its_text_stays_text():
    @dataclass(frozen=True, eq=False)
    class Greeting(Result):
        text: str

    result = Greeting("<script>[red]\x1b[2J", backend="<b>")
    assert "text <script>[red] [2J" in lines(result)
    page = result._repr_html_() + Usage((Stage("<i>", "x", note="<u>"),))._repr_html_()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<b>", "<i>", "<u>"))
