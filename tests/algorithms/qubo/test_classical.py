import itertools

import dimod
import numpy as np
import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.datasets import read_qubo
from hybridsdk.plugin import ClassicalSolver, IntegerProgram, Solution, SolverCapabilities
from hybridsdk_scipy import ScipySolver
from tests import constrained_problems as problems


class OnlyPrograms(ScipySolver):
    capabilities = SolverCapabilities(problems=(IntegerProgram,))


class Guesser(ClassicalSolver):
    """A third party's heuristic, which answers with ones and the bound that it is told to."""

    capabilities = SolverCapabilities(problems=(QuboJob,))
    bound = None

    def solve(self, problem):
        return Solution(np.ones(problem.shape), bound=self.bound)


def exact(model, solver="scipy", **options):
    return Scheduler(classical=solver).run(QuboJob(model, "exact", **options))


def enumerated(Q):
    states = np.array(list(itertools.product((0, 1), repeat=len(Q))))
    return ((states @ Q) * states).sum(axis=1).min()


@pytest.mark.parametrize("seed", range(12))
def test_enumeration_and_the_linear_program_find_the_minimum(seed):
    random = np.random.default_rng(seed)
    size, scale = [1, 2, 7, 16][seed % 4], 10.0 ** random.integers(-9, 10)
    Q = scale * random.normal(size=(size, size)) * (random.random((size, size)) < 3 / size)
    minimum = enumerated(Q)
    for solver in ("scipy", OnlyPrograms()):
        result = exact(Q, solver)
        assert result.energy == pytest.approx(minimum, abs=1e-12 * scale)
        assert (result.optimal, result.bound, result.source) == (True, result.energy, "computed")


def test_the_two_agree_on_a_dense_problem_that_takes_several_tables():
    Q = np.random.default_rng(0).normal(size=(30, 30))
    annealed = Scheduler().run(QuboJob(Q, reads=200, seed=0))
    assert exact(Q).energy == pytest.approx(annealed.energy)
    assert not annealed.optimal


@pytest.mark.filterwarnings("ignore::hybridsdk.InfeasibleWarning")
@pytest.mark.parametrize("seed", range(100, 140))
def test_random_constrained_models_match_enumeration(seed):
    cqm = problems.random_model(seed)
    result, minimum = exact(cqm), problems.enumerated_minimum(cqm)
    assert result.feasible == result.optimal == cqm.check_feasible(result.solution)
    assert result.bound == pytest.approx(minimum, abs=1e-9)


@pytest.mark.filterwarnings("ignore::hybridsdk.InfeasibleWarning")
@pytest.mark.parametrize("seed", range(20))
def test_bounds_may_be_left_to_the_constraints(seed):
    cqm = problems.random_model(seed)
    minimum = problems.enumerated_minimum(cqm)
    for label in cqm.variables:
        if cqm.vartype(label) is dimod.INTEGER:
            cqm.add_constraint([(label, -3)], "<=", -3 * cqm.lower_bound(label) + 1)
            cqm.add_constraint([(label, 0.1)], "<=", 0.1 * cqm.upper_bound(label))
            cqm.set_lower_bound(label, 1 - 2**53)
            cqm.set_upper_bound(label, 2**53 - 1)
    assert exact(cqm).bound == pytest.approx(minimum, abs=1e-9)


def test_a_spin_model_with_an_offset_is_proven_in_its_own_terms():
    bqm = dimod.generators.ran_r(3, 9, seed=0)
    bqm.offset = 100
    result = exact(bqm)
    assert result.optimal
    assert (
        bqm.energy(result.solution) == result.bound == dimod.ExactSolver().sample(bqm).first.energy
    )


@pytest.mark.parametrize("size", [36, 60])
def test_when_time_runs_out_the_answer_is_unproven_and_no_worse_than_the_start(size):
    Q = np.random.default_rng(0).normal(size=(size, size))
    start = Scheduler().run(QuboJob(Q, seed=0))
    result = exact(Q, time_limit=1e-3, initial=start.solution)
    assert not result.optimal
    assert result.energy <= start.energy + 1e-9
    assert result.bound is None or result.bound < start.energy


@pytest.mark.parametrize(("name", "minimum"), [("bqp50-1", -2098), ("bqp100-1", -7970)])
def test_published_optima_are_proven(public_data, name, minimum):
    result = exact(read_qubo(public_data / "qubo" / f"{name}.sparse").Q)
    assert (result.energy, result.optimal) == (minimum, True)


@pytest.mark.parametrize("method", ["anneal", "exact"])
def test_a_listed_solver_that_declares_qubos_is_used(method):
    result = Scheduler(classical=Guesser()).run(QuboJob(np.eye(3), method))
    assert (result.backend, result.energy, result.optimal) == ("Guesser", 3, False)


def test_an_exact_solver_is_not_used_unasked():
    result = Scheduler(classical="scipy").run(QuboJob(np.eye(3)))
    assert (result.backend, result.passed_over) == ("native", ())


@pytest.mark.parametrize(
    ("bound", "kept", "optimal"), [(0, 0, False), (3, 3, True), (9, None, False)]
)
def test_only_a_bound_that_meets_the_energy_is_a_proof(bound, kept, optimal):
    solver = Guesser()
    solver.bound = bound
    result = exact(np.eye(3), solver)
    assert (result.bound, result.optimal) == (kept, optimal)


def test_what_a_solver_cannot_do_is_refused():
    with pytest.raises(HybridError, match="libsvm: solves no qubo"):
        exact(np.eye(3), "libsvm")
    with pytest.raises(HybridError, match="solves no constrained model"):
        exact({(0, 1, 2): 1}, Guesser())
    with pytest.raises(HybridError, match=r"products of 'n'.*closer bounds"):
        exact(dimod.Integer("n") * dimod.Integer("n"))


@pytest.mark.parametrize("exponent", [-60, -35, 50, 70])
@pytest.mark.parametrize("seed", range(3))
def test_the_scale_of_a_constraint_does_not_matter(exponent, seed):
    random = np.random.default_rng(seed)
    costs, weights = random.integers(1, 1000, (2, 10))
    states = np.array(list(itertools.product((0, 1), repeat=10)))
    total = random.choice(states) @ weights
    cqm = dimod.CQM()
    cqm.add_variables("BINARY", 10)
    cqm.set_objective(enumerate(costs))
    cqm.add_constraint(enumerate(weights * 2.0**exponent), "==", total * 2.0**exponent)
    result = exact(cqm)
    assert result.optimal
    assert result.energy == (states @ costs)[states @ weights == total].min()


def test_a_violation_that_the_solver_forgives_is_repaired():
    x, y = dimod.Binaries("xy")
    cqm = dimod.CQM()
    cqm.set_objective(-x - y)
    cqm.add_constraint(x + y <= 2 - 1e-7)
    result = exact(cqm)
    assert (result.feasible, result.energy) == (True, -1)
